package flavor

import (
	"cmp"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// CanAvoid reports whether the workload has a choice of flavors that needs none of the columns.
func (d *Demand) CanAvoid(columns []int) bool {
	return !slices.ContainsFunc(d.choices, func(c choice) bool {
		return !slices.ContainsFunc(c.options, func(o option) bool {
			for i, column := range o.columns {
				if !c.needs[i].full.IsZero() && slices.Contains(columns, column) {
					return false
				}
			}
			return true
		})
	})
}

// CanUse reports whether the workload could take some of what u has.
func (d *Demand) CanUse(u quota.Use) bool {
	return slices.ContainsFunc(d.choices, func(c choice) bool {
		return slices.ContainsFunc(c.options, func(o option) bool { return u.Touches(o.columns) })
	})
}

// NoLargerThan reports whether the workload asks for no more of any resource than the other.
func (d *Demand) NoLargerThan(other *Demand) bool {
	for i := range d.choices {
		for _, n := range d.choices[i].needs {
			if other.total(n.resource).Less(d.total(n.resource)) {
				return false
			}
		}
	}
	return true
}

func (d *Demand) total(resource corev1.ResourceName) (sum quota.Amount) {
	for i := range d.podSets {
		perPod, _ := request(&d.podSets[i], resource)
		sum = sum.Add(perPod.Times(d.podSets[i].Count))
	}
	return sum
}

func spare(p *model.PodSet) uint64 {
	if p.MinCount <= 0 || p.MinCount >= p.Count {
		return 0
	}
	return uint64(p.Count - p.MinCount) //nolint:gosec // positive
}

// count returns the size of a pod set when cut pods are left out, shared among those that can shrink.
func (d *Demand) count(podSet int, cut uint64) int32 {
	p := &d.podSets[podSet]
	if cut == 0 {
		return p.Count
	}
	hi, lo := bits.Mul64(spare(p), cut)
	left, _ := bits.Div64(hi, lo, d.slack)
	return p.Count - int32(left) //nolint:gosec // at most the spare pods
}

func (d *Demand) amount(n *need, cut uint64) quota.Amount {
	if cut == 0 {
		return n.full
	}
	var total quota.Amount
	for _, a := range n.askers {
		total = total.Add(a.perPod.Times(d.count(a.podSet, cut)))
	}
	return total
}

// Assignments spells out a plan that was made for this demand.
func (d *Demand) Assignments(p *Plan) []model.Assignment {
	if d.only != nil {
		return d.only
	}
	out := make([]model.Assignment, len(d.podSets))
	if d.Fixed() {
		d.only = out
	}
	for i := range out {
		out[i] = model.Assignment{Name: d.podSets[i].Name, Count: d.count(i, p.cut)}
	}
	for i, c := range d.choices {
		flavor := c.options[p.picks[i]].flavor
		for _, member := range c.members {
			out[member].Placement = d.placement(p, member, &c.options[p.picks[i]])
		}
		for _, n := range c.needs {
			for _, a := range n.askers {
				to := &out[a.podSet]
				to.Charges = append(to.Charges, model.Charge{Flavor: flavor, Resource: n.resource, Amount: a.perPod.Times(to.Count)})
			}
		}
	}
	for _, a := range out {
		slices.SortFunc(a.Charges, func(x, y model.Charge) int { return cmp.Compare(x.Resource, y.Resource) })
	}
	return out
}
