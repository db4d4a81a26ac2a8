package dispatch

import (
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Prospect is how soon a cluster looks able to start a job. It is an estimate: only the cluster itself can say.
type Prospect uint8

// The prospects, the best first.
const (
	HasRoom Prospect = iota
	// Unknown is for a cluster whose queues cannot be read.
	Unknown
	// CanPreempt means that there is room once this manager's jobs of lower priority, or borrowers, have gone.
	CanPreempt
	MustWait
	// Unlikely means that the queue is missing, inactive or too small.
	Unlikely
)

// Outlook is a Prospect, and what orders the clusters that have the same.
type Outlook struct {
	Prospect Prospect
	// Load is what the queue would hold and have waiting, as a share of its quota. It is set only for MustWait.
	Load float64
}

// Amounts are by flavor and resource. The empty flavor stands for all of a queue's flavors together.
type Amounts map[quota.Pair]quota.Amount

// Add adds an amount to its flavor, and to the sum of all flavors.
func (a Amounts) Add(pair quota.Pair, amount quota.Amount) {
	a[pair] = a[pair].Add(amount)
	if pair.Flavor != "" {
		all := quota.Pair{Resource: pair.Resource}
		a[all] = a[all].Add(amount)
	}
}

// Need is an amount that a job takes. Its flavor is empty if any will do.
type Need struct {
	quota.Pair
	Amount quota.Amount
}

// Stage is how far a copy has got on its cluster.
type Stage uint8

// The stages.
const (
	// Sent copies have had no answer, and are expected to take the room that they were sent for.
	Sent Stage = iota
	Queued
	Running
	stages
)

// Share is what one copy takes of one queue.
type Share struct {
	Stage    Stage
	Priority int32
	Needs    []Need
}

// Usage sums the shares of this manager's copies in one ClusterQueue of one worker. The queue's own status lags, and
// by that alone a burst of jobs would all be sent for the same room.
type Usage struct {
	byStage [stages]Amounts
	// byPriority has the running ones.
	byPriority map[int32]Amounts
}

// Add counts a share.
func (u *Usage) Add(s Share) { u.count(s, quota.Amount.Add) }

// Remove undoes Add.
func (u *Usage) Remove(s Share) { u.count(s, quota.Amount.Sub) }

func (u *Usage) count(s Share, apply func(a, b quota.Amount) quota.Amount) {
	if u.byPriority == nil {
		u.byPriority = map[int32]Amounts{}
		u.byStage = [stages]Amounts{{}, {}, {}}
	}
	sums := []Amounts{u.byStage[s.Stage]}
	if s.Stage == Running {
		if u.byPriority[s.Priority] == nil {
			u.byPriority[s.Priority] = Amounts{}
		}
		sums = append(sums, u.byPriority[s.Priority])
	}
	for _, sum := range sums {
		for _, need := range s.Needs {
			sum.Add(need.Pair, apply(quota.Amount{}, need.Amount))
		}
	}

	for _, amount := range u.byPriority[s.Priority] {
		if !amount.IsZero() {
			return
		}
	}
	delete(u.byPriority, s.Priority)
}

// Others returns how much of what a queue reports as reserved is not for this manager's copies.
func (u *Usage) Others(reserved Amounts) Amounts {
	others := Amounts{}
	for pair, amount := range reserved {
		others[pair] = amount.Above(u.byStage[Running][pair])
	}
	return others
}

func (u *Usage) runningBelow(priority int32, pair quota.Pair) (sum quota.Amount) {
	for p, amounts := range u.byPriority {
		if p < priority {
			sum = sum.Add(amounts[pair])
		}
	}
	return sum
}

// Queue is an active ClusterQueue of a worker.
type Queue struct {
	// Nominal is its own quota. Ceiling is what it could hold now: more if it can borrow, less if it has lent.
	Nominal, Ceiling Amounts
	// Others is what it holds for jobs that are not this manager's.
	Others Amounts
	// InCohort is true if it may be able to borrow more than Ceiling says.
	InCohort bool
	// Preempts is true if it evicts its own jobs of lower priority, and Reclaims if it evicts borrowers.
	Preempts, Reclaims bool
}

// Outlook estimates how soon the queue can start a job that the usage does not include.
func (q *Queue) Outlook(usage *Usage, needs []Need, priority int32) Outlook {
	var worst Outlook
	for _, need := range needs {
		pair := need.Pair
		if _, has := q.Nominal[pair]; !has { // the worker's flavors have other names
			pair.Flavor = ""
		}
		nominal, covered := q.Nominal[pair]
		wanted := q.Others[pair].Add(usage.byStage[Running][pair]).Add(usage.byStage[Sent][pair]).Add(need.Amount)

		prospect := MustWait
		switch ceiling := q.Ceiling[pair]; {
		case need.Amount.IsZero():
			continue
		case !covered || nominal.Less(need.Amount) && !q.InCohort:
			return Outlook{Prospect: Unlikely}
		case !ceiling.Less(wanted):
			prospect = HasRoom
		case q.Reclaims && !nominal.Less(wanted):
			prospect = CanPreempt
		case q.Preempts && !ceiling.Less(wanted.Sub(usage.runningBelow(priority, pair))):
			prospect = CanPreempt
		}
		worst.Prospect = max(worst.Prospect, prospect)
		worst.Load = max(worst.Load, wanted.Add(usage.byStage[Queued][pair]).Float()/max(nominal.Float(), 1))
	}

	if worst.Prospect != MustWait {
		worst.Load = 0
	}
	return worst
}
