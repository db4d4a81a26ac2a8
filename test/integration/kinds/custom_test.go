//go:build integration

package kinds_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

const (
	thirdPartyModule = "sigs.k8s.io/agent-sandbox@v1.0.13"
	thirdPartyCRD    = "sandboxes.agents.x-k8s.io"
)

func output(cmd *exec.Cmd) []byte {
	GinkgoHelper()
	cmd.Stderr = GinkgoWriter
	return must(cmd.Output())
}

func helm(ctx context.Context, on *sandbox.Sandbox, args ...string) string {
	GinkgoHelper()
	cmd := exec.CommandContext(ctx, must(tools.Path(ctx, os.Stderr, "helm")), append(args, "--namespace="+sandbox.ManagerNamespace, "--kubeconfig="+on.Kubeconfig)...)
	cmd.Dir, cmd.Env = on.Root, []string{"HOME=" + on.Dir}
	return string(output(cmd))
}

// example returns the manual's example: a file of values for the chart, and a job.
func example() (valuesFile, job string) {
	GinkgoHelper()
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(cluster.Root, "site/custom-kinds.md"), -1)
	Expect(blocks).To(HaveLen(2))
	valuesFile = filepath.Join(GinkgoT().TempDir(), "values.yaml")
	Expect(os.WriteFile(valuesFile, []byte(blocks[0][1]), 0o600)).To(Succeed())
	return valuesFile, blocks[1][1]
}

func jobKind(in *rig.Cluster, name string) rig.Ref[*unstructured.Unstructured] {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(allot.GroupVersion.WithKind("JobKind"))
	obj.SetName(name)
	return rig.Find(in, obj)
}

var _ = Describe("The manual's kind", Ordered, func() {
	var text string

	It("waits for its CRD", func(ctx context.Context) {
		var values string
		values, text = example()
		objects := must(sandbox.Decode(helm(ctx, cluster.Sandbox, "template", "allot", "charts/allot", "--values="+values)))
		Expect(cluster.Install(ctx, objects, cluster.Manager.Webhook)).To(Succeed())
		jobKind(cluster, thirdPartyCRD).Has("Active=False CRDNotFound")

		download := exec.CommandContext(ctx, "go", "mod", "download", "-json", thirdPartyModule)
		download.Dir = GinkgoT().TempDir() // outside our module, which must not come to depend on it
		var module struct{ Dir string }
		Expect(json.Unmarshal(output(download), &module)).To(Succeed())
		Expect(cluster.ApplyFile(ctx, filepath.Join(module.Dir, "k8s/crds/agents.x-k8s.io_sandboxes.yaml"))).To(Succeed())
		jobKind(cluster, thirdPartyCRD).Has("Active=True Ready")
	})

	It("is queued, and keeps its quota until its operator has stopped it", func() {
		team := cluster.Team("cpu=2")
		j := goesRound(team, manifest(team, text), "cpu=2")
		j.reports(condition("Ready"))
		j.Workload().Has("PodsReady=True")

		next := team.Submit("next", 1, "cpu=2")
		j.Workload().Patch("spec: {active: false}")
		Eventually(j.Get).Should(Satisfy(held))
		next.StaysHeld()
		j.reports(condition("Suspended"))
		next.Starts()
	})

	It("stays in force through a bad edit, and follows a good one", func() {
		description := jobKind(cluster, thirdPartyCRD)
		description.Patch("spec: {progress: {ready: 'condition.Ready'}}")
		description.Has("Active=False Invalid: spec.progress.ready: Invalid value: line 1, column 1: undeclared reference to 'condition'")
		team := cluster.Team("cpu=6")
		j := submit(manifest(team, text))
		Expect(j.created).To(Satisfy(held))
		team.Uses("cpu=2")

		description.Patch("spec: {progress: {ready: 'true'}, podSets: [{template: spec.podTemplate, count: '3'}]}")
		description.Has("Active=True")
		team.Uses("cpu=6")
	})

	It("is left alone once its JobKind is deleted", func(ctx context.Context) {
		jobKind(cluster, thirdPartyCRD).Delete()
		team := cluster.Team("cpu=1")
		Eventually(func() (*unstructured.Unstructured, error) {
			obj := manifest(team, text, "/metadata/name: "+cluster.Name("free"))
			return obj, cluster.Client.Create(ctx, obj)
		}).ShouldNot(Satisfy(held))
	})

	It("is installed, adopted and removed by Helm", func(ctx context.Context) {
		own := rig.Start(sandbox.Options{WithoutAllot: true})
		values, _ := example()
		description := jobKind(own, thirdPartyCRD)
		helm(ctx, own.Sandbox, "install", "allot", "charts/allot", "--create-namespace", "--values="+values)
		uid := description.Now().GetUID()
		helm(ctx, own.Sandbox, "upgrade", "allot", "charts/allot", "--values="+values)
		Expect(description.Now().GetUID()).To(Equal(uid))
		helm(ctx, own.Sandbox, "upgrade", "allot", "charts/allot", "--reset-values")
		Expect(description.Gone()).To(BeTrue())
	})
})

var _ = DescribeTable("A JobKind that is not in force says why",
	func(name, scope, fields, want string) {
		if name == "" {
			group := cluster.Name("group") + ".example.com"
			name = "things." + group
			cluster.Must(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s}, spec: {
  group: %s, scope: %s, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {suspend: {type: boolean}}}}}}}]}}`, name, group, scope)
		}
		rig.Create(cluster, manifest(&rig.Team{}, fmt.Sprintf(`{apiVersion: allot.dev/v1alpha1, kind: JobKind, metadata: {name: %s},
  spec: {version: v1, hold: {path: spec.suspend}, podSets: [{template: spec.template}], progress: {ready: 'true'}}}`, name), fields))
		jobKind(cluster, name).Has("Active=False " + want)
	},
	Entry("a built-in kind", "rayjobs.ray.io", "", "/spec/version: v1", "Conflict: the built-in kind ray.io/rayjob is enabled"),
	Entry("another version", "", "Namespaced", "/spec/version: v2", "Invalid: spec.version"),
	Entry("a hold that the CRD lacks", "", "Namespaced", "/spec/hold/path: spec.suspended", "Invalid: spec.hold.path"),
	Entry("a kind without namespaces", "", "Cluster", "/spec/version: v1", "Invalid: Thing is not namespaced"),
	Entry("a quantity that does not parse", "", "Namespaced", "/spec/additions: [{minRequests: {cpu: '1e1.5'}}]", "Invalid: spec"),
	Entry("no rights", "", "Namespaced", "/spec/version: v1", "Unreadable"),
)
