package jobs

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Kind is a kind of job. Webhooks call it too, so it must be safe for concurrent use.
type Kind interface {
	// Table returns a new, empty table for the kind's objects.
	Table(*store.Tracker) store.Objects
	// Reads lists the other kinds that its jobs look at.
	Reads() []store.Resource
	// Job returns the view of one object. It may cache what it reads, so it is for one goroutine, and is not kept.
	Job(client.Object, Related) Job
}

// Related reads the kinds that Kind.Reads lists. Results are shared, and must not be changed.
type Related interface {
	// Get returns the object, or nil.
	Get(kind schema.GroupKind, key store.Key) *unstructured.Unstructured
	// Owned returns the objects that owner controls, by name.
	Owned(kind schema.GroupKind, owner client.Object) []*unstructured.Unstructured
}

// Job is one object, as the life cycle sees it. No method changes the object.
type Job interface {
	Object() client.Object
	Traits() Traits
	// Held reports whether the job is told not to make pods.
	Held() bool
	// PodSets returns the job's pods as they now stand in it, and as Kueue would list them in a Workload.
	// A TopologyRequest has only the labels that number the pods.
	// The slice is the caller's; what it points to may be shared.
	PodSets() []kueue.PodSet
	// Charged returns the same pod sets with the counts and containers that the operator really runs. A Workload stores
	// them as its corrections. It is nil for kinds where the two never differ.
	// Starting and stopping must not change it.
	Charged() []kueue.PodSet
	Progress() Progress
	// Toward returns the object after the next write that brings the job to the state, or nil if it is there.
	// It is called again after each write, perhaps by another manager, so it must go by the object alone.
	// statusOnly is true if the write is to the status subresource.
	Toward(State) (next client.Object, statusOnly bool)
	// Validate returns what keeps the job from being held or counted.
	Validate() field.ErrorList
	// ValidateUpdate returns the edits, since old, that this kind does not allow.
	ValidateUpdate(old Job) field.ErrorList
}

// Traits are the facts about a job that decide how the life cycle treats it.
type Traits struct {
	// Problem, if set, is why the job's pods cannot be counted. Such a job does not run.
	Problem error
	// Exempt jobs make no pods that need quota. They are never held.
	Exempt bool
	// Resizable jobs may be elastic. An elastic job's counts are those that it wants now.
	Resizable bool
	// PriorityClass is the job's own setting, which goes before its pods'.
	PriorityClass string
	// Deadline, if above 0, is the seconds after which the job's own controller ends a run.
	Deadline int64
}

// State is what the life cycle sets in a job.
type State struct {
	Held bool
	// PodSets, if not nil, have the counts and placements to put in the job, in its own order.
	PodSets []kueue.PodSet
}

// Progress is what a job's controller says about it.
type Progress struct {
	// Active is true while the controller counts any pod as running.
	Active bool
	// Ready is true while all the job's pods are ready, or have done their work.
	Ready bool
	// Unready is how many pods keep the job from being Ready, where its controller tells; otherwise 0.
	Unready int32
	// Serving is true if the job is meant to run until it is deleted, and only its pods show that.
	Serving bool
	// End is set once the job has ended.
	End *End
	// Reclaimable counts the pods that will not be needed again.
	Reclaimable []kueue.ReclaimablePod
}

// End is the reason and message of a Workload's Finished condition.
type End struct {
	Reason  string
	Message string
}

// Succeeded returns the end of a job that has done its work. The message is its operator's, and may be empty.
func Succeeded(message string) *End {
	return &End{Reason: kueue.WorkloadFinishedReasonSucceeded, Message: cmp.Or(message, "The job succeeded")}
}

// Failed returns the end of a job that has failed. The message is its operator's, and may be empty.
func Failed(message string) *End {
	return &End{Reason: kueue.WorkloadFinishedReasonFailed, Message: cmp.Or(message, "The job failed")}
}
