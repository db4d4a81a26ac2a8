package actions

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/workload"
)

// inFlight bounds the requests of one call.
const inFlight = 16

// ErrManagerAway means that the API server could not reach Allot's webhook, and so has stored nothing.
var ErrManagerAway = errors.New("the manager of Allot does not answer; try again later, or tell an administrator")

// Scheme has the types that a Client's Cluster must know.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(kueue.AddToScheme(scheme))
	return scheme
}()

// Client acts on jobs as one caller.
type Client struct {
	// Cluster has the caller's credentials, and knows the types of Scheme.
	Cluster client.Client
}

// For returns a client with the config's credentials.
func For(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // inFlight is the limit
	config.WarningHandlerWithContext = rest.NoWarnings{}
	cluster, err := client.New(config, client.Options{Scheme: Scheme})
	return &Client{Cluster: cluster}, err
}

// User returns the user that the caller's jobs get in a namespace.
func (c *Client) User(ctx context.Context, namespace string) (string, error) {
	review := &authenticationv1.SelfSubjectReview{}
	if err := c.Cluster.Create(ctx, review); err != nil {
		kind := schema.GroupKind{Group: authenticationv1.GroupName, Kind: "SelfSubjectReview"}
		return "", c.Plainly(err, "create", kind, "")
	}
	name := review.Status.UserInfo.Username
	if strings.HasPrefix(name, serviceaccount.ServiceAccountUsernamePrefix) {
		return workload.NamespaceUser(namespace), nil
	}
	return name, nil
}

// Plainly puts the error of a request about a kind into words that its user can act on.
func (c *Client) Plainly(err error, verb string, kind schema.GroupKind, namespace string) error {
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the cluster: %w", transport.Err)
	}
	switch {
	case apierrors.IsUnauthorized(err):
		return errors.New("the cluster does not accept your credentials")
	case apierrors.IsInternalError(err) && callsOurWebhook(err.Error()):
		return ErrManagerAway
	// Quotas, policies and webhooks forbid too, and their own words say more. Only these words tell RBAC from them.
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "+verb+" resource "):
		return c.denial(verb, kind, namespace)
	}
	return err
}

// callsOurWebhook goes by the API server's message, which alone has the webhook's name.
func callsOurWebhook(message string) bool {
	return strings.Contains(message, "failed calling webhook") &&
		(strings.Contains(message, ".kb.io") || strings.Contains(message, ".allot.dev"))
}

func (c *Client) denial(verb string, kind schema.GroupKind, namespace string) error {
	resource := kind.String()
	if mapping, err := c.Cluster.RESTMapper().RESTMapping(kind); err == nil {
		resource = mapping.Resource.GroupResource().String()
	}
	if namespace == "" {
		return snapshot.Denial{verb + " " + resource}
	}
	return snapshot.Denial{fmt.Sprintf("%s %s in namespace %s", verb, resource, namespace)}
}
