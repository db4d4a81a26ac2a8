package flavor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// NeedsPlacement reports whether the workload needs room on nodes besides quota.
func (d *Demand) NeedsPlacement() bool { return d.nodes != nil }

// Outdated reports whether the nodes have changed in a way that the demand depends on.
func (d *Demand) Outdated() bool { return d.nodes != nil && d.nodes.Version != d.version }

// misplaced says why a pod set cannot have a flavor because of its topology or the lack of one, or returns nil.
func misplaced(c *state.Cache, p *model.PodSet, f *model.Flavor) Mismatch {
	switch {
	case f.Topology == "" && p.Topology == nil:
		return nil
	case f.Topology == "":
		return NoTopology{}
	case p.Elastic:
		return ElasticInTopology{}
	case p.Topology == nil:
		return nil
	}
	_, levels := c.Levels(f.Name)
	wider := 0
	for _, run := range append([]model.Slice{{Level: p.Topology.Level}}, p.Topology.Slices...) {
		switch at := slices.Index(levels, run.Level); {
		case run.Level == "":
		case at < 0:
			return MissingLevel{Level: run.Level, Topology: f.Topology, Levels: levels}
		case at < wider:
			return LevelOutOfOrder{run.Level}
		case run.Size > 0:
			wider = at + 1
		default:
			wider = at
		}
	}
	return nil
}

// placedElsewhere reports whether a resource group has no topology, and the pod sets use another group that has.
func (d *Demand) placedElsewhere(c *state.Cache, g model.ResourceGroup, members []int) bool {
	places := func(g model.ResourceGroup) bool {
		return slices.ContainsFunc(g.Flavors, func(f model.FlavorQuota) bool { return c.Flavor(f.Flavor).Topology != "" })
	}
	return !places(g) && slices.ContainsFunc(d.Node.Queue.Spec.Groups, func(other model.ResourceGroup) bool {
		return places(other) && slices.ContainsFunc(members, func(i int) bool { return uses(&d.podSets[i], other) })
	})
}

func uses(p *model.PodSet, g model.ResourceGroup) bool {
	return slices.ContainsFunc(g.Resources, func(resource corev1.ResourceName) bool {
		_, asks := request(p, resource)
		return asks
	})
}

// preferUnplaced leaves a choice with flavors that all have a topology, or all have none. Only pods that ask for no
// placement can have both kinds. They get those with a topology only if no other could ever hold them.
func (d *Demand) preferUnplaced(c *choice) {
	if !slices.ContainsFunc(c.options, func(o option) bool { return o.placed }) {
		return
	}
	needless := slices.ContainsFunc(c.options, func(o option) bool { return !o.placed && d.tooSmall(c, o) == nil })
	d.exclude(c, func(o option) Mismatch {
		switch {
		case needless && o.placed:
			return KeptForPlacement{}
		case !needless && !o.placed:
			return d.tooSmall(c, o)
		}
		return nil
	})
}

// checkPlaceable rules out a pod set that would be placed twice, or not at all. The choices are those of its unit.
func (d *Demand) checkPlaceable(c *state.Cache, members []int, choices []choice) {
	p := &d.podSets[members[0]]
	if len(choices) == 0 && p.Topology != nil && p.Count > 0 {
		d.choices = append(d.choices, choice{podSet: p.Name})
		d.Excluded = append(d.Excluded, Exclusion{p.Name, NoFlavor, NothingToPlace{}})
		return
	}
	first := slices.IndexFunc(choices, func(ch choice) bool { return ch.members != nil })
	for i := range choices {
		if first >= 0 && i != first {
			d.exclude(&choices[i], func(o option) Mismatch { return hinders(c, o, choices[first].options) })
		}
	}
}

// hinders says why pods that are placed in one of some flavors cannot have another flavor too, or returns nil.
// They get the node labels of both, and are placed by those of the first alone.
func hinders(c *state.Cache, other option, placed []option) Mismatch {
	if other.placed {
		return SecondTopology{}
	}
	selector := labels.SelectorFromValidatedSet(c.Flavor(other.flavor).NodeLabels)
	for _, o := range placed {
		if !selector.Matches(labels.Set(c.Flavor(o.flavor).NodeLabels)) {
			return LabelsBeyondPlacement{PlacedIn: o.flavor}
		}
	}
	return nil
}

// dropCramped takes out the flavors whose nodes could not hold the fewest pods allowed even if they were empty.
// It reports whether that leaves no way.
func (d *Demand) dropCramped() bool {
	cramped := func(wants []topology.Want) bool {
		if d.nodes.Fits(wants, topology.Empty) {
			return false
		}
		d.NodeShortfalls = append(d.NodeShortfalls, d.nodes.Shortfall(wants, topology.Empty))
		return true
	}
	d.Flexible = false
	for i := range d.choices {
		c := &d.choices[i]
		if c.options = slices.DeleteFunc(c.options, func(o option) bool { return cramped(d.appendWants(nil, c, &o, d.slack)) }); len(c.options) == 0 {
			return true
		}
		d.Flexible = d.Flexible || len(c.options) > 1
	}
	return !d.possible() || !d.Flexible && len(d.choices) > 1 && cramped(d.wants(&Plan{picks: make([]int, len(d.choices)), cut: d.slack}))
}

func (d *Demand) wants(p *Plan) (wants []topology.Want) {
	for i := range d.choices {
		wants = d.appendWants(wants, &d.choices[i], &d.choices[i].options[p.picks[i]], p.cut)
	}
	return wants
}

func (d *Demand) appendWants(wants []topology.Want, c *choice, o *option, cut uint64) []topology.Want {
	for _, i := range c.members {
		if count := d.count(i, cut); count > 0 && !o.delayed {
			wants = append(wants, topology.Want{Flavor: o.flavor, Pods: &d.podSets[i], Count: count})
		}
	}
	return wants
}

// placement returns pod set i's part of a plan, or nil if it has no pods.
func (d *Demand) placement(p *Plan, i int, o *option) *model.Placement {
	if o.delayed && d.count(i, p.cut) > 0 {
		return &model.Placement{Flavor: o.flavor, Pods: &d.podSets[i], Pending: true}
	}
	if at := slices.IndexFunc(p.placements, func(placed *model.Placement) bool { return placed.Pods == &d.podSets[i] }); at >= 0 {
		return p.placements[at]
	}
	return nil
}

// PlaceAgain places a plan's pods anew, after others have been, and reports whether they can start now.
func (d *Demand) PlaceAgain(p *Plan) bool {
	p.placements = d.nodes.Place(d.wants(p), topology.Now)
	return p.placements != nil
}

// Shortfall says why the nodes have no room for a NoRoomOnNodes plan.
func (d *Demand) Shortfall(p *Plan) topology.Shortfall {
	return d.nodes.Shortfall(d.wants(p), topology.Now)
}

// place is finish for a workload that needs room on nodes. As with quota, what is on its way back counts before any victim.
func (a *Assigner) place(p *Plan) {
	d := a.demand
	wants := d.wants(p)
	if len(p.Contested) == 0 {
		if p.Mode = Fit; d.Node.Fits(quota.Held, p.Use) && d.PlaceAgain(p) {
			return
		}
		if p.Mode = AwaitRelease; a.finder != nil {
			if p.placements = d.nodes.Place(wants, topology.Planned); p.placements != nil {
				return
			}
		}
		p.NoRoomOnNodes = true
	}
	if p.Mode = NoVictims; a.finder == nil {
		return
	}
	var gone vacancy
	defer gone.set(nil)
	room := func(victims []state.Victim) bool {
		gone.set(victims)
		return d.nodes.Fits(wants, topology.Planned)
	}
	if !p.NoRoomOnNodes {
		p.Victims = a.finder.FindRoom(p.Use, p.Contested, p.ClaimsOnly, room)
	}
	if p.Victims == nil { // any job of the same flavors may be in the way, whichever of their resources it uses
		for i, c := range d.choices {
			if c.members != nil {
				p.Contested = append(p.Contested, c.options[p.picks[i]].columns...)
			}
		}
		slices.Sort(p.Contested)
		p.Contested = slices.Compact(p.Contested)
		p.Victims = a.finder.FindRoom(p.Use, p.Contested, p.ClaimsOnly, room)
	}
	if p.Victims != nil {
		gone.set(p.Victims)
		p.Mode, p.placements = Preempt, d.nodes.Place(wants, topology.Planned)
	}
}

// vacancy is the victims that have been taken off their nodes. A search changes only the end of its list.
type vacancy []state.Victim

func (v *vacancy) set(victims []state.Victim) {
	same := 0
	for same < min(len(*v), len(victims)) && (*v)[same].Holder == victims[same].Holder {
		same++
	}
	for _, back := range (*v)[same:] {
		back.Spot.CountIn(true, true)
	}
	for _, gone := range victims[same:] {
		gone.Spot.CountIn(true, false)
	}
	*v = append((*v)[:same], victims[same:]...)
}

// NoPreemption is the Finder of a workload that may wait for what is stopping, but evict no more.
type NoPreemption struct{}

// Find implements Finder.
func (NoPreemption) Find(quota.Use, []int, bool) []state.Victim { return nil }

// FindRoom implements Finder.
func (NoPreemption) FindRoom(quota.Use, []int, bool, func([]state.Victim) bool) []state.Victim {
	return nil
}
