//go:build e2e && linux

package e2e_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueuev1beta1 "allot.dev/allot/apis/kueue/v1beta1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

var _ = Describe("Installed by Helm beside cert-manager, and run from its image, the manager", Ordered, func() {
	const namespace = "batch-system"
	var (
		pod                      *sandbox.Pod
		webhook, health, metrics sandbox.Port
	)
	secretKey := client.ObjectKey{Namespace: namespace, Name: "allot-serving-cert"}

	// callWebhooks has the API server convert, mutate and validate a queue, and stores nothing.
	callWebhooks := func(ctx context.Context) ([]string, error) {
		queue := &kueuev1beta1.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: "trial"}}
		err := cluster.Client.Create(ctx, queue, client.DryRunAll)
		return queue.Finalizers, err
	}
	// servesIssued passes, and gives the certificate's serial number, if the manager serves what is in the Secret.
	servesIssued := func(g Gomega, ctx context.Context) string {
		var secret corev1.Secret
		g.Expect(cluster.Client.Get(ctx, secretKey, &secret)).To(Succeed())
		g.Expect(secret.Annotations).To(HaveKeyWithValue("cert-manager.io/issuer-name", "allot-ca"))
		issued, err := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pod.RefreshVolumes(ctx)).To(Succeed())

		trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "allot-webhook-service." + namespace + ".svc"}
		trust.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"])
		connection, err := (&tls.Dialer{Config: trust}).DialContext(ctx, "tcp", webhook.Address())
		g.Expect(err).NotTo(HaveOccurred())
		defer connection.Close()
		g.Expect(connection.(*tls.Conn).ConnectionState().PeerCertificates[0].SerialNumber).To(Equal(issued[0].SerialNumber))
		return issued[0].SerialNumber.String()
	}

	BeforeAll(func() { need("bwrap") })
	story.UseCluster(&cluster, sandbox.Options{WithoutAllot: true, FromImage: true, Operators: []*sandbox.Operator{sandbox.CertManager}})
	BeforeAll(func(ctx SpecContext) {
		Expect(cluster.ReservePorts(ctx, &webhook, &health, &metrics)).To(Succeed())
		helm, err := sandbox.Program(ctx, GinkgoWriter, "helm")
		Expect(err).NotTo(HaveOccurred())
		install := exec.CommandContext(ctx, helm, "install", "allot", "charts/allot", "--kubeconfig="+cluster.Kubeconfig,
			"--namespace="+namespace, "--create-namespace", "--set=certManager.enabled=true",
			fmt.Sprintf("--set=config.webhook.host=127.0.0.1,config.webhook.port=%d", webhook),
			"--set=config.health.healthProbeBindAddress="+health.Address(), "--set=config.metrics.bindAddress="+metrics.Address())
		install.Dir, install.Env = cluster.Root, []string{"HOME=" + cluster.Dir}
		output, err := install.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)

		pod, err = cluster.RunDeployment(ctx, client.ObjectKey{Namespace: namespace, Name: "allot-controller-manager"})
		Expect(err).NotTo(HaveOccurred())
	})
	BeforeEach(func() {
		pod.LogOnFailure(GinkgoT())
		cluster.Operators[sandbox.CertManager].LogOnFailure(GinkgoT())
	})

	It("has only the image's files and its mounts, read-only, as the image's user and on loopback", func() {
		proc := fmt.Sprint("/proc/", pod.PID())
		Expect(os.ReadDir(proc + "/root")).To(ConsistOf(
			HaveField("Name()", "LICENSE"), HaveField("Name()", "allot-manager"),
			HaveField("Name()", "dev"), HaveField("Name()", "etc"), HaveField("Name()", "proc"), HaveField("Name()", "var")))
		Expect(filepath.Glob(proc + "/root/etc/*")).To(ConsistOf(HaveSuffix("/allot"), HaveSuffix("/allot-certificate")))
		Expect(os.ReadFile(proc + "/mounts")).To(MatchRegexp(`(?m)^\S+ / \S+ ro[, ]`))
		Expect(os.ReadFile(proc + "/uid_map")).To(MatchRegexp(`^\s*65532\s`))
		Expect(os.ReadFile(proc + "/cmdline")).To(BeEquivalentTo("/allot-manager\x00--config=/etc/allot/controller_manager_config.yaml\x00"))
		Expect(os.ReadFile(proc + "/environ")).NotTo(ContainSubstring("KUBECONFIG"))
		story.ExpectLoopback(Default, "the manager", pod.Process)
	})

	It("serves cert-manager's certificate, which the API server trusts, and the next one without a restart", func(ctx SpecContext) {
		var first string
		Eventually(ctx, func(g Gomega) { first = servesIssued(g, ctx) }).Should(Succeed())
		Eventually(ctx, callWebhooks).Should(ContainElement(kueue.ResourceInUseFinalizerName))

		Expect(cluster.Client.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secretKey.Name}})).To(Succeed())
		Eventually(ctx, servesIssued).ShouldNot(Equal(first))
		Expect(callWebhooks(ctx)).To(ContainElement(kueue.ResourceInUseFinalizerName))
	})

	It("stops cleanly when it is told to, and was never refused a request", func() {
		Expect(pod.Stop()).To(Succeed())
		Expect(pod.Log()).NotTo(ContainSubstring("forbidden"))
	})
})
