//go:build integration

package cli_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func checkSpecs() {
	findings := func(args ...string) string {
		GinkgoHelper()
		stdout, stderr, err := execute(live, append([]string{"check"}, args...))
		Expect(err).To(HaveField("ExitCode()", 1))
		Expect(stderr).To(BeEmpty())
		return stdout
	}

	It("finds nothing in the samples, on the sandbox's nodes", func(ctx SpecContext) {
		for name, gpus := range map[string]int64{"cpu-1": 0, "cpu-2": 0, "gpu-1": 4, "gpu-2": 4} {
			rig.Create(live, sandbox.Node(name, gpus, map[string]string{sandbox.PoolLabel: name[:3], "zone": map[int64]string{0: "east", 4: "west"}[gpus]}))
		}
		samples := filepath.Join(live.Root, "config/samples")
		Expect(allot(live, "check", "--with-cluster", "-f", samples)).To(ConsistOf("No findings."))
		Expect(live.ApplyFile(ctx, filepath.Join(samples, "1-queues.yaml"))).To(Succeed())
		Expect(allot(live, "check")).To(ConsistOf("No findings."))
	})

	It("finds stored mistakes, and a reference that leads nowhere is an error", func() {
		team := live.Team("cpu=500")
		team.AddQueue("astray", "team-x")
		queued(team, "huge", 1, "cpu=501")
		team.Submit("classless", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, "urgnet"))
		live.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: north}, spec: {nodeLabels: {zone: north}}}")
		Expect(findings()).To(containAll(
			"error: LocalQueue "+team.Name+`/astray: ClusterQueue "team-x" does not exist`,
			"error: Job "+team.Name+"/huge: it can never fit",
			"error: Job "+team.Name+`/classless: WorkloadPriorityClass "urgnet" does not exist; did you mean "urgent"?`,
			"warning: ResourceFlavor plain: its quotas come to 500 cpu, and its nodes hold 128",
			"warning: ResourceFlavor north: no node has the labels zone=north",
			"3 errors, 2 warnings."))
	})

	It("finds the AppWrappers that a move from Kueue would leave unqueued", func() {
		live.Must(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: appwrappers.workload.codeflare.dev}
spec:
  group: workload.codeflare.dev
  scope: Namespaced
  names: {kind: AppWrapper, plural: appwrappers}
  versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
		live.Must("{apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, metadata: {name: bundle, namespace: team-a, labels: {%s: main}}}", kueue.QueueLabel)
		Expect(findings()).To(ContainSubstring("error: AppWrapper team-a/bundle: Allot does not queue this kind"))
	})

	DescribeTable("refuses what the API server does", func(ctx SpecContext, object, field string) {
		path := file("apiVersion: kueue.x-k8s.io/v1beta2\n" + object)
		Expect(findings("--with-cluster", "-f", path)).To(MatchRegexp(`objects.yaml:\d: error: .*%s.*\[invalid\]`, field))
		refused, err := live.Kubectl(ctx, "apply", "--dry-run=server", "-f", path).CombinedOutput()
		Expect(err).To(HaveOccurred())
		Expect(string(refused)).To(ContainSubstring(field))
	},
		Entry("by its schema", "kind: ClusterQueue\nmetadata: {name: q}\nspec: {cohort: all}", "spec.cohort"),
		Entry("by a webhook", "kind: ClusterQueue\nmetadata: {name: q}\nspec: {cohortName: all, resourceGroups: [{coveredResources: [cpu], flavors: "+
			"[{name: east, resources: [{name: cpu, nominalQuota: 1, lendingLimit: 2}]}]}]}", "lendingLimit"),
		Entry("as an update", "kind: LocalQueue\nmetadata: {name: main, namespace: team-a}\nspec: {clusterQueue: team-b}", "spec.clusterQueue"),
	)
}
