package flavor

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// This file narrows and orders the eligible flavors of one choice.

// least returns the fewest pods that a flavor must hold to be of any use. An elastic pod set without pods will grow.
func least(p *model.PodSet) int32 {
	switch {
	case spare(p) > 0:
		return p.MinCount
	case p.Elastic && p.Running == 0:
		return max(p.Count, 1)
	}
	return p.Count
}

// tooSmall says of which resource a flavor could never hold enough for a choice, or returns nil.
func (d *Demand) tooSmall(c *choice, o option) Mismatch {
	for i, n := range c.needs {
		part := quota.Part{Column: o.columns[i]}
		for _, a := range n.askers {
			part.Amount = part.Amount.Add(a.perPod.Times(least(&d.podSets[a.podSet])))
		}
		if exceeds(d.Node, part) {
			return TooSmall{n.resource, d.Node.Capacity(part.Column)}
		}
	}
	return nil
}

// exclude takes out the options for which why has a reason.
func (d *Demand) exclude(c *choice, why func(option) Mismatch) {
	c.options = slices.DeleteFunc(c.options, func(o option) bool {
		reason := why(o)
		if reason != nil {
			d.Excluded = append(d.Excluded, Exclusion{c.podSet, o.flavor, reason})
		}
		return reason != nil
	})
}

// leaveRoomToGrow keeps an elastic pod set without pods off the flavors that could never hold one, if others could.
// Nothing fits everywhere, and the pods that it gets later must join the flavor that it has.
func (d *Demand) leaveRoomToGrow(c *choice, members []int) {
	empty := func(i int) bool { return d.podSets[i].Count < least(&d.podSets[i]) }
	holds := func(o option) bool { return d.tooSmall(c, o) == nil }
	if slices.ContainsFunc(members, empty) && slices.ContainsFunc(c.options, holds) {
		d.exclude(c, func(o option) Mismatch { return d.tooSmall(c, o) })
	}
}

// putFailedLast orders the options so that the flavor in which the pods failed last is tried last.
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
