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

// The functions that strip an object make a new one of what is kept, so that a field which Kubernetes adds later is
// dropped too. A controller that needs another field must add it here.

// stripPod keeps of a pod that was started under an admission what tells how large it is, and how far it has come.
func stripPod(obj client.Object) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return
	}

	kept := corev1.Pod{
		ObjectMeta: identity(pod),
		Spec: corev1.PodSpec{
			SchedulingGates: pod.Spec.SchedulingGates,
			SchedulerName:   pod.Spec.SchedulerName,
			NodeSelector:    pod.Spec.NodeSelector,
			NodeName:        pod.Spec.NodeName,
			Overhead:        wholeRequest(pod),
			ResourceClaims:  pod.Spec.ResourceClaims,
		},
		Status: workload.Vitals(pod),
	}
	kept.DeletionTimestamp = pod.DeletionTimestamp
	kept.OwnerReferences = pod.OwnerReferences
	kept.Labels = map[string]string{
		kueue.PodSetLabel:     pod.Labels[kueue.PodSetLabel],
		kueue.LocalQueueLabel: pod.Labels[kueue.LocalQueueLabel],
	}
	kept.Annotations = map[string]string{kueue.WorkloadAnnotation: workload.StartedUnder(pod)}

	if slices.ContainsFunc(pod.Status.Conditions, unscheduled) {
		condition := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}
		kept.Status.Conditions = append(kept.Status.Conditions, condition)
	}

	// A pod gets its place by its index, which may be in any label.
	if toBePlaced(pod) {
		kept.Labels = pod.Labels
		kept.Annotations[kueue.PodIndexOffsetAnnotation] = pod.Annotations[kueue.PodIndexOffsetAnnotation]
	}
	*pod = kept
}

// toBePlaced reports whether a pod was made for a placement by topology.
func toBePlaced(pod *corev1.Pod) bool {
	return workload.TopologyGate.Holds(&pod.Spec) ||
		pod.Annotations[kueue.PodSetRequiredTopologyAnnotation] != "" ||
		pod.Annotations[kueue.PodSetPreferredTopologyAnnotation] != "" ||
		pod.Annotations[kueue.PodSetUnconstrainedTopologyAnnotation] != ""
}

// StripOccupant keeps of a pod its node, its whole request in Spec.Overhead, and the admission that it runs under.
func StripOccupant(obj client.Object) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return
	}

	kept := corev1.Pod{
		ObjectMeta: identity(pod),
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, Overhead: wholeRequest(pod)},
	}
	if name := pod.Annotations[kueue.WorkloadAnnotation]; name != "" {
		kept.Annotations = map[string]string{kueue.WorkloadAnnotation: name}
		kept.Labels = map[string]string{kueue.PodSetLabel: pod.Labels[kueue.PodSetLabel]}
	}
	*pod = kept
}

// stripNode keeps what decides which pods a node can take.
func stripNode(obj client.Object) {
	node, ok := obj.(*corev1.Node)
	if !ok {
		return
	}

	isOther := func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady }
	ready := slices.Clone(slices.DeleteFunc(node.Status.Conditions, isOther))
	*node = corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, Labels: node.Labels,
		},
		Spec:   corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{Allocatable: node.Status.Allocatable, Conditions: ready},
	}
}

func identity(pod *corev1.Pod) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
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

// stripCRD keeps of each schema only an outline. An operator's CRD embeds pod templates, and can run to a megabyte.
func stripCRD(obj client.Object) {
	crd, ok := obj.(*apiextensionsv1.CustomResourceDefinition)
	if !ok {
		return
	}

	crd.Annotations = nil
	for _, version := range crd.Spec.Versions {
		if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			*version.Schema.OpenAPIV3Schema = outline(version.Schema.OpenAPIV3Schema, 3)
		}
	}
}

// outline returns the names and types of a schema's fields, to a depth.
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
