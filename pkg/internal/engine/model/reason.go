package model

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
	// Start is the time that the message names, if the Cause is Booked or VictimsProtected.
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

// Verdict says whether a workload need only wait, or somebody must change something.
type Verdict string

// The verdicts.
const (
	// Wait means that the workload can start once others end.
	Wait Verdict = "Waiting"
	// Blocked means that something is missing, stopped or wrong.
	Blocked Verdict = "Blocked"
	// NeverFits means that the queue could not hold the workload even if nothing else ran.
	NeverFits Verdict = "NeverFits"
)

// Cause is the kind of a Reason, as one word. It is stored, and site/waiting.md lists them for users.
type Cause string

// The causes of the verdict Wait.
const (
	// InsufficientQuota means that too little quota is free, and preemption would not help.
	InsufficientQuota Cause = "InsufficientQuota"
	// NoRoomOnNodes means that there is quota, but the pods have no place on the nodes.
	NoRoomOnNodes Cause = "NoRoomOnNodes"
	// BehindOthers means that its queue has not come to it.
	BehindOthers Cause = "BehindOthers"
	// VictimsStopping means that it has a claim, and the workloads that hold that quota have yet to stop.
	VictimsStopping Cause = "VictimsStopping"
	// OthersNotReady means that blockAdmission holds it until the pods of all admitted workloads are ready.
	OthersNotReady Cause = "OthersNotReady"
	// Booked means that backfill keeps quota for it from the time in Reason.Start.
	Booked Cause = "Booked"
	// SavingUp means that backfill keeps quota for it as it comes free, and cannot say when that will be enough.
	SavingUp Cause = "SavingUp"
	// BookedForOthers means that it would fit, but could delay a workload that has a booking.
	BookedForOthers Cause = "BookedForOthers"
	// VictimsProtected means that it can preempt once its victims have had their minimum runtime.
	VictimsProtected Cause = "VictimsProtected"
	// PreemptionGated means that it would preempt, but for a closed preemption gate.
	PreemptionGated Cause = "PreemptionGated"
	// BudgetSpent means that a budget of its queue holds it until the next period.
	BudgetSpent Cause = "BudgetSpent"
	// UserLimitReached means that its user would hold more than the queue allows one user.
	UserLimitReached Cause = "UserLimitReached"
)

// The causes of the verdict Blocked that the engine finds. The controllers have more.
const (
	LocalQueueNotFound   Cause = "LocalQueueNotFound"
	LocalQueueStopped    Cause = "LocalQueueStopped"
	ClusterQueueNotFound Cause = "ClusterQueueNotFound"
	ClusterQueueInactive Cause = "ClusterQueueInactive"
	NamespaceNotSelected Cause = "NamespaceNotSelected"
)

// The causes of the verdict NeverFits.
const (
	// ResourceNotCovered means that it requests a resource that its queue has no quota for.
	ResourceNotCovered Cause = "ResourceNotCovered"
	// NoMatchingFlavor means that every flavor of some resource group is excluded for its pods.
	NoMatchingFlavor Cause = "NoMatchingFlavor"
	// ExceedsMaximumQuota means that it asks for more than its queue could hold, with all that it may borrow.
	ExceedsMaximumQuota Cause = "ExceedsMaximumQuota"
	// ExceedsNodes means that the nodes could not hold it even if they were empty.
	ExceedsNodes Cause = "ExceedsNodes"
	// ExceedsUserLimit means that it alone asks for more than the queue allows its user.
	ExceedsUserLimit Cause = "ExceedsUserLimit"
)
