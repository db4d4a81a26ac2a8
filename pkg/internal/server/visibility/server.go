package visibility

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const (
	// trustConfigMap is where the API server says how to recognise it and its clients.
	trustConfigMap = "extension-apiserver-authentication"
	timeout        = 10 * time.Second

	requestsPerSecond, requestBurst = 50, 100
)

// withOwnRateLimit gives this API's requests a limit of their own,
// so that neither they nor admissions delay the other.
func withOwnRateLimit(connection *rest.Config) *rest.Config {
	config := rest.CopyConfig(connection)
	config.RateLimiter = nil
	config.QPS, config.Burst = requestsPerSecond, requestBurst
	return config
}

// Server serves the API to callers whom the cluster authenticates and authorises.
type Server struct {
	Address string
	TLS     *tls.Config
	Cluster *rest.Config
	Pending Pending
}

// NeedLeaderElection is false: followers know the order too.
func (*Server) NeedLeaderElection() bool { return false }

// Start serves until ctx ends.
func (s *Server) Start(ctx context.Context) error {
	handler, err := s.withAuth(ctx, routes(s.Pending))
	if err != nil {
		return fmt.Errorf("visibilityServer: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Address)
	if err != nil {
		return fmt.Errorf("visibilityServer: %w", err)
	}
	server := &http.Server{
		Handler: handler, TLSConfig: s.TLS.Clone(), ReadHeaderTimeout: timeout, IdleTimeout: 9 * timeout,
	}
	server.TLSConfig.ClientAuth = tls.RequestClientCert
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("visibilityServer: %w", err)
	}
	return nil
}

// withAuth puts an aggregated API server's authentication and authorisation before the handler.
func (s *Server) withAuth(ctx context.Context, handler http.Handler) (http.Handler, error) {
	cluster, err := kubernetes.NewForConfig(withOwnRateLimit(s.Cluster))
	if err != nil {
		return nil, err
	}
	clientCA, errClient := dynamiccertificates.NewDynamicCAFromConfigMapController(
		"client-ca", metav1.NamespaceSystem, trustConfigMap, "client-ca-file", cluster)
	proxyCA, errProxy := dynamiccertificates.NewDynamicCAFromConfigMapController(
		"proxy-ca", metav1.NamespaceSystem, trustConfigMap, "requestheader-client-ca-file", cluster)
	headers := headerrequest.NewRequestHeaderAuthRequestController(trustConfigMap, metav1.NamespaceSystem, cluster,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")
	if err := errors.Join(errClient, errProxy, headers.RunOnce(ctx)); err != nil {
		return nil, err
	}
	go clientCA.Run(ctx, 1)
	go proxyCA.Run(ctx, 1)
	go headers.Run(ctx, 1)

	proxy := &authenticatorfactory.RequestHeaderConfig{
		CAContentProvider:   proxyCA,
		UsernameHeaders:     headerrequest.StringSliceProviderFunc(headers.UsernameHeaders),
		UIDHeaders:          headerrequest.StringSliceProviderFunc(headers.UIDHeaders),
		GroupHeaders:        headerrequest.StringSliceProviderFunc(headers.GroupHeaders),
		ExtraHeaderPrefixes: headerrequest.StringSliceProviderFunc(headers.ExtraHeaderPrefixes),
		AllowedClientNames:  headerrequest.StringSliceProviderFunc(headers.AllowedClientNames),
	}
	retry := &wait.Backoff{Duration: 500 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Steps: 3}
	authenticator, _, errWho := authenticatorfactory.DelegatingAuthenticatorConfig{
		TokenAccessReviewClient: cluster.AuthenticationV1(), TokenAccessReviewTimeout: timeout, CacheTTL: timeout,
		ClientCertificateCAContentProvider: clientCA, RequestHeaderConfig: proxy, WebhookRetryBackoff: retry,
	}.New()
	authorizer, errMay := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: cluster.AuthorizationV1(), AllowCacheTTL: timeout, DenyCacheTTL: timeout,
		WebhookRetryBackoff: retry,
	}.New()

	codecs := scheme.Codecs.WithoutConversion()
	handler = filters.WithAuthorization(handler, authorizer, codecs)
	handler = filters.WithAuthentication(handler, authenticator, filters.Unauthorized(codecs), nil, proxy)
	paths := &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis"), GrouplessAPIPrefixes: sets.NewString()}
	return filters.WithRequestInfo(handler, paths), errors.Join(errWho, errMay)
}
