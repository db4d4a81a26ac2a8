package pods

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/quota"
	"allot.dev/allot/pkg/internal/workload"
)

// groupIncomplete is the cause of a group whose pods do not all exist.
const groupIncomplete model.Cause = "GroupIncomplete"

// demand returns the pod sets that the group asks for. It returns none if they cannot be told
// any more, so that its Workload stands; or cannot be told yet, with the reason.
func (g *group) demand() ([]kueue.PodSet, *model.Reason) {
	pods := g.those(waiting)
	started := g.wl != nil && g.has(func(pod *corev1.Pod) bool { return !gated(pod) && (live(pod) || kept(pod) && succeeded(pod)) })
	var podSets []kueue.PodSet
	var obstacle *model.Reason
	switch {
	case g.unknown != nil:
		return nil, g.unknown
	case g.id.family() != nil && g.parent == nil:
		return nil, workload.Blocked(workload.InvalidJob, fmt.Sprintf("there is no managed %s %s; delete the pod", g.id.grouping, g.id.name))
	case g.id.index == noIndex:
		return nil, workload.Blocked(workload.InvalidJob, "the pod lacks the label "+groupIndexLabel+"; check that LeaderWorkerSet's webhooks are installed")
	case g.onHold():
		return nil, nil
	case g.parent != nil:
		podSets = g.parent.podSets()
	case started || len(pods) == 0:
		return nil, nil
	case g.id.grouping == alone:
		return []kueue.PodSet{{Name: mainRole, Count: 1, Template: templateOf(pods[0])}}, nil
	default:
		podSets, obstacle = compose(g.id.name, pods)
	}
	if !started {
		g.widen(podSets, pods)
	}
	return podSets, obstacle
}

func templateOf(pod *corev1.Pod) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{Spec: pod.Spec}
	template.Annotations = jobs.TopologyAnnotations(pod)
	return template
}

// onHold reports whether the group is a StatefulSet that has been scaled to nothing.
func (g *group) onHold() bool {
	return g.parent != nil && g.parent.family == StatefulSet && g.parent.replicas == 0
}

// compose returns the pod sets of a named group, from its oldest pods.
func compose(name string, pods []*corev1.Pod) ([]kueue.PodSet, *model.Reason) {
	first, total := pods[0], totalCount(pods[0])
	for _, pod := range pods {
		var key string
		switch {
		case jobs.QueueName(pod) != jobs.QueueName(first):
			key = kueue.QueueLabel
		case totalCount(pod) != total || total == 0:
			key = kueue.PodGroupTotalCountAnnotation
		default:
			continue
		}
		return nil, workload.Blocked(workload.InvalidJob,
			fmt.Sprintf("pods %s and %s of group %s disagree on %s; give all its pods the same", first.Name, pod.Name, name, key))
	}
	podSetOf := func(pod *corev1.Pod, count int32) kueue.PodSet {
		role := cmp.Or(pod.Annotations[kueue.RoleHashAnnotation], string(mainRole))
		return kueue.PodSet{Name: kueue.PodSetReference(role), Count: count, Template: templateOf(pod)}
	}
	if admittedFast(first) {
		return []kueue.PodSet{podSetOf(first, total)}, nil
	}
	if len(pods) < int(total) {
		// The number that do exist is left out: each new pod would have all the others rewritten.
		return nil, workload.Waiting(groupIncomplete, fmt.Sprintf("group %s joins the queue once all its %d pods exist", name, total))
	}
	var podSets []kueue.PodSet
	for _, pod := range pods[:total] {
		own := podSetOf(pod, 0)
		at, found := slices.BinarySearchFunc(podSets, own, func(a, b kueue.PodSet) int { return cmp.Compare(a.Name, b.Name) })
		if !found {
			podSets = slices.Insert(podSets, at, own)
		}
		podSets[at].Count++
	}
	return podSets, nil
}

// widen has each pod set ask for what its largest pod does. A webhook may have given the pods a
// sidecar that their template lacks, and a user may have given unequal pods one role.
func (g *group) widen(podSets []kueue.PodSet, pods []*corev1.Pod) {
	sizes := make([][]model.Request, len(podSets))
	for i := range podSets {
		sizes[i] = g.requests(&podSets[i].Template.Spec)
	}
	for _, pod := range pods {
		role := g.roleOf(pod, podSets)
		if role < 0 {
			continue
		}
		// Only a pod that is no smaller in any resource takes over, so that this cannot go round in circles.
		if size := g.requests(&pod.Spec); excess(size, sizes[role]) != nil && excess(sizes[role], size) == nil {
			spec := &podSets[role].Template.Spec
			spec.InitContainers, spec.Containers = pod.Spec.InitContainers, pod.Spec.Containers
			spec.Resources, spec.Overhead, spec.ResourceClaims, sizes[role] = pod.Spec.Resources, pod.Spec.Overhead, pod.Spec.ResourceClaims, size
		}
	}
}

// requests returns what one such pod is charged.
func (g *group) requests(spec *corev1.PodSpec) []model.Request {
	requests, _ := g.charge(spec) // the Workload says what is wrong with them
	return requests
}

func (g *group) charge(spec *corev1.PodSpec) ([]model.Request, error) {
	if g.environment == nil {
		g.environment = g.cluster.Environment(g.id.namespace, g.options.Resources)
	}
	return g.environment.Requests(spec)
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

// outdated reports whether the Workload no longer stands for what the group asks for.
// Images and the like may change under it, or no rollout could happen within one admission.
func (g *group) outdated(podSets []kueue.PodSet) bool {
	if podSets == nil {
		return false
	}
	subject, _ := g.subject()
	spec, reserved, prebuilt := &g.wl.Spec, workload.Reserved(g.wl), g.prebuilt() != ""
	if !prebuilt && (jobs.QueueName(subject) != spec.QueueName || !ptr.Equal(jobs.TimeLimit(subject), spec.MaximumExecutionTimeSeconds)) {
		return true
	}
	if prebuilt && g.id.grouping == byName {
		stored := slices.Clone(spec.PodSets)
		slices.SortFunc(stored, func(a, b kueue.PodSet) int { return cmp.Compare(a.Name, b.Name) })
		spec = &kueue.WorkloadSpec{PodSets: stored}
	}
	return !slices.EqualFunc(podSets, spec.PodSets, func(wanted, stored kueue.PodSet) bool {
		a, b := &wanted.Template.Spec, &stored.Template.Spec
		return (wanted.Name == stored.Name || prebuilt && len(podSets) == 1 && (g.id.grouping == alone || g.fast())) &&
			(wanted.Count == stored.Count || wanted.Count < stored.Count && reserved && g.id.grouping == byStatefulSet) &&
			excess(g.requests(a), g.requests(b)) == nil &&
			(reserved || prebuilt || equality.Semantic.DeepEqual(placement(a), placement(b)) &&
				maps.Equal(jobs.TopologyAnnotations(&wanted.Template), jobs.TopologyAnnotations(&stored.Template)))
	})
}
