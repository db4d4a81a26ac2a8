//go:build e2e

package peer_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/test/sandbox"
)

// configKey is where either manager's ConfigMap has its configuration.
const configKey = "controller_manager_config.yaml"

// A deployment is one manager's install. Simulated nodes run nothing, so the test plays the
// kubelet: it runs the program as the install's ServiceAccount, with its ConfigMap and Secret.
type deployment struct {
	site          *site
	name, program string

	process         *sandbox.Process
	running         bool
	webhook, health sandbox.Port
	// predecessor held the lease when the program was started.
	predecessor string
}

func (d *deployment) key(suffix string) client.ObjectKey {
	return client.ObjectKey{Namespace: d.name + "-system", Name: d.name + "-" + suffix}
}

func (d *deployment) certDir() string { return filepath.Join(d.site.Dir, d.name+"-certs") }

func (d *deployment) sync(ctx context.Context) {
	GinkgoHelper()
	var stored appsv1.Deployment
	err := d.site.Client.Get(ctx, d.key("controller-manager"), &stored)
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	wanted := err == nil && *stored.Spec.Replicas > 0
	switch {
	case wanted == d.running:
	case !wanted:
		_ = d.process.Stop() // However it ends, it has ended.
	case d.process == nil:
		d.predecessor = d.site.leader(ctx)
		d.launch(ctx)
	default:
		d.predecessor = d.site.leader(ctx)
		Expect(d.process.Start()).To(Succeed())
	}
	d.running = wanted
}

func (d *deployment) launch(ctx context.Context) {
	GinkgoHelper()
	var metrics sandbox.Port
	Expect(d.site.ReservePorts(ctx, &d.webhook, &d.health, &metrics)).To(Succeed())
	var stored corev1.ConfigMap
	Expect(d.site.Client.Get(ctx, d.key("manager-config"), &stored)).To(Succeed())

	// Every listener is on loopback, or off. The lease outlasts the stalls of a busy machine.
	layers := []string{fmt.Sprintf(`
webhook: {host: 127.0.0.1, port: %d}
health: {healthProbeBindAddress: %q}
metrics: {bindAddress: %q}
pprofBindAddress: null
leaderElection: {leaseDuration: 60s, renewDeadline: 50s}`, d.webhook, d.health.Address(), metrics.Address())}
	if d == d.site.kueue {
		// In a pod, it would know its namespace and have its Secret mounted.
		layers = append(layers, fmt.Sprintf(`
namespace: kueue-system
leaderElection: {resourceNamespace: kueue-system}
webhook: {certDir: %q}
visibilityServer: {bindAddress: 127.0.0.1}
featureGates: {VisibilityOnDemand: false}`, d.certDir()))
		Expect(os.Mkdir(d.certDir(), 0o700)).To(Succeed())
	}
	file := filepath.Join(d.site.Dir, d.name+".yaml")
	Expect(os.WriteFile(file, []byte(merged(stored.Data[configKey], layers...)), 0o600)).To(Succeed())

	account := d.key("controller-manager")
	kubeconfig := must(d.site.KubeconfigFor(ctx, account.Namespace, account.Name))
	d.process = must(d.site.Run(d.name, []string{d.program, "--config=" + file}, "KUBECONFIG="+kubeconfig))
	d.process.LogOnFailure(GinkgoT())
}

// merged lays YAML documents over a configuration, as JSON merge patches.
func merged(config string, layers ...string) string {
	GinkgoHelper()
	result := must(yaml.YAMLToJSON([]byte(config)))
	for _, layer := range layers {
		result = must(jsonpatch.MergePatch(result, must(yaml.YAMLToJSON([]byte(layer)))))
	}
	return string(must(yaml.JSONToYAML(result)))
}

// awaitLead waits until the manager is ready and has taken the lease.
func (d *deployment) awaitLead(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		if err := d.process.Err(); err != nil {
			StopTrying(d.name + " has ended").Wrap(err).Now()
		}
		if d == d.site.kueue {
			var secret corev1.Secret
			g.Expect(d.site.Client.Get(ctx, d.key("webhook-server-cert"), &secret)).To(Succeed())
			for name, content := range secret.Data {
				// Kueue exits if it reads a file that is half written.
				draft := filepath.Join(d.site.Dir, name+".draft")
				g.Expect(os.WriteFile(draft, content, 0o600)).To(Succeed())
				g.Expect(os.Rename(draft, filepath.Join(d.certDir(), name))).To(Succeed())
			}
		}
		g.Expect(d.site.leader(ctx)).NotTo(BeElementOf("", d.predecessor))
		g.Expect(sandbox.Get(ctx, http.DefaultClient, "http://"+d.health.Address()+"/readyz")).Error().NotTo(HaveOccurred())
	}).WithTimeout(2 * time.Minute).Should(Succeed())
}

// leader returns who holds the one lease that both managers compete for.
func (s *site) leader(ctx context.Context) string {
	GinkgoHelper()
	var leases coordinationv1.LeaseList
	Expect(s.Client.List(ctx, &leases, client.MatchingFields{"metadata.name": "c1f6bfd2.kueue.x-k8s.io"})).To(Succeed())
	if len(leases.Items) == 0 {
		return ""
	}
	Expect(leases.Items).To(ConsistOf(HaveField("Namespace", "kueue-system")))
	return *leases.Items[0].Spec.HolderIdentity
}

// webhooksAt returns the webhook port of the manager whose Service has that address.
func (s *site) webhooksAt(ctx context.Context, ip, port string) (sandbox.Port, error) {
	for _, d := range []*deployment{s.kueue, s.allot} {
		var service corev1.Service
		if d.webhook != 0 && s.Client.Get(ctx, d.key("webhook-service"), &service) == nil && service.Spec.ClusterIP == ip {
			return d.webhook, nil
		}
	}
	return 0, fmt.Errorf("nothing serves %s:%s", ip, port)
}
