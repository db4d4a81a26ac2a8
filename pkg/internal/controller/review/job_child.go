package review

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// validateChild refuses an edit that takes a child, with its siblings, beyond its ancestor's admission.
func (r *Reviewer) validateChild(ctx context.Context, j *jobRequest) (Decision, error) {
	excess, err := r.excess(ctx, j)
	if excess != "" {
		return forbid(field.NewPath("spec"), excess), err
	}
	return Decision{}, err
}

// excess says how the edit goes beyond that admission, or returns "".
func (r *Reviewer) excess(ctx context.Context, j *jobRequest) (string, error) {
	if j.job.Object().GetGeneration() == j.old.Object().GetGeneration() || j.job.Held() {
		return "", nil
	}
	if jobs.HeldForExcess(j.old) && jobs.StartedBy(j.job) == "" {
		return jobs.ForeignChildMessage(j.scope.AncestorKind.Kind + " " + j.scope.Ancestor.GetName()), nil
	}
	wl, err := r.startedBy(ctx, j.namespace, j.job)
	if wl == nil || !workload.HoldsQuota(wl) {
		return "", err
	}
	allowance := jobs.NewAllowance(wl)
	// An operator resumes all its children at each start, and a list for each would be too slow.
	if jobs.Grew(j.old, j.job) || jobs.HeldForExcess(j.old) {
		siblings, err := r.siblings(ctx, j)
		if err != nil {
			return "", err
		}
		for _, sibling := range siblings {
			allowance.Count(sibling)
		}
	}
	return allowance.Take(j.job), nil
}

// siblings returns the other running jobs of a child's kind that share its owner and its admission.
func (r *Reviewer) siblings(ctx context.Context, j *jobRequest) (siblings []jobs.Job, err error) {
	child := j.job.Object()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(j.table.Resource().Kind)
	if err := r.Live.List(ctx, list, client.InNamespace(j.namespace)); err != nil {
		return nil, err
	}
	for i := range list.Items {
		item := &list.Items[i]
		owner := metav1.GetControllerOfNoCopy(item)
		if owner == nil || owner.UID != metav1.GetControllerOfNoCopy(child).UID || item.GetUID() == child.GetUID() {
			continue
		}
		obj := store.Blank(j.table)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, obj); err != nil {
			return nil, err
		}
		if sibling := j.view(obj); jobs.Runs(sibling) && jobs.StartedBy(sibling) == jobs.StartedBy(j.job) {
			siblings = append(siblings, sibling)
		}
	}
	return siblings, nil
}
