// Package batch is the batch/v1 Job kind.
package batch

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// generatedLabels are the API server's. A Workload leaves them out, and a restore keeps them.
var generatedLabels = []string{"job-name", "controller-uid", batchv1.ControllerUidLabel}

// GroupKind names the kind.
var GroupKind = batchv1.SchemeGroupVersion.WithKind("Job").GroupKind()

// Kind implements jobs.Kind.
type Kind struct{}

// Table implements jobs.Kind.
func (Kind) Table(t *store.Tracker) store.Objects {
	return store.NewTable[*batchv1.Job](t, store.Resource{Kind: batchv1.SchemeGroupVersion.WithKind("Job"), Plural: "jobs"})
}

// Reads implements jobs.Kind.
func (Kind) Reads() []store.Resource { return nil }

// Job implements jobs.Kind.
func (Kind) Job(obj client.Object, _ jobs.Related) jobs.Job {
	typed, _ := obj.(*batchv1.Job)
	return job{typed}
}

type job struct{ *batchv1.Job }

func (j job) Object() client.Object { return j.Job }

func (j job) Traits() jobs.Traits {
	return jobs.Traits{Resizable: true, Deadline: ptr.Deref(j.Spec.ActiveDeadlineSeconds, 0)}
}

// Charged leaves out the pods that an elastic Job has no more work for. Its size and its completions both
// change while it runs, so it states what it needs now, where another Job states what it has given back.
func (j job) Charged() []kueue.PodSet {
	if !workload.Elastic(j) {
		return nil
	}
	podSets := j.PodSets()
	podSets[0].Count -= j.spare()
	return podSets
}

func (j job) Held() bool { return ptr.Deref(j.Spec.Suspend, false) }

func (j job) PodSets() []kueue.PodSet {
	template := j.Spec.Template
	template.Labels = maps.Clone(template.Labels)
	for _, key := range generatedLabels {
		delete(template.Labels, key)
	}
	return []kueue.PodSet{{Name: kueue.DefaultPodSetName, Template: template, Count: j.count(), MinCount: j.minCount()}}
}

func (j job) Progress() jobs.Progress {
	progress := jobs.Progress{Active: j.Status.Active > 0, Unready: j.unready()}
	progress.Ready = progress.Unready == 0
	for _, c := range j.Status.Conditions {
		if c.Status == corev1.ConditionTrue && c.Type == batchv1.JobComplete {
			progress.End = &jobs.End{Reason: kueue.WorkloadFinishedReasonSucceeded, Message: cmp.Or(c.Message, "The job succeeded")}
		} else if c.Status == corev1.ConditionTrue && c.Type == batchv1.JobFailed {
			progress.End = &jobs.End{Reason: kueue.WorkloadFinishedReasonFailed, Message: cmp.Or(c.Message, "The job failed")}
		}
	}
	if spare := j.spare(); spare > 0 {
		progress.Reclaimable = []kueue.ReclaimablePod{{Name: kueue.DefaultPodSetName, Count: spare}}
	}
	return progress
}

// spare counts the pods that the remaining completions do not need.
func (j job) spare() int32 {
	if j.parallelism() <= 1 {
		return 0
	}
	// Counted from the pod set's size, not the parallelism: where that is above completions,
	// the difference never ran, and freeing it would uncharge pods that still do.
	left := max(0, ptr.Deref(j.Spec.Completions, j.parallelism())-j.done())
	return max(0, j.count()-left)
}

// unready counts the pods that the Job needs, and that are not ready.
func (j job) unready() int32 {
	succeeded := j.Status.Succeeded
	if uncounted := j.Status.UncountedTerminatedPods; uncounted != nil {
		succeeded += int32(len(uncounted.Succeeded)) //nolint:gosec // bounded by an object's size
	}
	needed := j.count() - max(succeeded, j.spare())
	if j.Spec.Completions == nil && succeeded > 0 { // such a Job replaces no pod once one has succeeded
		needed = min(needed, j.Status.Active)
	}
	return max(0, needed-ptr.Deref(j.Status.Ready, 0))
}

// Toward stops a Job in three writes, as the API server lets a template change only while the Job
// is suspended and has no start time. An annotation marks the span, so a restart carries on.
func (j job) Toward(state jobs.State) (client.Object, bool) {
	next := j.DeepCopy()
	if state.Held && !j.Held() {
		next.Spec.Suspend = new(true)
		if state.PodSets != nil {
			jobs.Annotate(next, kueue.StoppingAnnotation, "true")
		}
		return next, false
	}
	next.Spec.Suspend = new(state.Held)
	delete(next.Annotations, kueue.StoppingAnnotation)
	if state.PodSets != nil {
		job{next}.place(&state.PodSets[0])
	}
	stopping := j.Annotations[kueue.StoppingAnnotation] != ""
	if j.Status.StartTime != nil && j.Held() && (stopping || !equality.Semantic.DeepEqual(&next.Spec.Template, &j.Spec.Template)) {
		next = j.DeepCopy()
		next.Status.StartTime = nil
		return next, true
	}
	if equality.Semantic.DeepEqual(next, j.Job) {
		return nil, false
	}
	return next, false
}

func (j job) place(podSet *kueue.PodSet) {
	template := &j.Spec.Template
	before := template.Labels
	jobs.Place(template, &podSet.Template)
	for _, key := range append(generatedLabels, batchv1.JobNameLabel) {
		if value, set := before[key]; set {
			jobs.Label(template, key, value)
		}
	}
	if podSet.MinCount != nil && podSet.Count != j.count() {
		if j.Spec.Parallelism = new(podSet.Count); j.completionsFollow() {
			j.Spec.Completions = new(podSet.Count)
		}
	}
}

func (j job) parallelism() int32 { return ptr.Deref(j.Spec.Parallelism, 1) }

func (j job) count() int32 {
	return min(j.parallelism(), ptr.Deref(j.Spec.Completions, j.parallelism()))
}

func (j job) minCount() *int32 {
	n, err := strconv.ParseInt(j.Annotations[kueue.JobMinParallelismAnnotation], 10, 32)
	if err != nil || n < 1 || n > int64(j.count()) {
		return nil
	}
	return new(int32(n))
}

func (j job) completionsFollow() bool {
	follow, _ := strconv.ParseBool(j.Annotations[kueue.JobCompletionsEqualParallelismAnnotation])
	return follow
}

func (j job) indexed() bool {
	return ptr.Deref(j.Spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.IndexedCompletion
}

// done counts the completions that need no more pods.
func (j job) done() int32 {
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
