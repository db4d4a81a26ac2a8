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

// room is what one pod set has left for gated pods. It is used up as the pods are gone through, oldest first.
type room struct {
	// vacancies is how many more pods belong in the pod set.
	vacancies int32
	// startable is how many may start now. It is lower while pods that are terminating still use the quota.
	startable int32
	// size is the most that one may request.
	size []model.Request
}

// rooms returns the room in each of the Workload's pod sets.
func (g *group) rooms(wanted []kueue.PodSet, counts []podCounts) []room {
	podSets := g.wl.Spec.PodSets
	rooms := make([]room, len(counts))
	for i := range podSets {
		rooms[i].vacancies = podSets[i].Count - counts[i].succeeded
	}
	for _, pod := range g.members {
		if role := g.roleOf(pod, podSets); role >= 0 && running(pod) {
			rooms[role].vacancies--
		}
	}
	if !workload.MayRun(g.wl) || !g.anyPod(waiting) {
		return rooms
	}

	for i, charged := range workload.Charged(g.wl) {
		assignment := workload.Assignment(g.wl, charged.Name)
		if assignment == nil {
			continue
		}
		assigned := ptr.Deref(assignment.Count, charged.Count)
		limit := min(assigned, workload.Remaining(g.wl, &charged), charged.Count-counts[i].succeeded)
		// A StatefulSet's Workload may be about to shrink.
		if g.id.grouping == byStatefulSet && len(wanted) == 1 {
			limit = min(limit, wanted[0].Count)
		}
		rooms[i].startable = limit - counts[i].usingQuota
		rooms[i].size = g.admittedSize(g.wl, &charged)
	}
	return rooms
}

// reconcileGatedPod starts a pod if there is quota for it, and otherwise says on it why not. It returns that status if
// it is a problem of this pod in particular. The rooms are nil while the Workload is not current.
func (g *group) reconcileGatedPod(pod *corev1.Pod, rooms []room) (problem string) {
	if rooms == nil {
		g.sayWhyGroupWaits(pod)
		return ""
	}

	role := g.roleOf(pod, g.wl.Spec.PodSets)
	if g.id.grouping == byName && g.obstacle == nil && !hasVacancy(rooms, role) {
		message := "Group " + g.id.name + " has all its pods without this one"
		g.deletePod(pod, commit.Note{Reason: "ExcessPodDeleted", Message: message})
		return ""
	}
	if role >= 0 {
		rooms[role].vacancies--
	}

	if !workload.MayRun(g.wl) || g.remote() {
		g.sayWhyGroupWaits(pod)
		return ""
	}
	if g.startsMustWait() {
		return ""
	}
	reason := g.start(pod, role, rooms)
	if reason == nil {
		return ""
	}

	status := workload.Spell(reason)
	jobs.SetStatus(g.turn, g.pods, pod, status)
	if reason.Verdict == model.Wait {
		return ""
	}
	return status
}

func (g *group) sayWhyGroupWaits(pod *corev1.Pod) {
	jobs.SetStatus(g.turn, g.pods, pod, g.status(pod.Annotations[jobs.StatusAnnotation]))
}

// startsMustWait reports whether a write is in flight that could take a pod's room away again at once.
func (g *group) startsMustWait() bool {
	return g.otherShareStarting || !g.gate.MayLift(g.turn, g.wl)
}

// hasVacancy reports whether the group has a place for a pod of the role. For a pod without a role, any place counts.
func hasVacancy(rooms []room, role int) bool {
	if role >= 0 {
		return rooms[role].vacancies > 0
	}
	return slices.ContainsFunc(rooms, func(r room) bool { return r.vacancies > 0 })
}

// start lifts the pod's gate, in the write that gives it its flavors' nodes; or returns why not.
func (g *group) start(pod *corev1.Pod, role int, rooms []room) *model.Reason {
	if reason := g.whyNotCovered(pod, role, rooms); reason != nil {
		return reason
	}
	// A pod that is starting has been counted already. Its write is asked for again only to learn how it fares.
	counted := g.starting(pod)
	if !counted && rooms[role].startable <= 0 {
		return workload.Waiting(workload.JobChanged, "other pods hold all of the quota of Workload "+g.wl.Name)
	}
	next, reason := g.admittedPod(pod, g.wl.Spec.PodSets[role].Name)
	if reason != nil {
		g.unstartable = reason
		return reason
	}

	if !counted {
		rooms[role].startable--
	}
	refused, recent := g.gate.Lift(g.turn, g.wl, pod, next, jobs.StartedEvent(g.wl))
	if recent {
		g.unstartable = refused
	}
	g.retrying = g.retrying || refused != nil
	return refused
}

// whyNotCovered returns how the pod differs from those that the Workload was admitted for, or nil.
func (g *group) whyNotCovered(pod *corev1.Pod, role int, rooms []room) *model.Reason {
	if role < 0 {
		return blockedf(workload.InvalidJob, "pod %s is of another shape than those that Workload %s was admitted "+
			"for; replace it with one like the pod that was lost", pod.Name, g.wl.Name)
	}

	if g.id.grouping == byName && workload.IsCopy(g.wl) && workload.Origin(pod) != workload.Origin(g.wl) {
		return blockedf(workload.InvalidJob,
			"a manager cluster has sent group %s; give pod %s another", g.id.name, pod.Name)
	}
	requests, err := g.environment().Made().Requests(&pod.Spec)
	if errors.As(err, &translate.ClaimError{}) {
		return blockedf(workload.DeviceClaims, "in pod %s, %v", pod.Name, err)
	}
	if over := firstExcess(requests, rooms[role].size); over != nil {
		wanted := over.Amount.Quantity(over.Resource)
		charged := amountOf(rooms[role].size, over.Resource).Quantity(over.Resource)
		return blockedf(workload.InvalidRequests,
			"pod %s requests %s %s, and pod set %s is charged %s a pod; make the pod smaller, or delete Workload %s",
			pod.Name, &wanted, over.Resource, g.wl.Spec.PodSets[role].Name, &charged, g.wl.Name)
	}

	if queue := jobs.QueueName(pod); g.id.grouping == byName && !g.prebuilt() && queue != g.wl.Spec.QueueName {
		return blockedf(workload.InvalidJob, "pod %s names LocalQueue %s, and its group runs in %s; name that one",
			pod.Name, queue, g.wl.Spec.QueueName)
	}
	return nil
}

func blockedf(cause model.Cause, format string, args ...any) *model.Reason {
	return workload.Blocked(cause, fmt.Sprintf(format, args...))
}

// reportUnstartable has the Workload give its quota back if a pod cannot be started, unless that stops healthy work.
func (g *group) reportUnstartable() {
	switch {
	case g.wl == nil || !workload.MayRun(g.wl):
	case !g.anyPod(waiting) || g.atWork():
		g.registry.ForgetStart(g.wl.UID)
	case g.unstartable != nil:
		g.registry.RefuseStart(g.wl, g.unstartable)
	case !g.retrying && !g.startsMustWait():
		g.registry.ForgetStart(g.wl.UID)
	}
}

// atWork reports whether pods of the group are doing work. Those of an incomplete gang only wait for the rest.
func (g *group) atWork() bool {
	gang := !g.fastAdmission() && g.id.grouping != byStatefulSet
	unready := workload.False(g.wl, kueue.WorkloadPodsReady)
	if gang && unready != nil && unready.Reason == kueue.WorkloadWaitForStart {
		return false
	}
	return g.anyPod(running)
}

// admittedPod returns the pod as it is to run, but for its gates.
func (g *group) admittedPod(pod *corev1.Pod, role kueue.PodSetReference) (*corev1.Pod, *model.Reason) {
	next := pod.DeepCopy()
	template := corev1.PodTemplateSpec{ObjectMeta: next.ObjectMeta, Spec: next.Spec}
	if reason := g.registry.Inject(&template, g.wl, role); reason != nil {
		return nil, reason
	}
	next.ObjectMeta = template.ObjectMeta
	next.Spec = template.Spec

	jobs.Annotate(next, jobs.StatusAnnotation, "")
	if g.id.grouping != alone {
		jobs.Annotate(next, kueue.RoleHashAnnotation, string(role))
	}
	if g.parent != nil {
		g.annotateForKueue(next)
	}
	return next, nil
}

// annotateForKueue marks a parent's pod as Kueue does, so that Kueue can take it over.
// These are annotations, as the Workload's name may not fit in a label.
func (g *group) annotateForKueue(pod *corev1.Pod) {
	var total int32
	for i := range g.wl.Spec.PodSets {
		total += g.wl.Spec.PodSets[i].Count
	}
	jobs.Annotate(pod, kueue.PodGroupNameAnnotation, g.wl.Name)
	jobs.Annotate(pod, kueue.PrebuiltWorkloadAnnotation, g.wl.Name)
	jobs.Annotate(pod, kueue.PodGroupTotalCountAnnotation, strconv.Itoa(int(total)))
	jobs.Annotate(pod, kueue.PodGroupServingAnnotation, "true")
	if g.parent.kind == StatefulSet {
		jobs.Annotate(pod, kueue.PodGroupFastAdmissionAnnotation, "true")
	}
}
