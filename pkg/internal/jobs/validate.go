package jobs

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

var (
	labelsPath      = field.NewPath("metadata", "labels")
	annotationsPath = field.NewPath("metadata", "annotations")

	topologyAnnotations = []string{
		kueue.PodSetRequiredTopologyAnnotation, kueue.PodSetPreferredTopologyAnnotation, kueue.PodSetUnconstrainedTopologyAnnotation,
		kueue.PodSetSliceRequiredTopologyAnnotation, kueue.PodSetSliceSizeAnnotation,
		kueue.PodSetSliceRequiredTopologyConstraintsAnnotation, kueue.PodSetGroupName,
	}
)

// Validate returns what keeps a managed job from being queued.
func Validate(job Job) field.ErrorList {
	obj := job.Object()
	errs := job.Validate()
	name := func(path *field.Path, value, what string) {
		if value != "" && len(validation.IsDNS1123Subdomain(value)) > 0 {
			errs = append(errs, field.Invalid(path, value, "must be the name of "+what+": lower-case letters, digits, '-' and '.'"))
		}
	}
	name(labelsPath.Key(kueue.QueueLabel), string(QueueName(obj)), "a LocalQueue")
	name(labelsPath.Key(kueue.WorkloadPriorityClassLabel), obj.GetLabels()[kueue.WorkloadPriorityClassLabel], "a WorkloadPriorityClass")
	name(annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation), PrebuiltName(obj), "a Workload")
	if text, set := obj.GetLabels()[kueue.MaxExecTimeSecondsLabel]; set && timeLimit(obj) == nil {
		errs = append(errs, field.Invalid(labelsPath.Key(kueue.MaxExecTimeSecondsLabel), text, "must be a whole number of seconds, from 1 to 2147483647"))
	}
	if obj.GetAnnotations()[kueue.ElasticJobAnnotation] == "true" {
		errs = append(errs, field.Forbidden(annotationsPath.Key(kueue.ElasticJobAnnotation), "Allot does not resize running jobs; remove the annotation"))
	}
	for _, podSet := range job.PodSets() {
		for _, key := range topologyAnnotations {
			if _, set := podSet.Template.Annotations[key]; set {
				errs = append(errs, field.Forbidden(annotationsPath.Key(key),
					"Allot does not place pods by topology; remove the annotation from the template of pod set "+string(podSet.Name)))
			}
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
	const running = "cannot change while the job runs; set spec.active of its Workload to false first"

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
	forbid(PrebuiltName(was) != PrebuiltName(is) && !job.Held(), annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation), running)
	return errs
}
