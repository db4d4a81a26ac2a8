package model

import corev1 "k8s.io/api/core/v1"

// Options are the cluster-wide settings that affect decisions. The zero value is the default.
type Options struct {
	// FairSharing lists the preemption strategies in order. Empty turns fair sharing off.
	FairSharing []FairStrategy
	// AdmissionFairSharing is nil when off.
	AdmissionFairSharing *AdmissionFairSharing
	// IgnoreUndeclared admits requests for resources that a queue does not cover, uncounted.
	IgnoreUndeclared bool
	// BlockAdmission makes no reservation while any workload that holds quota is not ready.
	BlockAdmission bool
}

// FairStrategy says when one queue's share justifies preempting in another.
type FairStrategy string

// The fair sharing strategies.
const (
	LessThanOrEqualToFinalShare FairStrategy = "LessThanOrEqualToFinalShare"
	LessThanInitialShare        FairStrategy = "LessThanInitialShare"
)

// DefaultHalfLife is a week.
const DefaultHalfLife = 7 * 24 * Hour

// AdmissionFairSharing orders a ClusterQueue's workloads by their LocalQueues' past usage.
type AdmissionFairSharing struct {
	// HalfLife is DefaultHalfLife if it is 0.
	HalfLife         Duration
	SamplingInterval Duration
	// Weights apply to cores, bytes and whole units. If there are none, each resource counts by its share of
	// the ClusterQueue's quota. Otherwise one that is not listed weighs 1, unless it is counted in bytes.
	Weights map[corev1.ResourceName]float64
}
