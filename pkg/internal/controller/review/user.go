package review

import (
	"context"
	"fmt"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
)

// identity is what the webhook vouches for in an object's annotations. The zero value vouches for nothing.
type identity struct {
	user    string
	serving bool
}

func identityOf(obj metav1.Object) identity {
	annotations := obj.GetAnnotations()
	return identity{
		user:    annotations[workload.UserAnnotation],
		serving: annotations[workload.VerifiedServingAnnotation] == "true",
	}
}

func (i identity) writeTo(obj metav1.Object) {
	var serving string
	if i.serving {
		serving = "true"
	}
	jobs.Annotate(obj, workload.UserAnnotation, i.user)
	jobs.Annotate(obj, workload.VerifiedServingAnnotation, serving)
}

// Users returns steps that only set and keep an object's user. They are for CronJobs and ReplicaSets, which are not
// jobs but pass their user on, and for writes to a status.
func (r *Reviewer) Users() Steps {
	allow := func(context.Context, Request) (Decision, error) { return Decision{}, nil }
	return r.withUser(Steps{Hold: allow, Validate: allow})
}

// withUser adds the rules for an object's user to a kind's steps.
//
// They apply even where the kind's own steps stand aside, as for a child or a job whose owner has gone. Such a job can
// become a managed one later, and would then bring along whatever had been written into it.
func (r *Reviewer) withUser(steps Steps) Steps {
	return Steps{Hold: andThen(steps.Hold, r.setUser), Validate: andThen(steps.Validate, r.validateUser)}
}

// andThen returns a step that gives the second one the object as the first has left it.
func andThen(first, second Step) Step {
	return func(ctx context.Context, request Request) (Decision, error) {
		earlier, err := first(ctx, request)
		if err != nil || len(earlier.Refusal) > 0 {
			return earlier, err
		}
		if len(earlier.Patch) > 0 {
			request.Object, err = Apply(earlier.Patch, request.Object)
			if err != nil {
				return Decision{}, err
			}
		}

		later, err := second(ctx, request)
		return Decision{
			Refusal:  later.Refusal,
			Patch:    append(earlier.Patch, later.Patch...),
			Warnings: append(earlier.Warnings, later.Warnings...),
		}, err
	}
}

// setUser overwrites what a request says of the user. To refuse it instead would break a manifest that was copied from
// someone else's job, or that is applied again.
func (r *Reviewer) setUser(ctx context.Context, request Request) (Decision, error) {
	u, err := decodeUserRequest(request)
	if err != nil {
		return Decision{}, err
	}
	written := identityOf(u.obj)
	due, err := r.identityDue(ctx, u)
	if err != nil || due == written {
		return Decision{}, err
	}

	due.writeTo(u.obj)
	annotations := jsonpatch.NewOperation("add", "/metadata/annotations", u.obj.GetAnnotations())
	decision := Decision{Patch: []jsonpatch.Operation{annotations}}
	if u.old != nil && written.user != "" && written.user != due.user {
		warning := fmt.Sprintf("the user is %q: an edit cannot set %s", workload.User(u.obj), workload.UserAnnotation)
		decision.Warnings = []string{warning}
	}
	return decision, nil
}

// validateUser refuses what got past setUser: a write to a status, or a job that a later webhook has labelled.
func (r *Reviewer) validateUser(ctx context.Context, request Request) (Decision, error) {
	u, err := decodeUserRequest(request)
	if err != nil {
		return Decision{}, err
	}
	written := identityOf(u.obj)
	if written == (identity{}) && (u.old == nil || identityOf(u.old) == written) {
		return Decision{}, nil // it counts as its namespace's
	}

	due, err := r.identityDue(ctx, u)
	if err != nil || due == written {
		return Decision{}, err
	}
	key := workload.UserAnnotation
	if due.user == written.user {
		key = workload.VerifiedServingAnnotation
	}
	path := field.NewPath("metadata", "annotations").Key(key)
	return forbid(path, "Allot sets this when a job is queued; leave it out of a new job, and as it is in an edit"), nil
}

// userRequest is a decoded Request about an object of any kind.
type userRequest struct {
	Request
	// old is nil for a new object.
	obj, old *unstructured.Unstructured
}

func decodeUserRequest(request Request) (*userRequest, error) {
	u := &userRequest{Request: request, obj: &unstructured.Unstructured{}}
	if err := json.Unmarshal(request.Object, &u.obj.Object); err != nil {
		return nil, badRequest(err)
	}
	u.obj.SetNamespace(request.Namespace)
	if len(request.Old) == 0 {
		return u, nil
	}

	u.old = &unstructured.Unstructured{}
	if err := json.Unmarshal(request.Old, &u.old.Object); err != nil {
		return nil, badRequest(err)
	}
	return u, nil
}

// identityDue returns the identity that the request's object must be stored with.
func (r *Reviewer) identityDue(ctx context.Context, u *userRequest) (identity, error) {
	if u.old != nil {
		guarded, err := r.guardsUser(ctx, u.Kind, u.old)
		if err != nil {
			return identity{}, err
		}
		if guarded {
			return r.keptIdentity(ctx, u)
		}
	}

	guarded, err := r.guardsUser(ctx, u.Kind, u.obj)
	if !guarded || err != nil {
		return identityOf(u.obj), err
	}
	return r.newIdentity(ctx, u)
}

// keptIdentity returns the identity of an object that has one already.
//
// Only a ReplicaSet's can change, to that of a Deployment which has adopted it. That controller copies its annotations
// to its current ReplicaSet, and would try again at each step, and skip other work, if the user were put back.
func (r *Reviewer) keptIdentity(ctx context.Context, u *userRequest) (identity, error) {
	kept := identityOf(u.old)
	owner := metav1.GetControllerOfNoCopy(u.old)
	if u.Kind != ReplicaSet.GroupKind() || owner == nil || identityOf(u.obj) == kept {
		return kept, nil
	}

	controls, err := r.authorControls(ctx, jobs.KindOf(owner))
	if !controls {
		return kept, err
	}
	user, err := r.userOfOwner(ctx, u.Namespace, owner)
	return identity{user: user}, err
}
