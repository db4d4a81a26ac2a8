package kubeconfig

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"k8s.io/client-go/transport"
)

// maxErrorSize is how much of a failed request's reply is read.
const maxErrorSize = 1 << 20

// ErrRedirected is the error of a request that a server has sent elsewhere.
var ErrRedirected = errors.New("the server redirects to another address, and credentials are not sent there")

// confined lies below client-go's own layers, and so sees each request with its credentials.
type confined struct {
	host string
	next http.RoundTripper
}

func confineTo(host string) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper { return confined{host, next} }
}

func (c confined) RoundTrip(request *http.Request) (*http.Response, error) {
	// client-go follows redirects, and adds the token again wherever they lead.
	if request.URL.Scheme != "https" || request.URL.Host != c.host {
		return nil, ErrRedirected
	}
	response, err := c.next.RoundTrip(request)
	token, bearer := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if err != nil || !bearer || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}

	// A gateway's error page may quote the request, and errors end up in logs, statuses and Events.
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorSize))
	if err != nil {
		return nil, err
	}
	// The length stays, as a reply in protobuf has it written down.
	body = bytes.ReplaceAll(body, []byte(token), bytes.Repeat([]byte("*"), len(token)))
	response.Body = io.NopCloser(bytes.NewReader(body))
	if location := response.Header.Get("Location"); strings.Contains(location, token) {
		return nil, ErrRedirected
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections below, to close them.
func (c confined) WrappedRoundTripper() http.RoundTripper { return c.next }
