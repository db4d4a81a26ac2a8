package jobs

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// A template's placement is the only part of it that starting and stopping change: its labels, annotations, node
// selector, tolerations and scheduling gates. This file copies, compares, adds and subtracts placements.

// Place copies the placement of one template to another.
func Place(to, from *corev1.PodTemplateSpec) {
	from = from.DeepCopy()
	to.Labels = from.Labels
	to.Annotations = from.Annotations
	to.Spec.NodeSelector = from.Spec.NodeSelector
	to.Spec.Tolerations = from.Spec.Tolerations
	to.Spec.SchedulingGates = from.Spec.SchedulingGates
}

func samePlacement(a, b *corev1.PodTemplateSpec) bool {
	return maps.Equal(a.Labels, b.Labels) &&
		maps.Equal(a.Annotations, b.Annotations) &&
		sameNodes(&a.Spec, &b.Spec) &&
		equality.Semantic.DeepEqual(a.Spec.SchedulingGates, b.Spec.SchedulingGates)
}

// sameNodesAndTopology compares the part of a placement that an admission rests on.
func sameNodesAndTopology(a, b *corev1.PodTemplateSpec) bool {
	return sameNodes(&a.Spec, &b.Spec) && maps.Equal(TopologyAnnotations(a), TopologyAnnotations(b))
}

// sameNodes compares node selectors and tolerations.
func sameNodes(a, b *corev1.PodSpec) bool {
	return equality.Semantic.DeepEqual(a.NodeSelector, b.NodeSelector) &&
		equality.Semantic.DeepEqual(a.Tolerations, b.Tolerations)
}

// addPlacement adds all of part's placement but its gates to a template, whose own values stand.
func addPlacement(to, part *corev1.PodTemplateSpec) {
	merged := func(own, added map[string]string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, added)
		maps.Copy(all, own)
		return all
	}
	to.Labels = merged(to.Labels, part.Labels)
	to.Annotations = merged(to.Annotations, part.Annotations)
	to.Spec.NodeSelector = merged(to.Spec.NodeSelector, part.Spec.NodeSelector)
	addTolerations(&to.Spec, part.Spec.Tolerations)
}

// addTolerations adds those that a pod lacks. One without an operator has the operator Equal.
func addTolerations(pod *corev1.PodSpec, tolerations []corev1.Toleration) {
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

// subtractPlacement takes all of part's placement but its gates out of a template.
func subtractPlacement(from, part *corev1.PodTemplateSpec) {
	subtractEntries(from.Labels, part.Labels)
	subtractEntries(from.Annotations, part.Annotations)
	subtractEntries(from.Spec.NodeSelector, part.Spec.NodeSelector)
	from.Spec.Tolerations = slices.DeleteFunc(from.Spec.Tolerations, func(t corev1.Toleration) bool {
		matches := func(other corev1.Toleration) bool { return other.MatchToleration(&t) }
		return slices.ContainsFunc(part.Spec.Tolerations, matches)
	})
}

func subtractEntries(from, part map[string]string) {
	maps.DeleteFunc(from, func(key, value string) bool { return hasEntry(part, key, value) })
}

func hasEntry(m map[string]string, key, value string) bool {
	actual, set := m[key]
	return set && actual == value
}

// isStarted reports whether a template carries an admission.
func isStarted(template *corev1.PodTemplateSpec) bool {
	return template.Annotations[kueue.WorkloadAnnotation] != ""
}

// StartLabels are the labels that a start gives to pods, whatever their flavors.
var StartLabels = []string{
	kueue.PodSetLabel, kueue.LocalQueueLabel, kueue.ClusterQueueLabel, kueue.MultiKueueWorkerWorkloadPodLabel,
}

// removeOwnKeys takes out of a template the labels, annotations and gate that only a start can have put there.
func removeOwnKeys(template *corev1.PodTemplateSpec) {
	workload.TopologyGate.Lift(&template.Spec)
	for _, key := range []string{kueue.WorkloadAnnotation, kueue.WorkloadSliceNameAnnotation, addedAnnotation} {
		delete(template.Annotations, key)
	}
	for _, key := range StartLabels {
		delete(template.Labels, key)
	}
}

// addedAnnotation lists, in a started template, what the start added to it. It is there only where the Workload's copy
// is not the template as its user wrote it: that was edited since, or someone else made the Workload.
const addedAnnotation = "allot.dev/added"

// additions returns the placement that a started template has beyond the original one.
func additions(started, original *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	added := &corev1.PodTemplateSpec{}
	Place(added, started)
	subtractPlacement(added, original)
	delete(added.Annotations, addedAnnotation)
	return added
}

func recordAdditions(template, added *corev1.PodTemplateSpec) {
	text, _ := json.Marshal(kueue.PodSetUpdate{ // plain fields cannot fail
		Name:         kueue.PodSetReference(template.Labels[kueue.PodSetLabel]),
		Labels:       added.Labels,
		Annotations:  added.Annotations,
		NodeSelector: added.Spec.NodeSelector,
		Tolerations:  added.Spec.Tolerations,
	})
	Annotate(template, addedAnnotation, string(text))
}

// recordedAdditions returns what recordAdditions was given, or nil.
func recordedAdditions(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	text := template.Annotations[addedAnnotation]
	if text == "" || !isStarted(template) {
		return nil
	}
	var u kueue.PodSetUpdate
	if err := json.Unmarshal([]byte(text), &u); err != nil {
		return nil
	}
	return &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: u.Labels, Annotations: u.Annotations},
		Spec:       corev1.PodSpec{NodeSelector: u.NodeSelector, Tolerations: u.Tolerations},
	}
}
