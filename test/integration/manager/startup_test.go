//go:build integration

package manager_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueuev1beta1 "allot.dev/allot/apis/kueue/v1beta1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// withhold takes from the manager the rules that name a resource, and returns a function that gives them back.
func withhold(ctx context.Context, resource string) func(context.Context) {
	role := fetch(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: prefix + "manager-role"}})
	whole := role.DeepCopy()
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })
	Expect(cluster.Client.Update(ctx, role)).To(Succeed())
	restore := func(ctx context.Context) {
		whole.ResourceVersion = ""
		Expect(cluster.Client.Update(ctx, whole)).To(Succeed())
	}
	DeferCleanup(restore)
	return restore
}

var _ = Describe("Start-up", func() {
	DescribeTable("stops at bad input, with the field and the fix",
		func(ctx context.Context, config, flag, message string) {
			Expect(launch(ctx, config, strings.Fields(flag)...).failure()).To(ContainSubstring(message))
		},
		Entry("a misspelt field", "waitForPodsReady: {timeOut: 5m}", "", "waitForPodsReady.timeOut: unknown field; remove it, or use one of: blockAdmission,"),
		Entry("a feature that is not built", "", "--feature-gates=MultiKueue=true", "MultiKueue: Allot does not have MultiKueue; set it to false"),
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
			restore := withhold(ctx, resource)
			r := launch(ctx, "")
			Eventually(r.Log).Should(MatchRegexp(resource + `\S* is forbidden`))
			Eventually(r.probe).WithArguments(ctx, "/healthz").Should(Succeed())
			Consistently(r.probe, "1s").WithArguments(ctx, "/readyz").Should(MatchError(HavePrefix("500")))
			restore(ctx)
			r.awaitReady(ctx)
		},
		Entry("make itself trusted", "validatingwebhookconfigurations"),
		Entry("read the cluster", "workloads"),
	)

	DescribeTable("gives up on reading the cluster after controller.cacheSyncTimeout",
		func(ctx context.Context, resource string) {
			withhold(ctx, resource)
			Expect(launch(ctx, "controller: {cacheSyncTimeout: 2000000000}").failure()).To(ContainSubstring("controller.cacheSyncTimeout: not ready after 2s"))
		},
		Entry("for the controllers", "workloads"),
		Entry("for the webhooks", "namespaces"),
	)

	It("stops when told to, even if it never became ready", func(ctx context.Context) {
		withhold(ctx, "namespaces")
		r := launch(ctx, "")
		Eventually(r.Log).Should(ContainSubstring("namespaces is forbidden"))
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
