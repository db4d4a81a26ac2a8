package snapshot

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Caller is whoever has read a snapshot from a cluster, and would submit the jobs that are added to it.
type Caller interface {
	// Name returns the name that the API server authenticates.
	Name(ctx context.Context) (string, error)
	// May reports whether the caller has a right. It never returns true together with an error.
	May(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error)
	// Kinds returns the cluster's map from kinds to the resources that rights name.
	Kinds() meta.RESTMapper
}

// selfReviews is the Caller behind a client. It asks the API server only when it must, and each question once.
type selfReviews struct {
	client client.Client
	name   string
	rights map[authorizationv1.ResourceAttributes]bool
}

// Name implements Caller.
func (c *selfReviews) Name(ctx context.Context) (string, error) {
	if c.name != "" {
		return c.name, nil
	}
	review := &authenticationv1.SelfSubjectReview{}
	if err := c.client.Create(ctx, review); err != nil {
		return "", fmt.Errorf("asking the cluster who you are, as that decides whose a new job is: %w", err)
	}
	c.name = review.Status.UserInfo.Username
	return c.name, nil
}

// May implements Caller.
func (c *selfReviews) May(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	if allowed, known := c.rights[right]; known {
		return allowed, nil
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = new(right)
	if err := c.client.Create(ctx, review); err != nil {
		return false, err
	}
	c.rights[right] = review.Status.Allowed
	return review.Status.Allowed, nil
}

// Kinds implements Caller.
func (c *selfReviews) Kinds() meta.RESTMapper { return c.client.RESTMapper() }
