package jobs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Ready reports whether an admitted job lacks no pod that it needs and has quota for.
//
// An operator's word that its job is ready stands. But it also calls a job unready for pods that wait
// for quota, and for pods that work on after one container has finished. So where there are such
// pods, the others are counted.
func (r *Registry) Ready(wl *kueue.Workload, report *Report) bool {
	if report.Ready || report.Podless || r.Owner(wl) == nil {
		return report.Ready
	}
	obj := r.Owner(wl)
	job := r.kind(KindOf(metav1.GetControllerOfNoCopy(wl))).job(obj)
	if job.Held() {
		return false
	}
	pods := r.lingering(wl)
	var partlyDone int64
	for _, pod := range pods {
		if workload.PartlyDone(pod) {
			partlyDone++
		}
	}
	paid, unpaid := paidFor(wl, job)
	if report.Unready > 0 {
		return int64(report.Unready) <= partlyDone+unpaid
	}
	if unready, begun, whole := r.unreadyBelow(obj, pods); whole {
		return (begun || partlyDone > 0) && unready <= partlyDone+unpaid
	}
	return partlyDone+unpaid > 0 && allWork(paid, pods)
}

// paidFor returns how many pods of each set the job needs and has quota for, and how many more it wants in all.
func paidFor(wl *kueue.Workload, job Job) (paid map[kueue.PodSetReference]int32, unpaid int64) {
	paid = map[kueue.PodSetReference]int32{}
	for _, size := range workload.Charged(wl) {
		paid[size.Name] = workload.Remaining(wl, &size)
	}
	if !workload.Elastic(wl) {
		return paid, 0
	}
	for _, wanted := range sizesOf(job) {
		unpaid += int64(max(0, wanted.Count-paid[wanted.Name]))
		paid[wanted.Name] = min(paid[wanted.Name], wanted.Count)
	}
	return paid, unpaid
}

// unreadyBelow sums the unready pods of the batch Jobs below a job, which know of pods that have ended and of
// stages yet to come. It reports whether any of them needs fewer pods than at first, and whether they run all the pods.
func (r *Registry) unreadyBelow(job metav1.Object, pods []*corev1.Pod) (unready int64, begun, whole bool) {
	other := func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod)
		return owner == nil || KindOf(owner) != batchJob
	}
	if len(pods) == 0 || slices.ContainsFunc(pods, other) {
		return 0, false, false
	}
	below := r.jobsBelow(job.GetNamespace(), job.GetUID(), maxNesting)
	for _, child := range below {
		if progress := child.Progress(); progress.End == nil {
			unready += int64(progress.Unready)
			begun = begun || len(progress.Reclaimable) > 0
		}
	}
	return unready, begun, len(below) > 0
}

// allWork reports whether each pod set has that many pods that work.
func allWork(counts map[kueue.PodSetReference]int32, pods []*corev1.Pod) bool {
	working := map[kueue.PodSetReference]int32{}
	for _, pod := range pods {
		if workload.PodReady(pod) || workload.PartlyDone(pod) {
			working[kueue.PodSetReference(pod.Labels[kueue.PodSetLabel])]++
		}
	}
	for name, count := range counts {
		if working[name] < count {
			return false
		}
	}
	return true
}
