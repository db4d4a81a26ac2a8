// Package flavor chooses the flavors, and the number of pods, with which a workload runs.
package flavor

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// Demand is a shape of workload worked out against one queue: all of flavor choice that does not
// depend on usage. It holds until the queue's tree is rebuilt.
type Demand struct {
	Node *state.Node
	// only is the assignments of a Fixed demand, once asked for.
	only    []model.Assignment
	choices []choice
	// slack is how many pods partial admission may leave out.
	slack uint64
	// Inadmissible, if set, is why the queue could not hold the workload even if nothing else ran.
	Inadmissible model.Cause
	// Flexible is true if there is more than one way to assign flavors.
	Flexible bool
	// Uncovered lists the requested resources that the queue has no quota for.
	Uncovered []corev1.ResourceName
	// Excluded lists the flavors that a pod set cannot use.
	Excluded []Exclusion
	// SpentBudget is a budget that rules out a flavor, or nil.
	SpentBudget *model.Budget
	// NodeShortfalls says, of each flavor whose nodes are too few or too small, by how much.
	NodeShortfalls []topology.Shortfall
	podSets        []model.PodSet
	// nodes is nil unless some pod set is placed on them. The demand is for one version.
	nodes   *topology.Map
	version uint64
}

// choice is the decision on which flavor serves one resource group, for one pod set or one group of them.
type choice struct {
	needs   []need
	options []option
	podSet  string
	// members lists its pod sets if its flavors have a topology.
	members []int
}

// need is a choice's request for one resource.
type need struct {
	// full is the total when no pod is left out.
	full     quota.Amount
	resource corev1.ResourceName
	askers   []asker
}

type asker struct {
	podSet int
	perPod quota.Amount
}

// option is an eligible flavor, with the column of each need.
type option struct {
	columns []int
	flavor  string
	// placed is true if it has a topology, and delayed if pods are placed only once nodes have been made for them.
	placed, delayed bool
	// failed is true if the job's pods did not come to run there.
	failed bool
}

// NewDemand works out pod sets against an active queue.
func NewDemand(c *state.Cache, q *state.Queue, podSets []model.PodSet, ignoreUndeclared bool) *Demand {
	// Whether a job can ever grow depends on its whole size.
	if slices.ContainsFunc(podSets, func(p model.PodSet) bool { return p.Running > 0 }) {
		whole := slices.Clone(podSets)
		for i := range whole {
			whole[i].Count, whole[i].Running = whole[i].Count+whole[i].Running, 0
		}
		if d := NewDemand(c, q, whole, ignoreUndeclared); d.Inadmissible != "" {
			return d
		}
	}
	d := &Demand{Node: q.Node, podSets: podSets}
	for i := range podSets {
		p := &podSets[i]
		d.slack += spare(p)
		for _, r := range p.Requests {
			covers := func(g model.ResourceGroup) bool { return slices.Contains(g.Resources, r.Resource) }
			if !ignoreUndeclared && !r.Amount.Times(p.Count).IsZero() &&
				!slices.ContainsFunc(q.Spec.Groups, covers) && !slices.Contains(d.Uncovered, r.Resource) {
				d.Uncovered = append(d.Uncovered, r.Resource)
			}
		}
		if members := unit(podSets, i); members[0] == i {
			earlier := len(d.choices)
			for _, g := range q.Spec.Groups {
				d.addChoice(c, g, members)
			}
			d.checkPlaceable(c, members, d.choices[earlier:])
		}
	}
	switch {
	case len(d.Uncovered) > 0:
		d.Inadmissible = model.ResourceNotCovered
	case slices.ContainsFunc(d.choices, func(c choice) bool { return len(c.options) == 0 }):
		d.Inadmissible = model.NoMatchingFlavor
	case !d.possible():
		d.Inadmissible = model.ExceedsMaximumQuota
	case d.NeedsPlacement() && d.dropCramped():
		d.Inadmissible = model.ExceedsNodes
	case d.dropSpent(q.Policy.Budgets) && !d.possible():
		d.Inadmissible = model.BudgetSpent
	}
	return d
}

// dropSpent takes out the options that would draw on a spent budget, and reports whether there were any.
func (d *Demand) dropSpent(budgets []model.Budget) bool {
	for i := range budgets {
		b := &budgets[i]
		for j := range d.choices {
			c := &d.choices[j]
			c.options = slices.DeleteFunc(c.options, func(o option) bool {
				draws := slices.ContainsFunc(c.needs, func(n need) bool { return b.Covers(o.flavor, n.resource) && !n.full.IsZero() })
				if draws {
					d.SpentBudget = cmp.Or(d.SpentBudget, b)
					d.Excluded = append(d.Excluded, Exclusion{c.podSet, o.flavor, BudgetSpent{b.Resource}})
				}
				return draws
			})
		}
	}
	return d.SpentBudget != nil
}

// unit returns the pod sets that take the same flavors as pod set i.
func unit(podSets []model.PodSet, i int) []int {
	var members []int
	for j := range podSets {
		if j == i || podSets[i].Group != "" && podSets[j].Group == podSets[i].Group {
			members = append(members, j)
		}
	}
	return members
}

func (d *Demand) addChoice(c *state.Cache, g model.ResourceGroup, members []int) {
	ch := choice{podSet: d.podSets[members[0]].Name}
	for _, resource := range g.Resources {
		n := need{resource: resource}
		for _, i := range members {
			if perPod, asks := request(&d.podSets[i], resource); asks {
				n.askers = append(n.askers, asker{i, perPod})
				n.full = n.full.Add(perPod.Times(d.podSets[i].Count))
			}
		}
		if len(n.askers) > 0 {
			ch.needs = append(ch.needs, n)
		}
	}
	if len(ch.needs) == 0 {
		return
	}
	placedElsewhere := d.placedElsewhere(c, g, members)
	for _, f := range g.Flavors {
		flavor := c.Flavor(f.Flavor)
		if !d.eligible(c, flavor, members, placedElsewhere) {
			continue
		}
		o := option{flavor: f.Flavor, columns: make([]int, len(ch.needs)), placed: flavor.Topology != ""}
		for i, n := range ch.needs {
			o.columns[i], _ = d.Node.Tree.Column(quota.Pair{Flavor: f.Flavor, Resource: n.resource})
		}
		o.delayed = o.placed && c.Provisions(d.Node.Queue, f.Flavor)
		ch.options = append(ch.options, o)
	}
	d.preferUnplaced(&ch)
	d.leaveRoomToGrow(&ch, members)
	putFailedLast(&ch, d.podSets[members[0]].Failed)
	if len(ch.options) > 0 && ch.options[0].placed {
		d.nodes, d.version, ch.members = c.Nodes, c.Nodes.Version, members
	}
	d.Flexible = d.Flexible || len(ch.options) > 1
	d.choices = append(d.choices, ch)
}

func request(p *model.PodSet, resource corev1.ResourceName) (quota.Amount, bool) {
	if resource == corev1.ResourcePods {
		return quota.Units(1), true
	}
	for _, r := range p.Requests {
		if r.Resource == resource {
			return r.Amount, true
		}
	}
	return quota.Amount{}, false
}

func (d *Demand) eligible(c *state.Cache, f *model.Flavor, members []int, placedElsewhere bool) bool {
	for _, i := range members {
		why := Excludes(&d.podSets[i], f)
		if why == nil && !placedElsewhere {
			why = misplaced(c, &d.podSets[i], f)
		}
		if why != nil {
			d.Excluded = append(d.Excluded, Exclusion{d.podSets[i].Name, f.Name, why})
			return false
		}
	}
	return true
}
