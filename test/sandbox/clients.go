package sandbox

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/apis/kueue/v1beta2"
)

var kinds = runtime.NewSchemeBuilder(
	clientgoscheme.AddToScheme,
	apiextensionsv1.AddToScheme,
	v1beta1.AddToScheme,
	v1beta2.AddToScheme,
	v1alpha1.AddToScheme,
)

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// Changes watches the objects of list's kind from now on, in one namespace or, given "", in all.
// It starts at the version of a list. Without one, Kubernetes 1.32 and 1.34 wait for their cache to catch up
// with etcd, and the ready-built etcd cannot tell them that it has.
func (s *Sandbox) Changes(ctx context.Context, list client.ObjectList, namespace string) (watch.Interface, error) {
	if err := s.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	from := &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}
	return s.Client.Watch(ctx, list, &client.ListOptions{Namespace: namespace, Raw: from})
}

// ClientFor returns a client that acts as a user, who may do only what RBAC grants.
func (s *Sandbox) ClientFor(user string, groups ...string) (client.WithWatch, error) {
	config := rest.CopyConfig(s.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return newClient(config)
}

// SignIn returns a client with the token of one of Options.Users.
func (s *Sandbox) SignIn(user string) (client.WithWatch, error) {
	config := rest.CopyConfig(s.Config)
	config.BearerToken = s.tokens[user]
	if config.BearerToken == "" {
		return nil, fmt.Errorf("%q is not in the sandbox's Options.Users", user)
	}
	return newClient(config)
}

// Token returns the bearer token of one of Options.Users.
func (s *Sandbox) Token(user string) string { return s.tokens[user] }

// KubeconfigFor returns the path of a kubeconfig with a ServiceAccount's token.
func (s *Sandbox) KubeconfigFor(ctx context.Context, namespace, serviceAccount string) (string, error) {
	token, err := s.TokenFor(ctx, namespace, serviceAccount)
	if err != nil {
		return "", err
	}
	path := s.path(namespace + "_" + serviceAccount + ".kubeconfig")
	return path, s.writeKubeconfig(path, token)
}

// TokenFor returns a new token of a ServiceAccount.
func (s *Sandbox) TokenFor(ctx context.Context, namespace, serviceAccount string) (string, error) {
	const year = 365 * 24 * time.Hour
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: serviceAccount}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(year.Seconds()))}}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("requesting a token for %s/%s: %w", namespace, serviceAccount, err)
	}
	return request.Status.Token, nil
}

func (s *Sandbox) writeKubeconfig(path, token string) error {
	config := clientcmdapi.NewConfig()
	addContext(config, "allot-sandbox", s.Config.Host, s.Config.CAData, token)
	return clientcmd.WriteToFile(*config, path)
}

// addContext adds a cluster, a user and a context of one name, and makes that context the current one.
func addContext(config *clientcmdapi.Config, name, server string, authority []byte, token string) {
	config.Clusters[name] = &clientcmdapi.Cluster{Server: server, CertificateAuthorityData: authority}
	config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: token}
	config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	config.CurrentContext = name
}
