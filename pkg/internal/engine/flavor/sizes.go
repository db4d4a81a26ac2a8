package flavor

import (
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// optionalPods returns how many pods partial admission may leave out of a pod set.
func optionalPods(p *model.PodSet) uint64 {
	if p.MinCount <= 0 || p.MinCount >= p.Count {
		return 0
	}
	return uint64(p.Count - p.MinCount) //nolint:gosec // positive
}

// count returns the size of a pod set when the workload leaves out cut pods.
// The pod sets that can shrink share the cut in proportion to their optional pods.
func (d *Demand) count(podSet int, cut uint64) int32 {
	p := &d.podSets[podSet]
	if cut == 0 {
		return p.Count
	}
	hi, lo := bits.Mul64(optionalPods(p), cut)
	leftOut, _ := bits.Div64(hi, lo, d.maxCut)
	return p.Count - int32(leftOut) //nolint:gosec // at most the optional pods
}

// amount returns the size of a need when the workload leaves out cut pods.
func (d *Demand) amount(n *need, cut uint64) quota.Amount {
	if cut == 0 {
		return n.full
	}
	var total quota.Amount
	for _, r := range n.requests {
		total = total.Add(r.perPod.Times(d.count(r.podSet, cut)))
	}
	return total
}

// CanAvoid reports whether the workload can be given flavors in which it needs none of the columns.
func (d *Demand) CanAvoid(columns []int) bool {
	for i := range d.choices {
		c := &d.choices[i]
		if !slices.ContainsFunc(c.options, func(o option) bool { return !c.needsAny(&o, columns) }) {
			return false
		}
	}
	return true
}

// needsAny reports whether an option would take more than nothing of one of the columns.
func (c *choice) needsAny(o *option, columns []int) bool {
	for i, column := range o.columns {
		if !c.needs[i].full.IsZero() && slices.Contains(columns, column) {
			return true
		}
	}
	return false
}

// CanUse reports whether the workload could take some of what u has.
func (d *Demand) CanUse(u quota.Use) bool {
	return slices.ContainsFunc(d.choices, func(c choice) bool {
		return slices.ContainsFunc(c.options, func(o option) bool { return u.Touches(o.columns) })
	})
}

// NoLargerThan reports whether the workload asks for no more of any resource than the other does.
func (d *Demand) NoLargerThan(other *Demand) bool {
	for i := range d.choices {
		for _, n := range d.choices[i].needs {
			if Total(other.podSets, n.resource).Less(Total(d.podSets, n.resource)) {
				return false
			}
		}
	}
	return true
}

// PodSets returns those that the demand was made for. The caller must not change them.
func (d *Demand) PodSets() []model.PodSet { return d.podSets }

// Total returns what pod sets are charged of a resource, over all flavors, in a queue that covers it.
func Total(podSets []model.PodSet, resource corev1.ResourceName) (sum quota.Amount) {
	for i := range podSets {
		perPod, _ := request(&podSets[i], resource)
		sum = sum.Add(perPod.Times(podSets[i].Count))
	}
	return sum
}
