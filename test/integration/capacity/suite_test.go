//go:build integration

// Package capacity_test tests provisioning checks and device claims on a real API server. It plays the autoscaler.
package capacity_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

func TestCapacity(t *testing.T) { rig.Run(t, "Capacity") }

const devicesSince = "1.34"

var (
	cluster    *rig.Cluster
	configFile string
)

// The manager runs with the configuration that the manual gives, where Kubernetes has devices.
var _ = BeforeSuite(func() {
	root, err := tools.Root()
	Expect(err).NotTo(HaveOccurred())
	page, err := os.ReadFile(filepath.Join(root, "site/devices.md"))
	Expect(err).NotTo(HaveOccurred())
	_, configuration, _ := strings.Cut(string(page), "```yaml\n")
	configuration, _, _ = strings.Cut(configuration, "```")

	var options sandbox.Options
	version, err := tools.Kubernetes("")
	Expect(err).NotTo(HaveOccurred())
	if version == devicesSince {
		// Without the gate, this version drops a DeviceClass's extendedResourceName.
		options.APIServerFlags = []string{"--feature-gates=DRAExtendedResource=true"}
	}
	cluster = rig.Start(options)
	if cluster.AtLeast(devicesSince) {
		cluster.Reconfigure(configuration)
	}
	configFile = filepath.Join(cluster.Dir, "devices.yaml")
	Expect(os.WriteFile(configFile, []byte("apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"+configuration), 0o600)).To(Succeed())
})

var _ = BeforeEach(func() { cluster.Manager.LogOnFailure(GinkgoT()) })

var _ = AfterSuite(func() {
	Expect(cluster.Manager.Log()).NotTo(ContainSubstring("panic"))
})

type workloadRef = rig.Ref[*kueue.Workload]

// sample applies one of the manual's samples, and returns its job.
func sample(name, namespace string) *rig.Job {
	GinkgoHelper()
	Expect(cluster.ApplyFile(context.Background(), "config/samples/capacity/"+name+".yaml")).To(Succeed())
	job := rig.Find(cluster, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "train"}})
	return &rig.Job{Ref: rig.Find(cluster, job.Now())}
}

// allot returns what the command prints, whether or not it fails.
func allot(args ...string) string {
	var output strings.Builder
	command := cli.NewCommand()
	command.SetArgs(append(args, "--kubeconfig="+cluster.Kubeconfig, "--config="+configFile))
	command.SetOut(&output)
	command.SetErr(&output)
	_ = command.ExecuteContext(context.Background())
	return output.String()
}

var _ = DescribeTable("allot check, on a sample", func(name, from, to, want string) {
	text, err := os.ReadFile(filepath.Join(cluster.Root, "config/samples/capacity", name+".yaml"))
	Expect(err).NotTo(HaveOccurred())
	file := filepath.Join(GinkgoT().TempDir(), "edited.yaml")
	Expect(os.WriteFile(file, []byte(strings.Replace(string(text), from, to, 1)), 0o600)).To(Succeed())
	Expect(allot("check", "-f", file)).To(ContainSubstring(want))
},
	Entry("of provisioning", "provisioning", "", "", "No findings."),
	Entry("with a misspelt config", "provisioning", "name: atomic}", "name: atomik}", `did you mean "atomic"?`),
	Entry("with no config", "provisioning", "  parameters:", "  #", "must name a ProvisioningRequestConfig"),
	Entry("of devices", "devices", "", "", "No findings."),
	Entry("with too many devices", "devices", "count: 2", "count: 3", "9 example.com/gpu"),
	Entry("with a misspelt template", "devices", "TemplateName: two-gpus", "TemplateName: gpus", `ResourceClaimTemplate "gpus", which does not exist`))
