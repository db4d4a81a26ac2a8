package webhook

import (
	"context"
	"errors"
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

// withRequest has a handler's context carry its request, in which Controls finds the author.
func withRequest(handle admission.HandlerFunc) *admission.Webhook {
	wrapped := func(ctx context.Context, request admission.Request) admission.Response {
		return handle(admission.NewContextWithRequest(ctx, request), request)
	}
	return &admission.Webhook{Handler: admission.HandlerFunc(wrapped)}
}

// Controls implements review.Authorizer.
func (a *rightsAuthorizer) Controls(ctx context.Context, kind schema.GroupKind) (bool, error) {
	request, errRequest := admission.RequestFromContext(ctx)
	mapping, errKind := a.kinds.RESTMapping(kind)
	if err := errors.Join(errRequest, errKind); err != nil {
		return false, err
	}

	info := request.UserInfo
	who := &user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups, Extra: map[string][]string{}}
	for key, values := range info.Extra {
		who.Extra[key] = values
	}
	// The last is for kinds that have no status subresource.
	for _, right := range [][2]string{{"update", "status"}, {"patch", "status"}, {"update", "finalizers"}} {
		decision, _, err := a.rights.Authorize(ctx, authorizer.AttributesRecord{
			User: who, Verb: right[0], Namespace: request.Namespace,
			ResourceRequest: true, APIGroup: kind.Group, Resource: mapping.Resource.Resource, Subresource: right[1],
		})
		if decision == authorizer.DecisionAllow || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}
