package flavor

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Finder finds victims for the workload that is being assigned. It leaves the ledgers as it found them.
type Finder interface {
	// Find returns holders of the contested columns without which use fits in the Planned ledger, or nil.
	// With claimsOnly, it takes only claims of the workload's own queue.
	Find(use quota.Use, contested []int, claimsOnly bool) []state.Victim
	// FindRoom is Find, but room must also say that the nodes hold the workload without the victims.
	FindRoom(use quota.Use, contested []int, claimsOnly bool, room func([]state.Victim) bool) []state.Victim
}

// NoPreemption is the Finder of a workload that may wait for what is stopping, but may evict nobody.
// A nil Finder differs from it, in that the workload may not even wait.
type NoPreemption struct{}

// Find implements Finder.
func (NoPreemption) Find(quota.Use, []int, bool) []state.Victim { return nil }

// FindRoom implements Finder.
func (NoPreemption) FindRoom(quota.Use, []int, bool, func([]state.Victim) bool) []state.Victim {
	return nil
}

// Assigner makes plans. It is reused, so that a plan allocates little.
type Assigner struct {
	FairSharing bool
	// Caps are the most that a plan may take of the columns that they list.
	Caps quota.Use

	// The rest is the state of the call in progress.
	demand *Demand
	queue  *model.ClusterQueue
	// finder is nil when only what is free now will do.
	finder Finder
	// ledger is the one in which quota must be free, besides Held.
	ledger quota.Ledger
	// cut is how many pods the attempt leaves out.
	cut uint64
	// findings is nil unless each evaluation is to be recorded.
	findings *[]Finding
	// triesLeft is how many more options backtracking may evaluate.
	triesLeft int
	// viableAlone is true if each column of the last greedy plan, taken alone, fitted or had victims.
	viableAlone bool

	// lastSearch is the latest search for victims in a single column.
	lastSearch struct {
		use     [1]quota.Part
		columns [1]int
		victims []state.Victim
	}
	// scratch is for plans that may be thrown away.
	scratch Plan
}

func (a *Assigner) begin(d *Demand, f Finder, l quota.Ledger) {
	a.demand = d
	a.queue = d.Node.Queue.Spec
	a.finder = f
	a.ledger = l
}

// Assign makes p the best plan: for all pods if that is viable, and otherwise for as many as is viable.
// If no number is, p is the failed plan for all pods. With a nil Finder, only what is free now will do.
func (a *Assigner) Assign(p *Plan, d *Demand, f Finder) {
	a.begin(d, f, quota.Planned)
	if d.Inadmissible != "" {
		p.Mode = NoFit
		p.NoRoomOnNodes = false
		return
	}

	// Preempting for all the pods goes before shrinking, because a workload never grows later.
	a.attempt(p, 0)
	if p.Viable() {
		return
	}

	// Partial admission: a binary search for the fewest pods to leave out.
	low, high := uint64(1), d.maxCut+1
	for low < high {
		cut := low + (high-low)/2
		a.attempt(&a.scratch, cut)
		if a.scratch.Viable() {
			p.copyFrom(&a.scratch)
			high = cut
		} else {
			low = cut + 1
		}
	}
}

// AssignFromFree makes a plan for all pods from what is free now. The plan is NoFit if the queue's
// flavorFungibility might rather have preempted.
func (a *Assigner) AssignFromFree(p *Plan, d *Demand) {
	a.begin(d, nil, quota.Planned)
	p.Mode = NoFit
	if d.Inadmissible == "" && a.prefersFree() {
		a.attempt(p, 0)
	}
}

// FallBack remakes a plan whose quota has been taken earlier in the round, or is held for a blocked head.
// It looks in the other flavors for as many pods, and reports whether they can start now.
func (a *Assigner) FallBack(p *Plan, d *Demand) bool {
	a.begin(d, nil, quota.Round)
	a.attempt(p, p.cut)
	return p.Viable()
}

// Findings returns how the scan of flavors evaluates each resource, for explanations.
// It is for all pods or, if fewest is set, for as few as are allowed.
func (a *Assigner) Findings(d *Demand, f Finder, fewest bool) []Finding {
	a.begin(d, f, quota.Planned)
	a.cut = 0
	if fewest {
		a.cut = d.maxCut
	}

	var findings []Finding
	a.findings = &findings
	a.greedy(&a.scratch)
	a.findings = nil
	return findings
}

// attempt makes the best plan that leaves out cut pods.
func (a *Assigner) attempt(p *Plan, cut uint64) {
	a.cut = cut
	a.greedy(p)

	// Other combinations are worth a look if this one failed, or if it evicts or waits in a queue that would
	// rather have free quota.
	if p.Mode != Fit && a.demand.Flexible && (!p.Viable() || a.prefersFree()) {
		a.backtrack(p)
	}
}

// greedy makes each choice in the order of the pod sets, and never returns to one.
func (a *Assigner) greedy(p *Plan) {
	p.reset(a.cut)
	for i := range a.demand.choices {
		c := &a.demand.choices[i]
		pick, best := a.scan(c, p.Use)
		if best.mode == NoFit {
			p.Mode = NoFit
			return
		}
		a.addPick(p, c, pick, best)
	}

	a.viableAlone = p.Viable()
	a.finish(p)
}

// scan goes through a choice's flavors in the queue's order, and takes the first at which flavorFungibility stops.
// If it stops at none, it takes the best, and of equals the earliest (site/quota.md, "Flavors").
func (a *Assigner) scan(c *choice, taken quota.Use) (pick int, best evaluation) {
	best.mode = NoFit
	for i := range c.options {
		// Flavors in which the pods have failed come last, and even borrowing is better than going back to one.
		if c.options[i].failed && best.mode == Fit {
			break
		}

		e := a.evaluate(c, &c.options[i], taken)
		if a.stopsScan(e.outcome) {
			return i, e
		}
		if a.better(e.outcome, best.outcome) {
			pick, best = i, e
		}
	}
	return pick, best
}

// addPick adds an option of the next choice to a plan. A plan is as bad as its worst pick.
func (a *Assigner) addPick(p *Plan, c *choice, pick int, e evaluation) {
	p.picks = append(p.picks, pick)
	p.Mode = max(p.Mode, e.mode)
	p.Level = max(p.Level, e.highestLevel)
	p.ClaimsOnly = p.ClaimsOnly || e.claimsOnly

	for i, column := range c.options[pick].columns {
		p.Use = p.Use.Plus(column, a.demand.amount(&c.needs[i], a.cut))
		if e.contested&needBit(i) != 0 && !slices.Contains(p.Contested, column) {
			p.Contested = append(p.Contested, column)
		}
	}
}

// finish settles the mode of a plan that has all its picks, and finds the victims for the whole request.
// Joining the victims of each column would not do: one victim may free several, or end its queue's borrowing.
func (a *Assigner) finish(p *Plan) {
	if a.demand.NeedsPlacement() {
		a.finishOnNodes(p)
		return
	}

	if len(p.Contested) == 0 {
		p.Mode = Fit
		if !a.demand.Node.Fits(quota.Held, p.Use) {
			p.Mode = AwaitRelease
		}
		return
	}

	if len(p.Use) == 1 && p.Use[0] == a.lastSearch.use[0] {
		p.Victims = a.lastSearch.victims // the same search has just been made
	} else {
		p.Victims = a.finder.Find(p.Use, p.Contested, p.ClaimsOnly)
	}
	p.Mode = Preempt
	if p.Victims == nil {
		p.Mode = NoVictims
	}
}
