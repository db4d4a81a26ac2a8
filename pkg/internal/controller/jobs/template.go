package jobs

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// addedAnnotation lists, in a started template, what the start added to it. It is there only where the Workload's
// copy is not the template as it was written: that was edited since, or someone else made the Workload.
const addedAnnotation = "allot.dev/added"

// marked reports whether a template carries an admission.
func marked(template *corev1.PodTemplateSpec) bool {
	return template.Annotations[kueue.WorkloadAnnotation] != ""
}

// unmarked takes out of a template what can only be Allot's, and returns it.
func unmarked(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	workload.TopologyGate.Lift(&template.Spec)
	for _, key := range []string{kueue.WorkloadAnnotation, kueue.WorkloadSliceNameAnnotation, addedAnnotation} {
		delete(template.Annotations, key)
	}
	for _, key := range []string{kueue.PodSetLabel, kueue.LocalQueueLabel, kueue.ClusterQueueLabel} {
		delete(template.Labels, key)
	}
	return template
}

// addition returns the labels, annotations and placement that a started template has beyond the written one.
func addition(started, written *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	added := &corev1.PodTemplateSpec{}
	Place(added, started)
	subtract(added, written)
	delete(added.Annotations, addedAnnotation)
	return added
}

func record(template, added *corev1.PodTemplateSpec) {
	text, _ := json.Marshal(kueue.PodSetUpdate{ // plain fields cannot fail
		Name:   kueue.PodSetReference(template.Labels[kueue.PodSetLabel]),
		Labels: added.Labels, Annotations: added.Annotations,
		NodeSelector: added.Spec.NodeSelector, Tolerations: added.Spec.Tolerations,
	})
	Annotate(template, addedAnnotation, string(text))
}

// recorded returns what record was given, or nil.
func recorded(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	var u kueue.PodSetUpdate
	if text := template.Annotations[addedAnnotation]; text == "" || !marked(template) || json.Unmarshal([]byte(text), &u) != nil {
		return nil
	}
	added := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{NodeSelector: u.NodeSelector, Tolerations: u.Tolerations}}
	added.Labels, added.Annotations = u.Labels, u.Annotations
	return added
}

// add puts one template's placement into another's, whose own values stand.
func add(to, part *corev1.PodTemplateSpec) {
	over := func(own, added map[string]string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, added)
		maps.Copy(all, own)
		return all
	}
	to.Labels, to.Annotations = over(to.Labels, part.Labels), over(to.Annotations, part.Annotations)
	to.Spec.NodeSelector = over(to.Spec.NodeSelector, part.Spec.NodeSelector)
	tolerate(&to.Spec, part.Spec.Tolerations)
}

// subtract takes one template's placement out of another's.
func subtract(from, part *corev1.PodTemplateSpec) {
	for _, pair := range [][2]map[string]string{
		{from.Labels, part.Labels}, {from.Annotations, part.Annotations}, {from.Spec.NodeSelector, part.Spec.NodeSelector},
	} {
		maps.DeleteFunc(pair[0], func(key, value string) bool { return contains(pair[1], map[string]string{key: value}) })
	}
	from.Spec.Tolerations = slices.DeleteFunc(from.Spec.Tolerations, func(t corev1.Toleration) bool {
		return slices.ContainsFunc(part.Spec.Tolerations, func(other corev1.Toleration) bool { return other.MatchToleration(&t) })
	})
}

// tolerate adds the tolerations that a pod lacks. One without an operator has the operator Equal.
func tolerate(pod *corev1.PodSpec, tolerations []corev1.Toleration) {
	for _, wanted := range tolerations {
		same := func(t corev1.Toleration) bool {
			return t.Key == wanted.Key && t.Value == wanted.Value && t.Effect == wanted.Effect &&
				cmp.Or(t.Operator, corev1.TolerationOpEqual) == cmp.Or(wanted.Operator, corev1.TolerationOpEqual)
		}
		if !slices.ContainsFunc(pod.Tolerations, same) {
			pod.Tolerations = append(pod.Tolerations, wanted)
		}
	}
}

// samePlace compares the fields that Place copies.
func samePlace(a, b *corev1.PodTemplateSpec) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) && samePlacement(&a.Spec, &b.Spec) &&
		equality.Semantic.DeepEqual(a.Spec.SchedulingGates, b.Spec.SchedulingGates)
}

// sameNodes compares those of them that an admission rests on.
func sameNodes(a, b *corev1.PodTemplateSpec) bool {
	return samePlacement(&a.Spec, &b.Spec) && maps.Equal(TopologyAnnotations(a), TopologyAnnotations(b))
}
