// Package model is the engine's vocabulary: the plain values that go in and come out.
// A value is never changed once it has been handed over, so either side may keep and share it.
package model

import (
	"math"

	corev1 "k8s.io/api/core/v1"
)

// Time is nanoseconds since the Unix epoch. The engine is told the time and never reads a clock.
type Time int64

// Forever is later than any time.
const Forever Time = math.MaxInt64

// Duration is a span in nanoseconds.
type Duration int64

// Common durations.
const (
	Second Duration = 1e9
	Minute          = 60 * Second
	Hour            = 60 * Minute
)

// Add returns the time d after t, or Forever if that is too late to count.
func (t Time) Add(d Duration) Time {
	if d > 0 && t > Forever-Time(d) {
		return Forever
	}
	return t + Time(d)
}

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
