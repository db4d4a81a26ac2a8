package model

import (
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/quota"
)

// WorkloadID is a Workload's UID.
type WorkloadID string

// Workload is a job that waits for quota or holds it. One that does neither is not in the engine.
type Workload struct {
	ID WorkloadID
	// Name is for messages only. The namespace is the queue's.
	Name     string
	Queue    LocalQueueID
	Priority int32
	// QueuedAt orders workloads of one priority.
	QueuedAt Time
	// PodSets may be empty while there is an Admission.
	PodSets []PodSet
	// Paused workloads count as waiting, but are not tried and get no Reason: the caller knows why.
	Paused bool
	// Limit, if above 0, is how long it may run from its start before it is stopped.
	// Grace is how long its pods may then take to end.
	Limit, Grace Duration
	// User is who submitted it. Any text is a name, and workloads with the same text have the same user.
	User string
	// Serving is true if it runs until it is deleted. It never loses its place to a time slice.
	Serving bool
	// LostTurn is true if QueuedAt is when it was evicted for a TimeSlice.
	LostTurn bool

	// PreemptionGated is true while it may start only where it displaces nobody.
	PreemptionGated bool

	// Admission is set while the workload holds quota.
	Admission *Admission
	// Claim is set while quota is kept for the workload.
	Claim *Claim
}

// PodSet is a number of pods that have the same template.
type PodSet struct {
	Name string
	// Count leaves out pods that have already done their work.
	Count int32
	// MinCount, if above 0, allows admitting fewer pods.
	MinCount int32
	// Requests are per pod and sorted by name. They never name "pods".
	Requests []Request
	// Footprint, if not nil, is what a pod takes of a node, where that is not what it is charged.
	Footprint []Request
	// Group, if set, makes pod sets of the same group take the same flavors, and share a topology domain.
	Group string
	// Topology is nil unless the pods ask for a placement.
	Topology *TopologyRequest
	// Elastic is true if the number of pods may change while they run.
	Elastic bool
	// Running is how many pods, besides Count, an elastic job already has quota for.
	Running int32
	// Flavors, sorted, are those of the Running pods. The further pods must have the same.
	Flavors []string
	// Charged, sorted, are the flavors that a manager cluster has charged for the pods. In a resource group that has
	// any of them, the pods may use only those.
	Charged []string
	// Failed lists the flavors in which the job's pods did not come to run, the latest last. Others go first.
	Failed []string

	NodeSelector map[string]string
	// Affinity is the required node affinity.
	Affinity    *corev1.NodeSelector
	Tolerations []corev1.Toleration
}

// OnNode returns what one pod takes of a node.
func (p *PodSet) OnNode() []Request {
	if p.Footprint != nil {
		return p.Footprint
	}
	return p.Requests
}

// Request is an amount of one resource.
type Request struct {
	Resource corev1.ResourceName
	Amount   quota.Amount
}

// Charge is an amount of one resource in one flavor.
type Charge struct {
	Flavor   string
	Resource corev1.ResourceName
	Amount   quota.Amount
}

// Admission is the quota that a workload holds. It counts even if the queue, flavor or resource is gone.
type Admission struct {
	ClusterQueue string
	// PodSets are in the workload's order.
	PodSets []Assignment
	// At is when the quota was reserved.
	At Time
	// Started is when its time began to run: 0 for At, and Forever while admission checks are pending.
	Started Time

	// Admitted is true once every admission check has passed.
	Admitted bool
	// PodsReady is true while the job reports all its pods ready.
	PodsReady bool
	// Evicted is true once the job has been told to stop, for whatever reason, or has ended:
	// its quota is on its way back, so a preemptor need only wait for it.
	Evicted bool
	// Stray is true for pods that run without an admission, and so have no Workload. Their quota is charged, but they
	// are left out of the counts of workloads. Such an admission is always Evicted and PodsReady.
	Stray bool
}

// Assignment is one pod set's part of an admission.
type Assignment struct {
	Name  string
	Count int32
	// Charges are for the whole pod set, and sorted by resource.
	Charges []Charge
	// Placement is nil unless its flavor has a topology.
	Placement *Placement
}

// Claim is quota kept for a preemptor while its victims stop.
type Claim struct {
	ClusterQueue string
	// Charges are sorted by flavor, then resource.
	Charges []Charge
	Since   Time
}
