package batch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

func (j job) Progress() jobs.Progress {
	unready := j.unready()
	progress := jobs.Progress{Active: j.Status.Active > 0, Ready: unready == 0, Unready: unready, End: j.end()}
	if count := j.reclaimable(); count > 0 {
		progress.Reclaimable = []kueue.ReclaimablePod{{Name: kueue.DefaultPodSetName, Count: count}}
	}
	return progress
}

func (j job) end() *jobs.End {
	switch c := j.endCondition(); {
	case c == nil:
		return nil
	case c.Type == batchv1.JobComplete:
		return jobs.Succeeded(c.Message)
	default:
		return jobs.Failed(c.Message)
	}
}

// endCondition returns the condition that says that the Job has ended, or nil.
func (j job) endCondition() *batchv1.JobCondition {
	for _, c := range slices.Backward(j.Status.Conditions) {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			return &c
		}
	}
	return nil
}

// reclaimable counts the pods that the remaining completions do not need.
func (j job) reclaimable() int32 {
	if j.parallelism() <= 1 {
		return 0
	}
	// It is counted from the pod set's size, and not from the parallelism. Where that is above the completions, the
	// difference never ran, and freeing it would take the quota from pods that still do.
	left := max(0, ptr.Deref(j.Spec.Completions, j.parallelism())-j.done())
	return max(0, j.count()-left)
}

// unready counts the pods that the Job needs, and that are not ready.
func (j job) unready() int32 {
	succeeded := j.Status.Succeeded
	if uncounted := j.Status.UncountedTerminatedPods; uncounted != nil {
		succeeded += countOf(uncounted.Succeeded)
	}
	needed := j.count() - max(succeeded, j.reclaimable())
	if j.Spec.Completions == nil && succeeded > 0 { // such a Job replaces no pod once one has succeeded
		needed = min(needed, j.Status.Active)
	}
	return max(0, needed-ptr.Deref(j.Status.Ready, 0))
}

// done counts the completions that need no more pods.
func (j job) done() int32 {
	if !j.indexed() && j.isTrue(restartedCondition) { // the count may be an earlier run's
		return 0
	}
	if !j.indexed() {
		return j.Status.Succeeded
	}
	// The API server keeps the two lists disjoint.
	limit := ptr.Deref(j.Spec.Completions, 0)
	return countIndexes(j.Status.CompletedIndexes, limit) + countIndexes(ptr.Deref(j.Status.FailedIndexes, ""), limit)
}

// countIndexes counts the indexes below limit in a list like "1,3-5".
func countIndexes(list string, limit int32) int32 {
	var count int32
	for interval := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(interval, "-")
		first, errFirst := strconv.ParseInt(from, 10, 32)
		last, errLast := strconv.ParseInt(cmp.Or(to, from), 10, 32)
		if errFirst == nil && errLast == nil {
			count += max(0, min(int32(last), limit-1)-int32(first)+1)
		}
	}
	return count
}
