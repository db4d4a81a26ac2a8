package validate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

var podSetsPath = specPath.Child("podSets")

// Workload returns the defects of a Workload.
func Workload(wl *kueue.Workload) (errs field.ErrorList) {
	if len(wl.Spec.PodSets) == 0 {
		errs = append(errs, field.Required(podSetsPath, "give at least one pod set"))
	}

	partial := false
	for i := range wl.Spec.PodSets {
		podSet, path := &wl.Spec.PodSets[i], podSetsPath.Index(i)
		errs = append(errs, podTemplate(&podSet.Template, path.Child("template"))...)
		errs = append(errs, topologyRequest(podSet.TopologyRequest, path.Child("topologyRequest"))...)
		if podSet.MinCount == nil {
			continue
		}
		if workload.Elastic(wl) {
			errs = append(errs, field.Forbidden(path.Child("minCount"),
				"an elastic Workload cannot start in part; remove minCount or the annotation "+
					kueue.ElasticJobAnnotation))
		} else if partial {
			errs = append(errs, field.Forbidden(path.Child("minCount"),
				"only one pod set may have a minCount; remove the others"))
		}
		partial = true
	}

	return slices.Concat(errs, AdmissionGates(wl.Annotations), workloadStatus(wl))
}

func workloadWarnings(wl *kueue.Workload) (warnings []string) {
	for i := range wl.Spec.PodSets {
		request := wl.Spec.PodSets[i].TopologyRequest
		if request != nil && request.SubGroupCount != nil && *request.SubGroupCount < 0 {
			warnings = append(warnings, fmt.Sprintf("%s is negative; set it to the number of groups, or remove it",
				podSetsPath.Index(i).Child("topologyRequest", "subGroupCount")))
		}
	}
	return warnings
}

func podTemplate(template *corev1.PodTemplateSpec, path *field.Path) field.ErrorList {
	spec := path.Child("spec")
	errs := slices.Concat(
		metavalidation.ValidateLabels(template.Labels, path.Child("metadata", "labels")),
		apivalidation.ValidateAnnotations(template.Annotations, path.Child("metadata", "annotations")),
		requirements(template.Spec.Resources, spec.Child("resources")),
		amounts(template.Spec.Overhead, spec.Child("overhead")),
	)
	lists := map[string][]corev1.Container{
		"initContainers": template.Spec.InitContainers,
		"containers":     template.Spec.Containers,
	}
	for name, containers := range lists {
		for i := range containers {
			path := spec.Child(name).Index(i).Child("resources")
			errs = append(errs, requirements(&containers[i].Resources, path)...)
		}
	}
	return errs
}

func requirements(resources *corev1.ResourceRequirements, path *field.Path) field.ErrorList {
	if resources == nil {
		return nil
	}
	return slices.Concat(
		amounts(resources.Requests, path.Child("requests")),
		amounts(resources.Limits, path.Child("limits")),
	)
}

func amounts(list corev1.ResourceList, path *field.Path) (errs field.ErrorList) {
	for name, amount := range list {
		errs = append(errs, notNegative(amount, path.Key(string(name)))...)
		if name == corev1.ResourcePods {
			errs = append(errs, field.Forbidden(path.Key(string(name)),
				"pods are counted from the pod set's count; remove this entry"))
		}
	}
	return errs
}

func topologyRequest(request *kueue.PodSetTopologyRequest, path *field.Path) field.ErrorList {
	if request == nil {
		return nil
	}

	level, levelPath := request.PodSetSliceRequiredTopology, path.Child("podSetSliceRequiredTopology")
	size, sizePath := request.PodSetSliceSize, path.Child("podSetSliceSize")
	switch {
	case level != nil && size == nil:
		return field.ErrorList{field.Required(sizePath, "set it, or remove podSetSliceRequiredTopology")}
	case level == nil && size != nil:
		return field.ErrorList{field.Required(levelPath, "set it, or remove podSetSliceSize")}
	case size != nil && *size < 1:
		return field.ErrorList{field.Invalid(sizePath, *size, "must be 1 or more")}
	}
	return nil
}

func workloadChange(wl, old *kueue.Workload) field.ErrorList {
	errs := append(AdmissionGatesChange(wl.Annotations, old.Annotations), workloadStatusChange(wl, old)...)
	if !isReserved(old) {
		return errs
	}

	const frozen = "while quota is reserved, the only change allowed is a lower count; " +
		"set spec.active to false and wait for the release"
	if len(wl.Spec.PodSets) != len(old.Spec.PodSets) {
		return append(errs, field.Forbidden(podSetsPath, frozen))
	}
	for i := range wl.Spec.PodSets {
		allowed := old.Spec.PodSets[i]
		allowed.Count = min(allowed.Count, wl.Spec.PodSets[i].Count)
		if !equality.Semantic.DeepEqual(&wl.Spec.PodSets[i], &allowed) {
			errs = append(errs, field.Forbidden(podSetsPath.Index(i), frozen))
		}
	}
	return errs
}

func isReserved(wl *kueue.Workload) bool {
	return meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadQuotaReserved)
}
