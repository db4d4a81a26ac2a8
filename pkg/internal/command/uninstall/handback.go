package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
)

// These would go stale under another manager. If Allot returns, it derives again those that it can.
var workloadAnnotations = []string{
	workload.CorrectionsAnnotation, workload.ClassValueAnnotation, workload.DeadlineAnnotation,
	workload.DefaultLimitAnnotation, workload.ServingAnnotation, workload.SubmittedAnnotation,
	workload.UserAnnotation, workload.VerifiedServingAnnotation,
	workload.CappedAnnotation, workload.ExtensionAnnotation,
}

var workloadConditions = []string{
	workload.ClaimCondition, workload.FailedFlavorsCondition, workload.TurnEndedCondition, workload.HeldCondition,
}

// HandBack leaves every Workload, and its job, as if Kueue had written it. It can be repeated.
func (c Cluster) HandBack(ctx context.Context) error {
	_, err := c.Client.RESTMapper().RESTMapping(workloadKind.GroupKind(), workloadKind.Version)
	if meta.IsNoMatchError(err) {
		return errors.New("this cluster has no Workload CRD, so there is nothing to hand back")
	}
	changed, err := c.changeAll(ctx, workloadKind, func(ctx context.Context, wl *object) (string, error) {
		var done []string
		// The job comes last, as only the writes to the Workload can conflict.
		for _, step := range []change{c.dropClaim, c.handOverFields, c.dropJobStatus} {
			what, err := step(ctx, wl)
			if err != nil {
				return "", err
			}
			if what != "" {
				done = append(done, what)
			}
		}
		return strings.Join(done, "; "), nil
	})
	if err != nil {
		return err
	}
	c.report("Workloads handed back: %d", changed)
	if err := c.stopConvertingChecks(ctx); err != nil {
		return err
	}
	return c.reportLongConfigs(ctx)
}

// stopConvertingChecks turns off the one conversion webhook that Kueue's CRDs lack, and so would not replace.
func (c Cluster) stopConvertingChecks(ctx context.Context) error {
	crd := &object{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	crd.Name = "admissionchecks." + workloadKind.Group
	patch := client.RawPatch(types.MergePatchType,
		[]byte(`{"spec": {"conversion": {"strategy": "None", "webhook": null}}}`))
	return client.IgnoreNotFound(c.writer().Patch(ctx, crd, patch))
}

// dropClaim removes Allot's own conditions, and brings wl up to date with its write.
func (c Cluster) dropClaim(ctx context.Context, wl *object) (string, error) {
	before := &unstructured.Unstructured{}
	before.SetGroupVersionKind(workloadKind)
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(wl), before); err != nil {
		return "", err
	}
	all, _, _ := unstructured.NestedSlice(before.Object, "status", "conditions")
	others := slices.DeleteFunc(slices.Clone(all), func(condition any) bool {
		fields, _ := condition.(map[string]any)
		kind, _ := fields["type"].(string)
		return slices.Contains(workloadConditions, kind)
	})

	if len(others) == len(all) {
		return "", nil
	}
	done := "dropped its claim"
	if slices.ContainsFunc(all, isUserHold) {
		// Kueue knows no such hold, and would start the job.
		deactivate := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"active": false}}`))
		if err := c.writer().Patch(ctx, before, deactivate, client.FieldOwner(allotFieldManager)); err != nil {
			return "", err
		}
		done = "deactivated it, as a user has held it"
	}
	after := before.DeepCopy()
	if err := unstructured.SetNestedSlice(after.Object, others, "status", "conditions"); err != nil {
		return "", err
	}

	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	if err := c.writer().Status().Patch(ctx, after, patch, client.FieldOwner(allotFieldManager)); err != nil {
		return "", err
	}
	wl.ResourceVersion = after.GetResourceVersion()
	wl.ManagedFields = after.GetManagedFields()
	wl.Annotations = after.GetAnnotations()
	return done, nil
}

func isUserHold(condition any) bool {
	fields, _ := condition.(map[string]any)
	return fields["type"] == workload.HeldCondition && fields["status"] == string(metav1.ConditionTrue)
}

func (c Cluster) handOverFields(ctx context.Context, before *object) (_ string, err error) {
	after := before.DeepCopy()
	after.ManagedFields, err = transferOwnership(before.ManagedFields)
	if err != nil {
		return "", err
	}
	for _, key := range workloadAnnotations {
		delete(after.Annotations, key)
	}
	if equality.Semantic.DeepEqual(before, after) {
		return "", nil
	}
	return "handed over its fields", c.edit(ctx, before, after)
}

// dropJobStatus removes the reason for waiting, which would otherwise stay on a job that runs.
func (c Cluster) dropJobStatus(ctx context.Context, wl *object) (string, error) {
	var done []string
	for _, owner := range wl.OwnerReferences {
		kind := metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}
		before := &object{TypeMeta: kind}
		err := c.Client.Get(ctx, client.ObjectKey{Namespace: wl.Namespace, Name: owner.Name}, before)
		switch {
		case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
			continue
		case apierrors.IsForbidden(err):
			// Another controller's Workload may have an owner that Allot's manager never read.
			done = append(done, fmt.Sprintf("may not read its %s, so left that alone", owner.Kind))
			continue
		case err != nil:
			return "", err
		case !metav1.HasAnnotation(before.ObjectMeta, jobs.StatusAnnotation):
			continue
		}
		before.TypeMeta = kind
		patch := client.RawPatch(types.MergePatchType,
			fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, jobs.StatusAnnotation))
		if err := c.writer().Patch(ctx, before.DeepCopy(), patch); client.IgnoreNotFound(err) != nil {
			return "", err
		}
		done = append(done, "removed "+jobs.StatusAnnotation+" from "+describe(before))
	}
	return strings.Join(done, "; "), nil
}
