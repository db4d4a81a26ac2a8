package flavor

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Mode says what it would take to get some quota. The modes are ordered from the least to the most.
type Mode uint8

// The modes.
const (
	// Fit means that the quota is free.
	Fit Mode = iota
	// AwaitRelease means that it will be free once workloads that are already stopping have stopped.
	AwaitRelease
	// Reclaim means that workloads of other queues must be evicted.
	Reclaim
	// Preempt means that workloads of the same queue must be evicted.
	Preempt
	// NoVictims means that the queue may preempt for it, but too few workloads qualify.
	NoVictims
	// NoFit means that the queue may not even preempt for it.
	NoFit
)

func (m Mode) String() string {
	return [...]string{"Fit", "AwaitRelease", "Reclaim", "Preempt", "NoVictims", "NoFit"}[m]
}

// Plan is one way to run a workload. Its slices are reused by the next assignment into it.
type Plan struct {
	// Mode is never Reclaim, for which a whole plan says Preempt too. With NoFit, the other fields mean nothing.
	Mode Mode
	// Level is the highest borrow level of any resource.
	Level int
	// Use is the quota that the workload would take.
	Use quota.Use
	// Contested lists the columns of Use that only victims can make room in.
	Contested []int
	// ClaimsOnly is true if the workload may take over claims in its own queue, but may evict nobody.
	ClaimsOnly bool
	Victims    []state.Victim
	// NoRoomOnNodes is true if there is quota, but no room on nodes without victims.
	NoRoomOnNodes bool

	placements []*model.Placement
	// picks has the index of an option for each choice of the Demand.
	picks []int
	// cut is how many pods partial admission leaves out.
	cut uint64
}

// Viable reports whether the plan leads to a start, now or once others have stopped.
func (p *Plan) Viable() bool { return p.Mode < NoVictims }

func (p *Plan) reset(cut uint64) {
	*p = Plan{Use: p.Use[:0], Contested: p.Contested[:0], picks: p.picks[:0], cut: cut}
}

// copyFrom makes p a copy that shares none of the slices that the next assignment into from would overwrite.
func (p *Plan) copyFrom(from *Plan) {
	p.reset(from.cut)
	p.Use = append(p.Use, from.Use...)
	p.Contested = append(p.Contested, from.Contested...)
	p.picks = append(p.picks, from.picks...)

	own := *p
	*p = *from
	p.Use = own.Use
	p.Contested = own.Contested
	p.picks = own.picks
}

// Assignments returns a plan that was made for this demand in the form that is stored. The caller must not change it.
func (d *Demand) Assignments(p *Plan) []model.Assignment {
	if d.fixedAssignments != nil {
		return d.fixedAssignments
	}

	assignments := make([]model.Assignment, len(d.podSets))
	for i := range assignments {
		assignments[i] = model.Assignment{Name: d.podSets[i].Name, Count: d.count(i, p.cut)}
	}

	for i, c := range d.choices {
		picked := &c.options[p.picks[i]]
		for _, podSet := range c.placedPodSets {
			assignments[podSet].Placement = d.placement(p, podSet, picked)
		}
		for _, n := range c.needs {
			for _, r := range n.requests {
				a := &assignments[r.podSet]
				charge := model.Charge{Flavor: picked.flavor, Resource: n.resource, Amount: r.perPod.Times(a.Count)}
				a.Charges = append(a.Charges, charge)
			}
		}
	}

	for _, a := range assignments {
		slices.SortFunc(a.Charges, func(x, y model.Charge) int { return cmp.Compare(x.Resource, y.Resource) })
	}
	if d.Fixed() {
		d.fixedAssignments = assignments
	}
	return assignments
}

// Fixed reports whether there is just one way to run the workload, and that takes only quota.
// The engine's fast path then needs no Assigner: it compares Use with what is free, and calls AssignFixed.
func (d *Demand) Fixed() bool {
	return d.Inadmissible == "" && !d.Flexible && d.maxCut == 0 && !d.NeedsPlacement()
}

// Use returns what a Fixed demand takes.
func (d *Demand) Use() (use quota.Use) {
	for _, c := range d.choices {
		for i, column := range c.options[0].columns {
			use = use.Plus(column, c.needs[i].full)
		}
	}
	return use
}

// AssignFixed makes p the plan that runs a Fixed demand from free quota. use is what the demand's Use returned.
func (p *Plan) AssignFixed(d *Demand, use quota.Use) {
	p.reset(0)
	p.Use = append(p.Use, use...)
	p.picks = append(p.picks, make([]int, len(d.choices))...)
}
