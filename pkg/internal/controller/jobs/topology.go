package jobs

import (
	"errors"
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
	kueue.PodSetRequiredTopologyAnnotation,
	kueue.PodSetPreferredTopologyAnnotation,
	kueue.PodSetUnconstrainedTopologyAnnotation,
	kueue.PodSetSliceRequiredTopologyAnnotation,
	kueue.PodSetSliceSizeAnnotation,
	kueue.PodSetSliceRequiredTopologyConstraintsAnnotation,
	kueue.PodSetGroupName,
	kueue.PodGroupPodIndexLabelAnnotation,
}

const maxSliceLevels = 3

// TopologyAnnotations returns those of a pod's annotations that ask for a place in a topology, or nil.
func TopologyAnnotations(pod metav1.Object) map[string]string {
	annotations := maps.Clone(pod.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !slices.Contains(topologyAnnotations, key) })
	if len(annotations) == 0 {
		return nil
	}
	return annotations
}

// topologyRequest returns what a template's annotations ask for, or nil, and the first mistake in them.
func topologyRequest(template *corev1.PodTemplateSpec) (*kueue.PodSetTopologyRequest, *field.Error) {
	annotations := TopologyAnnotations(template)
	if annotations == nil {
		return nil, nil
	}
	var mistake *field.Error
	check := func(ok bool, key, rule string) {
		if !ok && mistake == nil {
			mistake = field.Invalid(annotationsPath.Key(key), annotations[key], rule)
		}
	}
	label := func(key string) *string {
		name, set := annotations[key]
		if !set {
			return nil
		}
		check(isLabelName(name), key, "must name a label, in at most 63 characters")
		return &name
	}

	r := &kueue.PodSetTopologyRequest{}
	r.Required = label(kueue.PodSetRequiredTopologyAnnotation)
	r.Preferred = label(kueue.PodSetPreferredTopologyAnnotation)
	r.PodSetSliceRequiredTopology = label(kueue.PodSetSliceRequiredTopologyAnnotation)
	r.PodIndexLabel = label(kueue.PodGroupPodIndexLabelAnnotation)

	if name, set := annotations[kueue.PodSetGroupName]; set {
		r.PodSetGroupName = &name
		check(name != "" && len(name) <= 256, kueue.PodSetGroupName, "must have 1 to 256 characters")
	}
	if text, set := annotations[kueue.PodSetUnconstrainedTopologyAnnotation]; set {
		value, err := strconv.ParseBool(text)
		r.Unconstrained = &value
		check(err == nil, kueue.PodSetUnconstrainedTopologyAnnotation, `must be "true" or "false"`)
	}
	if text, set := annotations[kueue.PodSetSliceSizeAnnotation]; set {
		size, err := strconv.ParseInt(text, 10, 32)
		r.PodSetSliceSize = new(int32(size))
		check(err == nil && r.PodSetSliceRequiredTopology != nil, kueue.PodSetSliceSizeAnnotation,
			"must be a number of pods, and come with "+kueue.PodSetSliceRequiredTopologyAnnotation)
	}
	if text, set := annotations[kueue.PodSetSliceRequiredTopologyConstraintsAnnotation]; set {
		err := yaml.UnmarshalStrict([]byte(text), &r.PodsetSliceRequiredTopologyConstraints)
		check(err == nil && validSliceLevels(r.PodsetSliceRequiredTopologyConstraints),
			kueue.PodSetSliceRequiredTopologyConstraintsAnnotation,
			`must list 1 to 3 levels, as in [{"topology": "rack", "size": 4}]`)
	}
	return r, mistake
}

func isLabelName(name string) bool {
	return len(name) <= 63 && len(validation.IsQualifiedName(name)) == 0
}

func validSliceLevels(levels []kueue.PodsetSliceRequiredTopologyConstraint) bool {
	invalid := func(level kueue.PodsetSliceRequiredTopologyConstraint) bool { return !isLabelName(level.Topology) }
	return len(levels) > 0 && len(levels) <= maxSliceLevels && !slices.ContainsFunc(levels, invalid)
}

// validateTopology returns what is wrong with the topology requests of a job's pod sets, which it fills in.
func validateTopology(job metav1.Object, podSets []kueue.PodSet) field.ErrorList {
	for i := range podSets {
		request, err := topologyRequest(&podSets[i].Template)
		if err != nil {
			err.Detail += ", in the template of pod set " + string(podSets[i].Name)
			return field.ErrorList{err}
		}
		podSets[i].TopologyRequest = request
	}

	var errs field.ErrorList
	for _, podSet := range podSets {
		request, err := translate.TopologyRequest(podSet.TopologyRequest, podSet.Count)
		if request != nil && workload.Elastic(job) {
			err = errors.New("an elastic job cannot be placed by topology; remove one annotation or the other")
		}
		if err == nil {
			err = translate.CheckGroup(&podSet, podSets)
		}
		if err != nil {
			errs = append(errs, podSetError(&podSet, err))
		}
	}
	return errs
}

// addTopologyGate has a template's pods wait for their domains. Kueue knows such pods by one of three annotations, so
// a template that has none of them is marked as unconstrained.
func addTopologyGate(template *corev1.PodTemplateSpec) {
	workload.TopologyGate.Put(&template.Spec)
	r, _ := topologyRequest(template)
	if r == nil || r.Required == nil && r.Preferred == nil && ptr.Deref(r.Unconstrained, true) {
		Annotate(template, kueue.PodSetUnconstrainedTopologyAnnotation, "true")
	}
}
