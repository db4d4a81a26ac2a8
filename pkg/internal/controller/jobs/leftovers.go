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
	"allot.dev/allot/pkg/internal/runtime/store"
)

// stopTimeout is how long another controller has to delete its pods, once their quota must be released.
const stopTimeout = time.Minute

// PodsGone reports whether every pod that was started under the named Workload has ended or is past its grace period.
// A job's own count leaves out pods that are terminating, and they still hold nodes.
func (r *Registry) PodsGone(t *loop.Turn, wl store.Key) bool {
	holdsNode := func(pod *corev1.Pod) bool { return !pastGrace(t, pod) }
	return !slices.ContainsFunc(r.cluster.PodsByWorkload.List(wl.String()), holdsNode)
}

func pastGrace(t *loop.Turn, pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && t.Reached(pod.DeletionTimestamp.Time)
}

// livePods returns the pods that were started under wl, have not ended, and are not being deleted.
func (r *Registry) livePods(wl *kueue.Workload) []*corev1.Pod {
	pods := r.cluster.PodsByWorkload.List(workload.Chain(wl).String())
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// mustReleaseQuota reports whether there is a Workload, and it holds quota that it has been told to give back.
func mustReleaseQuota(wl *kueue.Workload) bool {
	return wl != nil && workload.HoldsQuota(wl) && workload.Stopping(wl)
}

// stopTimedOut reports whether stopTimeout has passed since the Workload was evicted or deleted.
func stopTimedOut(t *loop.Turn, wl *kueue.Workload) bool {
	since := wl.DeletionTimestamp
	if evicted := workload.True(wl, kueue.WorkloadEvicted); evicted != nil {
		since = &evicted.LastTransitionTime
	}
	return since != nil && t.Reached(since.Add(stopTimeout))
}

// RemoveLeftovers deletes the pods that keep quota from being released although their job has stopped, ended or gone.
// No hold reaches such pods. A child's pods would be replaced, so they are left until stopTimeout, which gives the
// child's task time to hold it.
func (r *Registry) RemoveLeftovers(t *loop.Turn, wl *kueue.Workload, job *Report) {
	if job == nil {
		return
	}
	if job.Lingering && job.Object == nil {
		r.removeGatedPods(t, wl)
	}
	if !mustReleaseQuota(wl) || job.Podless || job.Running && !job.Lingering {
		return
	}

	// A plain deletion of the job is the garbage collector's to finish.
	ended := job.Lingering && job.Object != nil && (workload.Evicted(wl) || job.Object.GetDeletionTimestamp() == nil)
	for _, pod := range r.livePods(wl) {
		notReplaced := metav1.GetControllerOfNoCopy(pod) == nil || ended && metav1.IsControlledBy(pod, job.Object)
		if !notReplaced && !stopTimedOut(t, wl) {
			continue
		}
		message := "Deleted pod " + pod.Name + ", which outlived the job and held its quota"
		t.Write(commit.Write{
			Lane: commit.Releases, Verb: commit.Delete, Table: r.cluster.Pods, Old: pod,
			Notes: []commit.Note{{Table: job.Table, Object: job.Object, Reason: "Stopped", Message: message}},
		})
	}
}

// removeGatedPods deletes the unstarted pods of an elastic job that is gone. Nothing would start them, or end them.
func (r *Registry) removeGatedPods(t *loop.Turn, wl *kueue.Workload) {
	for _, pod := range r.livePods(wl) {
		if workload.ElasticGate.Holds(&pod.Spec) {
			t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: r.cluster.Pods, Old: pod})
		}
	}
}
