package webhook

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/apis/allot/v1alpha1"
)

// rightsAuthorizer tells controllers from users by their rights. Whoever can create an object can write
// any owner or annotation into it, so those prove nothing.
type rightsAuthorizer struct {
	rights authorizer.Authorizer
	kinds  meta.RESTMapper
}

func newAuthorizer(mgr ctrl.Manager) (*rightsAuthorizer, error) {
	reviews, err := authorizationv1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	rights, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: reviews, WebhookRetryBackoff: &wait.Backoff{Steps: 1},
		AllowCacheTTL: 5 * time.Minute, DenyCacheTTL: 10 * time.Second,
	}.New()
	return &rightsAuthorizer{rights, mgr.GetRESTMapper()}, err
}

// withRequest has a handler's context carry its request, in which the authorizer finds the author.
func withRequest(handle admission.HandlerFunc) *admission.Webhook {
	wrapped := func(ctx context.Context, request admission.Request) admission.Response {
		return handle(admission.NewContextWithRequest(ctx, request), request)
	}
	return &admission.Webhook{Handler: admission.HandlerFunc(wrapped)}
}

// Controls implements review.Authorizer.
func (a *rightsAuthorizer) Controls(ctx context.Context, kind schema.GroupKind) (bool, error) {
	mapping, err := a.kinds.RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	// The last is for kinds that have no status subresource.
	for _, right := range [][2]string{{"update", "status"}, {"patch", "status"}, {"update", "finalizers"}} {
		allowed, err := a.allows(ctx, authorizer.AttributesRecord{
			Verb: right[0], APIGroup: kind.Group, Resource: mapping.Resource.Resource, Subresource: right[1],
		})
		if allowed || err != nil {
			return allowed, err
		}
	}
	return false, nil
}

// MayUse implements review.Authorizer.
func (a *rightsAuthorizer) MayUse(ctx context.Context, resource, name string) (bool, error) {
	return a.allows(ctx, authorizer.AttributesRecord{
		Verb: "use", APIGroup: v1alpha1.GroupVersion.Group, Resource: resource, Name: name,
	})
}

// allows reports whether the author of ctx's request has a right in that request's namespace.
func (a *rightsAuthorizer) allows(ctx context.Context, right authorizer.AttributesRecord) (bool, error) {
	request, err := admission.RequestFromContext(ctx)
	if err != nil {
		return false, err
	}
	info := request.UserInfo
	who := &user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups, Extra: map[string][]string{}}
	for key, values := range info.Extra {
		who.Extra[key] = values
	}

	right.User = who
	right.Namespace = request.Namespace
	right.ResourceRequest = true
	decision, _, err := a.rights.Authorize(ctx, right)
	return decision == authorizer.DecisionAllow && err == nil, err
}
