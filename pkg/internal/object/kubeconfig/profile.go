package kubeconfig

import (
	"net/http"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"allot.dev/allot/pkg/internal/object/config"
)

// ProfileKind is the kind by which a cluster inventory describes a cluster.
var ProfileKind = schema.GroupVersionKind{Group: "multicluster.x-k8s.io", Version: "v1alpha1", Kind: "ClusterProfile"}

// execExtension is the extension of a cluster's entry that client-go passes to the credential program.
const execExtension = "client.authentication.k8s.io/exec"

// clusterProfile is the part of a ClusterProfile that says how to reach the cluster.
type clusterProfile struct {
	Status struct {
		AccessProviders []offer `json:"accessProviders"`
		// CredentialProviders is the older name.
		CredentialProviders []offer `json:"credentialProviders"`
	} `json:"status"`
}

type offer struct {
	Name    string              `json:"name"`
	Cluster clientcmdv1.Cluster `json:"cluster"`
}

// FromProfile returns the settings for the first of the manager's providers that a ClusterProfile offers.
// The profile gives the address. The program, its arguments and its environment are only ever the manager's own.
func FromProfile(profile *unstructured.Unstructured, providers []config.AccessProvider) (*rest.Config, *Refusal) {
	var typed clusterProfile
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(profile.Object, &typed); err != nil {
		return nil, Refuse(BadProfile, "the access providers of ClusterProfile %s are malformed", profile.GetName())
	}
	offers := slices.Concat(typed.Status.AccessProviders, typed.Status.CredentialProviders)
	for _, provider := range providers {
		if at := slices.IndexFunc(offers, func(o offer) bool { return o.Name == provider.Name }); at >= 0 {
			return withProvider(offers[at].Cluster, provider.Exec)
		}
	}
	return nil, Refuse(BadProfile,
		"ClusterProfile %s offers none of the manager's multiKueue.clusterProfile.accessProviders", profile.GetName())
}

func withProvider(cluster clientcmdv1.Cluster, program clientcmdapi.ExecConfig) (*rest.Config, *Refusal) {
	if cluster.InsecureSkipTLSVerify || cluster.CertificateAuthority != "" {
		return nil, Refuse(Unusable, "the ClusterProfile has insecure-skip-tls-verify or a path in "+
			"certificate-authority, which are not allowed; give certificate-authority-data")
	}
	settings, refusal := forServer(&clientcmdapi.Cluster{
		Server: cluster.Server, TLSServerName: cluster.TLSServerName,
		CertificateAuthorityData: cluster.CertificateAuthorityData, DisableCompression: cluster.DisableCompression,
	})
	if refusal != nil {
		return nil, &Refusal{Reason: Unusable, Message: refusal.Message}
	}

	// An inventory often reaches its clusters through a proxy. That only carries TLS, and so sees no credentials.
	if cluster.ProxyURL != "" {
		proxy, err := url.Parse(cluster.ProxyURL)
		if err != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme) {
			return nil, Refuse(Unusable, "the ClusterProfile's proxy-url must be an http, https or socks5 URL")
		}
		settings.Proxy = http.ProxyURL(proxy)
	}
	for _, extension := range cluster.Extensions {
		if extension.Name == execExtension {
			program.Config = &runtime.Unknown{Raw: extension.Extension.Raw, ContentType: runtime.ContentTypeJSON}
		}
	}
	settings.ExecProvider = &program
	guarded, err := withProgramGuarded(settings)
	if err != nil {
		return nil, Refuse(Unusable, "no client can be made from the ClusterProfile and its access provider")
	}
	return guarded, nil
}
