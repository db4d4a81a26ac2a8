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

var errNotTheController = errors.New("its admission would pay for this, so only its controller, which may write its status, " +
	"can name it as an owner or resume its children; remove the owner reference, or its controller: true")

// authors tells controllers from users by their rights. Whoever can create an object can write
// any owner or annotation into it, so those prove nothing.
type authors struct {
	rights authorizer.Authorizer
	kinds  meta.RESTMapper
}

func newAuthors(mgr ctrl.Manager) (*authors, error) {
	reviews, err := authorizationv1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	rights, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: reviews, AllowCacheTTL: 5 * time.Minute, DenyCacheTTL: 10 * time.Second, WebhookRetryBackoff: &wait.Backoff{Steps: 1},
	}.New()
	return &authors{rights, mgr.GetRESTMapper()}, err
}

// signed has a handler's context carry its request.
func signed(handle admission.HandlerFunc) *admission.Webhook {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		return handle(admission.NewContextWithRequest(ctx, request), request)
	})}
}

// controls reports whether the author of the request in ctx has a controller's rights to the kind.
// Without an API server, where a is nil, everyone has.
func (a *authors) controls(ctx context.Context, kind schema.GroupKind) (bool, error) {
	if a == nil {
		return true, nil
	}
	request, errRequest := admission.RequestFromContext(ctx)
	mapping, errKind := a.kinds.RESTMapping(kind)
	if err := errors.Join(errRequest, errKind); err != nil {
		return false, err
	}
	who := &user.DefaultInfo{Name: request.UserInfo.Username, UID: request.UserInfo.UID, Groups: request.UserInfo.Groups, Extra: map[string][]string{}}
	for key, values := range request.UserInfo.Extra {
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
