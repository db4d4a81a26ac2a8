package translate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Topology translates a Topology.
func Topology(t *kueue.Topology) *model.Topology {
	topology := &model.Topology{Name: t.Name}
	for _, level := range t.Spec.Levels {
		topology.Levels = append(topology.Levels, level.NodeLabel)
	}
	return topology
}

// Closed reports whether a node is cordoned or not ready. One that has not reported yet has a taint that says so.
func Closed(n *corev1.Node) bool {
	return n.Spec.Unschedulable || slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

// Node translates a Node that has no pods.
func Node(n *corev1.Node) *model.Node {
	// A manifest for a simulation may leave out what a kubelet reports.
	allocatable := fill(nil, n.Status.Allocatable)
	allocatable = fill(allocatable, n.Status.Capacity)
	allocatable = fill(allocatable, corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")})

	return &model.Node{
		Name:          n.Name,
		Labels:        n.Labels,
		Taints:        n.Spec.Taints,
		Unschedulable: Closed(n),
		Allocatable:   Amounts(allocatable),
	}
}

// Amounts translates a list of resources, and sorts it.
func Amounts(list corev1.ResourceList) []model.Request {
	requests := make([]model.Request, 0, len(list))
	for _, name := range slices.Sorted(maps.Keys(list)) {
		requests = append(requests, model.Request{Resource: name, Amount: quota.FromQuantity(name, list[name])})
	}
	return requests
}

// TopologyRequest returns the placement that count pods ask for, or nil. Its error says why the request is unsound.
func TopologyRequest(stored *kueue.PodSetTopologyRequest, count int32) (*model.TopologyRequest, error) {
	if stored == nil {
		return nil, nil
	}

	request := &model.TopologyRequest{
		Level:    ptr.Deref(cmp.Or(stored.Required, stored.Preferred), ""),
		Required: stored.Required != nil,
	}
	for _, c := range stored.PodsetSliceRequiredTopologyConstraints {
		request.Slices = append(request.Slices, model.Slice{Level: c.Topology, Size: c.Size})
	}
	if level := stored.PodSetSliceRequiredTopology; level != nil {
		if len(request.Slices) > 0 {
			return nil, errors.New("slices are asked for both by level and size and as a list of constraints; keep one")
		}
		request.Slices = []model.Slice{{Level: *level, Size: ptr.Deref(stored.PodSetSliceSize, 0)}}
	}

	unconstrained := ptr.Deref(stored.Unconstrained, false)
	if stored.Required != nil && stored.Preferred != nil || request.Level != "" && unconstrained {
		return nil, errors.New("a placement is either required, preferred or unconstrained; keep one")
	}

	whole := count
	for _, slice := range request.Slices {
		if slice.Level == "" || slice.Size <= 0 || whole%slice.Size != 0 {
			return nil, fmt.Errorf("%d pods cannot be cut into slices of %d in each %q; "+
				"name a level, and a size that divides them", whole, slice.Size, slice.Level)
		}
		whole = slice.Size
	}

	if request.Level == "" && len(request.Slices) == 0 && !unconstrained {
		return nil, nil
	}
	return request, nil
}

// Placed reports whether a pod set's pods have a place by topology, or are to get one.
func Placed(a kueue.PodSetAssignment) bool {
	return a.TopologyAssignment != nil || workload.Unplaced(a)
}

// AddPlacements completes the Admission of a Workload. places reports whether a flavor has a topology.
func AddPlacements(admission *model.Admission, wl *kueue.Workload, env *Environment, places func(flavor string) bool) {
	podSets, _ := PodSets(wl, env)
	stored := wl.Status.Admission.PodSetAssignments
	for i, a := range stored {
		at := slices.IndexFunc(podSets, func(p model.PodSet) bool { return p.Name == string(a.Name) })
		if at < 0 || !Placed(a) {
			continue
		}

		pods := &podSets[at]
		placement := &model.Placement{Pods: pods, Pending: a.TopologyAssignment == nil}
		// A leader that requests nothing has the flavor of its group.
		placement.Flavor = placedIn(slices.Concat(stored[i:i+1], stored), places)
		applyCheckUpdates(pods, wl)

		if !placement.Pending {
			placement.Levels = a.TopologyAssignment.Levels
			if admission.PodSets[i].Count > 0 { // pods that have done their work leave their nodes
				placement.Domains = Domains(a.TopologyAssignment)
			}
		}
		admission.PodSets[i].Placement = placement
	}
}

// applyCheckUpdates gives a pod set the node selectors and tolerations that admission checks will add to its pods.
func applyCheckUpdates(pods *model.PodSet, wl *kueue.Workload) {
	for _, check := range wl.Status.AdmissionChecks {
		for _, update := range check.PodSetUpdates {
			if string(update.Name) != pods.Name {
				continue
			}
			selector := map[string]string{}
			maps.Copy(selector, pods.NodeSelector)
			maps.Copy(selector, update.NodeSelector)
			pods.NodeSelector = selector
			pods.Tolerations = slices.Concat(pods.Tolerations, update.Tolerations)
		}
	}
}

// placedIn returns the first of the assignments' flavors that has a topology or, if that has gone, the first of all.
func placedIn(assignments []kueue.PodSetAssignment, places func(flavor string) bool) (first string) {
	for _, a := range assignments {
		for _, resource := range slices.Sorted(maps.Keys(a.Flavors)) {
			flavor := string(a.Flavors[resource])
			if places(flavor) {
				return flavor
			}
			first = cmp.Or(first, flavor)
		}
	}
	return first
}

// StorePlacement writes a placement, if there is one, into its pod set's assignment.
func StorePlacement(to *kueue.PodSetAssignment, p *model.Placement) {
	switch {
	case p == nil:
	case p.Pending:
		to.DelayedTopologyRequest = new(kueue.DelayedTopologyRequestStatePending)
	default:
		to.TopologyAssignment = compact(p)
		if to.DelayedTopologyRequest != nil {
			to.DelayedTopologyRequest = new(kueue.DelayedTopologyRequestStateReady)
		}
	}
}

// CheckGroup returns why a pod set cannot share a domain with the others of its group, or nil.
func CheckGroup(podSet *kueue.PodSet, all []kueue.PodSet) error {
	own := podSet.TopologyRequest
	if own == nil || own.PodSetGroupName == nil {
		return nil
	}

	for i := range all {
		other := all[i].TopologyRequest
		if other == nil || !ptr.Equal(own.PodSetGroupName, other.PodSetGroupName) {
			continue
		}
		if !ptr.Equal(own.Required, other.Required) || !ptr.Equal(own.Preferred, other.Preferred) {
			return fmt.Errorf("group %s has pod set %s too, which asks for another placement; give both the same",
				*own.PodSetGroupName, all[i].Name)
		}
	}
	return nil
}
