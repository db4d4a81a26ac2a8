package flavor

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// NeedsPlacement reports whether the workload needs room on nodes besides quota.
func (d *Demand) NeedsPlacement() bool { return d.nodes != nil }

// Outdated reports whether the nodes have changed in a way that the demand depends on.
func (d *Demand) Outdated() bool { return d.nodes != nil && d.nodes.Version != d.nodesVersion }

// finishOnNodes is finish for a workload that needs a placement. Its flavors have been chosen by quota alone.
// As with quota, room that is free goes first, then room that is on its way back, and only then victims
// (site/topology.md, "Waiting and preemption").
func (a *Assigner) finishOnNodes(p *Plan) {
	d := a.demand
	wants := d.wants(p)

	if len(p.Contested) == 0 {
		if d.Node.Fits(quota.Held, p.Use) {
			p.placements = d.nodes.Place(wants, topology.Now)
			if p.placements != nil {
				p.Mode = Fit
				return
			}
		}
		if a.finder != nil {
			p.placements = d.nodes.Place(wants, topology.Planned)
			if p.placements != nil {
				p.Mode = AwaitRelease
				return
			}
		}
		p.NoRoomOnNodes = true
	}

	p.Mode = NoVictims
	if a.finder != nil {
		a.preemptOnNodes(p, wants)
	}
}

// preemptOnNodes looks for victims without which the plan has both quota and a placement.
func (a *Assigner) preemptOnNodes(p *Plan, wants []topology.Want) {
	d := a.demand
	var removed offNodes
	defer removed.set(nil)
	room := func(victims []state.Victim) bool {
		removed.set(victims)
		return d.nodes.Fits(wants, topology.Planned)
	}

	// The holders of the quota that it lacks must go anyway, and may leave room enough.
	if !p.NoRoomOnNodes {
		p.Victims = a.finder.FindRoom(p.Use, p.Contested, p.ClaimsOnly, room)
	}

	// Otherwise any workload of the same flavors may be in the way, whichever of their resources it uses.
	if p.Victims == nil {
		for i, c := range d.choices {
			if c.placedPodSets != nil {
				p.Contested = append(p.Contested, c.options[p.picks[i]].columns...)
			}
		}
		slices.Sort(p.Contested)
		p.Contested = slices.Compact(p.Contested)
		p.Victims = a.finder.FindRoom(p.Use, p.Contested, p.ClaimsOnly, room)
	}

	if p.Victims != nil {
		removed.set(p.Victims)
		p.Mode = Preempt
		p.placements = d.nodes.Place(wants, topology.Planned)
	}
}

// offNodes is the victims whose room on nodes has been freed in the Planned ledger, for a trial.
type offNodes []state.Victim

// set frees the room of just these victims. A search mostly changes the end of its list, so the start that the two
// lists share is left alone.
func (v *offNodes) set(victims []state.Victim) {
	same := 0
	for same < min(len(*v), len(victims)) && (*v)[same].Holder == victims[same].Holder {
		same++
	}

	for _, restored := range (*v)[same:] {
		restored.Allocation.CountIn(true, true)
	}
	for _, removed := range victims[same:] {
		removed.Allocation.CountIn(true, false)
	}
	*v = append((*v)[:same], victims[same:]...)
}

// PlaceAgain places a plan's pods anew, after other workloads have been placed. It reports whether they can start now.
func (d *Demand) PlaceAgain(p *Plan) bool {
	p.placements = d.nodes.Place(d.wants(p), topology.Now)
	return p.placements != nil
}

// Shortfall says why the nodes do not hold a plan that has NoRoomOnNodes.
func (d *Demand) Shortfall(p *Plan) topology.Shortfall {
	return d.nodes.Shortfall(d.wants(p), topology.Now)
}

// wants returns the pods of a plan that are to be placed now.
func (d *Demand) wants(p *Plan) (wants []topology.Want) {
	for i := range d.choices {
		c := &d.choices[i]
		wants = d.appendWants(wants, c, &c.options[p.picks[i]], p.cut)
	}
	return wants
}

func (d *Demand) appendWants(wants []topology.Want, c *choice, o *option, cut uint64) []topology.Want {
	for _, i := range c.placedPodSets {
		if count := d.count(i, cut); count > 0 && !o.delayed {
			wants = append(wants, topology.Want{Flavor: o.flavor, Pods: &d.podSets[i], Count: count})
		}
	}
	return wants
}

// placement returns a pod set's part of a plan, or nil if it has no pods.
func (d *Demand) placement(p *Plan, podSet int, o *option) *model.Placement {
	pods := &d.podSets[podSet]
	if o.delayed && d.count(podSet, p.cut) > 0 {
		return &model.Placement{Flavor: o.flavor, Pods: pods, Pending: true}
	}

	for _, placed := range p.placements {
		if placed.Pods == pods {
			return placed
		}
	}
	return nil
}
