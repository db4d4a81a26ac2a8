//go:build integration

package sandbox_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/test/sandbox"
)

func start(t *testing.T, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	cluster, err := sandbox.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return cluster
}

func TestControlPlane(t *testing.T) {
	t.Parallel()
	g, ctx := NewWithT(t), t.Context()
	cluster := start(t, sandbox.Options{WithoutAllot: true, APIServerFlags: []string{"--runtime-config=autoscaling/v1=false"}})

	api := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config)
	g.Expect(api.ServerVersion()).To(HaveField("GitVersion", MatchRegexp(`^v1\.\d+\.\d+`)))
	g.Expect(api.ServerResourcesForGroupVersion("autoscaling/v1")).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))

	ada, err := cluster.ClientFor("ada", "readers")
	g.Expect(err).NotTo(HaveOccurred())
	read := func() error {
		return ada.Get(ctx, client.ObjectKey{Namespace: "default", Name: "note"}, &corev1.ConfigMap{})
	}
	g.Expect(read()).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	g.Expect(cluster.Apply(ctx, `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}
---
# An empty document.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: readers}]
`)).To(Succeed())
	g.Eventually(read, "30s").Should(Succeed())
	g.Expect(cluster.Apply(ctx, `{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, date: {}}`)).To(MatchError(ContainSubstring(".date")))

	cluster.APIServer.Kill()
	g.Expect(cluster.APIServer.Start()).To(Succeed())
	g.Expect(cluster.AwaitAPIServer(ctx)).To(Succeed())
	g.Expect(read()).To(Succeed())

	cluster.Stop()
	g.Expect(cluster.Etcd.Exited()).To(BeClosed())
	g.Expect(cluster.Dir).NotTo(BeAnExistingFile())
}

func TestManager(t *testing.T) {
	t.Parallel()
	g, ctx := NewWithT(t), t.Context()
	cluster := start(t, sandbox.Options{})
	manager := cluster.Manager
	manager.LogOnFailure(t)

	applied, err := cluster.Kubectl(ctx, "apply", "-f", "config/samples").CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(applied))
	convert := func() (v1beta1.CohortReference, error) {
		var queue v1beta1.ClusterQueue
		err := cluster.Client.Get(ctx, client.ObjectKey{Name: "team-a"}, &queue)
		return queue.Spec.Cohort, err
	}
	g.Expect(convert()).To(BeEquivalentTo("research"))

	kubeconfig, err := cluster.KubeconfigFor(ctx, sandbox.ManagerNamespace, sandbox.ManagerServiceAccount)
	g.Expect(err).NotTo(HaveOccurred())
	answer, _ := cluster.Kubectl(ctx, "--kubeconfig", kubeconfig, "auth", "can-i", "delete", "nodes").Output()
	g.Expect(answer).To(HavePrefix("no"))

	manager.Kill()
	g.Expect(manager.Configure("manageJobsWithoutQueueNames: true")).To(Succeed())
	g.Expect(manager.Start(ctx)).To(MatchError(ContainSubstring("manageJobsWithoutQueueNames")))
	g.Expect(manager.Configure("manageJobsWithoutQueueName: true")).To(Succeed())
	g.Expect(manager.Start(ctx)).To(Succeed())
	g.Expect(manager.Restart(ctx)).To(Succeed())
	g.Eventually(convert, "30s").Should(BeEquivalentTo("research"))
}
