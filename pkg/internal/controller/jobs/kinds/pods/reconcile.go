package pods

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// advance asks for the writes that take the group one step on, and reports whether it still exists.
//
// A gate is lifted only while the stored Workload says that the pods may run, and a pod without
// one is deleted as soon as that ends. Quota is released only when no such pod holds a node.
func (g *group) advance() bool {
	podSets, obstacle := g.demand()
	g.obstacle = obstacle
	outdated := g.wl != nil && g.outdated(podSets)
	current := g.keepWorkload(podSets, outdated)
	if open(g.wl) {
		g.outgrown = nil
		if outdated {
			g.outgrown = podSets
		}
	}

	var tallies []tally
	if open(g.wl) {
		tallies = g.tallies()
	}
	var seats []seats
	if current {
		seats = g.seats(podSets, tallies)
	}
	var problem string
	for _, pod := range g.members {
		if g.id.family() == nil && live(pod) {
			jobs.CedeFields(g.Turn, g.pods, pod)
		}
		switch {
		case !live(pod):
			g.release(pod, tallies)
		case !gated(pod):
			g.police(pod)
		case g.id.family() == nil && g.cancelledFor(pod) && !outdated:
			g.stop(pod, workloadDeleted, "The pod's Workload was deleted")
		default:
			said := g.seat(pod, seats)
			problem = cmp.Or(problem, said)
		}
	}
	g.yieldUnlessStarted()
	exists := len(g.members) > 0 || g.wanted() && g.id.index != noIndex
	if !exists || g.onHold() {
		g.tellParent(g.id, "")
	} else {
		g.tellParent(g.id, cmp.Or(problem, g.status(g.statuses[g.id.first()][g.id.index])))
	}
	return g.startShares() || exists || g.parent != nil && g.wl != nil
}

// startShares has a StatefulSet's first share start the others, and reports whether it must stay to do so.
func (g *group) startShares() bool {
	if g.id.grouping != byStatefulSet || g.id.index != 0 {
		return false
	}
	for _, s := range g.shares {
		i := g.id
		i.index = s.index
		g.groups.Ensure(i.key())
	}
	return g.parent != nil || g.podsOf.Has(g.id.String())
}

// cancelledFor reports whether someone is deleting the Workload that was made for the pod.
func (g *group) cancelledFor(pod *corev1.Pod) bool {
	return g.wl != nil && g.wl.DeletionTimestamp != nil && !workload.Finished(g.wl) && ownedBy(g.wl, pod.UID)
}

const (
	workloadDeleted = "WorkloadDeleted"
	evictedDueTo    = "WorkloadEvictedDueTo"
)

// police stops a pod that has been started, unless its admission still stands.
func (g *group) police(pod *corev1.Pod) {
	switch wl := g.workloadOf(pod); {
	case wl == nil:
		// Where no webhook of ours is called, a pod that looks managed is only a copy of one.
		if ns := g.cluster.Namespaces.Spec(store.Key{Name: pod.Namespace}); ns != nil && g.options.Jobs.Namespaces.Matches(labels.Set(ns.Labels)) {
			g.stop(pod, "NoMatchingWorkload", "The pod has no Workload")
		}
	case workload.MayRun(wl):
	case wl.DeletionTimestamp != nil:
		g.stop(pod, workloadDeleted, "The pod's Workload was deleted")
	case workload.Evicted(wl):
		evicted := workload.True(wl, kueue.WorkloadEvicted)
		g.stop(pod, evictedDueTo+evicted.Reason, evicted.Message)
	case !workload.Admitted(wl):
		g.stop(pod, "NotAdmitted", "The pod's Workload is not admitted")
	}
	// What remains is a deactivation, whose eviction is about to be stored and will say why.
}

// stop says on the pod why it must go, and then deletes it.
func (g *group) stop(pod *corev1.Pod, reason, message string) {
	if !has(pod, terminationTarget) {
		w := commit.Edit(commit.Releases, g.pods, pod, func(next *corev1.Pod) {
			next.Status.Conditions = append(
				slices.DeleteFunc(next.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == terminationTarget }),
				corev1.PodCondition{
					Type: terminationTarget, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(g.Now),
				})
		})
		w.Verb = commit.PatchStatus
		if refusal := g.Write(w); refusal == nil {
			return
		}
	}
	g.remove(pod, commit.Note{Reason: "Stopped", Message: message})
}

func (g *group) remove(pod *corev1.Pod, note commit.Note) {
	if refusal := g.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: g.pods, Old: pod, Notes: []commit.Note{note}}); refusal != nil {
		jobs.SetStatus(g.Turn, g.pods, pod, workload.Spell(workload.Blocked(workload.WriteRefused, fmt.Sprint("the API server will not delete the pod: ", refusal))))
	}
}

// release removes the finalizer of a pod that has ended or is being deleted, unless the group has
// yet to count it. Nothing else removes it. A pod that still runs needs none: its kubelet keeps it.
func (g *group) release(pod *corev1.Pod, tallies []tally) {
	if !kept(pod) {
		return
	}
	if open(g.wl) {
		role := g.roleOf(pod, g.wl.Spec.PodSets)
		unreplaced := role >= 0 && tallies[role].live+tallies[role].done < g.wl.Spec.PodSets[role].Count
		if g.finishes() && succeeded(pod) || !deleted(pod) && unreplaced {
			return
		}
	}
	g.Write(commit.Edit(commit.Creations, g.pods, pod, func(next *corev1.Pod) { controllerutil.RemoveFinalizer(next, kueue.PodFinalizer) }))
}
