package flavor

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// This file narrows and orders a choice's eligible flavors, by rules that look at more than one of them.

// exclude takes out the options for which why returns a mismatch, and lists them as excluded.
func (d *Demand) exclude(c *choice, why func(option) Mismatch) {
	c.options = slices.DeleteFunc(c.options, func(o option) bool {
		mismatch := why(o)
		if mismatch == nil {
			return false
		}
		d.Excluded = append(d.Excluded, Exclusion{PodSet: c.podSet, Flavor: o.flavor, Why: mismatch})
		return true
	})
}

// tooSmall says of which resource a flavor could never hold enough for a choice, or returns nil.
func (d *Demand) tooSmall(c *choice, o option) Mismatch {
	for i, n := range c.needs {
		part := quota.Part{Column: o.columns[i]}
		for _, r := range n.requests {
			part.Amount = part.Amount.Add(r.perPod.Times(fewestUsefulPods(&d.podSets[r.podSet])))
		}
		if exceedsCapacity(d.Node, part) {
			return TooSmall{Resource: n.resource, Capacity: d.Node.Capacity(part.Column)}
		}
	}
	return nil
}

// fewestUsefulPods returns the fewest pods that a flavor must hold to be of any use to a pod set.
func fewestUsefulPods(p *model.PodSet) int32 {
	switch {
	case optionalPods(p) > 0:
		return p.MinCount
	case p.Elastic && p.Running == 0:
		return max(p.Count, 1) // one that has no pods yet will grow
	}
	return p.Count
}

// preferNoTopology leaves a choice with flavors that all have a topology, or all have none.
//
// Only pods that ask for no placement are eligible for both kinds. They get a flavor with a topology only if no other
// could ever hold them (site/topology.md, "Asking for a placement").
func (d *Demand) preferNoTopology(c *choice) {
	if !slices.ContainsFunc(c.options, func(o option) bool { return o.hasTopology }) {
		return
	}

	fitsWithout := slices.ContainsFunc(c.options, func(o option) bool {
		return !o.hasTopology && d.tooSmall(c, o) == nil
	})
	d.exclude(c, func(o option) Mismatch {
		switch {
		case fitsWithout && o.hasTopology:
			return KeptForPlacement{}
		case !fitsWithout && !o.hasTopology:
			return d.tooSmall(c, o)
		}
		return nil
	})
}

// leaveRoomToGrow keeps an elastic pod set without pods off the flavors that could never hold one, if others could.
// A request for no pods fits any flavor, and the pods that come later must join the flavor that it was given.
func (d *Demand) leaveRoomToGrow(c *choice, members []int) {
	willGrow := func(i int) bool { return d.podSets[i].Count < fewestUsefulPods(&d.podSets[i]) }
	largeEnough := func(o option) bool { return d.tooSmall(c, o) == nil }
	if slices.ContainsFunc(members, willGrow) && slices.ContainsFunc(c.options, largeEnough) {
		d.exclude(c, func(o option) Mismatch { return d.tooSmall(c, o) })
	}
}

// putFailedLast moves the flavors in which the pods did not come to run to the end, with the latest failure last.
func putFailedLast(c *choice, failed []string) {
	if len(failed) == 0 {
		return
	}

	for i := range c.options {
		c.options[i].failed = slices.Contains(failed, c.options[i].flavor)
	}
	slices.SortStableFunc(c.options, func(a, b option) int {
		return cmp.Compare(slices.Index(failed, a.flavor), slices.Index(failed, b.flavor))
	})
}

// requireOnePlacement keeps the rule that a pod set is placed in one flavor: not in two, and not in none if it asks
// for a placement. The choices are all those of the pod sets that members lists.
func (d *Demand) requireOnePlacement(c *state.Cache, members []int, choices []choice) {
	p := &d.podSets[members[0]]
	if len(choices) == 0 && p.Topology != nil && p.Count > 0 {
		// A choice without options makes the workload inadmissible.
		d.choices = append(d.choices, choice{podSet: p.Name})
		d.Excluded = append(d.Excluded, Exclusion{PodSet: p.Name, Flavor: NoFlavor, Why: NothingToPlace{}})
		return
	}

	placed := slices.IndexFunc(choices, func(ch choice) bool { return ch.placedPodSets != nil })
	if placed < 0 {
		return
	}
	for i := range choices {
		if i != placed {
			d.exclude(&choices[i], func(o option) Mismatch { return placementConflict(c, o, choices[placed].options) })
		}
	}
}

// placementConflict says why pods that are placed in one of some flavors cannot have another flavor too, or returns
// nil. They would get the node labels of both, but be placed by those of the first alone.
func placementConflict(c *state.Cache, other option, placed []option) Mismatch {
	if other.hasTopology {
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
