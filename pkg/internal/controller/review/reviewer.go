package review

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
)

// Reviewer is what a review reads of the cluster. It has no state, so any goroutine may use it.
type Reviewer struct {
	// Cached may lag behind the API server, and Live does not.
	Cached, Live client.Reader
	Options      config.Jobs
	Kinds        *jobs.Directory
	// Authorizer is nil without an API server. Every author then has every right.
	Authorizer Authorizer
	// Now is nil without an API server. Jobs then get no time of submission.
	Now func() time.Time
}

// Authorizer tells what the author of the request that ctx belongs to may do in that request's namespace.
// No method returns true together with an error.
type Authorizer interface {
	// Controls reports whether the author has a controller's rights to the kind. Nobody has to one that is not served.
	Controls(ctx context.Context, kind schema.GroupKind) (bool, error)
	// MayUse reports whether the author has the verb "use" on a resource of the group allot.dev. The name may be "".
	MayUse(ctx context.Context, resource, name string) (bool, error)
}

// Request is one creation or edit of an object.
type Request struct {
	Kind      schema.GroupKind
	Namespace string
	// Author is the name that the API server authenticated. It is empty without an API server, and a new job then has
	// the user that its manifest names.
	Author string
	// Object and Old are JSON. Old is empty for a new object.
	Object, Old []byte
}

// Step answers a request. An error means that it could not decide, and the Decision is then void.
// The error is an *Error if its cause is known, and otherwise a failure on the manager's side.
type Step func(context.Context, Request) (Decision, error)

// Steps are the mutating and the validating webhook of some kinds.
type Steps struct{ Hold, Validate Step }

func (r *Reviewer) authorControls(ctx context.Context, kind schema.GroupKind) (bool, error) {
	if r.Authorizer == nil {
		return true, nil
	}
	return r.Authorizer.Controls(ctx, kind)
}

func (r *Reviewer) authorMayUse(ctx context.Context, resource, name string) (bool, error) {
	if r.Authorizer == nil {
		return true, nil
	}
	return r.Authorizer.MayUse(ctx, resource, name)
}
