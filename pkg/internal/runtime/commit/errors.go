package commit

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// code returns the HTTP status that the server answered with, or 0 if it did not.
func code(err error) int32 {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return 0
	}
	return status.Status().Code
}

// refused reports whether the server said for certain that it did not, and would not, do as asked.
func refused(err error) bool {
	code := code(err)
	return code >= 400 && code < 500 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
}

// serverFailed reports whether the server tried the write and failed, which does not say whether it landed.
func serverFailed(err error) bool {
	return code(err) == http.StatusInternalServerError || code(err) == http.StatusGatewayTimeout
}

// webhookFailed reports whether an admission webhook stopped the write by failing, so that it did not land.
//
// Only the API server's words tell that from a failure of its storage. In k8s.io/apiserver, a webhook that cannot be
// reached gives an ErrCallingWebhook, but that type does not cross the wire: it is sent as a plain InternalError, whose
// one cause has no type. A webhook that denies with a 5xx code chooses its own reason and details, and the server adds
// only the start of the message. If the words change, the write counts as unanswered and is repeated, which is safe.
func webhookFailed(err error) bool {
	if code(err) < http.StatusInternalServerError {
		return false
	}
	message := err.Error()
	return strings.Contains(message, "failed calling webhook") || strings.HasPrefix(message, "admission webhook")
}
