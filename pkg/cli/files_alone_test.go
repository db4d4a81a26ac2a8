package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const kueueObject = "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {%s}, spec: {%s}}\n"

// racked is a queue with a plain flavor for cpu and, for GPUs, one with a topology. It has no Nodes.
var racked = fmt.Sprintf(kueueObject, "Topology", "name: racks",
	"levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]") +
	fmt.Sprintf(kueueObject, "ResourceFlavor", "name: plain", "") +
	fmt.Sprintf(kueueObject, "ResourceFlavor", "name: racked", "topologyName: racks, nodeLabels: {pool: gpu}") +
	fmt.Sprintf(kueueObject, "LocalQueue", "name: main", "clusterQueue: team") +
	fmt.Sprintf(kueueObject, "ClusterQueue", "name: team",
		`namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [
  {name: plain, resources: [{name: cpu, nominalQuota: 8}, {name: memory, nominalQuota: 8Gi},
    {name: nvidia.com/gpu, nominalQuota: 0}]},
  {name: racked, resources: [{name: cpu, nominalQuota: 8}, {name: memory, nominalQuota: 8Gi},
    {name: nvidia.com/gpu, nominalQuota: 8}]}]}]`)

// gpuJob returns a Job with annotations of its own, annotations of its pods, and fields of their spec.
func gpuJob(own, pods, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: train, labels: {kueue.x-k8s.io/queue-name: main}, annotations: {%s}},
  spec: {parallelism: 2, template: {metadata: {annotations: {%s}},
    spec: {restartPolicy: Never, containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: 2}}}],
      %s}}}}
`, own, pods, spec)
}

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func TestNodesThatAreUnknownRuleOutNoJob(t *testing.T) {
	const inRack = "kueue.x-k8s.io/podset-required-topology: rack"
	required := func(term string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{" +
			term + "}]}}}"
	}
	for _, spec := range []string{
		"nodeSelector: {disk: ssd}",
		"nodeSelector: {rack: r7, kubernetes.io/hostname: n3}",
		required("matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: cores, operator: Gt, " +
			"values: ['8']}]"),
		required("matchExpressions: [{key: disk, operator: Exists}, {key: spot, operator: DoesNotExist}]"),
		required("matchFields: [{key: metadata.name, operator: In, values: [n3]}]"),
	} {
		g, objects := NewWithT(t), racked+gpuJob("", inRack, spec)
		g.Expect(withoutCluster(t, objects, "check -f -")).To(
			And(ContainSubstring("have no Nodes"), HaveSuffix("No findings.\n")), spec)
		g.Expect(withoutCluster(t, objects, "explain -f -")).To(
			And(HavePrefix("job/train is RUNNING"), ContainSubstring("have no Nodes")), spec)
	}
	out, _ := withoutCluster(t, racked+gpuJob("", inRack, "nodeSelector: {pool: cpu}"), "check -f -")
	NewWithT(t).Expect(out).To(ContainSubstring("has pool=gpu, and the job's nodeSelector wants cpu"),
		"the flavor's labels are known")
}

func TestAGPUJobThatAsksForNoPlacementGetsTheFlavorWithGPUs(t *testing.T) {
	g, objects := NewWithT(t), racked+gpuJob("", "", "")
	g.Expect(withoutCluster(t, objects, "explain -f -")).To(
		And(HavePrefix("job/train is RUNNING"), ContainSubstring("in flavor racked")))
	g.Expect(withoutCluster(t, objects, "check -f -")).To(HaveSuffix("No findings.\n"))
}

func TestAJobThatIsKeptFromTheFlavorWithGPUsIsToldWhy(t *testing.T) {
	g, objects := NewWithT(t), racked+gpuJob(`kueue.x-k8s.io/elastic-job: "true"`, "", "")
	const cause = "has a topology, in which an elastic job cannot be placed"
	g.Expect(withoutCluster(t, objects, "explain -f -")).To(And(
		HavePrefix("job/train NEVER FITS"), ContainSubstring(cause), Not(ContainSubstring("gets a nominalQuota"))))
	out, _ := withoutCluster(t, objects, "check -f -")
	g.Expect(out).To(ContainSubstring(cause))

	g.Expect(withoutCluster(t, racked+gpuJob("", "kueue.x-k8s.io/podset-required-topology: row", ""),
		"explain -f -")).To(
		And(ContainSubstring("has no level row in Topology racks"),
			ContainSubstring("without the annotations that ask for a topology")))
}

func TestAPartOfAConfigurationKeepsTheChartsKinds(t *testing.T) {
	t.Chdir("../../config/samples")
	g := NewWithT(t)
	const line = "what-if --state 1-queues.yaml -f kinds/rayjob.yaml --config "
	g.Expect(withoutCluster(t, "", line+saved(t, "waitForPodsReady: {timeout: 1m}"))).To(
		HavePrefix("1 job would START"))
	_, err := withoutCluster(t, "", line+saved(t, "fairSharng: {}"))
	g.Expect(err).To(MatchError(ContainSubstring("fairSharng: unknown field")))
}

func TestAmongFilesOnlyTheManagersConfigMapCounts(t *testing.T) {
	onlyPods := func(namespace, name string) string {
		return fmt.Sprintf(`---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s, labels: {app.kubernetes.io/name: allot}}, data: {
  controller_manager_config.yaml: "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, integrations: {frameworks: [pod]}}"}}
`, namespace, name)
	}
	const elsewhere = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: workloads.kueue.x-k8s.io},
  spec: {conversion: {strategy: Webhook,
    webhook: {clientConfig: {service: {namespace: batch, name: jobs-allot-webhook-service}}}}}}
`
	counts, ignored := ContainSubstring("add batch/job"),
		And(ContainSubstring("is not the manager's"), HaveSuffix("No findings.\n"))
	for objects, want := range map[string]OmegaMatcher{
		onlyPods("allot-system", "allot-manager-config"):             counts,
		onlyPods("team-a", "allot-manager-config"):                   ignored,
		elsewhere + onlyPods("batch", "jobs-allot-manager-config"):   counts,
		elsewhere + onlyPods("allot-system", "allot-manager-config"): ignored,
	} {
		all := racked + gpuJob("", "kueue.x-k8s.io/podset-required-topology: rack", "") + objects
		NewWithT(t).Expect(withoutCluster(t, all, "check -f -")).To(want, objects)
	}
}

func TestADumpSaysThatItLacksTheConfiguration(t *testing.T) {
	dump := fmt.Sprintf(kueueObject, "ClusterQueue", "name: team, uid: stored", "namespaceSelector: {}")
	NewWithT(t).Expect(withoutCluster(t, dump, "what-if --state - --delete cq/team")).To(
		ContainSubstring("lacks the manager's configuration"))
}

func TestWhatIfDeletesWhatAnObjectOwns(t *testing.T) {
	t.Chdir("../../config/samples")
	g := NewWithT(t)
	g.Expect(withoutCluster(t, "",
		"what-if --state 1-queues.yaml,kinds/deployment.yaml --delete -f kinds/deployment.yaml")).To(
		HavePrefix("2 jobs would be DELETED"))
	g.Expect(withoutCluster(t, "", "what-if --state . --delete namespace/team-b")).To(And(
		HavePrefix("1 job would be DELETED\n  Job team-b/finetune"),
		ContainSubstring("1 job would START\n  Job team-a/pretrain")))
}

func TestARuntimeClassThatFilesLackBlocksNoJob(t *testing.T) {
	objects := racked + gpuJob("", "kueue.x-k8s.io/podset-required-topology: rack", "runtimeClassName: nvidia")
	NewWithT(t).Expect(withoutCluster(t, objects, "check -f -")).To(
		And(ContainSubstring(`no RuntimeClass "nvidia"`), HaveSuffix("No findings.\n")))
}

func TestExplainSaysThatAStartIsRefused(t *testing.T) {
	const at = `status: "True", lastTransitionTime: "2030-01-02T03:05:00Z"`
	dump := racked + `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: train, uid: stored},
  spec: {queueName: main, podSets: [{name: main,
    template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}]},
  status: {admission: {clusterQueue: team,
    podSetAssignments: [{name: main, count: 1, flavors: {cpu: plain}, resourceUsage: {cpu: 1}}]},
    conditions: [{type: QuotaReserved, ` + at + `}, {type: Admitted, ` + at + `},
      {type: allot.dev/StartRefused, ` + at + `, message: a webhook answers 500}]}}`
	NewWithT(t).Expect(withoutCluster(t, dump, "explain -f -")).To(And(
		HavePrefix("workload/train is ADMITTED BUT NOT RUNNING"), ContainSubstring("a webhook answers 500")))
}

func TestABorrowerNeverFitsAgainOnceItsLenderIsDeleted(t *testing.T) {
	t.Chdir("../../config/samples")
	const line = "what-if --state 1-queues.yaml,2-pretrain.yaml --delete cq/team-b"
	NewWithT(t).Expect(withoutCluster(t, "", line)).To(ContainSubstring("it runs on, but once stopped it can never fit"))
}

// Such pods are excluded from a flavor that is no ResourceFlavor.
func TestAPlacementOfPodsThatAskForNothingIsExplained(t *testing.T) {
	job := gpuJob("", "kueue.x-k8s.io/podset-required-topology: rack", "")
	job = strings.Replace(job, "limits: {nvidia.com/gpu: 2}", "", 1)
	NewWithT(t).Expect(withoutCluster(t, racked+job, "explain train -f -")).To(And(
		ContainSubstring("excluded: none can be chosen"),
		MatchRegexp(`starts now +without the annotations that ask for a topology`)))
}
