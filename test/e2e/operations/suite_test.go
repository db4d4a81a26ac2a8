//go:build e2e

// Package operations_test operates Allot as a platform team would: installed by
// Helm under another name, with two replicas, and watched by Prometheus.
package operations_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

const (
	release   = "queues"
	prefix    = release + "-allot-"
	namespace = "batch-system"

	// The chart's objects are checked against these projects' own CRDs.
	prometheusOperator = "github.com/prometheus-operator/prometheus-operator@v0.85.0"
	certManager        = "github.com/cert-manager/cert-manager@v1.21.3"
)

// values turn on everything that has a metric.
const values = `
serviceMonitor: {enabled: true, interval: 2s}
prometheusRule: {enabled: true}
dashboard: {enabled: true}
config:
  featureGates: {VisibilityOnDemand: true}
  fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
  admissionFairSharing: {usageHalfLifeTime: 1h, usageSamplingInterval: 5m}
`

var cluster *sandbox.Sandbox

func TestOperations(t *testing.T) { story.Run(t, "Operations") }

var _ = BeforeSuite(func(ctx context.Context) {
	for _, name := range []string{"helm", "prometheus", "promtool"} {
		program(ctx, name) // Built now, so that no cluster idles meanwhile.
	}
	cluster = must(sandbox.Start(ctx, sandbox.Options{
		Nodes: true, WithoutAllot: true, APIServerFlags: startNetwork(ctx), Operators: []*sandbox.Operator{sandbox.KubeRay, sandbox.TrainingOperator},
	}))
	DeferCleanup(cluster.Stop)
	installCRDs(ctx, prometheusOperator, "example/prometheus-operator-crd/monitoring.coreos.com_", "servicemonitors", "prometheusrules")
	installCRDs(ctx, certManager, "deploy/crds/cert-manager.io_", "certificates", "issuers")

	Expect(cluster.Apply(ctx, fmt.Sprintf(
		`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, namespace))).To(Succeed())
	must(helm(ctx, "install", release, "charts/allot", "--values="+write("values.yaml", values)))
	replicas = []*replica{launch(ctx), launch(ctx)}
	routed.Store(true)
	bringUp(ctx)
	startPrometheus(ctx)
})

var _ = AfterSuite(func() {
	for _, r := range replicas {
		Expect(regexp.MustCompile(`.*(is forbidden: User|panicked).*`).FindAllString(r.Log(), 5)).To(BeEmpty(), "the chart's RBAC must cover all that the manager does")
	}
})

var _ = BeforeEach(func() {
	for _, r := range replicas {
		r.LogOnFailure(GinkgoT())
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func program(ctx context.Context, name string) string {
	GinkgoHelper()
	return must(sandbox.Program(ctx, os.Stderr, name))
}

// run returns a program's output, which an error includes too.
func run(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program(ctx, name), args...)
	cmd.Dir, cmd.Env = cluster.Root, []string{"HOME=" + cluster.Dir, "TMPDIR=" + cluster.Dir}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return string(output), nil
}

func helm(ctx context.Context, args ...string) (string, error) {
	return run(ctx, "helm", append(args, "--namespace="+namespace, "--kubeconfig="+cluster.Kubeconfig)...)
}

func kubectl(ctx context.Context, args string) (string, error) {
	return run(ctx, "kubectl", append(strings.Fields(args), "--kubeconfig="+cluster.Kubeconfig)...)
}

// write puts a file in the sandbox's folder, and returns its path.
func write[Text string | []byte](name string, text Text) string {
	GinkgoHelper()
	path := filepath.Join(cluster.Dir, name)
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func installCRDs(ctx context.Context, module, stem string, resources ...string) {
	GinkgoHelper()
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	download.Dir = cluster.Dir // Outside any module, so that no go.sum changes.
	answer, err := download.Output()
	Expect(err).NotTo(HaveOccurred(), "%s", answer)
	var found struct{ Dir string }
	Expect(json.Unmarshal(answer, &found)).To(Succeed())
	for _, resource := range resources {
		Expect(cluster.ApplyFile(ctx, filepath.Join(found.Dir, stem+resource+".yaml"))).To(Succeed())
	}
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

// fetchSpec reads the spec of an object of the release whose Go type we lack.
func fetchSpec[Spec any](ctx context.Context, apiVersion, kind, suffix string) (spec Spec) {
	GinkgoHelper()
	object := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": prefix + suffix},
	}}
	Expect(json.Unmarshal(must(json.Marshal(fetch(ctx, object).Object["spec"])), &spec)).To(Succeed())
	return spec
}

func patch(ctx context.Context, object client.Object, merge string) {
	GinkgoHelper()
	Expect(cluster.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(merge)))).To(Succeed())
}
