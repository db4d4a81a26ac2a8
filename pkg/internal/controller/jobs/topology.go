package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

var topologyAnnotations = []string{
	kueue.PodSetRequiredTopologyAnnotation, kueue.PodSetPreferredTopologyAnnotation, kueue.PodSetUnconstrainedTopologyAnnotation,
	kueue.PodSetSliceRequiredTopologyAnnotation, kueue.PodSetSliceSizeAnnotation,
	kueue.PodSetSliceRequiredTopologyConstraintsAnnotation, kueue.PodSetGroupName, kueue.PodGroupPodIndexLabelAnnotation,
}

const maxSliceLevels = 3

// TopologyAnnotations returns those of a pod's annotations that ask for a placement, or nil.
func TopologyAnnotations(pod metav1.Object) map[string]string {
	annotations := maps.Clone(pod.GetAnnotations())
	if maps.DeleteFunc(annotations, func(key, _ string) bool { return !slices.Contains(topologyAnnotations, key) }); len(annotations) == 0 {
		return nil
	}
	return annotations
}

// topologyRequest returns what a template's annotations ask for, or nil.
func topologyRequest(template *corev1.PodTemplateSpec) (*kueue.PodSetTopologyRequest, *field.Error) {
	annotations := TopologyAnnotations(template)
	if annotations == nil {
		return nil, nil
	}
	var err *field.Error
	read := func(key, rule string, parse func(string) bool) *string {
		value, set := annotations[key]
		if !set {
			return nil
		} else if !parse(value) {
			err = cmp.Or(err, field.Invalid(annotationsPath.Key(key), value, rule))
		}
		return &value
	}
	isLabel := func(name string) bool { return len(name) <= 63 && len(validation.IsQualifiedName(name)) == 0 }
	label := func(key string) *string { return read(key, "must name a label, in at most 63 characters", isLabel) }
	r := &kueue.PodSetTopologyRequest{
		Required: label(kueue.PodSetRequiredTopologyAnnotation), Preferred: label(kueue.PodSetPreferredTopologyAnnotation),
		PodSetSliceRequiredTopology: label(kueue.PodSetSliceRequiredTopologyAnnotation), PodIndexLabel: label(kueue.PodGroupPodIndexLabelAnnotation),
		PodSetGroupName: read(kueue.PodSetGroupName, "must have 1 to 256 characters", func(name string) bool { return name != "" && len(name) <= 256 }),
	}
	read(kueue.PodSetUnconstrainedTopologyAnnotation, `must be "true" or "false"`, func(text string) bool {
		value, err := strconv.ParseBool(text)
		r.Unconstrained = &value
		return err == nil
	})
	read(kueue.PodSetSliceSizeAnnotation, "must be a number of pods, and come with "+kueue.PodSetSliceRequiredTopologyAnnotation, func(text string) bool {
		size, err := strconv.ParseInt(text, 10, 32)
		r.PodSetSliceSize = new(int32(size))
		return err == nil && r.PodSetSliceRequiredTopology != nil
	})
	read(kueue.PodSetSliceRequiredTopologyConstraintsAnnotation, `must list 1 to 3 levels, as in [{"topology": "rack", "size": 4}]`, func(text string) bool {
		list := &r.PodsetSliceRequiredTopologyConstraints
		return yaml.UnmarshalStrict([]byte(text), list) == nil && len(*list) > 0 && len(*list) <= maxSliceLevels &&
			!slices.ContainsFunc(*list, func(c kueue.PodsetSliceRequiredTopologyConstraint) bool { return !isLabel(c.Topology) })
	})
	return r, err
}

// validateTopology returns what is wrong with the placements that a job's pod sets ask for.
func validateTopology(job metav1.Object, podSets []kueue.PodSet) (errs field.ErrorList) {
	for i := range podSets {
		var err *field.Error
		if podSets[i].TopologyRequest, err = topologyRequest(&podSets[i].Template); err != nil {
			err.Detail += ", in the template of pod set " + string(podSets[i].Name)
			return field.ErrorList{err}
		}
	}
	for _, podSet := range podSets {
		request, err := translate.TopologyRequest(podSet.TopologyRequest, podSet.Count)
		if request != nil && workload.Elastic(job) {
			err = errors.New("an elastic job cannot be placed by topology; remove one annotation or the other")
		}
		if err = cmp.Or(err, translate.CheckGroup(&podSet, podSets)); err != nil {
			errs = append(errs, field.Forbidden(field.NewPath("spec"), fmt.Sprintf("in pod set %s, %v", podSet.Name, err)))
		}
	}
	return errs
}

// gateForPlacement has a template's pods wait for their domains. Kueue knows such pods by one of three annotations.
func gateForPlacement(template *corev1.PodTemplateSpec) {
	workload.TopologyGate.Put(&template.Spec)
	if r, _ := topologyRequest(template); r == nil || r.Required == nil && r.Preferred == nil && ptr.Deref(r.Unconstrained, true) {
		Annotate(template, kueue.PodSetUnconstrainedTopologyAnnotation, "true")
	}
}
