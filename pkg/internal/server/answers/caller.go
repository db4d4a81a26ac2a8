package answers

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/lru"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/object/workload"
)

const (
	// A right is taken to hold for grantAge after the API server has said so. A refusal holds for refusalAge, but for
	// searchAge while all namespaces are searched for the caller's, as that takes a request for each.
	grantAge, refusalAge, searchAge = 10 * time.Second, 2 * time.Second, time.Minute
	// maxDecisions bounds the memory of them to about 30 MiB.
	maxDecisions = 100_000
	// reviewsInFlight is for each search.
	reviewsInFlight = 8
)

// Reviewer creates SubjectAccessReviews.
type Reviewer interface {
	Create(
		context.Context, *authorizationv1.SubjectAccessReview, metav1.CreateOptions,
	) (*authorizationv1.SubjectAccessReview, error)
}

// authorizer asks the API server what callers may do, and remembers it.
type authorizer struct {
	reviews   Reviewer
	decisions *lru.Cache
}

type decisionKey struct {
	// who is a digest of all that the API server knows of the caller: one name may come with different groups.
	who   [sha256.Size]byte
	right authorizationv1.ResourceAttributes
}

type decision struct {
	allowed bool
	at      time.Time
}

// caller implements Caller.
type caller struct {
	*authorizer
	user authenticationv1.UserInfo
	who  [sha256.Size]byte
}

func (a *authorizer) callerOf(user authenticationv1.UserInfo) *caller {
	encoded, _ := json.Marshal(user) // it has only strings
	return &caller{authorizer: a, user: user, who: sha256.Sum256(encoded)}
}

func (c *caller) Name() string { return c.user.Username }

func (c *caller) UserIn(namespace string) string {
	if strings.HasPrefix(c.user.Username, serviceaccount.ServiceAccountUsernamePrefix) {
		return workload.NamespaceUser(namespace)
	}
	return c.user.Username
}

// listWorkloads is the right by which a caller sees the jobs of a namespace, or of all for "".
func listWorkloads(namespace string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{
		Verb: "list", Group: kueue.GroupVersion.Group, Resource: "workloads", Namespace: namespace,
	}
}

func (c *caller) SeesAll(ctx context.Context) (bool, error) { return c.May(ctx, listWorkloads("")) }

func (c *caller) Require(ctx context.Context, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return question.Errorf(question.Invalid, "%.100q is not the name of a namespace", namespace)
	}
	allowed, err := c.May(ctx, listWorkloads(namespace))
	if err != nil || allowed {
		return err
	}
	return question.Errorf(question.Forbidden, "you may not list workloads.kueue.x-k8s.io in namespace %s, "+
		"which a RoleBinding to allot-batch-user-role grants", namespace)
}

func (c *caller) Visible(ctx context.Context, namespaces []string) ([]string, error) {
	if all, err := c.SeesAll(ctx); err != nil {
		return nil, err
	} else if all {
		return namespaces, nil
	}

	allowed := make([]bool, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(reviewsInFlight)
	for i, namespace := range namespaces {
		if known, fresh := c.remembered(listWorkloads(namespace), searchAge); fresh {
			allowed[i] = known
			continue
		}
		group.Go(func() (err error) {
			allowed[i], err = c.review(ctx, listWorkloads(namespace))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var visible []string
	for i, namespace := range namespaces {
		if allowed[i] {
			visible = append(visible, namespace)
		}
	}
	return visible, nil
}

func (c *caller) May(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	maxRefusalAge := grantAge
	if right == listWorkloads(right.Namespace) && right.Namespace != "" {
		maxRefusalAge = refusalAge // whoever was refused will ask again as soon as they have been given the right
	}
	if allowed, fresh := c.remembered(right, maxRefusalAge); fresh {
		return allowed, nil
	}
	return c.review(ctx, right)
}

func (c *caller) remembered(
	right authorizationv1.ResourceAttributes, maxRefusalAge time.Duration,
) (allowed, fresh bool) {
	value, _ := c.decisions.Get(decisionKey{c.who, right})
	d, _ := value.(decision)
	if d.allowed {
		return true, time.Since(d.at) < grantAge
	}
	return false, time.Since(d.at) < maxRefusalAge
}

func (c *caller) review(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: c.user.Username, UID: c.user.UID, Groups: c.user.Groups, ResourceAttributes: new(right),
		Extra: map[string]authorizationv1.ExtraValue{},
	}}
	for key, values := range c.user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}

	began := time.Now()
	review, err := c.reviews.Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking what the caller may do: %w", err)
	}
	c.decisions.Add(decisionKey{c.who, right}, decision{allowed: review.Status.Allowed, at: began})
	return review.Status.Allowed, nil
}
