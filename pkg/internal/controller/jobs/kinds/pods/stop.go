package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// terminationTarget is the pod condition that says why we are about to delete it.
const terminationTarget corev1.PodConditionType = "TerminationTarget"

// stopUnlessAdmitted stops a pod that has been started, unless its admission still stands.
func (g *group) stopUnlessAdmitted(pod *corev1.Pod) {
	switch wl := g.workloadOf(pod); {
	case wl == nil:
		// Where no webhook of ours is called, a pod that looks managed is only a copy of one.
		if g.namespaceIsManaged() {
			g.stop(pod, "NoMatchingWorkload", "The pod has no Workload")
		}
	case ranElsewhere(pod) && toldToStop(pod) && workload.MayRun(wl):
		g.stop(pod, copyLost, copyLostMessage)
	case workload.MayRun(wl):
	case wl.DeletionTimestamp != nil:
		g.stopForDeletedWorkload(pod)
	case workload.Evicted(wl):
		evicted := workload.True(wl, kueue.WorkloadEvicted)
		g.stop(pod, "WorkloadEvictedDueTo"+evicted.Reason, evicted.Message)
	case !workload.Admitted(wl):
		g.stop(pod, "NotAdmitted", "The pod's Workload is not admitted")
	}
	// What remains is a deactivation, whose eviction is about to be stored and will say why.
}

func (g *group) namespaceIsManaged() bool {
	namespace := g.cluster.Namespaces.Spec(store.Key{Name: g.id.namespace})
	return namespace != nil && g.options.Jobs.Namespaces.Matches(labels.Set(namespace.Labels))
}

// workloadDeletedFor reports whether someone is deleting the Workload that was made for the pod.
func (g *group) workloadDeletedFor(pod *corev1.Pod) bool {
	return g.wl != nil && g.wl.DeletionTimestamp != nil && !workload.Finished(g.wl) && ownedBy(g.wl, pod.UID)
}

func (g *group) stopForDeletedWorkload(pod *corev1.Pod) {
	g.stop(pod, "WorkloadDeleted", "The pod's Workload was deleted")
}

// stop says on the pod why it must go, and deletes it once that is stored. A pod that exits cleanly on the signal
// would otherwise count as having done its work. If the server refuses the condition, the pod is deleted without it.
func (g *group) stop(pod *corev1.Pod, reason, message string) {
	if !toldToStop(pod) {
		if refusal := g.turn.Write(g.markForDeletion(pod, reason, message)); refusal == nil {
			return
		}
	}
	g.deletePod(pod, commit.Note{Reason: "Stopped", Message: message})
}

// markForDeletion returns the write of the condition terminationTarget.
func (g *group) markForDeletion(pod *corev1.Pod, reason, message string) commit.Write {
	condition := corev1.PodCondition{
		Type: terminationTarget, Status: corev1.ConditionTrue, Reason: reason, Message: message,
		LastTransitionTime: metav1.NewTime(g.turn.Now),
	}
	w := commit.Edit(commit.Releases, g.pods, pod, func(next *corev1.Pod) {
		sameType := func(c corev1.PodCondition) bool { return c.Type == terminationTarget }
		next.Status.Conditions = append(slices.DeleteFunc(next.Status.Conditions, sameType), condition)
	})
	w.Verb = commit.PatchStatus
	return w
}

func (g *group) deletePod(pod *corev1.Pod, event commit.Note) {
	w := commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: g.pods, Old: pod, Notes: []commit.Note{event}}
	if refusal := g.turn.Write(w); refusal != nil {
		reason := workload.Blocked(workload.WriteRefused, "the API server will not delete the pod: "+refusal.String())
		jobs.SetStatus(g.turn, g.pods, pod, workload.Spell(reason))
	}
}
