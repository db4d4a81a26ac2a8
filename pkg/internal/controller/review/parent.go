package review

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
)

// Parents returns the steps for Deployments, StatefulSets or LeaderWorkerSets, which are held by gating their pods.
func (r *Reviewer) Parents(gated *pods.GatedKind) Steps {
	return r.withUser(Steps{Hold: r.parentStep(gated, r.holdParent), Validate: r.parentStep(gated, r.validateParent)})
}

// parentRequest is a decoded Request about a parent.
type parentRequest struct {
	Request
	// old is nil for a new parent.
	parent, old *pods.Parent
}

// parentStep decodes a request for decide, unless its parent is none of our business.
func (r *Reviewer) parentStep(
	gated *pods.GatedKind, decide func(context.Context, *parentRequest) (Decision, error),
) Step {
	read := func(raw []byte) (*pods.Parent, error) {
		obj := &unstructured.Unstructured{}
		if err := json.Unmarshal(raw, &obj.Object); err != nil {
			return nil, err
		}
		return gated.Read(obj)
	}
	return func(ctx context.Context, request Request) (Decision, error) {
		if !gated.Enabled(r.Options) {
			return Decision{}, nil
		}
		parent, err := read(request.Object)
		if err != nil {
			return Decision{}, badRequest(err)
		}
		if parent.BelongsToLeaderWorkerSet() || parent.GetDeletionTimestamp() != nil {
			return Decision{}, nil
		}

		p := &parentRequest{Request: request, parent: parent}
		if len(request.Old) > 0 {
			// An edit that repairs an unreadable object is judged as a new one.
			p.old, _ = read(request.Old)
		}
		return decide(ctx, p)
	}
}

// managesParent reports whether the request must leave the parent with its pods gated. Label may be nil.
func (r *Reviewer) managesParent(ctx context.Context, p *parentRequest, label labeller) (bool, error) {
	scope, err := r.gatingScope(ctx, p.Namespace, p.parent, p.old == nil || changesOwner(p.old, p.parent))
	// An object whose owner has gone is about to go too, and nothing may stand in the way of that.
	if p.old != nil && errors.Is(err, jobs.ErrOwnerNotFound) {
		return false, nil
	}
	if p.old == nil && err == nil && label != nil {
		err = label(ctx, p.Namespace, p.parent, scope)
	}
	if err != nil {
		return false, err
	}
	return scope.Manages(p.parent) && (p.old == nil || p.old.Marked() || p.old.TakenInBy(p.parent)), nil
}

// holdParent gives a new parent its default labels, and has a managed one's pods gated.
func (r *Reviewer) holdParent(ctx context.Context, p *parentRequest) (Decision, error) {
	queued := p.old != nil && p.old.Marked()
	if queued {
		if err := r.keepMetadata(ctx, p.Namespace, p.parent, p.old); err != nil {
			return Decision{}, err
		}
	}
	managed, err := r.managesParent(ctx, p, r.addDefaultLabels)
	if !managed {
		return Decision{}, err
	}

	if !queued && p.parent.GatedKind() != pods.Deployment { // whose pods queue one by one
		r.stamp(p.parent)
	}
	marked, err := p.parent.Mark(p.old)
	if err != nil {
		return Decision{}, err
	}
	return patchTo(p.Object, marked.Object)
}

func (r *Reviewer) validateParent(ctx context.Context, p *parentRequest) (Decision, error) {
	if !p.parent.Marked() {
		if managed, err := r.managesParent(ctx, p, nil); managed || err != nil {
			return refuseUngated(p.parent.GatedKind()), err
		}
	} else {
		var old metav1.Object
		if p.old != nil && p.old.Marked() {
			old = p.old
		}
		if errs, err := r.checkCopyMarks(ctx, old, p.parent); len(errs) > 0 || err != nil {
			return refuse(errs), err
		}
	}
	switch {
	case p.old != nil && (p.old.Marked() || p.parent.Marked()):
		decision, err := r.validateGatingEdit(ctx, p.old.Job(), p.parent.Job())
		if p.old.RollsOutFor(p.parent) {
			decision.Warnings = []string{
				"the priority class is part of the pod template, so changing it replaces the Deployment's pods",
			}
		}
		return decision, err
	case p.parent.Marked():
		return validateNew(p.parent.Job(), p.parent).and(r.checkMaxLimit(ctx, p.Namespace, nil, p.parent.Job())), nil
	}
	return Decision{}, nil
}
