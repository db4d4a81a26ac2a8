package uninstall

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

var (
	workloadKind = kueue.GroupVersion.WithKind("Workload")
	podKind      = corev1.SchemeGroupVersion.WithKind("Pod")
)

var finalized = []struct {
	kind      schema.GroupVersionKind
	finalizer string
}{
	{podKind, kueue.PodFinalizer},
	{workloadKind, kueue.ResourceInUseFinalizerName},
	{kueue.GroupVersion.WithKind("ClusterQueue"), kueue.ResourceInUseFinalizerName},
	{kueue.GroupVersion.WithKind("AdmissionCheck"), kueue.ResourceInUseFinalizerName},
	{kueue.GroupVersion.WithKind("ResourceFlavor"), kueue.ResourceInUseFinalizerName},
	{kueue.GroupVersion.WithKind("Topology"), kueue.ResourceInUseFinalizerName},
}

// RemoveFinalizers takes Allot's finalizers, and no others, off every object, and lets the CRDs be deleted.
func (c Cluster) RemoveFinalizers(ctx context.Context) error {
	total := 0
	for _, f := range finalized {
		changed, err := c.changeAll(ctx, f.kind, func(ctx context.Context, before *object) (string, error) {
			after := before.DeepCopy()
			if !controllerutil.RemoveFinalizer(after, f.finalizer) {
				return "", nil
			}
			return "removed " + f.finalizer, c.edit(ctx, before, after)
		})
		if err != nil {
			return err
		}
		total += changed
	}

	changed, err := c.unguardCRDs(ctx)
	if err != nil {
		return err
	}
	c.report("Finalizers removed: %d", total+changed)
	return nil
}
