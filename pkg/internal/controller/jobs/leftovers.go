package jobs

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// stopPatience is how long another controller has to delete its pods, once their quota is recalled.
const stopPatience = time.Minute

// lingering returns the pods that were started under wl, and that nobody has asked to stop.
func (r *Registry) lingering(wl *kueue.Workload) []*corev1.Pod {
	return slices.DeleteFunc(r.cluster.PodsByWorkload.List(workload.Chain(wl).String()), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// recalled reports whether the Workload's quota must be given back now.
func recalled(wl *kueue.Workload) bool {
	return wl != nil && workload.HoldsQuota(wl) && workload.Stopping(wl)
}

// overdue reports whether the Workload was evicted or deleted so long ago that others have had their time to stop its pods.
func overdue(t *loop.Turn, wl *kueue.Workload) bool {
	since := wl.DeletionTimestamp
	if evicted := workload.True(wl, kueue.WorkloadEvicted); evicted != nil {
		since = &evicted.LastTransitionTime
	}
	return since != nil && t.Reached(since.Add(stopPatience))
}

// removeUnstarted deletes the gated pods of an elastic job that is gone. Nothing would start them, or end them.
func (r *Registry) removeUnstarted(t *loop.Turn, wl *kueue.Workload) {
	for _, pod := range r.lingering(wl) {
		if workload.ElasticGate.Holds(&pod.Spec) {
			t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: r.cluster.Pods, Old: pod})
		}
	}
}

// RemoveLeftovers deletes the pods that keep recalled quota although their job has stopped, ended or gone:
// no hold reaches them. A child's pods would be replaced, so there is time for the child to be held first.
func (r *Registry) RemoveLeftovers(t *loop.Turn, wl *kueue.Workload, job *Report) {
	if job != nil && job.Lingering && job.Object == nil {
		r.removeUnstarted(t, wl)
	}
	if job == nil || !recalled(wl) || job.Podless || job.Running && !job.Lingering {
		return
	}
	// A plain deletion of the job is the garbage collector's to finish.
	ended := job.Lingering && job.Object != nil && (workload.Evicted(wl) || job.Object.GetDeletionTimestamp() == nil)
	for _, pod := range r.lingering(wl) {
		if metav1.GetControllerOfNoCopy(pod) == nil || ended && metav1.IsControlledBy(pod, job.Object) || overdue(t, wl) {
			t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: r.cluster.Pods, Old: pod, Notes: []commit.Note{{
				Table: job.Table, Object: job.Object, Reason: "Stopped", Message: "Deleted pod " + pod.Name + ", which outlived the job and held its quota",
			}}})
		}
	}
}
