package pods

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// reconcile asks for the writes that take the group one step on, and reports whether its task is still needed.
//
// A gate is lifted only while the stored Workload says that the pods may run, and a pod without one is deleted as soon
// as that ends. Quota is released only when no such pod holds a node.
func (g *group) reconcile() bool {
	podSets, obstacle := g.wantedPodSets()
	g.obstacle = obstacle
	outdated := g.wl != nil && g.outdated(podSets)
	current := g.reconcileWorkload(podSets, outdated)

	var counts []podCounts
	if inUse(g.wl) {
		counts = g.countPods()
		g.outgrown = nil
		if outdated {
			g.outgrown = podSets
		}
	}
	var rooms []room
	if current {
		rooms = g.rooms(podSets, counts)
	}
	problem := g.reconcilePods(counts, rooms, outdated)
	g.reportUnstartable()

	exists := len(g.members) > 0 || g.needsWorkload() && g.id.index != noIndex
	var status string
	if exists && !g.onHold() {
		status = cmp.Or(problem, g.status(g.statuses[g.id.first()][g.id.index]))
	}
	g.setGroupStatus(g.id, status)

	// A StatefulSet's first share starts the tasks of the others, so it stays for as long as there could be any.
	if g.id.grouping == byStatefulSet && g.id.index == 0 {
		for _, s := range g.shares {
			g.groups.Ensure(g.id.withIndex(s.index).key())
		}
		if g.parent != nil || g.podsOf.Has(g.id.String()) {
			return true
		}
	}
	return exists || g.parent != nil && g.wl != nil
}

// reconcilePods starts, stops or lets go of each pod. It returns the status of the first that is blocked by a problem
// of its own, or "".
func (g *group) reconcilePods(counts []podCounts, rooms []room, outdated bool) (problem string) {
	for _, pod := range g.members {
		if !g.id.hasParent() && live(pod) {
			jobs.CedeFields(g.turn, g.pods, pod)
		}
		switch {
		case !live(pod):
			g.removeFinalizer(pod, counts)
		case started(pod):
			g.stopUnlessAdmitted(pod)
		case !g.id.hasParent() && g.workloadDeletedFor(pod) && !outdated:
			g.stopForDeletedWorkload(pod)
		default:
			own := g.reconcileGatedPod(pod, rooms)
			problem = cmp.Or(problem, own)
		}
	}
	return problem
}

// removeFinalizer lets go of a pod that has ended or is being deleted, unless the group has yet to count it.
// Nothing else removes the finalizer. A pod that still runs needs none: its kubelet keeps it.
func (g *group) removeFinalizer(pod *corev1.Pod, counts []podCounts) {
	if !hasFinalizer(pod) {
		return
	}
	if inUse(g.wl) {
		role := g.roleOf(pod, g.wl.Spec.PodSets)
		countsAsDone := g.runsToCompletion() && succeeded(pod)
		awaitsReplacement := !deleted(pod) && role >= 0 && counts[role].short(&g.wl.Spec.PodSets[role])
		if countsAsDone || awaitsReplacement {
			return
		}
	}
	g.turn.Write(commit.Edit(commit.Creations, g.pods, pod, func(next *corev1.Pod) {
		controllerutil.RemoveFinalizer(next, kueue.PodFinalizer)
	}))
}
