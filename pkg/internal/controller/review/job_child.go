package webhook

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// checkChild refuses an edit that takes a child, with its siblings, beyond its ancestor's admission.
func (s *surroundings) checkChild(ctx context.Context, r *jobReview) (admission.Response, error) {
	excess, err := s.excess(ctx, r)
	if excess != "" {
		return verdict(field.ErrorList{field.Forbidden(field.NewPath("spec"), excess)}), err
	}
	return admission.Allowed(""), err
}

func (s *surroundings) excess(ctx context.Context, r *jobReview) (string, error) {
	if r.job.Object().GetGeneration() == r.old.Object().GetGeneration() || r.job.Held() {
		return "", nil
	}
	if jobs.Restrained(r.old) && jobs.StartedBy(r.job) == "" {
		return jobs.Stranger(r.scope.AncestorKind.Kind + " " + r.scope.Ancestor.GetName()), nil
	}
	wl, err := s.startedBy(ctx, r)
	if wl == nil || !workload.HoldsQuota(wl) {
		return "", err
	}
	allowance := jobs.NewAllowance(wl)
	// An operator resumes all its children at each start, and a list for each would be too slow.
	if jobs.Grew(r.old, r.job) || jobs.Restrained(r.old) {
		siblings, err := s.siblings(ctx, r)
		if err != nil {
			return "", err
		}
		for _, sibling := range siblings {
			allowance.Count(sibling)
		}
	}
	return allowance.Take(r.job), nil
}

// siblings returns the other running jobs of a child's kind that share its owner and its admission.
func (s *surroundings) siblings(ctx context.Context, r *jobReview) (siblings []jobs.Job, err error) {
	child, list := r.job.Object(), &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(r.table.Resource().Kind)
	if err := s.live.List(ctx, list, client.InNamespace(r.namespace)); err != nil {
		return nil, err
	}
	for i := range list.Items {
		item := &list.Items[i]
		if owner := metav1.GetControllerOfNoCopy(item); owner == nil || owner.UID != metav1.GetControllerOfNoCopy(child).UID || item.GetUID() == child.GetUID() {
			continue
		}
		obj := store.Blank(r.table)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, obj); err != nil {
			return nil, err
		}
		if sibling := r.view(obj); jobs.Runs(sibling) && jobs.StartedBy(sibling) == jobs.StartedBy(r.job) {
			siblings = append(siblings, sibling)
		}
	}
	return siblings, nil
}
