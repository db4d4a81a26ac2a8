package jobs

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Serving reports whether a job or a pod is meant to run until it is deleted. No default time limit applies to it.
func Serving(obj metav1.Object) bool {
	annotations, labels := obj.GetAnnotations(), obj.GetLabels()
	if annotations[workload.ServingAnnotation] == "true" {
		return true
	}
	if !isPod(obj) {
		typed, known := obj.(runtime.Object)
		return known && workload.ServingKind(typed.GetObjectKind().GroupVersionKind().GroupKind())
	}
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil && workload.ServingKind(KindOf(owner)) {
		return true
	}
	// The store may have dropped the pod's owner. Its controller's labels tell the same.
	return annotations[kueue.SuspendedByParentAnnotation] != "" ||
		annotations[kueue.PodGroupServingAnnotation] == "true" ||
		labels[appsv1.DefaultDeploymentUniqueLabelKey] != "" ||
		labels[appsv1.ControllerRevisionHashLabelKey] != ""
}
