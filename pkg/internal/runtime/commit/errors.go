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
// Only the API server's words tell that from a failure of its storage.
func webhookFailed(err error) bool {
	return code(err) >= http.StatusInternalServerError &&
		(strings.Contains(err.Error(), "failed calling webhook") || strings.HasPrefix(err.Error(), "admission webhook"))
}
