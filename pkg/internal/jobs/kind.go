// Package jobs is the one life cycle of every job: held, given a Workload, started on its
// admission, and stopped when that ends. What differs by kind is in the packages below it.
package jobs

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/store"
)

// Kind is a kind of job.
type Kind interface {
	// Table returns a new, empty table for the kind's objects.
	Table(*store.Tracker) store.Objects
	// Job returns the view of one of them.
	Job(client.Object) Job
}

// Job is one object, as the life cycle sees it. No method changes the object.
type Job interface {
	Object() client.Object
	// Held reports whether the job is told not to make pods.
	Held() bool
	// PodSets returns the job's pods as they now stand in it. The result shares memory with the object.
	PodSets() []kueue.PodSet
	Progress() Progress
	// Toward returns the object after the next write that brings the job to the state, or nil
	// if it is there. It is called again after each write, so any of them may be the last before a crash.
	Toward(State) (next client.Object, statusOnly bool)
	// Validate returns what keeps the job from being held or counted.
	Validate() field.ErrorList
	// ValidateUpdate returns the edits, since old, that this kind does not allow.
	ValidateUpdate(old Job) field.ErrorList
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

// Place copies to a template the only fields that starting and stopping change.
func Place(to, from *corev1.PodTemplateSpec) {
	from = from.DeepCopy()
	to.Labels, to.Annotations = from.Labels, from.Annotations
	to.Spec.NodeSelector, to.Spec.Tolerations = from.Spec.NodeSelector, from.Spec.Tolerations
	to.Spec.SchedulingGates = from.Spec.SchedulingGates
}
