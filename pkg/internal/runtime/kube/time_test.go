package kube_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"allot.dev/allot/pkg/internal/runtime/kube"
)

func TestTheServersTimeIsTheDateOfItsAnswer(t *testing.T) {
	theirs := time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", theirs.Format(http.TimeFormat))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer api.Close()
	server := kube.NewServer(&rest.Config{Host: api.URL}, api.Client(), runtime.NewScheme())
	NewWithT(t).Expect(server.Time(t.Context())).To(BeTemporally("==", theirs))
}
