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
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// groupIncomplete is the cause of a group whose pods do not all exist.
const groupIncomplete model.Cause = "GroupIncomplete"

// demand returns the pod sets that the group asks for. It returns none if they cannot be told
// any more, so that its Workload stands; or cannot be told yet, with the reason.
func (g *group) demand() ([]kueue.PodSet, *model.Reason) {
	pods := g.those(waiting)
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
	case g.id.grouping == byStatefulSet:
		podSets = g.parent.podSets()
		podSets[0].Count = g.replicas
		g.keepTogether(&podSets[0].Template)
	case g.parent != nil:
		podSets = g.parent.podSets()
	case !g.resizable() || len(pods) == 0:
		return nil, nil
	case g.id.grouping == alone:
		return []kueue.PodSet{{Name: mainRole, Count: 1, Template: templateOf(pods[0])}}, nil
	default:
		podSets, obstacle = compose(g.id.name, pods)
	}
	if !g.resizable() {
		pods = nil
	}
	g.widen(podSets, pods)
	return podSets, obstacle
}

// resizable reports whether the Workload may be made anew for larger pods, which stops those that have started.
// A LeaderWorkerSet's group is of no use in part, and its workers may come only once its leader runs.
func (g *group) resizable() bool {
	started := func(pod *corev1.Pod) bool { return !gated(pod) && (live(pod) || kept(pod) && succeeded(pod)) }
	return g.wl == nil || g.id.grouping == byReplica || !g.has(started)
}

func templateOf(pod *corev1.Pod) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{Spec: pod.Spec}
	template.Annotations = jobs.TopologyAnnotations(pod)
	return template
}

// onHold reports whether the group is the first of a StatefulSet that has been scaled to nothing.
func (g *group) onHold() bool {
	return g.parent != nil && g.parent.family == StatefulSet && g.parent.replicas == 0 && g.id.index == 0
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
	covered := slices.EqualFunc(podSets, spec.PodSets, func(wanted, stored kueue.PodSet) bool {
		return (wanted.Name == stored.Name || prebuilt && len(podSets) == 1 && (g.id.grouping == alone || g.fast())) &&
			(wanted.Count == stored.Count || wanted.Count < stored.Count && reserved && g.id.grouping == byStatefulSet) &&
			excess(g.requests(&wanted.Template.Spec), g.storedRequests(g.wl, &stored.Template.Spec)) == nil &&
			(reserved || prebuilt || g.exact(&wanted.Template, &stored.Template))
	})
	return !covered || g.underpaid(podSets)
}

// exact reports whether a stored template that covers the wanted one asks for no more, and in the same way.
func (g *group) exact(wanted, stored *corev1.PodTemplateSpec) bool {
	return excess(g.requests(&stored.Spec), g.requests(&wanted.Spec)) == nil &&
		wanted.Spec.PriorityClassName == stored.Spec.PriorityClassName &&
		equality.Semantic.DeepEqual(placement(&wanted.Spec), placement(&stored.Spec)) &&
		maps.Equal(jobs.TopologyAnnotations(wanted), jobs.TopologyAnnotations(stored))
}
