package review

import (
	"context"
	"maps"

	"gomodules.xyz/jsonpatch/v2"
)

// HoldWorkload is the Step for a Workload that someone other than the manager writes. It gives a new one its place in
// the queue and its user, and keeps both through edits.
func (r *Reviewer) HoldWorkload(ctx context.Context, request Request) (Decision, error) {
	return andThen(r.placeWorkload, r.setUser)(ctx, request)
}

func (r *Reviewer) placeWorkload(_ context.Context, request Request) (Decision, error) {
	u, err := decodeUserRequest(request)
	if err != nil {
		return Decision{}, err
	}

	before := u.obj.GetAnnotations()
	if u.old == nil {
		r.stamp(u.obj)
	} else {
		keepPlace(u.obj, u.old)
	}
	if maps.Equal(before, u.obj.GetAnnotations()) {
		return Decision{}, nil
	}
	annotations := jsonpatch.NewOperation("add", "/metadata/annotations", u.obj.GetAnnotations())
	return Decision{Patch: []jsonpatch.Operation{annotations}}, nil
}
