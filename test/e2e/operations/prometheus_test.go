//go:build e2e

package operations_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
)

// scrapePause keeps a spec that polls within the manager's limit on scrapes.
const scrapePause = time.Second

var prometheus promv1.API

type serviceMonitor struct {
	Selector  metav1.LabelSelector
	Endpoints []struct {
		Port, Scheme, Interval string
		HonorLabels            bool
		Authorization          struct{ Credentials corev1.SecretKeySelector }
		TLSConfig              struct {
			ServerName string
			CA         struct{ Secret corev1.SecretKeySelector }
		}
	}
}

func readMonitor(ctx context.Context) serviceMonitor {
	return fetchSpec[serviceMonitor](ctx, "monitoring.coreos.com/v1", "ServiceMonitor", "metrics")
}

// credentials are those that the ServiceMonitor names.
func credentials(ctx context.Context) *rest.Config {
	read := func(from corev1.SecretKeySelector) []byte {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: from.Name}}
		Eventually(ctx, func() []byte { return fetch(ctx, secret).Data[from.Key] }).ShouldNot(BeEmpty())
		return secret.Data[from.Key]
	}
	endpoint := readMonitor(ctx).Endpoints[0]
	return &rest.Config{
		BearerToken:     string(read(endpoint.Authorization.Credentials)),
		TLSClientConfig: rest.TLSClientConfig{ServerName: endpoint.TLSConfig.ServerName, CAData: read(endpoint.TLSConfig.CA.Secret)},
	}
}

func (r *replica) scrape(ctx context.Context) (string, error) {
	return sandbox.Get(ctx, must(rest.HTTPClientFor(credentials(ctx))), "https://"+r.ports["metrics"].Address()+"/metrics")
}

func (r *replica) has(ctx context.Context, line string) bool {
	text, _ := r.scrape(ctx)
	return strings.Contains(text, line)
}

// startPrometheus does the Prometheus Operator's work: it turns the release's
// ServiceMonitor and PrometheusRule into a configuration.
func startPrometheus(ctx context.Context) {
	monitor, access := readMonitor(ctx), credentials(ctx)
	endpoint := monitor.Endpoints[0]
	var services corev1.ServiceList
	Expect(cluster.Client.List(ctx, &services, client.InNamespace(namespace), client.MatchingLabels(monitor.Selector.MatchLabels))).To(Succeed())
	Expect(services.Items).To(ConsistOf(HaveField("Spec.Ports", ConsistOf(HaveField("Name", endpoint.Port)))))
	target := services.Items[0].Spec.Ports[0].TargetPort.StrVal

	rules := fetchSpec[json.RawMessage](ctx, "monitoring.coreos.com/v1", "PrometheusRule", "alerts")
	config := fmt.Sprintf(`
global: {evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
- job_name: allot
  scheme: %s
  scrape_interval: %s
  honor_labels: %t
  authorization: {credentials_file: %q}
  tls_config: {server_name: %s, ca_file: %q}
  static_configs: [{targets: [%q, %q], labels: {namespace: %s}}]`,
		write("rules.yaml", []byte(rules)), endpoint.Scheme, endpoint.Interval, endpoint.HonorLabels,
		write("scrape-token", access.BearerToken), access.ServerName, write("scrape-ca.crt", access.CAData),
		replicas[0].ports[target].Address(), replicas[1].ports[target].Address(), namespace)

	var port sandbox.Port
	Expect(cluster.ReservePorts(ctx, &port)).To(Succeed())
	process := must(cluster.Run("prometheus", []string{
		program(ctx, "prometheus"), "--config.file=" + write("prometheus.yaml", config),
		"--web.listen-address=" + port.Address(), "--storage.tsdb.path=" + filepath.Join(cluster.Dir, "prometheus"),
	}))
	prometheus = promv1.NewAPI(must(api.NewClient(api.Config{Address: "http://" + port.Address()})))
	Eventually(ctx, query("up == 1")).Should(HaveLen(len(replicas)), process.Log)
}

// query returns a reader of an expression's present values.
func query(expression string) func(context.Context) ([]float64, error) {
	return func(ctx context.Context) (values []float64, err error) {
		result, _, err := prometheus.Query(ctx, expression, time.Now())
		samples, _ := result.(model.Vector)
		for _, sample := range samples {
			values = append(values, float64(sample.Value))
		}
		return values, err
	}
}

var _ = Describe("The alert rules", func() {
	It("fire when they should, and only then", func(ctx context.Context) {
		Expect(run(ctx, "promtool", "test", "rules", "config/monitoring/alerts_test.yaml")).To(ContainSubstring("SUCCESS"))
	})
})
