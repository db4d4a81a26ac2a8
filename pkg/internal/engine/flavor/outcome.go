package flavor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Mode says what it would take to get some quota, from the least to the most.
type Mode uint8

// The modes.
const (
	// Fit: it is free.
	Fit Mode = iota
	// AwaitRelease: it will be free once workloads that are already stopping have stopped.
	AwaitRelease
	// Reclaim: workloads of other queues must be evicted.
	Reclaim
	// Preempt: workloads of the same queue must be evicted.
	Preempt
	// NoVictims: the queue may preempt for it, but nobody qualifies.
	NoVictims
	// NoFit: the queue may not even preempt for it.
	NoFit
)

func (m Mode) String() string {
	return [...]string{"Fit", "AwaitRelease", "Reclaim", "Preempt", "NoVictims", "NoFit"}[m]
}

// outcome is the mode and borrow level of an amount, or the worst of several.
type outcome struct {
	mode  Mode
	level int
}

// better ranks outcomes by the queue's preference.
func (a *Assigner) better(x, y outcome) bool {
	byLevel := x.mode == y.mode || a.queue.Fungibility.PreemptionOverBorrowing && x.mode < NoVictims && y.mode < NoVictims
	if byLevel && x.level != y.level {
		return x.level < y.level
	}
	return x.mode < y.mode
}

// goodEnough reports whether the scan of flavors stops at an outcome.
func (a *Assigner) goodEnough(o outcome) bool {
	f := a.queue.Fungibility
	return o.mode < NoVictims && (o.mode == Fit || f.StopWhenPreempting) && (o.level == 0 || !f.TryNextWhenBorrowing)
}

// prefersFree reports whether the queue always takes free quota over preempting.
func (a *Assigner) prefersFree() bool {
	return !a.queue.Fungibility.StopWhenPreempting && !a.queue.Fungibility.PreemptionOverBorrowing
}

// Finding records how one resource of one flavor was judged.
type Finding struct {
	PodSet, Flavor string
	Resource       corev1.ResourceName
	Mode           Mode
	// Need includes what the workload's earlier pod sets took of the pair.
	Need quota.Amount
	// Free includes what can be borrowed, and leaves out what is kept for preemptors.
	Free quota.Amount
	// Used is by the queue's workloads that are not stopping, and its claims.
	Used, Nominal quota.Amount
	// Capacity is the most that the queue could ever hold.
	Capacity quota.Amount
}

// verdict is the judgement of one option of a choice.
type verdict struct {
	// outcome is the worst of the needs'.
	outcome
	// highest is the highest level of any need.
	highest int
	// contested has a bit for each need that takes victims. A group has at most 64 resources.
	contested uint64
	// claimsOnly is true if some need may take over claims, but not evict.
	claimsOnly bool
}

// judge weighs one option, given what earlier choices took.
func (a *Assigner) judge(c *choice, o *option, taken quota.Use) verdict {
	var v verdict
	for i, column := range o.columns {
		part := quota.Part{Column: column, Amount: a.demand.amount(&c.needs[i], a.cut).Add(taken.Of(column))}
		got, claimsOnly := a.judgePart(part)
		if a.better(v.outcome, got) {
			v.outcome = got
		}
		v.highest, v.claimsOnly = max(v.highest, got.level), v.claimsOnly || claimsOnly
		if got.mode > AwaitRelease {
			v.contested |= 1 << min(i, 63)
		}
		if a.findings != nil {
			*a.findings = append(*a.findings, a.demand.finding(c, part, got.mode))
		} else if got.mode == NoFit {
			break
		}
	}
	return v
}

func (a *Assigner) judgePart(p quota.Part) (o outcome, claimsOnly bool) {
	n := a.demand.Node
	if exceeds(n, p) || a.Caps.Forbids(p) {
		return outcome{mode: NoFit}, false
	}
	level, belowRoot := n.BorrowLevel(p)
	if !n.Free(a.ledger, p.Column).Less(p.Amount) {
		if !n.Free(quota.Held, p.Column).Less(p.Amount) {
			return outcome{Fit, level}, false
		}
		if a.finder != nil {
			return outcome{AwaitRelease, level}, false
		}
	}
	if a.finder == nil {
		return outcome{mode: NoFit}, false
	}
	claimsOnly = n.Quota(p.Column).Less(p.Amount) && !belowRoot && !a.PreemptsToBorrow(a.queue)
	a.probe.use[0], a.probe.columns[0] = p, p.Column
	a.probe.victims = a.finder.Find(a.probe.use[:], a.probe.columns[:], claimsOnly)
	switch {
	case a.probe.victims != nil:
		return a.withoutVictims(p, a.probe.victims), claimsOnly
	case claimsOnly:
		return outcome{mode: NoFit}, false
	}
	return outcome{NoVictims, level}, false
}

// PreemptsToBorrow reports whether a queue may evict for a workload that is larger than its nominal quota.
func (a *Assigner) PreemptsToBorrow(q *model.ClusterQueue) bool {
	return q.Preemption.WhileBorrowing || a.FairSharing && q.Preemption.Reclaim != model.Never
}

// exceeds reports whether the queue could never hold p. Quotas may add up past the ceiling, which no request may reach.
func exceeds(n *state.Node, p quota.Part) bool {
	return n.Capacity(p.Column).Less(p.Amount) || !p.Amount.Less(quota.Ceiling())
}

func (a *Assigner) withoutVictims(p quota.Part, victims []state.Victim) outcome {
	n := a.demand.Node
	defer n.Tree.Undo(n.Tree.Mark())
	for _, v := range victims {
		v.Queue.Node.TrySub(quota.Planned, v.Use)
	}
	level, _ := n.BorrowLevel(p)
	if slices.ContainsFunc(victims, func(v state.Victim) bool { return v.Queue == n.Queue }) {
		return outcome{Preempt, level}
	}
	return outcome{Reclaim, level}
}

func (d *Demand) finding(c *choice, p quota.Part, mode Mode) Finding {
	n := d.Node
	pair := n.Tree.Pairs[p.Column]
	return Finding{
		PodSet: c.podSet, Flavor: pair.Flavor, Resource: pair.Resource, Mode: mode, Need: p.Amount,
		Free: n.Available(p.Column),
		Used: n.Used(quota.Planned, p.Column), Nominal: n.Quota(p.Column), Capacity: n.Capacity(p.Column),
	}
}
