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
	specPath        = field.NewPath("spec")
)

// Validate returns what keeps a managed job from being queued.
func Validate(job Job) field.ErrorList {
	obj, traits := job.Object(), job.Traits()
	errs := job.Validate()
	if traits.Problem != nil && len(errs) == 0 {
		errs = append(errs, field.Forbidden(specPath, traits.Problem.Error()))
	}

	podSets := job.PodSets()
	if workload.Elastic(obj) {
		errs = append(errs, validateElastic(obj, traits, podSets)...)
	}
	errs = append(errs, validateRequest(obj, podSets)...)
	errs = append(errs, validatePeers(obj)...)

	// A topology has to hold the pods that the operator really runs.
	for i, charged := range job.Charged() {
		podSets[i].Count = charged.Count
	}
	return append(errs, validateTopology(obj, podSets)...)
}

func validateElastic(obj metav1.Object, traits Traits, podSets []kueue.PodSet) field.ErrorList {
	hasMinimum := func(p kueue.PodSet) bool { return p.MinCount != nil }
	var message string
	switch {
	case !traits.Resizable:
		message = "this kind of job cannot be resized while it runs; remove the annotation"
	case PrebuiltName(obj) != "" && !workload.IsCopy(obj) || slices.ContainsFunc(podSets, hasMinimum):
		message = "an elastic job cannot have a minimum parallelism or a prebuilt Workload; remove one or the other"
	default:
		return nil
	}
	return field.ErrorList{field.Forbidden(annotationsPath.Key(kueue.ElasticJobAnnotation), message)}
}

// validateRequest returns what is wrong with the labels and pod sets by which an object asks to be queued.
func validateRequest(obj metav1.Object, podSets []kueue.PodSet) field.ErrorList {
	var errs field.ErrorList
	if len(podSets) > MaxPodSets {
		message := fmt.Sprintf("has %d kinds of pod, and a Workload holds %d; merge some", len(podSets), MaxPodSets)
		errs = append(errs, field.Forbidden(specPath, message))
	}

	checkName := func(path *field.Path, value, what string) {
		if value != "" && len(validation.IsDNS1123Subdomain(value)) > 0 {
			rule := "must be the name of " + what + ": lower-case letters, digits, '-' and '.'"
			errs = append(errs, field.Invalid(path, value, rule))
		}
	}
	checkName(labelsPath.Key(kueue.QueueLabel), string(QueueName(obj)), "a LocalQueue")
	checkName(labelsPath.Key(kueue.WorkloadPriorityClassLabel), workloadClassName(obj), "a WorkloadPriorityClass")
	checkName(annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation), PrebuiltName(obj), "a Workload")

	if text, set := obj.GetLabels()[kueue.MaxExecTimeSecondsLabel]; set && TimeLimit(obj) == nil {
		const rule = "must be a whole number of seconds, from 1 to 2147483647"
		errs = append(errs, field.Invalid(labelsPath.Key(kueue.MaxExecTimeSecondsLabel), text, rule))
	}

	if text, set := obj.GetAnnotations()[workload.HoldAnnotation]; set && text != "true" && text != "false" {
		path := annotationsPath.Key(workload.HoldAnnotation)
		errs = append(errs, field.Invalid(path, text, `must be "true" or "false"`))
	}

	var plain translate.Environment
	for _, podSet := range podSets {
		if _, err := plain.Requests(&podSet.Template.Spec); err != nil {
			errs = append(errs, podSetError(&podSet, err))
		}
	}
	return errs
}

func podSetError(podSet *kueue.PodSet, err error) *field.Error {
	return field.Forbidden(specPath, fmt.Sprintf("in pod set %s, %v", podSet.Name, err))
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
	const running = `cannot change while the job runs; use "allot requeue --hold" first`

	path := labelsPath.Key(kueue.QueueLabel)
	forbid(QueueName(was) != QueueName(is) && !job.Held(), path, running)
	forbid(QueueName(was) != "" && QueueName(is) == "" && hasDefaultQueue, path,
		"cannot be removed in a namespace that has a default LocalQueue; name another queue instead")

	path = labelsPath.Key(kueue.WorkloadPriorityClassLabel)
	hadClass, hasClass := workloadClassName(was) != "", workloadClassName(is) != ""
	forbid(hadClass && !hasClass, path, "cannot be removed; name another class instead")
	forbid(!hadClass && hasClass && !job.Held(), path, "cannot be added while the job runs")

	path = labelsPath.Key(kueue.MaxExecTimeSecondsLabel)
	limitChanged := was.GetLabels()[kueue.MaxExecTimeSecondsLabel] != is.GetLabels()[kueue.MaxExecTimeSecondsLabel]
	forbid(limitChanged && (!old.Held() || !job.Held()), path, running)

	path = annotationsPath.Key(kueue.ElasticJobAnnotation)
	forbid(workload.Elastic(was) != workload.Elastic(is), path, "cannot change; create the job anew")

	path = annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation)
	forbid(PrebuiltName(was) != PrebuiltName(is) && !job.Held() && !isElasticCopy(is), path, running)

	// Not every operator's own check of this works, and without the field the job would run here as well.
	forbid(HandedOver(old) != HandedOver(job), PortabilityOf(job).Field, "cannot change; create the job anew")
	return errs
}
