package model

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine/quota"
)

// Flavor is a kind of node.
type Flavor struct {
	Name        string
	NodeLabels  map[string]string
	Taints      []corev1.Taint
	Tolerations []corev1.Toleration
	// Topology, if set, has pods placed on the flavor's nodes.
	Topology string
}

// Check is an AdmissionCheck, as far as it decides whether a queue is active.
type Check struct {
	Name   string
	Active bool
	// Provisions is true if it has nodes made, so that pods can be placed only once it has passed.
	Provisions bool
	// Dispatches is true if it sends jobs to other clusters.
	Dispatches bool
}

// Problem says why a queue is inactive, as the reason and message of its Active condition.
type Problem struct {
	Reason  string
	Message string
}

// Namespace is what a queue's selector is matched against.
type Namespace struct {
	Name   string
	Labels map[string]string
}

// ResourceGroup is a set of resources that a pod set must take from one flavor.
type ResourceGroup struct {
	Resources []corev1.ResourceName
	// Flavors are in order of preference.
	Flavors []FlavorQuota
}

// FlavorQuota is a flavor's quota for each resource of its group, in the group's order.
type FlavorQuota struct {
	Flavor string
	Quotas []Quota
}

// Quota is what one queue or cohort has of one resource in one flavor. A nil limit is no limit.
type Quota struct {
	Nominal        quota.Amount
	BorrowingLimit *quota.Amount
	LendingLimit   *quota.Amount
}

// Weight is a fair sharing weight in billionths, the finest that the API can state.
type Weight = quota.Amount

// DefaultWeight is a weight of 1.
func DefaultWeight() Weight { return quota.Units(1e9) }

// Cohort is an inner node of a quota tree.
type Cohort struct {
	Name   string
	Parent string
	Groups []ResourceGroup
	Weight Weight
}

// ClusterQueue is a leaf of a quota tree, with its policies.
type ClusterQueue struct {
	Name   string
	Cohort string
	Groups []ResourceGroup
	Weight Weight
	// Namespaces selects those whose workloads may use the queue. It is never nil.
	Namespaces  labels.Selector
	StrictFIFO  bool
	Fungibility Fungibility
	Preemption  Preemption
	// Checks names every AdmissionCheck of the queue.
	Checks []string
	// OnFlavors has the flavors of each check that does not apply to all.
	OnFlavors map[string][]string
	// OrderByUsage asks for admission fair sharing, if Options turn it on.
	OrderByUsage bool
	Stopped      bool
	Terminating  bool
	// Unusable, if set, makes the queue inactive.
	Unusable *Problem
}

// Fungibility is a queue's flavorFungibility: where the scan of flavors stops. The zero value is the API's default.
type Fungibility struct {
	// TryNextWhenBorrowing is whenCanBorrow: TryNextFlavor.
	TryNextWhenBorrowing bool
	// StopWhenPreempting is whenCanPreempt: MayStopSearch.
	StopWhenPreempting bool
	// PreemptionOverBorrowing is the preference of that name.
	PreemptionOverBorrowing bool
}

// Preemption says whom a queue's workloads may evict. The zero value is nobody.
type Preemption struct {
	// WithinQueue is withinClusterQueue.
	WithinQueue Policy
	// Reclaim is reclaimWithinCohort.
	Reclaim Policy
	// WhileBorrowing is borrowWithinCohort: LowerPriority.
	WhileBorrowing bool
	// MaxPriorityThreshold, if set, bounds the victims of WhileBorrowing.
	MaxPriorityThreshold *int32
}

// Policy says which workloads qualify as victims (site/preemption.md).
type Policy uint8

// The preemption policies.
const (
	Never Policy = iota
	LowerPriority
	LowerOrNewerEqualPriority
	Any
)

// LocalQueueID names a LocalQueue.
type LocalQueueID struct {
	Namespace string
	Name      string
}

// LocalQueue is where a namespace's workloads are submitted to a ClusterQueue.
type LocalQueue struct {
	ID           LocalQueueID
	ClusterQueue string
	Stopped      bool
	Weight       Weight
	// History is the stored usage. It is read until the engine's first step, or when it first meets the queue;
	// from then on the engine's own is newer.
	History *History
}

// History is a LocalQueue's decayed usage, in cores, bytes and whole units.
type History struct {
	Consumed map[corev1.ResourceName]float64
	At       Time
}
