package kubeconfig

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// SecretKey is the key under which a Secret holds a kubeconfig.
	SecretKey = "kubeconfig"
	// MaxSize is what a Secret can hold.
	MaxSize = 1 << 20
)

// Reason is the reason of a MultiKueueCluster's Active condition.
type Reason string

// The reasons for which a description is refused.
const (
	// Unreadable means that the kubeconfig is not there.
	Unreadable Reason = "BadKubeConfig"
	// Insecure means that it breaks a rule of this package, or cannot be parsed.
	Insecure Reason = "InsecureKubeConfig"
	// Unusable means that it lacks something, or has a malformed certificate.
	Unusable Reason = "BadRestConfig"
	// BadProfile means that the ClusterProfile is not there, or offers no provider that the manager has.
	BadProfile Reason = "BadClusterProfile"
	// ProfilesOff means that the gate for ClusterProfiles is off.
	ProfilesOff Reason = "MultiKueueClusterProfileFeatureDisabled"
)

// Refusal says why a description cannot be used. Its message is safe to show to anyone.
type Refusal struct {
	Reason  Reason
	Message string
}

func (r *Refusal) Error() string { return string(r.Reason) + ": " + r.Message }

// Refuse returns a refusal. The arguments must not come from a kubeconfig.
func Refuse(reason Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Parse returns the settings of a kubeconfig's current context.
func Parse(text []byte) (*rest.Config, *Refusal) {
	if len(text) > MaxSize {
		return nil, Refuse(Unreadable, "the kubeconfig is over the limit of 1 MiB")
	}
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, Refuse(Insecure, `the kubeconfig cannot be parsed; "kubectl config view" on it shows where`)
	}
	if refusal := checkEntries(file); refusal != nil {
		return nil, refusal
	}

	context := file.Contexts[file.CurrentContext]
	if context == nil {
		return nil, Refuse(Unusable, "the kubeconfig's current-context is not set, or is none of its contexts")
	}
	cluster, user := file.Clusters[context.Cluster], file.AuthInfos[context.AuthInfo]
	if cluster == nil || user == nil {
		return nil, Refuse(Unusable, "the kubeconfig's current context names a cluster or a user that it does not have")
	}
	if cluster.ProxyURL != "" {
		return nil, forbidden("proxy-url", "set HTTPS_PROXY for the manager")
	}
	config, refusal := forServer(cluster)
	if refusal != nil {
		return nil, refusal
	}
	if refusal := signIn(config, user); refusal != nil {
		return nil, refusal
	}
	return config, nil
}

func forbidden(field, instead string) *Refusal {
	return Refuse(Insecure, "the kubeconfig has %s, which is not allowed; %s", field, instead)
}

// checkEntries refuses what is not allowed even outside the current context.
func checkEntries(file *clientcmdapi.Config) *Refusal {
	for _, name := range slices.Sorted(maps.Keys(file.Clusters)) {
		switch cluster := file.Clusters[name]; {
		case cluster.InsecureSkipTLSVerify:
			return forbidden("insecure-skip-tls-verify", "give certificate-authority-data")
		case cluster.CertificateAuthority != "":
			return forbidden("a path in certificate-authority", "give certificate-authority-data")
		case cluster.Server == "":
			return forbidden("a cluster without a server", "give its https address")
		}
	}
	for _, user := range file.AuthInfos {
		if user.TokenFile != "" {
			return forbidden("tokenFile", "give the token itself")
		}
	}
	return nil
}

// forServer returns settings that have no credentials yet.
func forServer(cluster *clientcmdapi.Cluster) (*rest.Config, *Refusal) {
	server, err := url.Parse(strings.TrimSpace(cluster.Server))
	switch {
	case err != nil || server.Scheme != "https":
		return nil, Refuse(Insecure, "the server's address must be a URL that starts with https://")
	case server.User != nil || server.RawQuery != "" || server.Fragment != "":
		return nil, Refuse(Insecure, "the server's address may have no user, password, query or fragment")
	case !isHost(server.Hostname()):
		return nil, Refuse(Insecure, "the server's host is neither an IP address nor a DNS name")
	}
	authority := cluster.CertificateAuthorityData
	if len(authority) > 0 && !x509.NewCertPool().AppendCertsFromPEM(authority) {
		return nil, Refuse(Unusable, "certificate-authority-data has no certificate in PEM")
	}

	config := &rest.Config{
		Host:               server.String(),
		TLSClientConfig:    rest.TLSClientConfig{CAData: authority, ServerName: cluster.TLSServerName},
		DisableCompression: cluster.DisableCompression,
	}
	config.Wrap(confineTo(server.Host))
	return config, nil
}

func isHost(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(name, ".")))) == 0
}

// signIn adds a user's credentials to the settings.
func signIn(config *rest.Config, user *clientcmdapi.AuthInfo) *Refusal {
	const useToken = `give a ServiceAccount's token, as "allot clusters join" does`
	// A token that was read from a file often ends in a newline.
	token := strings.TrimSpace(user.Token)
	hasCertificate := len(user.ClientCertificateData)+len(user.ClientKeyData) > 0
	switch {
	case user.Exec != nil:
		return forbidden("exec", useToken)
	case user.AuthProvider != nil:
		return forbidden("auth-provider", useToken)
	case user.Username != "" || user.Password != "":
		return forbidden("a username or password", useToken)
	case user.ClientCertificate != "" || user.ClientKey != "":
		return forbidden("a path in client-certificate or client-key", "give the data of both")
	case token == "" && !hasCertificate:
		return Refuse(Unusable, "the kubeconfig's user has no credentials; %s", useToken)
	case !httpguts.ValidHeaderFieldValue(token):
		return Refuse(Unusable, "the kubeconfig's token has a line break or a control character in it")
	}
	if hasCertificate {
		if _, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData); err != nil {
			return Refuse(Unusable, "client-certificate-data and client-key-data are not a matching pair in PEM")
		}
	}

	config.BearerToken = token
	config.CertData, config.KeyData = user.ClientCertificateData, user.ClientKeyData
	config.Impersonate = rest.ImpersonationConfig{
		UserName: user.Impersonate, UID: user.ImpersonateUID,
		Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra,
	}
	return nil
}

// Write returns a kubeconfig that Parse accepts, if the cluster's entry is one that it accepts.
func Write(name string, cluster *clientcmdapi.Cluster, token string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}
