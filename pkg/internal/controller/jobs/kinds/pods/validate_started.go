package pods

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	podresources "k8s.io/component-helpers/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Tampered returns the edits that would take a pod out of its admission, whatever kind of job it belongs to.
// Old is nil for a new pod.
func Tampered(old, pod *corev1.Pod) field.ErrorList {
	if old == nil || !Managed(old) && old.Labels[kueue.PodSetLabel] == "" {
		return nil
	}
	var r refusals
	for _, gate := range []workload.PodGate{workload.AdmissionGate, workload.ElasticGate, workload.TopologyGate} {
		r.forbid(gate.Holds(&old.Spec) && !gate.Holds(&pod.Spec), specPath.Child("schedulingGates"),
			"Allot removes the gate "+string(gate)+" once the pod has quota; "+
				"leave it, and see the job's annotation "+jobs.StatusAnnotation)
	}
	r.freezeAnnotations(old, pod, kueue.WorkloadAnnotation, kueue.WorkloadSliceNameAnnotation)
	if gated(old) {
		return field.ErrorList(r)
	}

	r.forbid(pod.Labels[kueue.PodSetLabel] != old.Labels[kueue.PodSetLabel], labelsPath.Key(kueue.PodSetLabel),
		immutable)
	r.forbid(workload.TopologyGate.Holds(&old.Spec) && !maps.Equal(pod.Spec.NodeSelector, old.Spec.NodeSelector),
		specPath.Child("nodeSelector"), "the pod's admission says where it runs; leave it")
	r.forbid(requestsMore(old, pod), specPath.Child("containers"),
		"a pod cannot be resized beyond what it was admitted with; delete it and create a larger one")
	return field.ErrorList(r)
}

func requestsMore(old, pod *corev1.Pod) bool {
	before := podresources.PodRequests(old, podresources.PodResourcesOptions{})
	for name, request := range podresources.PodRequests(pod, podresources.PodResourcesOptions{}) {
		if request.Cmp(before[name]) > 0 {
			return true
		}
	}
	return false
}
