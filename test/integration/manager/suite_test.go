//go:build integration

// Package manager_test runs allot-manager as the chart installs it: under
// another name and namespace, with only its RBAC and its own certificate.
package manager_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

const (
	release     = "queues"
	prefix      = release + "-allot-"
	namespace   = "batch-system"
	account     = prefix + "controller-manager"
	serviceHost = prefix + "webhook-service." + namespace + ".svc"
)

var (
	cluster                 *sandbox.Sandbox
	helmPath, managerPath   string
	kubeconfig, chartConfig string
)

func TestManager(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Manager")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = BeforeSuite(func(ctx context.Context) {
	helmPath = must(tools.Path(ctx, os.Stderr, "helm"))
	managerPath = must(tools.Build(ctx, "cmd/allot-manager"))
	cluster = startCluster(ctx)
	must(helm(ctx, cluster, "install", release, "charts/allot", "--create-namespace"))

	// No pod runs here, so the Service becomes a name for loopback.
	var nowhere sandbox.Port
	Expect(cluster.ReservePorts(ctx, &nowhere)).To(Succeed())
	routeTo(ctx, nowhere)
	patch(ctx, &corev1.Service{ObjectMeta: named("webhook-service")},
		`{"spec": {"type": "ExternalName", "externalName": "127.0.0.1", "clusterIP": null, "clusterIPs": null}}`)

	kubeconfig = must(cluster.KubeconfigFor(ctx, namespace, account))
	chartConfig = fetch(ctx, &corev1.ConfigMap{ObjectMeta: named("manager-config")}).Data["controller_manager_config.yaml"]
})

func startCluster(ctx context.Context) *sandbox.Sandbox {
	started := must(sandbox.Start(ctx, sandbox.Options{WithoutAllot: true}))
	DeferCleanup(started.Stop)
	return started
}

func helm(ctx context.Context, on *sandbox.Sandbox, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, helmPath, append(args, "--namespace="+namespace, "--kubeconfig="+on.Kubeconfig)...)
	cmd.Dir, cmd.Env = on.Root, []string{"HOME=" + on.Dir}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm: %w: %s", err, output)
	}
	return string(output), nil
}

// named is the metadata of one of the release's objects.
func named(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: prefix + suffix}
}

func fetch[T client.Object](ctx context.Context, object T) T {
	GinkgoHelper()
	Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object
}

func patch(ctx context.Context, object client.Object, merge string) {
	GinkgoHelper()
	Expect(cluster.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(merge)))).To(Succeed())
}
