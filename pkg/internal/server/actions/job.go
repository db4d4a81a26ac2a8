package actions

import (
	"slices"
	"strconv"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/described"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/trainjob"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// PodGroupKind stands for the pods that name one group. The API has no such kind.
var PodGroupKind = schema.GroupKind{Kind: "PodGroup"}

var workloadKind = kueue.GroupVersion.WithKind("Workload")

type object = metav1.PartialObjectMetadata

// Job is what a user submitted, as it was when it was found.
type Job struct {
	snapshot.Ref
	GroupKind schema.GroupKind
	// UID is empty for a pod group.
	UID  types.UID
	User string
	// Array is the name of its array, or "". Index is its place in that.
	Array string
	Index int
	// Objects has the job, or the pods of a group. Of a kind that the caller may not list, only the name is known.
	Objects []*metav1.PartialObjectMetadata
	// Workloads is empty for a job that has none yet, or none any more.
	Workloads []*kueue.Workload
	// End is set if the job has succeeded or failed.
	End *jobs.End

	// workloadNames are known before the Workloads are read.
	workloadNames []string
	// notAJob, if set, is why the object cannot be acted on by itself.
	notAJob string
}

func newJob(obj *object) *Job {
	j := &Job{
		Ref:       snapshot.Ref{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name},
		GroupKind: obj.GroupVersionKind().GroupKind(),
		UID:       obj.UID,
		User:      workload.User(obj),
		Array:     obj.Labels[workload.ArrayLabel],
		Objects:   []*object{obj},
	}
	j.Index, _ = strconv.Atoi(obj.Labels[workload.ArrayIndexLabel]) // it only orders the elements
	return j
}

// Serves reports whether the job runs until it is deleted.
func (j *Job) Serves() bool {
	groupServes := j.Objects[0].Annotations[kueue.PodGroupServingAnnotation] == "true"
	return workload.ServingKind(j.GroupKind) || j.isReplica() || groupServes ||
		slices.ContainsFunc(j.Workloads, workload.Serving)
}

// isReplica reports whether the job is one pod of a Deployment.
func (j *Job) isReplica() bool {
	return j.GroupKind == snapshot.PodKind && pods.ParentOf(j.Objects[0]) != nil
}

// Status returns why the job is not running, as the manager last wrote it on the job.
func (j *Job) Status() string { return j.Objects[0].Annotations[jobs.StatusAnnotation] }

func (j *Job) asksHold() bool {
	return slices.ContainsFunc(j.Objects, func(obj *object) bool { return workload.WishesOf(obj).Hold })
}

// find returns the first unfinished Workload for which is returns true, or nil.
func (j *Job) find(is func(*kueue.Workload) bool) *kueue.Workload {
	for _, wl := range j.Workloads {
		if !workload.Finished(wl) && is(wl) {
			return wl
		}
	}
	return nil
}

func deactivated(wl *kueue.Workload) bool {
	return !workload.Active(wl) || workload.True(wl, kueue.WorkloadDeactivationTarget) != nil
}

// WorkloadEnd returns how a Workload's job has ended, or nil. A Workload may also finish while its job goes on.
func WorkloadEnd(wl *kueue.Workload) *jobs.End {
	finished := workload.True(wl, kueue.WorkloadFinished)
	ends := []string{kueue.WorkloadFinishedReasonSucceeded, kueue.WorkloadFinishedReasonFailed}
	if finished == nil || !slices.Contains(ends, finished.Reason) {
		return nil
	}
	return &jobs.End{Reason: finished.Reason, Message: finished.Message}
}

// ObjectEnd returns how a job of a built-in kind has ended, going by its own status. For any other it returns nil.
func ObjectEnd(obj *unstructured.Unstructured) *jobs.End {
	kind := obj.GroupVersionKind()
	switch f, builtin := framework.ForKind(kind.GroupKind()); {
	case !builtin:
		return nil
	case f.Name() == framework.Pod && obj.GetDeletionTimestamp() != nil: // it may have exited with 0 on the signal
		return nil
	case f.Name() == framework.Pod:
		phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase")
		return map[corev1.PodPhase]*jobs.End{
			corev1.PodSucceeded: jobs.Succeeded(""), corev1.PodFailed: jobs.Failed(""),
		}[corev1.PodPhase(phase)]
	case f.Name() == framework.Job:
		job := &batchv1.Job{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, job); err != nil {
			return nil
		}
		return batch.Kind{}.Job(job, nil).Progress().End
	case f.Kind == "TrainJob":
		return trainjob.Kind{}.Job(obj, nothingRelated{}).Progress().End
	default:
		compile := describedKinds()[f.Resource().String()+"/"+kind.Version]
		if compile == nil { // it serves
			return nil
		}
		compiled, err := compile()
		if err != nil {
			return nil
		}
		return compiled.Job(obj, nothingRelated{}).Progress().End
	}
}

// describedKinds compiles each built-in description on first use. The keys are CRD/VERSION.
var describedKinds = sync.OnceValue(func() map[string]func() (*described.Kind, error) {
	kinds := map[string]func() (*described.Kind, error){}
	for _, d := range described.Builtins() {
		kinds[d.Name+"/"+d.Spec.Version] = sync.OnceValues(func() (*described.Kind, error) {
			return described.CompileBuiltin(d.Name, d.Spec.Version)
		})
	}
	return kinds
})

// nothingRelated implements jobs.Related. No kind needs other objects to tell its end.
type nothingRelated struct{}

func (nothingRelated) Get(schema.GroupKind, store.Key) *unstructured.Unstructured {
	return nil
}

func (nothingRelated) Owned(schema.GroupKind, client.Object) []*unstructured.Unstructured { return nil }
