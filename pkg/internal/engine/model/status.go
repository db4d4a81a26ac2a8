package model

import (
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/quota"
)

// QueueStatus is the state of a ClusterQueue or a LocalQueue.
type QueueStatus struct {
	// Inactive is nil while the queue admits.
	Inactive *Problem
	// Reserving includes Admitted.
	Pending, Reserving, Admitted int32
	// Usage lists every pair that the ClusterQueue is configured with, zeros too:
	// flavors in their order there, resources by name.
	Usage []Usage
	// Share is a ClusterQueue's weighted share; nil without fair sharing.
	Share *Share
	// History is a LocalQueue's; nil without admission fair sharing.
	History *History
}

// Usage is a queue's use of one resource in one flavor.
type Usage struct {
	Flavor   string
	Resource corev1.ResourceName
	// Reserved includes Admitted.
	Reserved, Admitted quota.Amount
	// The parts of each above the nominal quota; 0 for a LocalQueue and without a cohort.
	ReservedBorrowed, AdmittedBorrowed quota.Amount
}

// Share is a weighted share, for reports only: decisions compare exact ones.
type Share struct {
	// Ceiling is the share rounded up; the largest int64 for weight 0 while borrowing.
	Ceiling int64
	// Value is +Inf for weight 0 while borrowing.
	Value float64
}
