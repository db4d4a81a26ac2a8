package review

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/apis/allot/v1alpha1"
)

// Rights is the Authorizer that tells controllers from users by their rights. Whoever can create an object can write
// any owner or annotation into it, so those prove nothing.
type Rights struct {
	Kinds meta.RESTMapper
	// Allows reports whether the author has a right in the request's namespace, which it must fill in.
	// It never returns true together with an error.
	Allows func(context.Context, authorizationv1.ResourceAttributes) (bool, error)
}

// Controls implements Authorizer.
func (r Rights) Controls(ctx context.Context, kind schema.GroupKind) (bool, error) {
	mapping, err := r.Kinds.RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	// The last is for kinds that have no status subresource.
	for _, right := range [][2]string{{"update", "status"}, {"patch", "status"}, {"update", "finalizers"}} {
		allowed, err := r.Allows(ctx, authorizationv1.ResourceAttributes{
			Verb: right[0], Group: kind.Group, Resource: mapping.Resource.Resource, Subresource: right[1],
		})
		if allowed || err != nil {
			return allowed, err
		}
	}
	return false, nil
}

// MayUse implements Authorizer.
func (r Rights) MayUse(ctx context.Context, resource, name string) (bool, error) {
	return r.Allows(ctx, authorizationv1.ResourceAttributes{
		Verb: "use", Group: v1alpha1.GroupVersion.Group, Resource: resource, Name: name,
	})
}
