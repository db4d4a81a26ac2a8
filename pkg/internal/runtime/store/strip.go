package store

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresources "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

func stripPod(obj client.Object) {
	if pod, ok := obj.(*corev1.Pod); ok {
		whole := *pod
		*pod = corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
				DeletionTimestamp: pod.DeletionTimestamp, OwnerReferences: pod.OwnerReferences,
				Labels: map[string]string{
					kueue.PodSetLabel: pod.Labels[kueue.PodSetLabel], kueue.LocalQueueLabel: pod.Labels[kueue.LocalQueueLabel],
				},
				Annotations: map[string]string{kueue.WorkloadAnnotation: workload.StartedUnder(pod)},
			},
			Spec: corev1.PodSpec{
				SchedulingGates: pod.Spec.SchedulingGates, SchedulerName: pod.Spec.SchedulerName,
				NodeSelector: pod.Spec.NodeSelector, NodeName: pod.Spec.NodeName,
				Overhead: wholeRequest(pod), ResourceClaims: pod.Spec.ResourceClaims,
			},
			Status: workload.Vitals(&whole),
		}
		if slices.ContainsFunc(whole.Status.Conditions, unscheduled) {
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse})
		}
		if toBePlaced(&whole) {
			pod.Labels = whole.Labels
			pod.Annotations[kueue.PodIndexOffsetAnnotation] = whole.Annotations[kueue.PodIndexOffsetAnnotation]
		}
	}
}

// wholeRequest returns what the scheduler counts for a pod, which after a resize is not just what its spec says.
func wholeRequest(pod *corev1.Pod) corev1.ResourceList {
	return podresources.PodRequests(pod, podresources.PodResourcesOptions{UseStatusResources: true})
}

// TakesRoom reports whether a pod is on a node, or the cluster's scheduler is about to put it on one.
// Any other may ask for more than exists, and charging it would let its maker block a whole cohort.
func TakesRoom(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" || pod.Spec.SchedulerName == corev1.DefaultSchedulerName &&
		len(pod.Spec.SchedulingGates) == 0 && !slices.ContainsFunc(pod.Status.Conditions, unscheduled)
}

func unscheduled(c corev1.PodCondition) bool {
	return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse
}

func stripCRD(obj client.Object) {
	if crd, ok := obj.(*apiextensionsv1.CustomResourceDefinition); ok {
		crd.Annotations = nil
		for _, version := range crd.Spec.Versions {
			if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
				*version.Schema.OpenAPIV3Schema = outline(version.Schema.OpenAPIV3Schema, 3)
			}
		}
	}
}

func outline(schema *apiextensionsv1.JSONSchemaProps, depth int) apiextensionsv1.JSONSchemaProps {
	result := apiextensionsv1.JSONSchemaProps{Type: schema.Type, XPreserveUnknownFields: schema.XPreserveUnknownFields}
	if depth > 0 && len(schema.Properties) > 0 {
		result.Properties = make(map[string]apiextensionsv1.JSONSchemaProps, len(schema.Properties))
		for name, property := range schema.Properties {
			result.Properties[name] = outline(&property, depth-1)
		}
	}
	return result
}
