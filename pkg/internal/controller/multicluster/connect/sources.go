package connect

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/kubeconfig"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// The types of source.
const (
	fromSecret  = "Secret"
	fromPath    = "Path"
	fromProfile = "ClusterProfile"
)

func sourceType(source kueue.ClusterSource) string {
	switch {
	case source.ClusterProfileRef != nil:
		return fromProfile
	case source.KubeConfig == nil:
		return ""
	case source.KubeConfig.LocationType == kueue.PathLocationType:
		return fromPath
	}
	return fromSecret
}

// description is what a source holds at one moment.
type description struct {
	// refusal is set if it holds nothing.
	refusal *kubeconfig.Refusal
	// content changes whenever the settings do.
	content  []byte
	settings func() (*rest.Config, *kubeconfig.Refusal)
}

func refused(reason kubeconfig.Reason, format string, args ...any) description {
	return description{refusal: kubeconfig.Refuse(reason, format, args...)}
}

func ofKubeconfig(text []byte) description {
	parse := func() (*rest.Config, *kubeconfig.Refusal) { return kubeconfig.Parse(text) }
	return description{content: text, settings: parse}
}

// sources are the objects in the manager's namespace that describe workers.
type sources struct {
	cluster   *store.Cluster
	namespace string
	options   config.MultiKueue
	secrets   *store.Table[*corev1.Secret]
	profiles  *store.Table[*unstructured.Unstructured]
}

func newSources(
	l *loop.Loop, cluster *store.Cluster, clusters *store.Table[*kueue.MultiKueueCluster], options config.Options,
) *sources {
	s := &sources{
		cluster: cluster, namespace: options.Namespace, options: options.MultiKueue,
		secrets: store.NewTable[*corev1.Secret](l.Tracker, store.Resource{
			Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Plural: "secrets",
			Namespace: options.Namespace, Strip: keepKubeconfig,
		}),
		profiles: store.NewTable[*unstructured.Unstructured](l.Tracker, store.Resource{
			Kind: kubeconfig.ProfileKind, Plural: "clusterprofiles", Namespace: options.Namespace,
		}),
	}
	byType := clusters.Index(func(c *kueue.MultiKueueCluster) []string {
		return []string{sourceType(c.Spec.ClusterSource)}
	})
	l.WatchWhile(func() bool { return byType.Has(fromSecret) }, s.secrets)
	l.WatchWhile(func() bool { return byType.Has(fromProfile) && s.profilesUnusable() == nil }, s.profiles)
	return s
}

func keepKubeconfig(obj client.Object) {
	if secret, ok := obj.(*corev1.Secret); ok {
		secret.Annotations = nil // kubectl apply keeps a copy of the data there.
		secret.Data = map[string][]byte{kubeconfig.SecretKey: secret.Data[kubeconfig.SecretKey]}
	}
}

func (s *sources) secret(name string) (_ description, known bool) {
	if !s.secrets.Listed() {
		return description{}, false
	}
	// The name is not quoted, since someone may have put the credentials themselves in its place.
	secret := s.secrets.Get(store.Key{Namespace: s.namespace, Name: name})
	switch {
	case secret == nil:
		return refused(kubeconfig.Unreadable,
			"the Secret that kubeConfig.location names is not in the manager's namespace, %s", s.namespace), true
	case len(secret.Data[kubeconfig.SecretKey]) == 0:
		return refused(kubeconfig.Unreadable,
			"Secret %s has nothing under the key %s", name, kubeconfig.SecretKey), true
	}
	return ofKubeconfig(secret.Data[kubeconfig.SecretKey]), true
}

func (s *sources) profilesUnusable() *kubeconfig.Refusal {
	switch {
	case !s.options.ClusterProfiles:
		return kubeconfig.Refuse(kubeconfig.ProfilesOff, "turn on the manager's feature gate MultiKueueClusterProfile")
	case !s.cluster.Serves(s.profiles.Resource()):
		return kubeconfig.Refuse(kubeconfig.BadProfile,
			"this cluster does not serve ClusterProfiles of %s; install the CRD", kubeconfig.ProfileKind.GroupVersion())
	}
	return nil
}

func (s *sources) profile(name string) (_ description, known bool) {
	if refusal := s.profilesUnusable(); refusal != nil {
		return description{refusal: refusal}, true
	}
	if !s.profiles.Listed() {
		return description{}, false
	}
	profile := s.profiles.Get(store.Key{Namespace: s.namespace, Name: name})
	if profile == nil {
		return refused(kubeconfig.BadProfile,
			"ClusterProfile %s is not in the manager's namespace, %s", name, s.namespace), true
	}

	// An inventory keeps writing the rest of the status, which must not cause a reconnection.
	status, _ := profile.Object["status"].(map[string]any)
	providers, _ := json.Marshal([]any{status["accessProviders"], status["credentialProviders"]}) // it was JSON
	return description{content: providers, settings: func() (*rest.Config, *kubeconfig.Refusal) {
		return kubeconfig.FromProfile(profile, s.options.AccessProviders)
	}}, true
}
