package store

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/workload"
)

func stripPod(obj client.Object) {
	if pod, ok := obj.(*corev1.Pod); ok {
		whole := *pod
		*pod = corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
				DeletionTimestamp: pod.DeletionTimestamp, OwnerReferences: pod.OwnerReferences,
				Labels:      map[string]string{kueue.PodSetLabel: pod.Labels[kueue.PodSetLabel]},
				Annotations: map[string]string{kueue.WorkloadAnnotation: workload.StartedUnder(pod)},
			},
			Spec: corev1.PodSpec{SchedulingGates: pod.Spec.SchedulingGates},
		}
		if toBePlaced(&whole) {
			pod.Labels, pod.Spec.NodeSelector, pod.Spec.NodeName = whole.Labels, whole.Spec.NodeSelector, whole.Spec.NodeName
			pod.Annotations[kueue.PodIndexOffsetAnnotation] = whole.Annotations[kueue.PodIndexOffsetAnnotation]
		}
	}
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
