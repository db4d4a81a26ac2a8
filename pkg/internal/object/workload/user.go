package workload

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// The webhook sets these two when a job joins a queue, and lets no edit change them (site/identity.md).
const (
	// UserAnnotation names the user of a job, and of its Workload. The name is any text.
	UserAnnotation = "allot.dev/user"
	// VerifiedServingAnnotation, if "true", says that a job serves on better evidence than its author's word.
	VerifiedServingAnnotation = "allot.dev/serving-verified"
)

// User returns the user of a job or Workload. It is never empty.
func User(obj metav1.Object) string {
	return cmp.Or(obj.GetAnnotations()[UserAnnotation], NamespaceUser(obj.GetNamespace()))
}

// NamespaceUser returns the user of all jobs in a namespace that no person is known to have submitted.
// It has the name of Kubernetes' group of the namespace's ServiceAccounts.
func NamespaceUser(namespace string) string { return serviceaccount.MakeNamespaceGroupName(namespace) }

// VerifiedServing reports whether a Workload's job serves, and so is exempt from time slices. Serving will not do for
// that, as any tenant can write the annotation or the labels that it goes by.
//
// The argument claimed is whether the job looks as if it served. That is enough only for a Workload without a user:
// Kueue or release 0.1.0 made it, when there was nothing to verify it, and its service must not be interrupted.
func VerifiedServing(wl *kueue.Workload, claimed bool) bool {
	if claimed && wl.Annotations[UserAnnotation] == "" {
		return true
	}
	return wl.Annotations[VerifiedServingAnnotation] == "true" || hasServingOwner(wl)
}

func hasServingOwner(wl *kueue.Workload) bool {
	return slices.ContainsFunc(wl.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return ServingKind(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
	})
}
