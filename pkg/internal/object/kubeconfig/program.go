package kubeconfig

import (
	"errors"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
)

var errProgramOutput = errors.New("getting credentials: the access provider's program did not print an ExecCredential")

// withProgramGuarded returns settings like the given ones, whose requests go through a programGuard.
func withProgramGuarded(settings *rest.Config) (*rest.Config, error) {
	transport, err := rest.TransportFor(settings)
	if err != nil {
		return nil, err
	}
	return &rest.Config{Host: settings.Host, Transport: programGuard{transport}}, nil
}

// programGuard lies above the layer of client-go that runs a credential program. That layer waits for the program
// however long it takes, and its errors quote what the program has printed.
type programGuard struct{ next http.RoundTripper }

func (g programGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	results := make(chan result)
	go func() {
		response, err := g.next.RoundTrip(request)
		select {
		case results <- result{response, err}:
		case <-request.Context().Done():
			if response != nil {
				response.Body.Close()
			}
		}
	}()

	select {
	case <-request.Context().Done():
		return nil, request.Context().Err()
	case r := <-results:
		if r.err != nil && strings.Contains(r.err.Error(), "decoding stdout") {
			return nil, errProgramOutput
		}
		return r.response, r.err
	}
}
