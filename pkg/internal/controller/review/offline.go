package review

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
)

// Review puts a job through both steps, as an API server would, and returns it as it would be stored.
// Author is as in a Request, and old is nil for a new job. The error is a Refusal, or that of a Step.
func (r *Reviewer) Review(
	ctx context.Context, author string, job, old *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	request, err := requestFor(job, old)
	if err != nil {
		return nil, err
	}
	request.Author = author

	for _, step := range r.stepsFor(job.GroupVersionKind()) {
		decision, err := step(ctx, request)
		switch {
		case err != nil:
			return nil, err
		case len(decision.Refusal) > 0:
			return nil, decision.Refusal
		case len(decision.Patch) > 0:
			request.Object, err = Apply(decision.Patch, request.Object)
			if err != nil {
				return nil, err
			}
		}
	}

	stored := &unstructured.Unstructured{}
	return stored, json.Unmarshal(request.Object, &stored.Object)
}

func requestFor(job, old *unstructured.Unstructured) (request Request, err error) {
	request = Request{Kind: job.GroupVersionKind().GroupKind(), Namespace: job.GetNamespace()}
	request.Object, err = json.Marshal(job.Object)
	if err == nil && old != nil {
		request.Old, err = json.Marshal(old.Object)
	}
	return request, err
}

// stepsFor returns the steps that the API server would call for the kind, in order.
func (r *Reviewer) stepsFor(kind schema.GroupVersionKind) []Step {
	inOrder := func(steps Steps) []Step { return []Step{steps.Hold, steps.Validate} }
	for _, gated := range pods.Parents {
		if gated.Kind == kind {
			return inOrder(r.Parents(gated))
		}
	}
	switch {
	case kind == pods.Pod.Kind:
		return inOrder(r.Pods())
	case r.Kinds.Follows(kind.GroupKind()):
		return inOrder(r.Jobs())
	}
	return nil
}
