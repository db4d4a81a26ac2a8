package batch

import (
	"maps"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// GroupKind names the kind.
var GroupKind = batchv1.SchemeGroupVersion.WithKind("Job").GroupKind()

// The labels that the API server generates in a Job's template.
var (
	// unlistedLabels are those that a Workload leaves out.
	unlistedLabels = []string{"job-name", "controller-uid", batchv1.ControllerUidLabel}
	// generatedLabels are all of them.
	generatedLabels = append(slices.Clone(unlistedLabels), batchv1.JobNameLabel)
)

// Kind implements jobs.Kind.
type Kind struct{}

// Table implements jobs.Kind.
func (Kind) Table(t *store.Tracker) store.Objects {
	resource := store.Resource{Kind: batchv1.SchemeGroupVersion.WithKind("Job"), Plural: "jobs"}
	return store.NewTable[*batchv1.Job](t, resource)
}

// Reads implements jobs.Kind.
func (Kind) Reads() []store.Resource { return nil }

// Job implements jobs.Kind.
func (Kind) Job(obj client.Object, _ jobs.Related) jobs.Job {
	typed, _ := obj.(*batchv1.Job)
	return job{typed}
}

// job implements jobs.Job.
type job struct{ *batchv1.Job }

func (j job) Object() client.Object { return j.Job }

func (j job) Traits() jobs.Traits {
	return jobs.Traits{Resizable: true, Deadline: ptr.Deref(j.Spec.ActiveDeadlineSeconds, 0)}
}

func (j job) Held() bool { return ptr.Deref(j.Spec.Suspend, false) }

func (j job) PodSets() []kueue.PodSet {
	template := j.Spec.Template
	template.Labels = maps.Clone(template.Labels)
	for _, key := range unlistedLabels {
		delete(template.Labels, key)
	}
	return []kueue.PodSet{{
		Name: kueue.DefaultPodSetName, Template: template, Count: j.count(), MinCount: j.minCount(),
		TopologyRequest: jobs.RankedBy(batchv1.JobCompletionIndexAnnotation),
	}}
}

// Charged leaves out the pods that an elastic Job has no more work for. Its size and its completions both change while
// it runs, so it states what it needs now, where another Job states what it has given back.
func (j job) Charged() []kueue.PodSet {
	if !workload.Elastic(j) {
		return nil
	}
	podSets := j.PodSets()
	podSets[0].Count -= j.reclaimable()
	return podSets
}

// Toward stops a Job in three writes, as the API server lets a template change only while the Job is suspended and has
// no start time. An annotation marks the Job from the first to the last, so that a manager that restarts carries on.
func (j job) Toward(state jobs.State) (client.Object, bool) {
	next := j.DeepCopy()
	next.Spec.Suspend = new(state.Held)

	// The first write suspends it.
	if state.Held && !j.Held() {
		if state.PodSets != nil {
			jobs.Annotate(next, kueue.StoppingAnnotation, "true")
		}
		return next, false
	}

	// The third write, like a start, sets the template.
	delete(next.Annotations, kueue.StoppingAnnotation)
	if state.PodSets != nil {
		job{next}.place(&state.PodSets[0])
	}

	// The second clears the start time, and is due if that would get in the way of the third.
	if j.Held() && j.Status.StartTime != nil {
		stopping := j.Annotations[kueue.StoppingAnnotation] != ""
		if stopping || !equality.Semantic.DeepEqual(&next.Spec.Template, &j.Spec.Template) {
			cleared := j.DeepCopy()
			cleared.Status.StartTime = nil
			return cleared, true
		}
	}

	if equality.Semantic.DeepEqual(next, j.Job) {
		return nil, false
	}
	return next, false
}

// place changes the Job, which must be a copy. It sets the template's placement, and the size of a partial admission.
func (j job) place(podSet *kueue.PodSet) {
	template := &j.Spec.Template
	before := template.Labels
	jobs.Place(template, &podSet.Template)
	for _, key := range generatedLabels {
		if value, set := before[key]; set {
			jobs.Label(template, key, value)
		}
	}

	if podSet.MinCount != nil && podSet.Count != j.count() {
		j.Spec.Parallelism = new(podSet.Count)
		if j.completionsFollow() {
			j.Spec.Completions = new(podSet.Count)
		}
	}
}

func (j job) parallelism() int32 { return ptr.Deref(j.Spec.Parallelism, 1) }

// count returns how many pods the Job runs at once, at most.
func (j job) count() int32 {
	return min(j.parallelism(), ptr.Deref(j.Spec.Completions, j.parallelism()))
}

// minCount returns the fewest pods that the Job may be admitted with, or nil if it names no valid number.
func (j job) minCount() *int32 {
	n, err := strconv.ParseInt(j.Annotations[kueue.JobMinParallelismAnnotation], 10, 32)
	if err != nil || n < 1 || n > int64(j.count()) {
		return nil
	}
	return new(int32(n))
}

// completionsFollow reports whether a partial admission lowers the completions along with the parallelism.
func (j job) completionsFollow() bool {
	follow, _ := strconv.ParseBool(j.Annotations[kueue.JobCompletionsEqualParallelismAnnotation])
	return follow
}

func (j job) indexed() bool {
	return ptr.Deref(j.Spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.IndexedCompletion
}
