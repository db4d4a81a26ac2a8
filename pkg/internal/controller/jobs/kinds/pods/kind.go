package pods

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/framework"
)

// GatedKind is a kind that is held by gating pods. There are only the four below, so pointers to them can be compared.
type GatedKind struct {
	// Framework is its name in the configuration, and in the annotation that has its pods gated.
	Framework string
	Kind      schema.GroupVersionKind
	plural    string
}

// The gated kinds.
var (
	Pod             = gatedKind(framework.Pod)
	Deployment      = gatedKind(framework.Deployment)
	StatefulSet     = gatedKind(framework.StatefulSet)
	LeaderWorkerSet = gatedKind(framework.LeaderWorkerSet)

	// Parents are the kinds whose objects make pods from templates.
	Parents = []*GatedKind{Deployment, StatefulSet, LeaderWorkerSet}
)

func gatedKind(name string) *GatedKind {
	f, _ := framework.Named(name)
	return &GatedKind{Framework: name, Kind: f.GroupKind().WithVersion(f.Versions[0]), plural: f.Resource().Resource}
}

// Enabled reports whether the configuration lists the kind.
func (k *GatedKind) Enabled(options config.Jobs) bool { return jobs.Enabled(options, k.Framework) }

// AnyEnabled reports whether there can be gated pods.
func AnyEnabled(options config.Jobs) bool {
	return Pod.Enabled(options) || slices.ContainsFunc(Parents, func(k *GatedKind) bool { return k.Enabled(options) })
}

// ParentOf returns the kind of the parent on whose behalf the pod is gated, or nil.
func ParentOf(pod metav1.Object) *GatedKind {
	name := pod.GetAnnotations()[kueue.SuspendedByParentAnnotation]
	for _, k := range Parents {
		if k.Framework == name {
			return k
		}
	}
	return nil
}

// isKindOf reports whether the reference names an object of the kind.
func (k *GatedKind) isKindOf(ref metav1.OwnerReference) bool {
	return ref.Kind == k.Kind.Kind && ref.APIVersion == k.Kind.GroupVersion().String()
}
