package snapshot

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Denial is the error of reads that the API server has refused. Each is as in "list nodes".
// What they would have found is unknown, so nothing may be concluded from its absence.
type Denial []string

func (d Denial) Error() string {
	return "you lack the right to " + strings.Join(slices.Compact(slices.Sorted(slices.Values(d))), ", and to ")
}

// orNil keeps an empty Denial from becoming an error.
func (d Denial) orNil() error {
	if len(d) == 0 {
		return nil
	}
	return d
}

// Right words what a query takes as RBAC rules do.
func (c Cluster) Right(query Query) string {
	resource := query.Kind.String()
	if mapping, err := c.Client.RESTMapper().RESTMapping(query.Kind); err == nil {
		resource = mapping.Resource.GroupResource().String()
	}
	switch {
	case query.Name != "":
		return fmt.Sprintf("list %s (%s)", resource, path.Join(query.Namespace, query.Name))
	case query.Namespace != "":
		return fmt.Sprintf("list %s in namespace %s", resource, query.Namespace)
	}
	return "list " + resource
}

// May reports whether the user has the right to do something to an object.
func (c Cluster) May(ctx context.Context, verb string, kind schema.GroupKind, namespace, name string) (bool, error) {
	mapping, err := c.Client.RESTMapper().RESTMapping(kind)
	if err != nil {
		return false, err
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Group: kind.Group, Resource: mapping.Resource.Resource, Namespace: namespace, Name: name,
	}
	err = c.Client.Create(ctx, review)
	return review.Status.Allowed, err
}

// RequireComplete returns why the manager's code cannot be run on the snapshot to give the named answer, or nil.
func (s *Snapshot) RequireComplete(answer string) error {
	if s.Missing == "" {
		return nil
	}
	return fmt.Errorf("%s takes all that the manager reads: %s", answer, s.Missing)
}
