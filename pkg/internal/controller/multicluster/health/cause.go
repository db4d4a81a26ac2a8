package health

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"allot.dev/allot/pkg/internal/object/kubeconfig"
	"allot.dev/allot/pkg/internal/object/spelling"
)

const (
	connectionFailed = "ClientConnectionFailed"
	// maxQuoted bounds what is quoted of a worker's own words.
	maxQuoted = 300
	// GrantRole is the advice for a right that the manager lacks.
	GrantRole = `apply config/worker/role.yaml to it, or run "allot clusters join" again`
)

// Explain returns the reason and the message for a worker that cannot be used.
func Explain(cause error) (reason, message string) {
	if refusal, ok := errors.AsType[*kubeconfig.Refusal](cause); ok {
		return string(refusal.Reason), refusal.Message
	}
	switch {
	case apierrors.IsUnauthorized(cause):
		message = "the worker does not accept the credentials, which may have expired or been revoked; replace them"
	case apierrors.IsForbidden(cause):
		message = "the manager may not list and watch the worker's Workloads; " + GrantRole
	case apierrors.IsNotFound(cause):
		message = "the worker does not serve Workloads of kueue.x-k8s.io/v1beta2; " +
			"install Allot on it, or a Kueue that has that version"
	default:
		message = explainTransport(cause)
	}
	return connectionFailed, message
}

func explainTransport(cause error) string {
	lookup, _ := errors.AsType[*net.DNSError](cause)
	failure, _ := errors.AsType[net.Error](cause)
	switch {
	case is[x509.HostnameError](cause):
		return "the worker's certificate is not for its address; correct the server, or set tls-server-name"
	case is[x509.CertificateInvalidError](cause):
		return "the worker's certificate has expired, or is not valid for a server"
	case is[*tls.CertificateVerificationError](cause):
		return "the worker's certificate is not signed by the authority in certificate-authority-data"
	case is[tls.RecordHeaderError](cause), errors.Is(cause, http.ErrSchemeMismatch):
		return "what answers at the worker's address does not speak TLS"
	case lookup != nil:
		return "the name " + lookup.Name + " cannot be resolved"
	case errors.Is(cause, syscall.ECONNREFUSED):
		return "the worker's address refuses connections"
	case failure != nil && failure.Timeout():
		return "the API server did not answer in time"
	case is[*net.OpError](cause), errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF):
		// The text of these has the port of the one attempt.
		return "the connection to the worker breaks, or there is no route to it"
	}
	if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	return Quote(cause.Error())
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Quote makes one short line of text that comes from a worker.
func Quote(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return spelling.Clip(strings.Join(words, " "), maxQuoted)
}
