package uninstall

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// guardFinalizer is on the chart's admission policy that refuses the deletion of Allot's CRDs, and on its binding.
const guardFinalizer = "allot.dev/keep-crds"

// unguardCRDs deletes that policy and its binding, and counts them.
func (c Cluster) unguardCRDs(ctx context.Context) (total int, err error) {
	for _, kind := range []string{"ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"} {
		changed, err := c.changeAll(ctx, admissionv1.SchemeGroupVersion.WithKind(kind), c.removeGuard)
		if err != nil {
			return 0, err
		}
		total += changed
	}
	return total, nil
}

func (c Cluster) removeGuard(ctx context.Context, guard *object) (string, error) {
	if !controllerutil.ContainsFinalizer(guard, guardFinalizer) {
		return "", nil
	}
	// Deleted first: without its finalizer, a second run would not recognize it.
	if err := c.writer().Delete(ctx, guard.DeepCopy()); err != nil {
		return "", err
	}
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(guard), guard); err != nil {
		return "", err
	}
	after := guard.DeepCopy()
	controllerutil.RemoveFinalizer(after, guardFinalizer)
	return "removed " + guardFinalizer + " and deleted it, so the CRDs can be deleted", c.edit(ctx, guard, after)
}
