package model

// Output is what one step decided.
//
// The engine acts on its decisions at once, as if it had been sent the Workload with them applied.
// A later Workload event is taken as the whole truth. So the caller repeats a decision in such
// events until it is stored, and takes it back by sending the Workload without it. Only an event
// ever releases an Admission.
type Output struct {
	// Decisions are in the order made.
	Decisions []Decision
	// Reasons lists the waiting workloads whose verdict, cause or Start changed, or that have their first.
	Reasons []Waiting
	// The queues and cohorts whose status may have changed since the last step.
	ClusterQueues []string
	LocalQueues   []LocalQueueID
	Cohorts       []string
	// More is true if the step reached its limit of work, and another should follow at once.
	More bool
	// Wake, if not 0, is when to step again even if nothing happens.
	Wake Time
}

// Decision is one change to one workload. Exactly one of the fields after Workload is set.
type Decision struct {
	Workload WorkloadID
	// Admit reserves quota, and ends any claim that the workload had.
	Admit *Admission
	// Claim sets or replaces the workload's claim. It comes before the evictions made for it.
	Claim *Claim
	// DropClaim ends a claim that expired, passed to another workload or lost its purpose.
	DropClaim bool
	// Evict tells a workload that is not yet Evicted to stop.
	Evict *Eviction
}

// Eviction says for whom a workload must stop.
type Eviction struct {
	Preemptor WorkloadID
	// ClusterQueue is the preemptor's.
	ClusterQueue string
	Reason       PreemptionReason
}

// PreemptionReason is the reason of a victim's Preempted condition.
type PreemptionReason string

// The reasons for a preemption, as Kueue names them.
const (
	InClusterQueue                PreemptionReason = "InClusterQueue"
	InCohortReclamation           PreemptionReason = "InCohortReclamation"
	InCohortFairSharing           PreemptionReason = "InCohortFairSharing"
	InCohortReclaimWhileBorrowing PreemptionReason = "InCohortReclaimWhileBorrowing"
	// TimeSlice means that the victim has had its turn. It goes to the back of its line: once it is released, the
	// caller sends it with the time of the eviction as its QueuedAt, and with LostTurn.
	TimeSlice PreemptionReason = "TimeSlice"
)
