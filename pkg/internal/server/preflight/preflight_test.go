package preflight

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"allot.dev/allot/pkg/internal/object/config"
)

func TestAKubernetesThatIsTooOldIsNamedInOneLine(t *testing.T) {
	for running, want := range map[string]string{
		"v1.30.14-eks-4f2c1": "this cluster runs Kubernetes 1.30.14, and Allot needs 1.31 or later",
		"v1.9.0":             "this cluster runs Kubernetes 1.9.0, and Allot needs 1.31 or later",
		"v1.31.0-gke.100": "Allot needs Workload of kueue.x-k8s.io/v1beta2, which this cluster (Kubernetes 1.31.0) " +
			"does not serve; install Allot's CRDs",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch {
			case r.Method != http.MethodGet:
				t.Errorf("the check wrote to %s", r.URL)
			case r.URL.Path == "/version":
				fmt.Fprintf(w, `{"gitVersion": %q}`, running)
			case r.URL.Path == "/api" || r.URL.Path == "/apis":
				fmt.Fprint(w, "{}")
			default:
				http.NotFound(w, r)
			}
		}))
		NewWithT(t).Expect(Check(t.Context(), &rest.Config{Host: server.URL}, &config.Settings{})).To(MatchError(want))
		server.Close()
	}
}

func TestTheChartAcceptsWhatTheManagerDoes(t *testing.T) {
	chart, err := os.ReadFile("../../../../charts/allot/Chart.yaml")
	NewWithT(t).Expect(string(chart), err).To(ContainSubstring(`kubeVersion: ">=%s.0-0"`, oldest))
}
