package flavor

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Finder finds victims for the workload being assigned.
type Finder interface {
	// Find returns holders of the contested columns without which use fits in Planned, or nil.
	// With claimsOnly, it takes only claims of the workload's own queue.
	Find(use quota.Use, contested []int, claimsOnly bool) []state.Victim
	// FindRoom also asks room whether the nodes hold the workload without the victims.
	FindRoom(use quota.Use, contested []int, claimsOnly bool, room func([]state.Victim) bool) []state.Victim
}

// Plan is one way to run a workload. Its slices are reused by the next assignment into it.
type Plan struct {
	// Mode is Fit, AwaitRelease, Preempt (for Reclaim too), NoVictims or NoFit. With NoFit, the rest means nothing.
	Mode  Mode
	Level int
	Use   quota.Use
	// Contested lists the columns that take victims.
	Contested  []int
	ClaimsOnly bool
	Victims    []state.Victim
	// NoRoomOnNodes is true if there is quota, but no room on nodes without victims.
	NoRoomOnNodes bool

	placements []*model.Placement
	// picks has an option for each choice.
	picks []int
	// cut is how many pods are left out.
	cut uint64
}

// Viable reports whether the plan leads to a start.
func (p *Plan) Viable() bool { return p.Mode < NoVictims }

func (p *Plan) reset(cut uint64) {
	*p = Plan{Use: p.Use[:0], Contested: p.Contested[:0], picks: p.picks[:0], cut: cut}
}

func (p *Plan) set(from *Plan) {
	p.reset(from.cut)
	p.Use, p.Contested, p.picks = append(p.Use, from.Use...), append(p.Contested, from.Contested...), append(p.picks, from.picks...)
	p.Mode, p.Level, p.ClaimsOnly, p.Victims = from.Mode, from.Level, from.ClaimsOnly, from.Victims
	p.NoRoomOnNodes, p.placements = from.NoRoomOnNodes, from.placements
}

// Assigner makes plans. It changes no ledger for longer than a call.
type Assigner struct {
	FairSharing bool
	// Caps are the most that a plan may take of the columns that they list.
	Caps quota.Use

	// The call in progress.
	demand *Demand
	queue  *model.ClusterQueue
	// finder is nil when only what is free now will do.
	finder   Finder
	ledger   quota.Ledger
	cut      uint64
	findings *[]Finding
	tries    int
	// promising is true if the last greedy plan had victims for each pair alone.
	promising bool

	// probe is the last search for one pair.
	probe struct {
		use     [1]quota.Part
		columns [1]int
		victims []state.Victim
	}
	smaller Plan
}

func (a *Assigner) begin(d *Demand, f Finder, l quota.Ledger) {
	a.demand, a.queue, a.finder, a.ledger = d, d.Node.Queue.Spec, f, l
}

// Assign makes the best plan: for all pods if that is viable, else for as many as it is.
// If none is, it leaves the failed plan for all pods. With no finder, only what is free now will do.
func (a *Assigner) Assign(p *Plan, d *Demand, f Finder) {
	a.begin(d, f, quota.Planned)
	if d.Inadmissible != "" {
		p.Mode, p.NoRoomOnNodes = NoFit, false
		return
	}
	if a.attempt(p, 0) {
		return
	}
	for low, high := uint64(1), d.slack+1; low < high; {
		if cut := low + (high-low)/2; a.attempt(&a.smaller, cut) {
			p.set(&a.smaller)
			high = cut
		} else {
			low = cut + 1
		}
	}
}

// AssignFromFree makes a plan for all pods from what is free now, unless the queue might rather have preempted.
func (a *Assigner) AssignFromFree(p *Plan, d *Demand) {
	a.begin(d, nil, quota.Planned)
	if p.Mode = NoFit; d.Inadmissible == "" && a.prefersFree() {
		a.attempt(p, 0)
	}
}

// FallBack remakes a plan for as many pods, around what blocked heads hold, and reports whether it can start now.
func (a *Assigner) FallBack(p *Plan, d *Demand) bool {
	a.begin(d, nil, quota.Round)
	return a.attempt(p, p.cut)
}

// Findings records the scan of flavors for all pods or, if fewest is set, for as few as are allowed.
func (a *Assigner) Findings(d *Demand, f Finder, fewest bool) []Finding {
	var findings []Finding
	a.begin(d, f, quota.Planned)
	if a.cut, a.findings = 0, &findings; fewest {
		a.cut = d.slack
	}
	a.greedy(&a.smaller)
	a.findings = nil
	return findings
}

func (a *Assigner) attempt(p *Plan, cut uint64) bool {
	a.cut = cut
	a.greedy(p)
	if p.Mode != Fit && a.demand.Flexible && (!p.Viable() || a.prefersFree()) {
		a.backtrack(p)
	}
	return p.Viable()
}

// greedy makes each choice in turn, and never returns to one.
func (a *Assigner) greedy(p *Plan) {
	p.reset(a.cut)
	for i := range a.demand.choices {
		c := &a.demand.choices[i]
		pick, best := 0, verdict{outcome: outcome{mode: NoFit}}
		for j := range c.options {
			if c.options[j].failed && best.mode == Fit { // borrowing beats a flavor that has failed the job
				break
			}
			v := a.judge(c, &c.options[j], p.Use)
			if a.goodEnough(v.outcome) {
				pick, best = j, v
				break
			}
			if a.better(v.outcome, best.outcome) {
				pick, best = j, v
			}
		}
		if best.mode == NoFit {
			p.Mode = NoFit
			return
		}
		a.take(p, c, pick, best)
	}
	a.promising = p.Viable()
	a.finish(p)
}

func (a *Assigner) take(p *Plan, c *choice, pick int, v verdict) {
	p.picks = append(p.picks, pick)
	p.Level, p.ClaimsOnly = max(p.Level, v.highest), p.ClaimsOnly || v.claimsOnly
	p.Mode = max(p.Mode, v.mode)
	for i, column := range c.options[pick].columns {
		p.Use = p.Use.Plus(column, a.demand.amount(&c.needs[i], a.cut))
		if v.contested&(1<<min(i, 63)) != 0 && !slices.Contains(p.Contested, column) {
			p.Contested = append(p.Contested, column)
		}
	}
}

// finish finds the victims for the whole request, which those for each pair alone need not add up to.
func (a *Assigner) finish(p *Plan) {
	switch {
	case a.demand.NeedsPlacement():
		a.place(p)
		return
	case len(p.Contested) == 0:
		p.Mode = Fit
		if !a.demand.Node.Fits(quota.Held, p.Use) {
			p.Mode = AwaitRelease
		}
		return
	case len(p.Use) == 1 && p.Use[0] == a.probe.use[0]:
		p.Victims = a.probe.victims
	default:
		p.Victims = a.finder.Find(p.Use, p.Contested, p.ClaimsOnly)
	}
	if p.Mode = Preempt; p.Victims == nil {
		p.Mode = NoVictims
	}
}
