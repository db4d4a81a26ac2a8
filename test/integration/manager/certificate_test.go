//go:build integration

package manager_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
)

func secret(ctx context.Context) *corev1.Secret {
	GinkgoHelper()
	return fetch(ctx, &corev1.Secret{ObjectMeta: named("webhook-server-cert")})
}

// trusting returns TLS settings that accept only the Service's certificate from one of the CAs.
func trusting(authorities []byte) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authorities)
	return &tls.Config{RootCAs: roots, ServerName: serviceHost}
}

func (r *replica) handshake(ctx context.Context, config *tls.Config) error {
	connection, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", r.webhook.Address())
	if err != nil {
		return err
	}
	return connection.Close()
}

func (r *replica) scrape(ctx context.Context, authorities []byte, token string) (string, error) {
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: trusting(authorities), DisableKeepAlives: true}}
	if token != "" {
		web.Transport = transport.NewBearerAuthRoundTripper(token, web.Transport)
	}
	return sandbox.Get(ctx, web, "https://"+r.metrics.Address()+"/metrics")
}

func awaitPublished(ctx context.Context) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		current := &corev1.Secret{}
		g.Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: prefix + "webhook-server-cert"}, current)).To(Succeed())
		g.Expect(current.Data["ca.crt"]).NotTo(BeEmpty())
		for _, h := range hooks(ctx) {
			g.Expect(h.bundle).To(Equal(current.Data["ca.crt"]), h.owner.GetName())
		}
	}).Should(Succeed())
	Eventually(callWebhooks).WithArguments(ctx).Should(Succeed())
}

var _ = Describe("The manager's own certificate", func() {
	It("is trusted by the release's webhooks and conversions, and by no others", func(ctx context.Context) {
		other := &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "other"},
			Webhooks: []admissionv1.ValidatingWebhook{{
				Name: "other.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
				ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "other", Name: prefix + "webhook-service"}},
			}},
		}
		Expect(cluster.Client.Create(ctx, other)).To(Succeed())
		r := start(ctx, "")
		awaitPublished(ctx)
		Expect(fetch(ctx, other).Webhooks[0].ClientConfig.CABundle).To(BeEmpty())

		By("keeping it over a restart")
		before := secret(ctx)
		Expect(r.Stop()).To(Succeed())
		launch(ctx, "").awaitReady(ctx)
		Expect(secret(ctx).ResourceVersion).To(Equal(before.ResourceVersion))
	})

	It("is trusted again after the CA bundles are wiped", func(ctx context.Context) {
		start(ctx, "")
		for _, h := range hooks(ctx) {
			h.set(ctx, "caBundle", `""`)
		}
		awaitPublished(ctx)
	})

	It("survives an upgrade of the release", func(ctx context.Context) {
		own := startCluster(ctx)
		must(helm(ctx, own, "install", release, "charts/allot", "--create-namespace"))
		r := launch(ctx, "", "--kubeconfig="+must(own.KubeconfigFor(ctx, namespace, account)))
		r.awaitReady(ctx)
		Expect(r.Stop()).To(Succeed())
		must(helm(ctx, own, "upgrade", release, "charts/allot", "--set=config.waitForPodsReady.timeout=5m"))

		trusted := func(resource, path string) []byte {
			return must(own.Kubectl(ctx, "get", resource, "--namespace="+namespace, "--output=jsonpath={"+path+"}").Output())
		}
		bundle := trusted("secret/"+prefix+"webhook-server-cert", `.data.ca\.crt`)
		Expect(bundle).NotTo(BeEmpty())
		Expect(trusted("crd/workloads.kueue.x-k8s.io", ".spec.conversion.webhook.clientConfig.caBundle")).To(Equal(bundle))
		Expect(trusted("mutatingwebhookconfiguration/"+prefix+"mutating-webhook-configuration", ".webhooks[0].clientConfig.caBundle")).To(Equal(bundle))
	})

	It("is replaced when its Secret is deleted", func(ctx context.Context) {
		r := start(ctx, "")
		before := secret(ctx)
		Expect(cluster.Client.Delete(ctx, before)).To(Succeed())
		awaitPublished(ctx)
		Expect(r.handshake(ctx, trusting(secret(ctx).Data["ca.crt"]))).To(Succeed())
		Expect(r.handshake(ctx, trusting(before.Data["ca.crt"]))).NotTo(Succeed())
	})

	It("gets a successor before it expires, which is trusted before it is served", func(ctx context.Context) {
		chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: serviceHost, MaxAge: 24 * time.Hour})
		Expect(err).NotTo(HaveOccurred())
		expiring := secret(ctx)
		expiring.Data = map[string][]byte{"tls.crt": chain, "tls.key": key, "ca.crt": chain}
		Expect(cluster.Client.Update(ctx, expiring)).To(Succeed())

		r := start(ctx, "")
		awaitPublished(ctx)
		rotating := secret(ctx)
		successor := rotating.Data["next.crt"]
		Expect(successor).NotTo(BeEmpty())
		Expect(r.handshake(ctx, trusting(chain))).To(Succeed())

		By("serving the successor once the first is unusable, with no change to what is trusted")
		bundle := rotating.Data["ca.crt"]
		delete(rotating.Data, "tls.key")
		Expect(cluster.Client.Update(ctx, rotating)).To(Succeed())
		Eventually(r.handshake).WithArguments(ctx, trusting(successor)).Should(Succeed())
		Expect(r.handshake(ctx, trusting(bundle))).To(Succeed())
		Expect(secret(ctx).Data["ca.crt"]).To(Equal(bundle))
	})

	It("is served under the configured TLS options", func(ctx context.Context) {
		r := launch(ctx, "tls: {minVersion: VersionTLS13, curvePreferences: [24]}")
		r.awaitReady(ctx)
		config := trusting(secret(ctx).Data["ca.crt"])
		Expect(r.handshake(ctx, config)).To(Succeed())

		old, otherCurve := config.Clone(), config.Clone()
		old.MaxVersion, otherCurve.CurvePreferences = tls.VersionTLS12, []tls.CurveID{tls.X25519}
		Expect(r.handshake(ctx, old)).To(MatchError(ContainSubstring("protocol version")))
		Expect(r.handshake(ctx, otherCurve)).To(MatchError(ContainSubstring("handshake failure")))
	})
})

var _ = Describe("Metrics", func() {
	It("are served only to callers that RBAC allows", func(ctx context.Context) {
		Expect(cluster.Apply(ctx, `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: prometheus}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: bystander}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: prometheus}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: `+prefix+`metrics-reader}
subjects: [{kind: ServiceAccount, name: prometheus, namespace: default}]
`)).To(Succeed())
		r := launch(ctx, "")
		r.awaitReady(ctx)
		scrapeAs := func(name string) (string, error) {
			return r.scrape(ctx, secret(ctx).Data["ca.crt"], must(clientcmd.BuildConfigFromFlags("", must(cluster.KubeconfigFor(ctx, "default", name)))).BearerToken)
		}

		Eventually(scrapeAs).WithArguments("prometheus").Should(ContainSubstring("rest_client_requests_total"))
		Expect(scrapeAs("bystander")).Error().To(MatchError(HavePrefix("403")))
		Expect(r.scrape(ctx, secret(ctx).Data["ca.crt"], "")).Error().To(MatchError(HavePrefix("401")))

		By("turning away a caller that scrapes without pause")
		Eventually(func() error {
			_, err := r.scrape(ctx, secret(ctx).Data["ca.crt"], "")
			return err
		}).WithPolling(time.Millisecond).Should(MatchError(HavePrefix("429")))
	})
})
