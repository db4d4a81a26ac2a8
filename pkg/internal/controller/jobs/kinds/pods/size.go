package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// widen has each pod set ask for what its largest pod does. A webhook may have given the pods a
// sidecar that their template lacks, and a user may have given unequal pods one role.
//
// A parent's pods come and go, so a pod set that has none to show keeps the size that it was last seen to need.
func (g *group) widen(podSets []kueue.PodSet, pods []*corev1.Pod) {
	specs := make([][]sized, len(podSets))
	for _, pod := range pods {
		if role := g.roleOf(pod, podSets); role >= 0 {
			specs[role] = append(specs[role], sized{&pod.Spec, g.sizeOf(pod)})
		}
	}
	known := g.outgrown
	if g.wl != nil {
		known = g.wl.Spec.PodSets
	}
	for i := range podSets {
		if g.parent != nil && len(specs[i]) == 0 && len(known) == len(podSets) {
			spec := &known[i].Template.Spec
			specs[i] = append(specs[i], sized{spec, g.requests(spec)})
		}
		g.widenTo(&podSets[i].Template.Spec, specs[i])
	}
}

// sized is a pod's spec with what it is charged.
type sized struct {
	*corev1.PodSpec
	size []model.Request
}

func (g *group) widenTo(spec *corev1.PodSpec, others []sized) {
	largest := g.requests(spec)
	for _, other := range others {
		// Only a pod that is no smaller in any resource takes over, so that this cannot go round in circles.
		if excess(other.size, largest) == nil || excess(largest, other.size) != nil {
			continue
		}
		spec.InitContainers, spec.Containers = other.InitContainers, other.Containers
		spec.Resources, spec.Overhead, spec.ResourceClaims = other.Resources, other.Overhead, other.ResourceClaims
		largest = other.size
	}
}

func (g *group) surroundings() *translate.Environment {
	if g.environment == nil {
		g.environment = g.cluster.Environment(g.id.namespace, g.options.Resources)
	}
	return g.environment
}

// sizeOf returns what a pod is charged.
func (g *group) sizeOf(pod *corev1.Pod) []model.Request {
	requests, _ := g.surroundings().Made().Requests(&pod.Spec) // start says what is wrong with them
	return requests
}

// requests returns the charge for one pod of a wanted pod set: a parent's template, or the copy of a pod.
func (g *group) requests(spec *corev1.PodSpec) []model.Request {
	environment := g.surroundings()
	if g.id.family() == nil {
		environment = environment.Made()
	}
	requests, _ := environment.Requests(spec) // the Workload says what is wrong with them
	return requests
}

// storedRequests is requests for a pod set of a Workload, which someone else may have written.
func (g *group) storedRequests(wl *kueue.Workload, spec *corev1.PodSpec) []model.Request {
	if g.prebuilt() == "" {
		return g.requests(spec)
	}
	requests, _ := g.surroundings().For(wl).Requests(spec)
	return requests
}

// paidFor returns the most that one pod of a pod set may request. What the pod set comes to may
// have changed since it was admitted, with a LimitRange, say.
func (g *group) paidFor(wl *kueue.Workload, podSet *workload.Correction) []model.Request {
	size := g.storedRequests(wl, &podSet.Spec)
	assignment := workload.Assignment(wl, podSet.Name)
	if assignment == nil {
		return size
	}
	assigned := ptr.Deref(assignment.Count, podSet.Count)
	for i, request := range size {
		if usage, counted := assignment.ResourceUsage[request.Resource]; counted && assigned > 0 {
			size[i].Amount = quota.FromQuantity(request.Resource, usage).Per(assigned)
		}
	}
	return size
}

// underpaid reports whether a parent's pod is too large for its admission, and would fit a new one.
func (g *group) underpaid(podSets []kueue.PodSet) bool {
	if g.parent == nil || !workload.Reserved(g.wl) || !g.resizable() {
		return false
	}
	return g.has(func(pod *corev1.Pod) bool {
		role := g.roleOf(pod, podSets)
		if !waiting(pod) || role < 0 {
			return false
		}
		size := g.sizeOf(pod)
		return excess(size, g.paidFor(g.wl, &workload.Charged(g.wl)[role])) != nil &&
			excess(size, g.requests(&podSets[role].Template.Spec)) == nil
	})
}

// excess returns the first of the requests that is above its limit, or nil.
func excess(requests, limits []model.Request) *model.Request {
	for i, request := range requests {
		if amountOf(limits, request.Resource).Less(request.Amount) {
			return &requests[i]
		}
	}
	return nil
}

func amountOf(requests []model.Request, name corev1.ResourceName) quota.Amount {
	if at := slices.IndexFunc(requests, func(r model.Request) bool { return r.Resource == name }); at >= 0 {
		return requests[at].Amount
	}
	return quota.Amount{}
}
