package pods

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// seats is the room that a pod set has for gated pods.
type seats struct {
	// unclaimed is how many more pods it has a place for, and free how many of them may start now.
	unclaimed, free int32
	// size is the most that one may request.
	size []model.Request
}

// seats returns the room in each of the Workload's pod sets.
func (g *group) seats(wanted []kueue.PodSet, tallies []tally) []seats {
	all, podSets := make([]seats, len(tallies)), g.wl.Spec.PodSets
	for i := range podSets {
		all[i].unclaimed = podSets[i].Count - tallies[i].done
	}
	for _, pod := range g.members {
		if role := g.roleOf(pod, podSets); role >= 0 && live(pod) && !gated(pod) {
			all[role].unclaimed--
		}
	}
	if !workload.MayRun(g.wl) || !g.has(waiting) {
		return all
	}
	for i, charged := range workload.Charged(g.wl) {
		assignment := workload.Assignment(g.wl, charged.Name)
		if assignment == nil {
			continue
		}
		assigned := ptr.Deref(assignment.Count, charged.Count)
		room := min(assigned, workload.Remaining(g.wl, &charged), charged.Count-tallies[i].done)
		if g.id.grouping == byStatefulSet && len(wanted) == 1 {
			room = min(room, wanted[0].Count)
		}
		all[i].free = room - tallies[i].occupying
		all[i].size = g.paidFor(g.wl, &charged)
	}
	return all
}

// seat starts a gated pod if there is quota for it, and otherwise says on it why not. It returns
// what is wrong with this pod in particular. There are no seats while the Workload is not current.
func (g *group) seat(pod *corev1.Pod, all []seats) (problem string) {
	var reason *model.Reason
	if all != nil {
		role := g.roleOf(pod, g.wl.Spec.PodSets)
		if g.id.grouping == byName && g.obstacle == nil && g.surplus(role, all) {
			g.remove(pod, commit.Note{Reason: "ExcessPodDeleted", Message: "Group " + g.id.name + " has all its pods without this one"})
			return ""
		}
		if role >= 0 {
			all[role].unclaimed--
		}
		if workload.MayRun(g.wl) {
			if g.startsWait() {
				return ""
			}
			if reason = g.start(pod, role, all); reason == nil {
				return ""
			}
		}
	}
	if reason == nil {
		jobs.SetStatus(g.Turn, g.pods, pod, g.status(pod.Annotations[jobs.StatusAnnotation]))
		return ""
	}
	jobs.SetStatus(g.Turn, g.pods, pod, workload.Spell(reason))
	if reason.Verdict == model.Wait {
		return ""
	}
	return workload.Spell(reason)
}

// startsWait reports whether a write is on the wire that could take a pod's place away again at once.
func (g *group) startsWait() bool {
	return g.contended || !g.gate.MayLift(g.Turn, g.wl)
}

// surplus reports whether the group has no place left for a pod of the role.
func (g *group) surplus(role int, all []seats) bool {
	if role >= 0 {
		return all[role].unclaimed <= 0
	}
	return !slices.ContainsFunc(all, func(s seats) bool { return s.unclaimed > 0 })
}

// start lifts the pod's gate, in the write that gives it its flavors' nodes; or returns why not.
func (g *group) start(pod *corev1.Pod, role int, all []seats) *model.Reason {
	if role < 0 {
		return workload.Blocked(workload.InvalidJob, fmt.Sprintf(
			"pod %s is of another shape than those that Workload %s was admitted for; replace it with one like the pod that was lost", pod.Name, g.wl.Name))
	}
	room, name := &all[role], g.wl.Spec.PodSets[role].Name
	requests, err := g.surroundings().Made().Requests(&pod.Spec)
	if errors.As(err, &translate.ClaimError{}) {
		return workload.Blocked(workload.DeviceClaims, fmt.Sprintf("in pod %s, %v", pod.Name, err))
	}
	if over := excess(requests, room.size); over != nil {
		return workload.Blocked(workload.InvalidRequests, fmt.Sprintf(
			"pod %s requests %s %s, and pod set %s is charged %s a pod; make the pod smaller, or delete Workload %s", pod.Name,
			new(over.Amount.Quantity(over.Resource)), over.Resource, name, new(amountOf(room.size, over.Resource).Quantity(over.Resource)), g.wl.Name))
	}
	if queue := jobs.QueueName(pod); g.id.grouping == byName && g.prebuilt() == "" && queue != g.wl.Spec.QueueName {
		return workload.Blocked(workload.InvalidJob, fmt.Sprintf("pod %s names LocalQueue %s, and its group runs in %s; name that one", pod.Name, queue, g.wl.Spec.QueueName))
	}
	// A pod that is starting has its place already. Its write is stated again only to hear how it fares.
	placed := g.starting(pod)
	if !placed && room.free <= 0 {
		return workload.Waiting(workload.JobChanged, "other pods hold all of the quota of Workload "+g.wl.Name)
	}
	next, reason := g.admitted(pod, name)
	if reason != nil {
		g.unstartable = reason
		return reason
	}
	if !placed {
		room.free--
	}
	clusterQueue := string(g.wl.Status.Admission.ClusterQueue)
	note := commit.Note{Reason: "Started", Message: "Admitted by ClusterQueue " + clusterQueue}
	refused, recent := g.gate.Lift(g.Turn, g.wl, pod, next, note)
	if recent {
		g.unstartable = refused
	}
	g.retrying = g.retrying || refused != nil
	return refused
}

// yieldUnlessStarted has the Workload give its quota back if a pod cannot be started, unless that stops healthy work.
func (g *group) yieldUnlessStarted() {
	switch {
	case g.wl == nil || !workload.MayRun(g.wl):
	case !g.has(waiting) || g.underWay():
		g.registry.ForgetStart(g.wl.UID)
	case g.unstartable != nil:
		g.registry.RefuseStart(g.wl, g.unstartable)
	case !g.retrying && !g.startsWait():
		g.registry.ForgetStart(g.wl.UID)
	}
}

// underWay reports whether pods of the group are at work. Those of an incomplete gang only wait for the rest.
func (g *group) underWay() bool {
	unready := workload.False(g.wl, kueue.WorkloadPodsReady)
	gathering := unready != nil && unready.Reason == kueue.WorkloadWaitForStart &&
		!g.fast() && g.id.grouping != byStatefulSet
	return !gathering && g.has(func(pod *corev1.Pod) bool { return live(pod) && !gated(pod) })
}

// admitted returns the pod as it is to run, but for its gates.
func (g *group) admitted(pod *corev1.Pod, role kueue.PodSetReference) (*corev1.Pod, *model.Reason) {
	next := pod.DeepCopy()
	template := corev1.PodTemplateSpec{ObjectMeta: next.ObjectMeta, Spec: next.Spec}
	if reason := g.registry.Inject(&template, g.wl, role); reason != nil {
		return nil, reason
	}
	next.ObjectMeta, next.Spec = template.ObjectMeta, template.Spec
	jobs.Annotate(next, jobs.StatusAnnotation, "")
	if g.id.grouping != alone {
		jobs.Annotate(next, kueue.RoleHashAnnotation, string(role))
	}
	if g.parent != nil {
		// Kueue knows a parent's pods by these. They are annotations, as the name may not fit in a label.
		var total int32
		for i := range g.wl.Spec.PodSets {
			total += g.wl.Spec.PodSets[i].Count
		}
		jobs.Annotate(next, kueue.PodGroupNameAnnotation, g.wl.Name)
		jobs.Annotate(next, kueue.PrebuiltWorkloadAnnotation, g.wl.Name)
		jobs.Annotate(next, kueue.PodGroupTotalCountAnnotation, strconv.Itoa(int(total)))
		jobs.Annotate(next, kueue.PodGroupServingAnnotation, "true")
		if g.parent.family == StatefulSet {
			jobs.Annotate(next, kueue.PodGroupFastAdmissionAnnotation, "true")
		}
	}
	return next, nil
}
