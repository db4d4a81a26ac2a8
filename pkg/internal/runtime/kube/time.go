package kube

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// Time implements loop.Server. It needs no permission, since even a refusal has a Date header.
func (s *Server) Time(ctx context.Context) (time.Time, error) {
	base, _, err := rest.DefaultServerUrlFor(s.config)
	if err != nil {
		return time.Time{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.JoinPath("version").String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	return http.ParseTime(response.Header.Get("Date"))
}
