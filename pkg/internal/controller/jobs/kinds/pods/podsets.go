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

// wantedPodSets returns the pod sets that the group asks for. They are nil, with a reason, if they cannot be told yet.
// They are nil without one if they cannot be told any more, and the Workload is then to stay as it is.
func (g *group) wantedPodSets() ([]kueue.PodSet, *model.Reason) {
	switch {
	case g.parentUnread != nil:
		return nil, g.parentUnread
	case g.id.hasParent() && g.parent == nil:
		return nil, blockedf(workload.InvalidJob, "there is no managed %s %s; delete the pod", g.id.grouping, g.id.name)
	case g.id.index == noIndex:
		return nil, blockedf(workload.InvalidJob,
			"the pod lacks the label %s; check that LeaderWorkerSet's webhooks are installed", groupIndexLabel)
	case g.onHold():
		return nil, nil
	}

	// Only pods that wait still have their specs in the store.
	var pods []*corev1.Pod
	if g.resizable() {
		pods = g.podsThat(waiting)
	}
	var podSets []kueue.PodSet
	var obstacle *model.Reason
	switch {
	case g.id.grouping == byStatefulSet:
		podSets = g.parent.podSets()
		podSets[0].Count = g.replicas
		g.joinSharesDomain(&podSets[0].Template)
	case g.parent != nil:
		podSets = g.parent.podSets()
	case len(pods) == 0:
		return nil, nil
	case g.id.grouping == alone:
		return []kueue.PodSet{podSetLike(pods[0], mainRole, 1)}, nil
	default:
		podSets, obstacle = namedGroupPodSets(g.id.name, pods)
	}
	g.fitLargestPods(podSets, pods)
	return podSets, obstacle
}

// resizable reports whether the Workload may be made anew for larger pods, which stops those that have started.
// A LeaderWorkerSet's group always may: it is of no use in part, and its workers may come only once its leader runs.
func (g *group) resizable() bool {
	counts := func(pod *corev1.Pod) bool { return started(pod) && (live(pod) || hasFinalizer(pod) && succeeded(pod)) }
	return g.wl == nil || g.id.grouping == byReplica || !g.anyPod(counts)
}

// podSetLike returns a pod set of pods like this one.
func podSetLike(pod *corev1.Pod, name kueue.PodSetReference, count int32) kueue.PodSet {
	template := corev1.PodTemplateSpec{Spec: pod.Spec}
	template.Annotations = jobs.TopologyAnnotations(pod)
	ranks := jobs.RankedBy(kueue.PodGroupPodIndexLabel)
	return kueue.PodSet{Name: name, Count: count, Template: template, TopologyRequest: ranks}
}

// namedGroupPodSets returns a pod set for each role among a group's oldest pods, sorted by name.
func namedGroupPodSets(name string, pods []*corev1.Pod) ([]kueue.PodSet, *model.Reason) {
	first := pods[0]
	for _, pod := range pods {
		if key := disagreement(first, pod); key != "" {
			return nil, blockedf(workload.InvalidJob,
				"pods %s and %s of group %s disagree on %s; give all its pods the same",
				first.Name, pod.Name, name, key)
		}
	}

	total := totalCount(first)
	if asksFastAdmission(first) {
		return []kueue.PodSet{podSetOf(first, total)}, nil
	}
	if len(pods) < int(total) {
		// The number that do exist is left out: each new pod would have all the others rewritten.
		message := fmt.Sprintf("group %s joins the queue once all its %d pods exist", name, total)
		return nil, workload.Waiting(groupIncomplete, message)
	}

	var podSets []kueue.PodSet
	for _, pod := range pods[:total] {
		own := podSetOf(pod, 0)
		at, found := slices.BinarySearchFunc(podSets, own, comparePodSetNames)
		if !found {
			podSets = slices.Insert(podSets, at, own)
		}
		podSets[at].Count++
	}
	return podSets, nil
}

// disagreement returns the key of a label or annotation that two pods of a group must share and do not, or "".
func disagreement(first, pod *corev1.Pod) string {
	switch {
	case jobs.QueueName(pod) != jobs.QueueName(first):
		return kueue.QueueLabel
	case totalCount(pod) != totalCount(first) || totalCount(first) == 0:
		return kueue.PodGroupTotalCountAnnotation
	}
	return ""
}

func podSetOf(pod *corev1.Pod, count int32) kueue.PodSet {
	role := cmp.Or(pod.Annotations[kueue.RoleHashAnnotation], string(mainRole))
	return podSetLike(pod, kueue.PodSetReference(role), count)
}

func comparePodSetNames(a, b kueue.PodSet) int { return cmp.Compare(a.Name, b.Name) }

// outdated reports whether the Workload no longer stands for what the group asks for.
// Images and the like may change under it, or no rollout could happen within one admission.
func (g *group) outdated(podSets []kueue.PodSet) bool {
	if podSets == nil {
		return false
	}
	if !g.prebuilt() {
		obj, _ := g.representative()
		spec := &g.wl.Spec
		if jobs.QueueName(obj) != spec.QueueName || !ptr.Equal(jobs.TimeLimit(obj), spec.MaximumExecutionTimeSeconds) {
			return true
		}
	}

	stored := g.wl.Spec.PodSets
	if g.prebuilt() && g.id.grouping == byName {
		stored = slices.Clone(stored)
		slices.SortFunc(stored, comparePodSetNames)
	}
	// Whoever makes a Workload for pods of one shape may call its pod set anything.
	anyName := g.prebuilt() && len(podSets) == 1 && (g.id.grouping == alone || g.fastAdmission())
	covered := slices.EqualFunc(podSets, stored, func(wanted, stored kueue.PodSet) bool {
		return (anyName || wanted.Name == stored.Name) && g.covers(&stored, &wanted)
	})
	return !covered || g.admittedTooSmall(podSets)
}

// covers reports whether one of the Workload's pod sets will do for a wanted one. A Workload that waits must be exact,
// as an edit costs nothing. One that has quota, or that someone else made, need only be large enough.
func (g *group) covers(stored, wanted *kueue.PodSet) bool {
	reserved := workload.Reserved(g.wl)
	shrinks := wanted.Count < stored.Count && reserved && g.id.grouping == byStatefulSet
	// The manager of a StatefulSet's copy resizes it and its Workloads in writes of their own.
	resizing := g.sentByManager() && g.id.grouping == byStatefulSet
	if wanted.Count != stored.Count && !shrinks && !resizing {
		return false
	}
	if !fitsIn(g.templateSize(&wanted.Template.Spec), g.storedSize(g.wl, &stored.Template.Spec)) {
		return false
	}
	return reserved || g.prebuilt() || g.asksNoMore(&stored.Template, &wanted.Template)
}

// asksNoMore reports whether a stored template is no larger than the wanted one, and has the same priority and nodes.
func (g *group) asksNoMore(stored, wanted *corev1.PodTemplateSpec) bool {
	return fitsIn(g.templateSize(&stored.Spec), g.templateSize(&wanted.Spec)) &&
		wanted.Spec.PriorityClassName == stored.Spec.PriorityClassName &&
		equality.Semantic.DeepEqual(nodeConstraints(&wanted.Spec), nodeConstraints(&stored.Spec)) &&
		maps.Equal(jobs.TopologyAnnotations(wanted), jobs.TopologyAnnotations(stored))
}
