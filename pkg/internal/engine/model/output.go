package model

import (
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/quota"
)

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
	// More is true if the budget ran out before the work did.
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

// The grounds for a preemption.
const (
	InClusterQueue                PreemptionReason = "InClusterQueue"
	InCohortReclamation           PreemptionReason = "InCohortReclamation"
	InCohortFairSharing           PreemptionReason = "InCohortFairSharing"
	InCohortReclaimWhileBorrowing PreemptionReason = "InCohortReclaimWhileBorrowing"
)

// Waiting pairs a workload with why it waits.
type Waiting struct {
	Workload WorkloadID
	Reason   *Reason
}

// Reason says why a workload has no quota.
type Reason struct {
	Verdict Verdict
	Cause   Cause
	// Message is one line with the amounts, or the mistake and its fix. It begins in lower case,
	// has no full stop, and names no workload of another namespace.
	Message string
	// Start is the time that the message of a workload names that is Booked, or whose victims are protected.
	Start Time
	// Estimated is true if that time is no promise.
	Estimated bool
	// Obstacle is why preemption is no help, if the Cause is InsufficientQuota and the message says so.
	// It is not stored, so a Reason that was read from an object has none.
	Obstacle Obstacle
}

// Obstacle is why a workload that lacks quota does not preempt for it, where a reader would expect it to.
type Obstacle uint8

// The obstacles.
const (
	// NoObstacle means that the amounts say all there is to say.
	NoObstacle Obstacle = iota
	// MustAlsoBorrow means that it could reclaim one resource if it did not have to borrow another.
	MustAlsoBorrow
	// LoopRule means that its victims would be workloads that have displaced it.
	LoopRule
	// HeldByStrayPods means that pods without an admission hold the quota.
	HeldByStrayPods
	// HeldByStoppingJobs means that the quota is on its way back, and the workload has no right to claim it.
	HeldByStoppingJobs
	// TooFewVictims means that all the workloads that it may preempt would not free enough.
	TooFewVictims
)

// Verdict separates what time will cure from what a person must.
type Verdict string

// The verdicts.
const (
	// Wait: the workload can start once others end.
	Wait Verdict = "Waiting"
	// Blocked: something is missing, stopped or wrong.
	Blocked Verdict = "Blocked"
	// NeverFits: the queue could not hold the workload even if nothing else ran.
	NeverFits Verdict = "NeverFits"
)

// Cause is the kind of a Reason, as one word.
type Cause string

// The causes that the engine finds.
const (
	InsufficientQuota    Cause = "InsufficientQuota"
	NoRoomOnNodes        Cause = "NoRoomOnNodes"
	BehindOthers         Cause = "BehindOthers"
	VictimsStopping      Cause = "VictimsStopping"
	OthersNotReady       Cause = "OthersNotReady"
	Booked               Cause = "Booked"
	SavingUp             Cause = "SavingUp"
	BookedForOthers      Cause = "BookedForOthers"
	VictimsProtected     Cause = "VictimsProtected"
	BudgetSpent          Cause = "BudgetSpent"
	LocalQueueNotFound   Cause = "LocalQueueNotFound"
	LocalQueueStopped    Cause = "LocalQueueStopped"
	ClusterQueueNotFound Cause = "ClusterQueueNotFound"
	ClusterQueueInactive Cause = "ClusterQueueInactive"
	NamespaceNotSelected Cause = "NamespaceNotSelected"
	ResourceNotCovered   Cause = "ResourceNotCovered"
	NoMatchingFlavor     Cause = "NoMatchingFlavor"
	ExceedsMaximumQuota  Cause = "ExceedsMaximumQuota"
	ExceedsNodes         Cause = "ExceedsNodes"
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
