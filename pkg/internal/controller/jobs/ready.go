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
// If the operator says that its job is ready, it is. But an operator also calls a job unready for two kinds of pod that
// must not get it evicted: those that wait for quota, and those that work on after one container has finished. So where
// there are such pods, the others are counted.
func (r *Registry) Ready(wl *kueue.Workload, report *Report) bool {
	if report.Ready || report.Podless {
		return report.Ready
	}
	obj := r.Owner(wl)
	if obj == nil {
		return false
	}
	job := r.lookup(KindOf(metav1.GetControllerOfNoCopy(wl))).job(obj)
	if job.Held() {
		return false
	}

	pods := r.livePods(wl)
	var partlyDone int64
	for _, pod := range pods {
		if workload.PartlyDone(pod) {
			partlyDone++
		}
	}
	needed, withoutQuota := neededPods(wl, job)
	excused := partlyDone + withoutQuota

	// The best count of unready pods is the operator's, then that of the Jobs below it, and last our own.
	if report.Unready > 0 {
		return int64(report.Unready) <= excused
	}
	if unready, progressed, known := r.unreadyInChildJobs(obj, pods); known {
		return (progressed || partlyDone > 0) && unready <= excused
	}
	return excused > 0 && allWorking(needed, pods)
}

// neededPods returns how many pods of each set the job needs and has quota for, and how many more it wants in all.
func neededPods(wl *kueue.Workload, job Job) (needed map[kueue.PodSetReference]int32, withoutQuota int64) {
	needed = map[kueue.PodSetReference]int32{}
	for _, size := range workload.Charged(wl) {
		needed[size.Name] = workload.Remaining(wl, &size)
	}
	if !workload.Elastic(wl) {
		return needed, 0
	}
	for _, wanted := range chargedSizes(job) {
		withoutQuota += int64(max(0, wanted.Count-needed[wanted.Name]))
		needed[wanted.Name] = min(needed[wanted.Name], wanted.Count)
	}
	return needed, withoutQuota
}

// unreadyInChildJobs sums the unready pods of the batch Jobs below a job, which know of pods that have ended and of
// stages yet to come. Progressed is true if any of them needs fewer pods than at first. The sum is known only if those
// Jobs run all the pods.
func (r *Registry) unreadyInChildJobs(job metav1.Object, pods []*corev1.Pod) (unready int64, progressed, known bool) {
	notOfJob := func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod)
		return owner == nil || KindOf(owner) != batchJob
	}
	if len(pods) == 0 || slices.ContainsFunc(pods, notOfJob) {
		return 0, false, false
	}
	children := r.childJobs(job.GetNamespace(), job.GetUID(), maxNesting)
	for _, child := range children {
		if progress := child.Progress(); progress.End == nil {
			unready += int64(progress.Unready)
			progressed = progressed || len(progress.Reclaimable) > 0
		}
	}
	return unready, progressed, len(children) > 0
}

// allWorking reports whether each pod set has that many pods that work.
func allWorking(counts map[kueue.PodSetReference]int32, pods []*corev1.Pod) bool {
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
