// Package kube is the loop's link to a real API server.
package kube

import (
	"fmt"
	"net/http"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/object/ownership"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// use is what a client is for.
type use struct {
	table  store.Objects
	writes bool
}

// Server implements loop.Server.
type Server struct {
	config *rest.Config
	http   *http.Client
	scheme *runtime.Scheme
	codecs runtime.NegotiatedSerializer

	mu      sync.Mutex
	clients map[use]*rest.RESTClient
}

// NewServer returns a server for the kinds of the scheme, and for unstructured ones.
func NewServer(config *rest.Config, httpClient *http.Client, scheme *runtime.Scheme) *Server {
	return &Server{
		config: config, http: httpClient, clients: map[use]*rest.RESTClient{},
		scheme: scheme, codecs: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}
}

func (s *Server) client(u use) (*rest.RESTClient, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.clients[u]; c != nil {
		return c, nil
	}
	kind := u.table.Resource().Kind
	config := rest.CopyConfig(s.config)
	switch _, untyped := u.table.Example().(*unstructured.Unstructured); {
	case untyped:
		config = dynamic.ConfigFor(config)
	case builtin.Scheme.Recognizes(kind) || kind.Group == apiextensionsv1.GroupName:
		config.NegotiatedSerializer, config.ContentType = s.codecs, runtime.ContentTypeProtobuf
	default:
		config.NegotiatedSerializer, config.ContentType = jsonCodecs{s.codecs, s.scheme}, runtime.ContentTypeJSON
	}
	config.GroupVersion, config.APIPath = new(kind.GroupVersion()), "/apis"
	if kind.Group == "" {
		config.APIPath = "/api"
	}
	var c *rest.RESTClient
	var err error
	if u.writes {
		// HTTP/2 hands each request between several goroutines at both ends, and few writes are in flight.
		config.NextProtos = []string{"http/1.1"}
		c, err = rest.RESTClientFor(config)
	} else {
		c, err = rest.RESTClientForConfigAndClient(config, s.http)
	}
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", kind.Kind, err)
	}
	s.clients[u] = c
	return c, nil
}

// strip drops what the manager does not need from an object that was just decoded.
func strip(table store.Objects, obj client.Object) {
	if !ownership.Stale(obj) {
		obj.SetManagedFields(nil)
	}
	if more := table.Resource().Strip; more != nil {
		more(obj)
	}
}
