package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FairSharingStatus is present while fair sharing is on.
type FairSharingStatus struct {
	// weightedShare is the largest fraction borrowed of any resource, in thousandths, divided by the
	// weight and rounded up. It is 0 within nominal quota, and 2^63-1 when borrowing with weight 0.
	// +required
	WeightedShare int64 `json:"weightedShare"`

	// admissionFairSharingStatus is past usage. It is stored only on a LocalQueue.
	AdmissionFairSharingStatus *AdmissionFairSharingStatus `json:"admissionFairSharingStatus,omitempty"`
}

// AdmissionFairSharingStatus is a record of past usage that fades with time.
type AdmissionFairSharingStatus struct {
	// consumedResources is the moving average of usage.
	// +required
	ConsumedResources corev1.ResourceList `json:"consumedResources"`

	// lastUpdate is when the average was last sampled.
	// +required
	LastUpdate metav1.Time `json:"lastUpdate"`
}
