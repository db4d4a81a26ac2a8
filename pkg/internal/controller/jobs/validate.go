package jobs

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// MaxPodSets is the most that a Workload holds.
const MaxPodSets = 18

var (
	labelsPath      = field.NewPath("metadata", "labels")
	annotationsPath = field.NewPath("metadata", "annotations")
)

// Validate returns what keeps a managed job from being queued.
func Validate(job Job) field.ErrorList {
	obj, traits := job.Object(), job.Traits()
	errs := job.Validate()
	if traits.Problem != nil && len(errs) == 0 {
		errs = append(errs, field.Forbidden(field.NewPath("spec"), traits.Problem.Error()))
	}
	podSets := job.PodSets()
	if path := annotationsPath.Key(kueue.ElasticJobAnnotation); workload.Elastic(obj) && !traits.Resizable {
		errs = append(errs, field.Forbidden(path, "this kind of job cannot be resized while it runs; remove the annotation"))
	} else if workload.Elastic(obj) && (PrebuiltName(obj) != "" || slices.ContainsFunc(podSets, func(p kueue.PodSet) bool { return p.MinCount != nil })) {
		errs = append(errs, field.Forbidden(path, "an elastic job cannot have a minimum parallelism or a prebuilt Workload; remove one or the other"))
	}
	errs = append(errs, validateRequest(obj, podSets)...)
	for i, charged := range job.Charged() {
		podSets[i].Count = charged.Count
	}
	return append(errs, validateTopology(obj, podSets)...)
}

// validateRequest returns what is wrong with the labels and pod sets by which an object asks to be queued.
func validateRequest(obj metav1.Object, podSets []kueue.PodSet) field.ErrorList {
	var errs field.ErrorList
	if len(podSets) > MaxPodSets {
		errs = append(errs, field.Forbidden(field.NewPath("spec"), fmt.Sprintf("has %d kinds of pod, and a Workload holds %d; merge some", len(podSets), MaxPodSets)))
	}
	name := func(path *field.Path, value, what string) {
		if value != "" && len(validation.IsDNS1123Subdomain(value)) > 0 {
			errs = append(errs, field.Invalid(path, value, "must be the name of "+what+": lower-case letters, digits, '-' and '.'"))
		}
	}
	name(labelsPath.Key(kueue.QueueLabel), string(QueueName(obj)), "a LocalQueue")
	name(labelsPath.Key(kueue.WorkloadPriorityClassLabel), obj.GetLabels()[kueue.WorkloadPriorityClassLabel], "a WorkloadPriorityClass")
	name(annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation), PrebuiltName(obj), "a Workload")
	if text, set := obj.GetLabels()[kueue.MaxExecTimeSecondsLabel]; set && TimeLimit(obj) == nil {
		errs = append(errs, field.Invalid(labelsPath.Key(kueue.MaxExecTimeSecondsLabel), text, "must be a whole number of seconds, from 1 to 2147483647"))
	}
	var plain translate.Environment
	for _, podSet := range podSets {
		if _, err := plain.Requests(&podSet.Template.Spec); err != nil {
			errs = append(errs, field.Forbidden(field.NewPath("spec"), fmt.Sprintf("in pod set %s, %v", podSet.Name, err)))
		}
	}
	return errs
}

// ValidateUpdate returns what is wrong with an edit of a job that is or was managed.
// A defect that the job already had is let through, so that it can still be stopped and deleted.
func ValidateUpdate(old, job Job, hasDefaultQueue bool) field.ErrorList {
	known := Validate(old)
	errs := slices.DeleteFunc(Validate(job), func(e *field.Error) bool {
		return slices.ContainsFunc(known, func(k *field.Error) bool { return k.Error() == e.Error() })
	})
	errs = append(errs, job.ValidateUpdate(old)...)
	forbid := func(when bool, path *field.Path, message string) {
		if when {
			errs = append(errs, field.Forbidden(path, message))
		}
	}
	was, is := old.Object(), job.Object()
	const running = `cannot change while the job runs; use "allot stop" first`

	path := labelsPath.Key(kueue.QueueLabel)
	forbid(QueueName(was) != QueueName(is) && !job.Held(), path, running)
	forbid(QueueName(was) != "" && QueueName(is) == "" && hasDefaultQueue, path,
		"cannot be removed in a namespace that has a default LocalQueue; name another queue instead")

	path = labelsPath.Key(kueue.WorkloadPriorityClassLabel)
	hadClass, hasClass := was.GetLabels()[kueue.WorkloadPriorityClassLabel] != "", is.GetLabels()[kueue.WorkloadPriorityClassLabel] != ""
	forbid(hadClass && !hasClass, path, "cannot be removed; name another class instead")
	forbid(!hadClass && hasClass && !job.Held(), path, "cannot be added while the job runs")

	forbid(was.GetLabels()[kueue.MaxExecTimeSecondsLabel] != is.GetLabels()[kueue.MaxExecTimeSecondsLabel] && (!old.Held() || !job.Held()),
		labelsPath.Key(kueue.MaxExecTimeSecondsLabel), running)
	forbid(workload.Elastic(was) != workload.Elastic(is), annotationsPath.Key(kueue.ElasticJobAnnotation), "cannot change; create the job anew")
	forbid(PrebuiltName(was) != PrebuiltName(is) && !job.Held(), annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation), running)
	return errs
}
