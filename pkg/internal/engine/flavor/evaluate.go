package flavor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// outcome is the mode and borrow level of an amount, or the worst of several.
type outcome struct {
	mode  Mode
	level int
}

// better ranks outcomes by flavorFungibility.preference. By default the mode decides, and then the borrow level.
// With PreemptionOverBorrowing the level decides first, but what is not viable still comes last.
func (a *Assigner) better(x, y outcome) bool {
	levelFirst := a.queue.Fungibility.PreemptionOverBorrowing && x.mode < NoVictims && y.mode < NoVictims
	if (levelFirst || x.mode == y.mode) && x.level != y.level {
		return x.level < y.level
	}
	return x.mode < y.mode
}

// stopsScan reports whether whenCanPreempt and whenCanBorrow accept an outcome without a look at later flavors.
func (a *Assigner) stopsScan(o outcome) bool {
	f := a.queue.Fungibility
	return o.mode < NoVictims && (o.mode == Fit || f.StopWhenPreempting) && (o.level == 0 || !f.TryNextWhenBorrowing)
}

// prefersFree reports whether the queue always takes free quota over preempting.
func (a *Assigner) prefersFree() bool {
	return !a.queue.Fungibility.StopWhenPreempting && !a.queue.Fungibility.PreemptionOverBorrowing
}

// evaluation is what it would take to serve a choice from one flavor.
type evaluation struct {
	// outcome is the worst of the needs'.
	outcome
	// highestLevel is the highest borrow level of any need, which the worst one need not have.
	highestLevel int
	// contested has the needBit of each need that takes victims.
	contested uint64
	// claimsOnly is true if some need may take over claims, but not evict.
	claimsOnly bool
}

// needBit returns the bit for a choice's need i. The API allows a resource group at most 64 resources.
func needBit(i int) uint64 { return 1 << min(i, 63) }

// evaluate finds the outcome of one option, on top of what the workload's earlier choices have taken.
func (a *Assigner) evaluate(c *choice, o *option, taken quota.Use) evaluation {
	var e evaluation
	for i, column := range o.columns {
		part := quota.Part{Column: column, Amount: a.demand.amount(&c.needs[i], a.cut).Add(taken.Of(column))}
		got, claimsOnly := a.evaluatePart(part)

		if a.better(e.outcome, got) {
			e.outcome = got
		}
		e.highestLevel = max(e.highestLevel, got.level)
		e.claimsOnly = e.claimsOnly || claimsOnly
		if got.mode > AwaitRelease {
			e.contested |= needBit(i)
		}

		// An explanation wants every resource. A plan need not look past one that rules the flavor out.
		if a.findings != nil {
			*a.findings = append(*a.findings, a.demand.finding(c, part, got.mode))
		} else if got.mode == NoFit {
			break
		}
	}
	return e
}

// evaluatePart finds the outcome of one resource in one flavor, as if the workload needed nothing else.
func (a *Assigner) evaluatePart(p quota.Part) (o outcome, claimsOnly bool) {
	n := a.demand.Node
	if exceedsCapacity(n, p) || a.Caps.Forbids(p) {
		return outcome{mode: NoFit}, false
	}

	// To start, the amount must be free both now and once every claimant has started.
	level, belowRoot := n.BorrowLevel(p)
	freeLater := !n.Free(a.ledger, p.Column).Less(p.Amount)
	switch {
	case freeLater && !n.Free(quota.Held, p.Column).Less(p.Amount):
		return outcome{Fit, level}, false
	case a.finder == nil:
		return outcome{mode: NoFit}, false
	case freeLater:
		return outcome{AwaitRelease, level}, false
	}

	// A workload may evict for an amount that is within its queue's quota, or for which a cohort below the root has
	// room of its own, or if its queue may preempt in order to borrow. Any other may only take over claims.
	claimsOnly = n.Quota(p.Column).Less(p.Amount) && !belowRoot && !a.PreemptsToBorrow(a.queue)

	search := &a.lastSearch
	search.use[0] = p
	search.columns[0] = p.Column
	search.victims = a.finder.Find(search.use[:], search.columns[:], claimsOnly)
	switch {
	case search.victims != nil:
		return a.outcomeWithout(search.victims, p), claimsOnly
	case claimsOnly:
		return outcome{mode: NoFit}, false
	}
	return outcome{NoVictims, level}, false
}

// outcomeWithout returns the outcome of an amount that has victims. Its borrow level is measured with them gone.
func (a *Assigner) outcomeWithout(victims []state.Victim, p quota.Part) outcome {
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

// PreemptsToBorrow reports whether a queue may evict for a workload that is larger than its nominal quota.
func (a *Assigner) PreemptsToBorrow(q *model.ClusterQueue) bool {
	return q.Preemption.WhileBorrowing || a.FairSharing && q.Preemption.Reclaim != model.Never
}

// exceedsCapacity reports whether the queue could never hold p. A request at the ceiling stands for one that is too
// large to count, so it never fits, even where quotas add up to more.
func exceedsCapacity(n *state.Node, p quota.Part) bool {
	return n.Capacity(p.Column).Less(p.Amount) || !p.Amount.Less(quota.Ceiling())
}

// Finding records how one resource of one flavor was evaluated.
type Finding struct {
	PodSet, Flavor string
	Resource       corev1.ResourceName
	Mode           Mode
	// Need includes what the workload's earlier pod sets took of the same resource and flavor.
	Need quota.Amount
	// Free includes what can be borrowed, and leaves out what is kept for claimants.
	Free quota.Amount
	// Used counts the queue's claims, and its workloads that are not stopping.
	Used, Nominal quota.Amount
	// Capacity is the most that the queue could ever hold.
	Capacity quota.Amount
}

func (d *Demand) finding(c *choice, p quota.Part, mode Mode) Finding {
	n := d.Node
	pair := n.Tree.Pairs[p.Column]
	return Finding{
		PodSet:   c.podSet,
		Flavor:   pair.Flavor,
		Resource: pair.Resource,
		Mode:     mode,
		Need:     p.Amount,
		Free:     n.Available(p.Column),
		Used:     n.Used(quota.Planned, p.Column),
		Nominal:  n.Quota(p.Column),
		Capacity: n.Capacity(p.Column),
	}
}
