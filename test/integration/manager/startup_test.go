//go:build integration

package manager_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueuev1beta1 "allot.dev/allot/apis/kueue/v1beta1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// obstruct puts a proxy before the API server that fails every read of a resource. It returns the flag
// by which a manager uses the proxy, and a function that ends the failures.
func obstruct(resource string) (flag string, relent func()) {
	direct := must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(direct.Host)))
	proxy.Transport, proxy.FlushInterval = must(rest.TransportFor(direct)), -1
	proxy.ErrorLog = log.New(GinkgoWriter, "", 0)
	var relented atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if path.Base(request.URL.Path) == resource && !relented.Load() {
			http.Error(w, resource+" are obstructed", http.StatusInternalServerError)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	DeferCleanup(server.Close)
	file := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(file, fmt.Appendf(nil, `{current-context: proxy, contexts: [{name: proxy, context: {cluster: proxy}}],
		clusters: [{name: proxy, cluster: {server: %q}}]}`, server.URL), 0o600)).To(Succeed())
	return "--kubeconfig=" + file, func() { relented.Store(true) }
}

var _ = Describe("Start-up", func() {
	DescribeTable("stops at bad input, with the field and the fix",
		func(ctx context.Context, config, flag, message string) {
			Expect(launch(ctx, config, strings.Fields(flag)...).failure()).To(ContainSubstring(message))
		},
		Entry("a misspelt field", "waitForPodsReady: {timeOut: 5m}", "", "waitForPodsReady.timeOut: unknown field; remove it, or use one of: blockAdmission,"),
		Entry("a feature that is not built", "", "--feature-gates=CustomMetricLabels=true", "CustomMetricLabels: Allot does not have custom labels on metrics; set it to false"),
		Entry("a gate without a value", "", "--feature-gates=MultiKueue", "-feature-gates"),
		Entry("a file without its flag", "", "manager.yaml", "name the configuration with --config"),
		Entry("a missing file", "", "--config=absent.yaml", "absent.yaml: no such file"),
		Entry("a missing certificate", "{internalCertManagement: {enable: false}, webhook: {certDir: absent}}", "", "put tls.crt and tls.key in absent"),
	)

	It("warns of a field that it has no need of, and runs", func(ctx context.Context) {
		r := launch(ctx, "controller: {groupKindConcurrency: {Job.batch: 5}}", "--feature-gates=VisibilityOnDemand=false", "--zap-encoder=console")
		r.awaitReady(ctx)
		Expect(r.Log()).To(ContainSubstring("\tWarning: controller.groupKindConcurrency has no effect"))
		Expect(r.Stop()).To(Succeed())
	})

	It("serves probes and profiles where it is told to", func(ctx context.Context) {
		var pprof sandbox.Port
		Expect(cluster.ReservePorts(ctx, &pprof)).To(Succeed())
		r := launch(ctx, fmt.Sprintf(`{health: {readinessEndpointName: ready, livenessEndpointName: alive}, metrics: {bindAddress: "0"}, pprofBindAddress: %q}`, pprof.Address()))
		Eventually(r.probe).WithArguments(ctx, "/ready").Should(Succeed())
		Expect(r.probe(ctx, "/alive")).To(Succeed())
		Expect(r.probe(ctx, "/readyz")).To(MatchError(HavePrefix("404")))
		Expect(sandbox.Get(ctx, http.DefaultClient, "http://"+pprof.Address()+"/debug/pprof/")).To(ContainSubstring("goroutine"))
		Expect(r.Log()).NotTo(ContainSubstring("metrics server"))
	})

	DescribeTable("is alive but not ready until it can do its work",
		func(ctx context.Context, resource string) {
			flag, relent := obstruct(resource)
			r := launch(ctx, "", flag)
			Eventually(r.Log).Should(ContainSubstring(resource + " are obstructed"))
			Eventually(r.probe).WithArguments(ctx, "/healthz").Should(Succeed())
			Consistently(r.probe, "1s").WithArguments(ctx, "/readyz").Should(MatchError(HavePrefix("500")))
			relent()
			r.awaitReady(ctx)
		},
		Entry("make itself trusted", "validatingwebhookconfigurations"),
		Entry("read the cluster", "workloads"),
	)

	DescribeTable("gives up on reading the cluster after controller.cacheSyncTimeout",
		func(ctx context.Context, resource string) {
			flag, _ := obstruct(resource)
			Expect(launch(ctx, "controller: {cacheSyncTimeout: 2000000000}", flag).failure()).To(ContainSubstring("controller.cacheSyncTimeout: not ready after 2s"))
		},
		Entry("for the controllers", "workloads"),
		Entry("for the webhooks", "namespaces"),
	)

	It("stops when told to, even if it never became ready", func(ctx context.Context) {
		flag, _ := obstruct("namespaces")
		r := launch(ctx, "", flag)
		Eventually(r.Log).Should(ContainSubstring("namespaces are obstructed"))
		Expect(r.Stop()).To(Succeed())
	})

	It("becomes ready when it cannot read the cluster without its own conversion webhook", func(ctx context.Context) {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "localqueues.kueue.x-k8s.io"}}
		store := func(version string) {
			for i := range fetch(ctx, crd).Spec.Versions {
				crd.Spec.Versions[i].Storage = crd.Spec.Versions[i].Name == version
			}
			Expect(cluster.Client.Update(ctx, crd)).To(Succeed())
		}

		By("leaving a v1beta1 object in storage, as an older Kueue did")
		store("v1beta1")
		old := &kueuev1beta1.LocalQueue{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "old"}}
		old.Spec.ClusterQueue = "any"
		// With no manager to convert it, this succeeds only once v1beta1 is what is stored.
		Eventually(func() error { return cluster.Client.Create(ctx, old) }).Should(Succeed())
		store("v1beta2")
		read := func() error { return cluster.Client.Get(ctx, client.ObjectKeyFromObject(old), &kueue.LocalQueue{}) }
		Expect(read()).NotTo(Succeed())

		By("calling the manager only once it is ready, as a Service does")
		start(ctx, "")
		Eventually(read).Should(Succeed())

		Eventually(func() error { return cluster.Client.Delete(ctx, old) }).Should(Succeed())
		migrated := client.RawPatch(types.MergePatchType, []byte(`{"status": {"storedVersions": ["v1beta2"]}}`))
		Expect(cluster.Client.Status().Patch(ctx, crd, migrated)).To(Succeed())
	})
})
