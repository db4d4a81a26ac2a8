package pods

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// A pod's size is what it is charged: a request for each resource.

// fitLargestPods has each pod set ask for what its largest pod does. A webhook may have given the pods a sidecar that
// their template lacks, and a user may have given unequal pods one role.
//
// A parent's pods come and go, so a pod set that has none to show keeps the size that it was last seen to need.
func (g *group) fitLargestPods(podSets []kueue.PodSet, pods []*corev1.Pod) {
	specs := make([][]sizedSpec, len(podSets))
	for _, pod := range pods {
		if role := g.roleOf(pod, podSets); role >= 0 {
			specs[role] = append(specs[role], sizedSpec{&pod.Spec, g.podSize(pod)})
		}
	}

	lastSeen := g.outgrown
	if g.wl != nil {
		lastSeen = g.wl.Spec.PodSets
	}
	for i := range podSets {
		if g.parent != nil && len(specs[i]) == 0 && len(lastSeen) == len(podSets) {
			spec := &lastSeen[i].Template.Spec
			specs[i] = append(specs[i], sizedSpec{spec, g.templateSize(spec)})
		}
		g.growToLargest(&podSets[i].Template.Spec, specs[i])
	}
}

type sizedSpec struct {
	*corev1.PodSpec
	size []model.Request
}

func (g *group) growToLargest(spec *corev1.PodSpec, others []sizedSpec) {
	largest := g.templateSize(spec)
	for _, other := range others {
		// Only a pod that is no smaller in any resource takes over. Otherwise two pods could replace each other for
		// ever.
		if fitsIn(other.size, largest) || !fitsIn(largest, other.size) {
			continue
		}
		spec.InitContainers = other.InitContainers
		spec.Containers = other.Containers
		spec.Resources = other.Resources
		spec.Overhead = other.Overhead
		spec.ResourceClaims = other.ResourceClaims
		largest = other.size
	}
}

// environment returns what else decides a size in the group's namespace, such as LimitRanges.
func (g *group) environment() *translate.Environment {
	if g.cachedEnvironment == nil {
		g.cachedEnvironment = g.cluster.Environment(g.id.namespace, g.options.Resources)
	}
	return g.cachedEnvironment
}

func (g *group) podSize(pod *corev1.Pod) []model.Request {
	requests, _ := g.environment().Made().Requests(&pod.Spec) // whyNotCovered says what is wrong with them
	return requests
}

// templateSize returns the size of one pod of a wanted pod set: a parent's template, or the copy of a pod.
func (g *group) templateSize(spec *corev1.PodSpec) []model.Request {
	environment := g.environment()
	if !g.id.hasParent() {
		environment = environment.Made()
	}
	requests, _ := environment.Requests(spec) // the Workload says what is wrong with them
	return requests
}

// storedSize is templateSize for a pod set of a Workload, which someone else may have written.
func (g *group) storedSize(wl *kueue.Workload, spec *corev1.PodSpec) []model.Request {
	if !g.prebuilt() {
		return g.templateSize(spec)
	}
	requests, _ := g.environment().For(wl).Requests(spec)
	return requests
}

// admittedSize returns the most that one pod of a pod set may request. It goes by the admission, as the size of the
// template may have changed since, with a LimitRange, say.
func (g *group) admittedSize(wl *kueue.Workload, podSet *workload.Correction) []model.Request {
	size := g.storedSize(wl, &podSet.Spec)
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

// admittedTooSmall reports whether a parent's pod is too large for its admission, and would fit a new one.
func (g *group) admittedTooSmall(podSets []kueue.PodSet) bool {
	if g.parent == nil || !workload.Reserved(g.wl) || !g.resizable() {
		return false
	}
	return g.anyPod(func(pod *corev1.Pod) bool {
		role := g.roleOf(pod, podSets)
		if !waiting(pod) || role < 0 {
			return false
		}
		size := g.podSize(pod)
		return !fitsIn(size, g.admittedSize(g.wl, &workload.Charged(g.wl)[role])) &&
			fitsIn(size, g.templateSize(&podSets[role].Template.Spec))
	})
}

func fitsIn(requests, limits []model.Request) bool { return firstExcess(requests, limits) == nil }

// firstExcess returns the first of the requests that is above its limit, or nil.
func firstExcess(requests, limits []model.Request) *model.Request {
	for i, request := range requests {
		if amountOf(limits, request.Resource).Less(request.Amount) {
			return &requests[i]
		}
	}
	return nil
}

func amountOf(requests []model.Request, name corev1.ResourceName) quota.Amount {
	for _, request := range requests {
		if request.Resource == name {
			return request.Amount
		}
	}
	return quota.Amount{}
}
