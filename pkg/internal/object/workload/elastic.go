package workload

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// An elastic job gets a new Workload each time it grows, which replaces the one before. Together they are a chain,
// which is named after the first. Any other job's chain is just its one Workload.

// Chain returns the name by which wl's pods know it: its own, or that of an elastic job's first Workload.
func Chain(wl *kueue.Workload) types.NamespacedName {
	name := cmp.Or(wl.Annotations[kueue.WorkloadSliceNameAnnotation], wl.Name)
	return types.NamespacedName{Namespace: wl.Namespace, Name: name}
}

// Elastic reports whether the job, or that of the Workload, is resized without being stopped.
func Elastic(obj metav1.Object) bool {
	return obj.GetAnnotations()[kueue.ElasticJobAnnotation] == "true"
}

// Predecessor returns the Workload that wl was made to take over from when their elastic job grew, or no name.
func Predecessor(wl *kueue.Workload) types.NamespacedName {
	namespace, name, _ := strings.Cut(wl.Annotations[kueue.WorkloadSliceReplacementForAnnotation], "/")
	if namespace != wl.Namespace {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// Replaces reports whether old is wl's Predecessor.
func Replaces(wl, old *kueue.Workload) bool {
	return Predecessor(wl) == types.NamespacedName{Namespace: old.Namespace, Name: old.Name}
}

// StartedUnder returns the name of the Chain that a pod was started under, or "".
func StartedUnder(pod metav1.Object) string {
	annotations := pod.GetAnnotations()
	return cmp.Or(annotations[kueue.WorkloadSliceNameAnnotation], annotations[kueue.WorkloadAnnotation])
}
