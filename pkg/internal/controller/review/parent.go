package webhook

import (
	"context"
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/validate"
)

// parentReview is one request about a Deployment, a StatefulSet or a LeaderWorkerSet.
type parentReview struct {
	admission.Request
	// old is nil for a new parent.
	parent, old *pods.Parent
}

func (s *surroundings) parentHandler(family *pods.Family, answer func(context.Context, *parentReview) (admission.Response, error)) admission.HandlerFunc {
	read := func(raw []byte) (*pods.Parent, error) {
		obj := &unstructured.Unstructured{}
		if err := json.Unmarshal(raw, &obj.Object); err != nil {
			return nil, err
		}
		return family.Read(obj)
	}
	return func(ctx context.Context, request admission.Request) admission.Response {
		if !family.Enabled(s.options) {
			return admission.Allowed("")
		}
		r := &parentReview{Request: request}
		var err error
		if r.parent, err = read(request.Object.Raw); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if r.parent.BelongsToLeaderWorkerSet() || r.parent.GetDeletionTimestamp() != nil {
			return admission.Allowed("")
		}
		if len(request.OldObject.Raw) > 0 {
			// An edit that mends an unreadable object is judged as a new one.
			r.old, _ = read(request.OldObject.Raw)
		}
		response, err := answer(ctx, r)
		if err != nil {
			return failure(err)
		}
		return response
	}
}

// managesParent reports whether the request must leave the parent with its pods gated. The labeller may be nil.
func (s *surroundings) managesParent(ctx context.Context, r *parentReview, label labeller) (bool, error) {
	scope, err := s.gatingScope(ctx, r.Namespace, r.parent, r.old == nil || rehomed(r.old, r.parent))
	// An object whose owner has gone is about to go too, and nothing may stand in the way of that.
	if r.old != nil && errors.Is(err, jobs.ErrOwnerNotFound) {
		return false, nil
	}
	if r.old == nil && err == nil && label != nil {
		err = label(ctx, r.Namespace, r.parent, scope)
	}
	return err == nil && scope.Manages(r.parent) && (r.old == nil || r.old.Marked() || r.old.TakenInBy(r.parent)), err
}

// holdParent gives a new parent its default labels, and has a managed one's pods gated.
func (s *surroundings) holdParent(ctx context.Context, r *parentReview) (admission.Response, error) {
	queued := r.old != nil && r.old.Marked()
	if queued {
		if err := s.keepMetadata(ctx, r.Namespace, r.parent, r.old); err != nil {
			return admission.Response{}, err
		}
	}
	if managed, err := s.managesParent(ctx, r, s.label); !managed {
		return admission.Allowed(""), err
	}
	if !queued && r.parent.Family() != pods.Deployment { // whose pods queue one by one
		s.stamp(r.parent)
	}
	marked, err := r.parent.Mark(r.old)
	if err != nil {
		return admission.Response{}, err
	}
	after, err := json.Marshal(marked.Object)
	return admission.PatchResponseFromRaw(r.Object.Raw, after), err
}

func (s *surroundings) checkParent(ctx context.Context, r *parentReview) (admission.Response, error) {
	if !r.parent.Marked() {
		if managed, err := s.managesParent(ctx, r, nil); managed || err != nil {
			return unheld(r.parent.Family()), err
		}
	}
	switch {
	case r.old != nil && (r.old.Marked() || r.parent.Marked()):
		response, err := s.checkGatingUpdate(ctx, r.old.Job(), r.parent.Job())
		if r.old.RollsOutFor(r.parent) {
			response = response.WithWarnings("the priority class is part of the pod template, so changing it replaces the Deployment's pods")
		}
		return response, err
	case r.parent.Marked():
		return verdict(append(jobs.Validate(r.parent.Job()), validate.AdmissionGates(r.parent.GetAnnotations())...)), nil
	}
	return admission.Allowed(""), nil
}
