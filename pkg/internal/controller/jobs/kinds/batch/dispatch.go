package batch

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// restartedCondition is true in a Job whose counts include those of an earlier copy, as they may never fall.
const restartedCondition batchv1.JobConditionType = "allot.dev/Restarted"

// Portability implements jobs.Portable. Kubernetes keeps a Job's time to live whoever manages it.
func (j job) Portability() jobs.Portability {
	p := jobs.Portability{Field: managedByPath}
	if name := ptr.Deref(j.Spec.ManagedBy, ""); name != batchv1.JobControllerName {
		p.ManagedBy = name
	}
	return p
}

var managedByPath = field.NewPath("spec", "managedBy")

// HandOver implements jobs.Portable.
func (j job) HandOver() client.Object {
	next := j.DeepCopy()
	next.Spec.ManagedBy = new(kueue.MultiKueueControllerName)
	return next
}

// ValidateDispatch implements jobs.Portable.
func (job) ValidateDispatch() field.ErrorList { return nil }

// ForWorker implements jobs.Portable. The worker's API server generates a selector of its own.
func (j job) ForWorker() client.Object {
	remote := j.DeepCopy()
	remote.Status = batchv1.JobStatus{}
	remote.Spec.ManagedBy = nil
	remote.Spec.TTLSecondsAfterFinished = nil
	if ptr.Deref(j.Spec.ManualSelector, false) {
		return remote
	}
	remote.Spec.Selector = nil
	for _, key := range generatedLabels {
		delete(remote.Spec.Template.Labels, key)
		delete(remote.Labels, key) // a Job without labels is given those of its template
	}
	return remote
}

// Follow implements jobs.Portable.
func (j job) Follow(remote client.Object, resize bool) client.Object {
	old, _ := remote.(*batchv1.Job)
	sameSize := ptr.Equal(old.Spec.Parallelism, j.Spec.Parallelism) &&
		ptr.Equal(old.Spec.Completions, j.Spec.Completions)
	if !resize || sameSize {
		return nil
	}
	next := old.DeepCopy()
	next.Spec.Parallelism = j.Spec.Parallelism
	next.Spec.Completions = j.Spec.Completions
	return next
}

// Mirror implements jobs.Portable. The API server refuses a whole status that takes anything back, and a second copy
// starts from nothing. So the result is built from the rules for each field, which hold from Kubernetes 1.32 on.
func (j job) Mirror(remote client.Object) client.Object {
	if j.end() != nil {
		return nil
	}
	next := j.DeepCopy()
	if source, exists := remote.(*batchv1.Job); exists {
		job{next}.takeStatus(job{source})
	} else {
		job{next}.dropRun()
	}
	if equality.Semantic.DeepEqual(&next.Status, &j.Status) {
		return nil
	}
	return next
}

// takeStatus changes the Job, which must be a copy.
func (j job) takeStatus(remote job) {
	status, from := &j.Status, remote.Status.DeepCopy()
	// Counting these pods at once spares the writes that would move them from one field to the other.
	uncounted := ptr.Deref(from.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
	status.UncountedTerminatedPods = nil
	status.Succeeded = max(status.Succeeded, from.Succeeded+countOf(uncounted.Succeeded))
	status.Failed = max(status.Failed, from.Failed+countOf(uncounted.Failed))
	status.CompletedIndexes = from.CompletedIndexes
	status.FailedIndexes = from.FailedIndexes
	status.StartTime = cmp.Or(status.StartTime, from.StartTime)

	if end := remote.endCondition(); end != nil {
		j.finish(*end, from.CompletionTime)
		return
	}
	j.setPods(from.Active, ptr.Deref(from.Ready, 0), ptr.Deref(from.Terminating, 0))
	if from.StartTime != nil && j.isTrue(batchv1.JobSuspended) {
		j.setCondition(batchv1.JobCondition{
			Type: batchv1.JobSuspended, Status: corev1.ConditionFalse, LastTransitionTime: *from.StartTime,
			Reason: "JobResumed", Message: "The job runs on a worker cluster",
		})
	}
}

func countOf(pods []types.UID) int32 {
	return int32(len(pods)) //nolint:gosec // bounded by an object's size
}

// finish records the end. The condition that announces an end cannot be taken back, and a copy that is stopped in
// between may end otherwise on its next run. So that condition is written only now, along with the end itself.
func (j job) finish(end batchv1.JobCondition, completed *metav1.Time) {
	switch { // another manager may have mirrored it earlier
	case j.isTrue(batchv1.JobFailureTarget):
		end.Type = batchv1.JobFailed
	case j.isTrue(batchv1.JobSuccessCriteriaMet):
		end.Type = batchv1.JobComplete
	}
	j.setPods(0, 0, 0)
	j.Status.StartTime = cmp.Or(j.Status.StartTime, &end.LastTransitionTime)

	announcement := end
	announcement.Type = batchv1.JobFailureTarget
	if end.Type == batchv1.JobComplete {
		announcement.Type = batchv1.JobSuccessCriteriaMet
		j.Status.CompletionTime = cmp.Or(completed, &end.LastTransitionTime)
		if j.Status.CompletionTime.Before(j.Status.StartTime) { // the clocks of two workers differ
			j.Status.CompletionTime = j.Status.StartTime
		}
	}
	j.Status.Conditions = slices.DeleteFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobSuspended
	})
	j.setCondition(announcement)
	j.setCondition(end)
}

// dropRun changes the Job, which must be a copy, to show no pods and no finished indexes.
func (j job) dropRun() {
	status := &j.Status
	j.setPods(0, 0, 0)
	status.UncountedTerminatedPods = nil
	status.CompletedIndexes = ""
	if status.FailedIndexes != nil {
		status.FailedIndexes = new("")
	}
	if status.StartTime == nil {
		return
	}
	// A pure function has no clock, so the conditions are dated by the run that they are about.
	if status.Succeeded > 0 && !j.isTrue(restartedCondition) {
		j.setCondition(batchv1.JobCondition{
			Type: restartedCondition, Status: corev1.ConditionTrue, LastTransitionTime: *status.StartTime,
			Reason: "CopyRemoved", Message: "The job starts again from nothing; each count is the highest of any run",
		})
	}
	if j.Held() {
		j.setCondition(batchv1.JobCondition{
			Type: batchv1.JobSuspended, Status: corev1.ConditionTrue, LastTransitionTime: *status.StartTime,
			Reason: "JobSuspended", Message: "The job runs on no worker cluster",
		})
		status.StartTime = nil // it can change only now, and the next run has its own
	}
}

// setPods leaves a count of zero unset if it was so, which spares a write.
func (j job) setPods(active, ready, terminating int32) {
	set := func(into **int32, count int32) {
		if *into != nil || count > 0 {
			*into = &count
		}
	}
	j.Status.Active = active
	set(&j.Status.Ready, min(ready, active))
	set(&j.Status.Terminating, terminating)
}

func (j job) isTrue(condition batchv1.JobConditionType) bool {
	return slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

func (j job) setCondition(condition batchv1.JobCondition) {
	sameType := func(c batchv1.JobCondition) bool { return c.Type == condition.Type }
	j.Status.Conditions = append(slices.DeleteFunc(j.Status.Conditions, sameType), condition)
}
