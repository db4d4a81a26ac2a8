package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/object/config"
)

const reviewsInFlight = 16

// A right is some verbs on a resource.
type right struct {
	// verbs are separated by spaces. The resource is written as kubectl takes it: "jobs.batch/status".
	verbs, resource string
	// Without these, the right is needed in every namespace and for every object.
	namespace, name string
}

func (r right) String() string {
	text := strings.ReplaceAll(r.verbs, " ", ", ") + " " + r.resource
	if r.name != "" {
		text += " " + r.name
	}
	if r.namespace != "" {
		text += " in " + r.namespace
	}
	return text
}

// checkRights names every right that is missing, so that one edit can grant them all.
func (c *cluster) checkRights(ctx context.Context, settings *config.Settings) error {
	needed, err := c.needs(ctx, settings)
	if err != nil {
		return err
	}
	missing := make([]string, len(needed))
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(reviewsInFlight)
	for i, r := range needed {
		reviews.Go(func() error {
			denied, err := c.denied(ctx, r)
			if len(denied) > 0 {
				r.verbs = strings.Join(denied, " ")
				missing[i] = r.String()
			}
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return fmt.Errorf("checking the manager's rights: %w", err)
	}
	missing = slices.DeleteFunc(missing, func(text string) bool { return text == "" })
	if len(missing) > 0 {
		return fmt.Errorf("the manager may not %s; "+
			"give its ServiceAccount the roles that the chart renders for this configuration",
			strings.Join(missing, "; nor "))
	}
	return nil
}

// denied asks about each verb. A review of all rules at once would miss what authorizers other than RBAC allow.
func (c *cluster) denied(ctx context.Context, r right) (verbs []string, err error) {
	whole, subresource, _ := strings.Cut(r.resource, "/")
	resource := schema.ParseGroupResource(whole)
	for verb := range strings.FieldsSeq(r.verbs) {
		question := &authorizationv1.SelfSubjectAccessReview{}
		question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: verb, Group: resource.Group, Resource: resource.Resource, Subresource: subresource,
			Namespace: r.namespace, Name: r.name,
		}
		answer, err := c.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !answer.Status.Allowed {
			verbs = append(verbs, verb)
		}
	}
	return verbs, nil
}
