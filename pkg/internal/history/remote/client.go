// Package remote is how a manager asks the history server: JSON over TLS, with the same certificate at both ends.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"allot.dev/allot/pkg/internal/history"
)

// The paths of the questions.
const (
	JobsPath  = "/v1/jobs"
	UsagePath = "/v1/usage"
)

// connectTimeout is well within the time that the API server gives a manager to answer.
const connectTimeout = 3 * time.Second

// Request is a question, with what its caller may see.
type Request[Q any] struct {
	Scope history.Scope `json:"scope"`
	Query Q             `json:"query"`
}

// ErrDatabaseDown is the error of a server that is there, but whose database is not.
var ErrDatabaseDown = errors.New("the history's database does not answer")

// Client implements history.Reader.
type Client struct {
	address string
	web     *http.Client
}

// NewClient returns a client of the server at HOST:PORT.
func NewClient(address string, certificate Certificate) *Client {
	// It uses no proxy: the server is in the same namespace.
	transport := &http.Transport{
		DialContext:     (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: certificate.TLS(), TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute,
	}
	return &Client{address: address, web: &http.Client{Transport: transport}}
}

// Jobs implements history.Reader.
func (c *Client) Jobs(ctx context.Context, scope history.Scope, query history.JobsQuery) (*history.JobList, error) {
	return ask[history.JobList](ctx, c, JobsPath, Request[history.JobsQuery]{scope, query})
}

// Usage implements history.Reader.
func (c *Client) Usage(ctx context.Context, scope history.Scope, query history.UsageQuery) (*history.Usage, error) {
	return ask[history.Usage](ctx, c, UsagePath, Request[history.UsageQuery]{scope, query})
}

func ask[A, Q any](ctx context.Context, c *Client, path string, question Request[Q]) (*A, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+c.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// This lets the transport repeat the question if a connection that it had kept turns out to be closed.
	request.Header["Idempotency-Key"] = nil
	response, err := c.web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	switch response.StatusCode {
	case http.StatusOK:
		answer := new(A)
		return answer, json.NewDecoder(response.Body).Decode(answer)
	case http.StatusServiceUnavailable:
		return nil, ErrDatabaseDown
	}
	return nil, fmt.Errorf("the history server says %s", response.Status)
}
