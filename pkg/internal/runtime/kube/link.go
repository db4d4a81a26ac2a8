package kube

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// NewLink returns the way to another cluster, as a loop.Link. It makes no request.
func NewLink(config *rest.Config, scheme *runtime.Scheme) (*Server, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	// A redirect would take the credentials to whatever host it names.
	direct := *httpClient
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	s := NewServer(config, &direct, scheme)
	s.oneConnection = true
	return s, nil
}

// Follow implements loop.Link.
func (s *Server) Follow(
	ctx context.Context, table store.Objects, listed func([]client.Object, string), changed func(client.Object, bool),
) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// A reflector that cannot connect ignores ctx for a while, so it is not waited for.
	go s.watch(ctx, relay{table, listed, changed}, fail)
	<-ctx.Done()
	return context.Cause(ctx)
}

// Probe implements loop.Link. Every user who is logged in may read the list of a group's resources.
func (s *Server) Probe(ctx context.Context) (bool, error) {
	base, _, err := rest.DefaultServerUrlFor(s.config)
	if err != nil {
		return false, err
	}
	address := base.JoinPath("apis", allot.GroupVersion.Group, allot.GroupVersion.Version)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return false, err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()

	switch response.StatusCode {
	case http.StatusOK:
		s.servedAllot.Store(true)
		return true, nil
	case http.StatusNotFound, http.StatusForbidden:
		s.servedAllot.Store(false)
		return false, nil
	case http.StatusTooManyRequests: // busy, but there
		return s.servedAllot.Load(), nil
	case http.StatusUnauthorized:
		return false, apierrors.NewUnauthorized("the API server does not accept the credentials")
	}
	return false, fmt.Errorf("the API server answered with the status %d", response.StatusCode)
}
