//go:build e2e

package operations_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueuev1beta1 "allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

// A replica is the process behind one of the Deployment's simulated pods.
type replica struct {
	*sandbox.Process
	// ports are by the names that the Deployment gives them.
	ports map[string]sandbox.Port
}

var replicas []*replica

// launch runs a manager with the Deployment's account and configuration. Only its addresses differ.
func launch(ctx context.Context) *replica {
	pod := fetch(ctx, &appsv1.Deployment{ObjectMeta: named("controller-manager")}).Spec.Template.Spec
	r := &replica{ports: map[string]sandbox.Port{}}
	for _, declared := range pod.Containers[0].Ports {
		var port sandbox.Port
		Expect(cluster.ReservePorts(ctx, &port)).To(Succeed())
		r.ports[declared.Name] = port
	}
	Expect(r.ports).To(HaveLen(4))
	addresses := fmt.Sprintf(`{"webhook": {"host": "127.0.0.1", "port": %d}, "visibilityServer": {"bindAddress": "127.0.0.1", "bindPort": %d},
		"health": {"healthProbeBindAddress": %q}, "metrics": {"bindAddress": %q}}`,
		r.ports["webhook"], r.ports["visibility"], r.ports["health"].Address(), r.ports["metrics"].Address())
	shipped := fetch(ctx, &corev1.ConfigMap{ObjectMeta: named("manager-config")}).Data["controller_manager_config.yaml"]
	name := fmt.Sprint("manager-", r.ports["webhook"])
	config := write(name+".json", must(jsonpatch.MergePatch(must(yaml.YAMLToJSON([]byte(shipped))), []byte(addresses))))

	manager := os.Getenv(sandbox.ManagerVariable)
	if manager == "" {
		manager = must(tools.Build(ctx, "cmd/allot-manager"))
	} else if !filepath.IsAbs(manager) {
		manager = filepath.Join(cluster.Root, manager)
	}
	kubeconfig := must(cluster.KubeconfigFor(ctx, namespace, pod.ServiceAccountName))
	r.Process = must(cluster.Run(name, []string{manager, "--config=" + config, "--kubeconfig=" + kubeconfig}, "KUBECONFIG="+kubeconfig))
	return r
}

func (r *replica) ready(ctx context.Context) error {
	_, err := sandbox.Get(ctx, http.DefaultClient, "http://"+r.ports["health"].Address()+"/readyz")
	return err
}

func scale(ctx context.Context, count int) {
	GinkgoHelper()
	patch(ctx, &appsv1.Deployment{ObjectMeta: named("controller-manager")}, fmt.Sprintf(`{"spec": {"replicas": %d}}`, count))
}

// bringUp starts the replicas that are down, and waits until one leads and the API server can call them.
func bringUp(ctx context.Context) {
	GinkgoHelper()
	scale(ctx, len(replicas))
	for _, r := range replicas {
		if r.Err() != nil {
			Expect(r.Start()).To(Succeed())
		}
	}
	for _, r := range replicas {
		Eventually(ctx, func() error {
			if err := r.Err(); err != nil {
				return StopTrying("a replica ended").Wrap(err)
			}
			return r.ready(ctx)
		}).Should(Succeed())
	}
	awaitWebhooks(ctx)
	roles(ctx)
}

// awaitWebhooks has the API server convert, mutate and validate a queue, and stores nothing.
func awaitWebhooks(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func() error {
		queue := &kueuev1beta1.ClusterQueue{}
		queue.Name = "trial"
		return cluster.Client.Create(ctx, queue, client.DryRunAll)
	}).Should(Succeed())
}

// roles waits until exactly one replica says that it leads.
func roles(ctx context.Context) (leader, follower *replica) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		if leader, follower = replicas[0], replicas[1]; follower.has(ctx, `allot_leader{replica_role="leader"} 1`) {
			leader, follower = follower, leader
		}
		g.Expect(leader.scrape(ctx)).To(ContainSubstring(`allot_leader{replica_role="leader"} 1`))
		g.Expect(follower.scrape(ctx)).To(ContainSubstring(`allot_leader{replica_role="follower"} 0`))
	}).WithPolling(scrapePause).Should(Succeed())
	return leader, follower
}
