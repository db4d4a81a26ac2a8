package kube

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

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

// clientKey says what a client is for: the watch of a table, or its writes.
type clientKey struct {
	table  store.Objects
	writes bool
}

// Server implements loop.Server.
type Server struct {
	config *rest.Config
	http   *http.Client
	scheme *runtime.Scheme
	codecs runtime.NegotiatedSerializer
	// oneConnection has writes share the connection of the watches, so that an idle worker keeps no others open.
	oneConnection bool
	// servedAllot is the last answer to Probe.
	servedAllot atomic.Bool

	mu      sync.Mutex
	clients map[clientKey]*rest.RESTClient
}

// NewServer returns a server for the kinds of the scheme, and for unstructured ones.
func NewServer(config *rest.Config, httpClient *http.Client, scheme *runtime.Scheme) *Server {
	return &Server{
		config:  config,
		http:    httpClient,
		clients: map[clientKey]*rest.RESTClient{},
		scheme:  scheme,
		codecs:  serializer.NewCodecFactory(scheme).WithoutConversion(),
	}
}

// client returns the client for a key, which it makes on first use.
func (s *Server) client(key clientKey) (*rest.RESTClient, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.clients[key]; c != nil {
		return c, nil
	}

	c, err := s.newClient(key)
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", key.table.Resource().Kind.Kind, err)
	}
	s.clients[key] = c
	return c, nil
}

func (s *Server) newClient(key clientKey) (*rest.RESTClient, error) {
	kind := key.table.Resource().Kind
	_, untyped := key.table.Example().(*unstructured.Unstructured)

	// Protobuf is the cheapest to decode, but the API server has it only for its own kinds.
	config := rest.CopyConfig(s.config)
	switch {
	case untyped:
		config = dynamic.ConfigFor(config)
	case builtin.Scheme.Recognizes(kind) || kind.Group == apiextensionsv1.GroupName:
		config.NegotiatedSerializer = s.codecs
		config.ContentType = runtime.ContentTypeProtobuf
	default:
		config.NegotiatedSerializer = jsonCodecs{s.codecs, s.scheme}
		config.ContentType = runtime.ContentTypeJSON
	}

	config.GroupVersion = new(kind.GroupVersion())
	config.APIPath = "/apis"
	if kind.Group == "" {
		config.APIPath = "/api"
	}

	if !key.writes || s.oneConnection {
		return rest.RESTClientForConfigAndClient(config, s.http)
	}
	// Writes use HTTP/1.1. HTTP/2 hands each request between several goroutines at both ends, and with so few
	// requests in flight it saves nothing in return.
	config.NextProtos = []string{"http/1.1"}
	return rest.RESTClientFor(config)
}

// strip drops what the manager does not need from an object that was just decoded.
func strip(table store.Objects, obj client.Object) {
	// managedFields are often larger than the rest, and are needed only where they have yet to be corrected.
	if !ownership.Stale(obj) {
		obj.SetManagedFields(nil)
	}
	if more := table.Resource().Strip; more != nil {
		more(obj)
	}
}
