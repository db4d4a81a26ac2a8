package review

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/validate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// liftedAnnotation lists the admission gates that an object has had.
const liftedAnnotation = "allot.dev/lifted-gates"

// stamp says in an object that it is submitted now. Without a clock, its place is that of its Workload's creation.
func (r *Reviewer) stamp(obj metav1.Object) {
	var stamp string
	if r.Now != nil {
		stamp = workload.Stamp(r.Now())
	}
	jobs.Annotate(obj, workload.SubmittedAnnotation, stamp)
}

// keepMetadata puts back in an edit of a managed job the labels and annotations that Allot gave it.
func (r *Reviewer) keepMetadata(ctx context.Context, namespace string, obj, old metav1.Object) error {
	keepPlace(obj, old)
	for _, key := range []string{jobs.StatusAnnotation, kueue.StoppingAnnotation} {
		if obj.GetAnnotations()[key] == "" {
			jobs.Annotate(obj, key, old.GetAnnotations()[key])
		}
	}
	dropsDefault := func(key, value string) bool {
		_, set := obj.GetLabels()[key]
		return !set && old.GetLabels()[key] == value
	}
	if r.Options.DefaultPriorityClass && dropsDefault(kueue.WorkloadPriorityClassLabel, defaultPriorityClass) {
		jobs.Label(obj, kueue.WorkloadPriorityClassLabel, defaultPriorityClass)
	}
	if !dropsDefault(kueue.QueueLabel, string(kueue.DefaultLocalQueueName)) {
		return nil
	}
	exists, err := r.hasDefaultQueue(ctx, namespace)
	if exists {
		jobs.Label(obj, kueue.QueueLabel, string(kueue.DefaultLocalQueueName))
	}
	return err
}

// keepPlace keeps an edit from changing when a job or Workload was submitted, and from
// bringing back an admission gate that has been lifted, as its manifest still has that.
func keepPlace(obj, old metav1.Object) {
	jobs.Annotate(obj, workload.SubmittedAnnotation, old.GetAnnotations()[workload.SubmittedAnnotation])

	had, has := validate.GateNames(old.GetAnnotations()), validate.GateNames(obj.GetAnnotations())
	lifted := strings.Fields(old.GetAnnotations()[liftedAnnotation])
	left := slices.DeleteFunc(slices.Clone(has), func(gate string) bool {
		return slices.Contains(lifted, gate) && !slices.Contains(had, gate)
	})
	if len(left) < len(has) {
		jobs.Annotate(obj, kueue.AdmissionGatedByAnnotation, strings.Join(left, ","))
	}
	for _, gate := range had {
		if !slices.Contains(left, gate) {
			lifted = append(lifted, gate)
		}
	}
	jobs.Annotate(obj, liftedAnnotation, strings.Join(lifted, " "))
}
