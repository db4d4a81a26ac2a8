package webhook

import (
	"context"
	"time"

	authorizationapi "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/review"
)

// authorRights asks the API server what a request's author may do.
type authorRights struct{ rights authorizer.Authorizer }

func newAuthorizer(mgr ctrl.Manager) (review.Authorizer, error) {
	reviews, err := authorizationv1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	rights, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: reviews, WebhookRetryBackoff: &wait.Backoff{Steps: 1},
		AllowCacheTTL: 5 * time.Minute, DenyCacheTTL: 10 * time.Second,
	}.New()
	return review.Rights{Kinds: mgr.GetRESTMapper(), Allows: authorRights{rights}.allows}, err
}

// withRequest has a handler's context carry its request, in which the authorizer finds the author.
func withRequest(handle admission.HandlerFunc) *admission.Webhook {
	wrapped := func(ctx context.Context, request admission.Request) admission.Response {
		return handle(admission.NewContextWithRequest(ctx, request), request)
	}
	return &admission.Webhook{Handler: admission.HandlerFunc(wrapped)}
}

// allows reports whether the author of ctx's request has a right in that request's namespace.
func (a authorRights) allows(ctx context.Context, right authorizationapi.ResourceAttributes) (bool, error) {
	request, err := admission.RequestFromContext(ctx)
	if err != nil {
		return false, err
	}
	info := request.UserInfo
	who := &user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups, Extra: map[string][]string{}}
	for key, values := range info.Extra {
		who.Extra[key] = values
	}

	decision, _, err := a.rights.Authorize(ctx, authorizer.AttributesRecord{
		User: who, Namespace: request.Namespace, ResourceRequest: true, Verb: right.Verb,
		APIGroup: right.Group, Resource: right.Resource, Subresource: right.Subresource, Name: right.Name,
	})
	return decision == authorizer.DecisionAllow && err == nil, err
}
