package jobs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/commit"
	"allot.dev/allot/pkg/internal/workload"
)

// lingering returns the pods that were started under wl, and that nobody has asked to stop.
func (r *Registry) lingering(wl *kueue.Workload) []*corev1.Pod {
	return slices.DeleteFunc(r.cluster.PodsByWorkload.List(workload.Chain(wl).String()), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// recalled reports whether the Workload's quota must be given back now.
func recalled(wl *kueue.Workload) bool {
	return wl != nil && workload.HoldsQuota(wl) && workload.Stopping(wl)
}

// removeLeftovers deletes the pods of a job that has ended, if their quota is recalled: its operator
// no longer heeds a hold. A child's pods would be replaced, so the child is held instead.
func (l *life) removeLeftovers() {
	obj := l.job.Object()
	wl := l.ownedBy(obj).current
	if !recalled(wl) {
		return
	}
	for _, pod := range l.lingering(wl) {
		if metav1.IsControlledBy(pod, obj) {
			l.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: l.cluster.Pods, Old: pod,
				Notes: l.note("Stopped", "Deleted pod %s, which outlived the job and held its quota", pod.Name)})
		}
	}
}
