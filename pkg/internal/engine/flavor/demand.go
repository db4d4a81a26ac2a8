package flavor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// Demand is a shape of workload worked out against one queue: all of flavor assignment that does not depend on usage.
// It holds until the queue's tree is rebuilt, or it is Outdated.
type Demand struct {
	// Node is the queue's.
	Node *state.Node
	// fixedAssignments is what Assignments returned for a Fixed demand. All its workloads share it.
	fixedAssignments []model.Assignment
	choices          []choice
	// maxCut is how many pods partial admission may leave out, over all pod sets.
	maxCut uint64
	// Inadmissible, if set, is why the queue could not admit the workload even if nothing else ran.
	Inadmissible model.Cause
	// Flexible is true if there is more than one way to assign flavors.
	Flexible bool
	// Uncovered lists the requested resources that the queue has no quota for.
	Uncovered []corev1.ResourceName
	// Excluded lists the flavors that a pod set cannot use.
	Excluded []Exclusion
	// SpentBudget is the first budget that rules out a flavor, or nil.
	SpentBudget *model.Budget
	// NodeShortfalls has an entry for each flavor whose nodes are too few or too small even when empty.
	NodeShortfalls []topology.Shortfall
	podSets        []model.PodSet
	// nodes is nil unless some pod set is placed on them, and nodesVersion is the one that the demand was made for.
	nodes        *topology.Map
	nodesVersion uint64
}

// choice is the decision on which flavor serves one resource group, for one pod set or one group of them.
type choice struct {
	needs []need
	// options are in the order in which they are tried.
	options []option
	// podSet names the first of its pod sets, for messages.
	podSet string
	// placedPodSets has the indexes of its pod sets if its flavors have a topology, and is otherwise nil.
	placedPodSets []int
}

// need is what a choice's pod sets request of one resource.
type need struct {
	// full is the total when no pod is left out.
	full     quota.Amount
	resource corev1.ResourceName
	requests []podSetRequest
}

// podSetRequest is one pod set's part of a need.
type podSetRequest struct {
	podSet int
	perPod quota.Amount
}

// option is a flavor that a choice can take.
type option struct {
	// columns has the column of each of the choice's needs in this flavor.
	columns []int
	flavor  string
	// hasTopology is true if pods are placed on the flavor's nodes.
	hasTopology bool
	// delayed is true if they are placed only once an autoscaler has made nodes for them, or by a worker cluster.
	delayed bool
	// failed is true if the job's pods have had this flavor before, and did not come to run.
	failed bool
}

// NewDemand works out pod sets against an active queue.
// With ignoreUndeclared, a resource that the queue does not cover is neither counted nor a reason to refuse.
func NewDemand(c *state.Cache, q *state.Queue, podSets []model.PodSet, ignoreUndeclared bool) *Demand {
	// An elastic job asks only for its further pods, but whether it can ever have them depends on its whole size.
	if slices.ContainsFunc(podSets, func(p model.PodSet) bool { return p.Running > 0 }) {
		if whole := NewDemand(c, q, withRunningPods(podSets), ignoreUndeclared); whole.Inadmissible != "" {
			return whole
		}
	}

	d := &Demand{Node: q.Node, podSets: podSets}
	for i := range podSets {
		d.maxCut += optionalPods(&podSets[i])
		if !ignoreUndeclared {
			d.noteUncovered(&podSets[i], q.Spec.Groups)
		}

		// The pod sets of one group take the same flavors, so their choices are made once, at the first of them.
		members := groupOf(podSets, i)
		if members[0] != i {
			continue
		}
		first := len(d.choices)
		for _, g := range q.Spec.Groups {
			d.addChoice(c, g, members)
		}
		d.requireOnePlacement(c, members, d.choices[first:])
	}

	d.Inadmissible = d.narrow(q.Spent)
	return d
}

// withRunningPods returns the pod sets as they would be if none of their pods had quota yet.
func withRunningPods(podSets []model.PodSet) []model.PodSet {
	whole := slices.Clone(podSets)
	for i := range whole {
		whole[i].Count += whole[i].Running
		whole[i].Running = 0
	}
	return whole
}

// noteUncovered lists the resources that a pod set needs more than none of, and that no resource group covers.
func (d *Demand) noteUncovered(p *model.PodSet, groups []model.ResourceGroup) {
	for _, r := range p.Requests {
		covers := func(g model.ResourceGroup) bool { return slices.Contains(g.Resources, r.Resource) }
		if r.Amount.Times(p.Count).IsZero() || slices.ContainsFunc(groups, covers) {
			continue
		}
		if !slices.Contains(d.Uncovered, r.Resource) {
			d.Uncovered = append(d.Uncovered, r.Resource)
		}
	}
}

// groupOf returns the indexes of the pod sets that take the same flavors as pod set i, which is among them.
func groupOf(podSets []model.PodSet, i int) []int {
	var members []int
	for j := range podSets {
		if j == i || podSets[i].Group != "" && podSets[j].Group == podSets[i].Group {
			members = append(members, j)
		}
	}
	return members
}

// addChoice adds the choice of a flavor in a resource group, if the pod sets request any of its resources.
func (d *Demand) addChoice(c *state.Cache, g model.ResourceGroup, members []int) {
	ch := choice{podSet: d.podSets[members[0]].Name, needs: d.needsIn(g, members)}
	if len(ch.needs) == 0 {
		return
	}

	placedElsewhere := d.placedElsewhere(c, g, members)
	for _, f := range g.Flavors {
		flavor := c.Flavor(f.Flavor)
		if x := d.exclusion(c, g, flavor, members, placedElsewhere); x.Why != nil {
			d.Excluded = append(d.Excluded, x)
			continue
		}

		o := option{flavor: f.Flavor, columns: make([]int, len(ch.needs)), hasTopology: flavor.Topology != ""}
		for i, n := range ch.needs {
			o.columns[i], _ = d.Node.Tree.Column(quota.Pair{Flavor: f.Flavor, Resource: n.resource})
		}
		o.delayed = o.hasTopology && c.DelaysPlacement(d.Node.Queue, f.Flavor)
		ch.options = append(ch.options, o)
	}

	d.preferNoTopology(&ch)
	d.leaveRoomToGrow(&ch, members)
	putFailedLast(&ch, d.podSets[members[0]].Failed)

	// After preferNoTopology, either every option has a topology or none has.
	if len(ch.options) > 0 && ch.options[0].hasTopology {
		ch.placedPodSets = members
		d.nodes = c.Nodes
		d.nodesVersion = c.Nodes.Version
	}
	d.Flexible = d.Flexible || len(ch.options) > 1
	d.choices = append(d.choices, ch)
}

// needsIn sums what the pod sets request of each resource of a group. A request of zero still gets a flavor.
func (d *Demand) needsIn(g model.ResourceGroup, members []int) (needs []need) {
	for _, resource := range g.Resources {
		n := need{resource: resource}
		for _, i := range members {
			if perPod, requested := request(&d.podSets[i], resource); requested {
				n.requests = append(n.requests, podSetRequest{i, perPod})
				n.full = n.full.Add(perPod.Times(d.podSets[i].Count))
			}
		}
		if len(n.requests) > 0 {
			needs = append(needs, n)
		}
	}
	return needs
}

// request returns what one pod requests of a resource, and whether it names it. Every pod requests one of "pods".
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
