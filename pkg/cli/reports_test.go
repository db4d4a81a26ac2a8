package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"

	"allot.dev/allot/pkg/cli"
)

// withoutCluster runs a command line at the top of the checkout, with no kubeconfig.
func withoutCluster(t *testing.T, stdin, line string) (string, error) {
	t.Helper()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var out strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(strings.Fields(line))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.Execute()
	return out.String(), err
}

func TestManualsExamplesOnTheSamples(t *testing.T) {
	t.Chdir("../..")
	example := regexp.MustCompile("(?s)```console\n\\$ allot ([^\n]*config/samples[^\n]*)\n(.*?)```")
	for _, page := range []string{"cli.md", "explain.md", "what-if.md", "check.md"} {
		g := NewWithT(t)
		text, err := os.ReadFile(filepath.Join("site", page))
		g.Expect(err).NotTo(HaveOccurred())
		examples := example.FindAllStringSubmatch(string(text), -1)
		g.Expect(examples).NotTo(BeEmpty(), page)
		for _, e := range examples {
			g.Expect(withoutCluster(t, "", e[1])).To(Equal(e[2]), page)
		}
	}
}

func TestQueuesDrawsTheWholeTree(t *testing.T) {
	object := func(kind, name, spec string) string {
		return "{apiVersion: kueue.x-k8s.io/v1beta2, kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + spec + "}}\n---\n"
	}
	cpu := func(flavor, amount string) string {
		return "resourceGroups: [{coveredResources: [cpu], flavors: [{name: " + flavor + ", resources: [{name: cpu, nominalQuota: " + amount + "}]}]}]"
	}
	objects := object("ResourceFlavor", "spot", "") + object("Cohort", "company", cpu("spot", "10")) + object("Cohort", "research", "parentName: company") +
		object("Cohort", "loop", "parentName: loop") + object("ClusterQueue", "vision", "cohortName: research, "+cpu("spot", "4")) +
		object("ClusterQueue", "sales", "cohortName: company, "+cpu("spot", "0")) + object("ClusterQueue", "lost", "cohortName: loop") +
		object("ClusterQueue", "alone", cpu("gone", "2"))
	g := NewWithT(t)
	g.Expect(withoutCluster(t, objects, "queues -f -")).To(Equal(`QUEUE               FLAVOR  RESOURCE  USED/QUOTA       BORROWED  FREE TO USE  WAITING  OLDEST
company             spot    cpu       shared      10
├─ research
│  └─ vision        spot    cpu       ░░░░░░░░    0/4  -         14           0
└─ sales            spot    cpu                   0/0  -         14           0
loop
└─ lost (inactive)  -       -                                                 0
alone (inactive)    gone    cpu       ░░░░░░░░    0/2  -         0            0

lost is inactive: its cohorts form the cycle loop -> loop; change the parentName of one of them
alone is inactive: ResourceFlavor "gone" does not exist; create it, or remove it from the queue
`))
	g.Expect(withoutCluster(t, objects, "queues -f - -o yaml")).To(ContainSubstring(`
- cohort: research
  kind: ClusterQueue
  name: vision
  running: 0
  usage:
  - borrowed: "0"
    flavor: spot
    free: "14"
    lent: "0"
    quota: "4"
    resource: cpu
    used: "0"
  waiting: 0
`))
}

func TestExplainKnowsEverySampleKind(t *testing.T) {
	t.Chdir("../../config/samples")
	files, err := filepath.Glob("kinds/*.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(files).NotTo(BeEmpty())
	name := regexp.MustCompile(`(?m)^  name: (\S+)\n  namespace: team-a\n  labels:`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		if job := name.FindSubmatch(text); job != nil { // a CronJob is not queued itself
			t.Run(file, func(t *testing.T) {
				g := NewWithT(t)
				g.Expect(withoutCluster(t, "", "explain "+string(job[1])+" -f 1-queues.yaml -f "+file)).To(ContainSubstring(" is RUNNING: in team-a/main"))
				const otherQueue = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: other}}"
				g.Expect(withoutCluster(t, otherQueue, "explain "+string(job[1])+" -f - -f "+file)).To(And(
					ContainSubstring(` is BLOCKED: in team-a/main`), ContainSubstring("only the files were read")))
			})
		}
	}
}

func TestExplainNamesAPreemptorThatIsGivenByUID(t *testing.T) {
	workload := func(job, status string) string {
		return fmt.Sprintf(`
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  {name: job-%[1]s, namespace: team-a, uid: uid-of-%[1]s, creationTimestamp: "2030-01-02T03:00:00Z",
   ownerReferences: [{apiVersion: batch/v1, kind: Job, name: %[1]s, uid: %[1]s, controller: true}]}
spec:
  queueName: main
  podSets: [{name: main, template: {spec: {containers: [{name: main, resources: {requests: {nvidia.com/gpu: 8}}}]}}}]
status: {%s}
---`, job, status)
	}
	const at = `status: "True", lastTransitionTime: "2030-01-02T03:05:00Z"`
	dump := workload("victim", `conditions: [{type: Evicted, reason: Preempted, `+at+`, message: "Preempted for a workload (UID: uid-of-winner, JobUID: winner)"}]`) +
		workload("winner", `conditions: [{type: QuotaReserved, `+at+`}, {type: Admitted, `+at+`}],
  admission: {clusterQueue: team-a, podSetAssignments: [{name: main, count: 1, flavors: {nvidia.com/gpu: gpu}, resourceUsage: {nvidia.com/gpu: 8}}]}`)
	NewWithT(t).Expect(withoutCluster(t, dump, "explain victim --history -f - -f ../../config/samples/1-queues.yaml")).To(And(
		HavePrefix("job/victim was EVICTED"), ContainSubstring("Evicted: Preempted for Job team-a/winner\n"), Not(ContainSubstring("UID"))))
}

func TestCheckHasBadNewsOnlyForErrors(t *testing.T) {
	const queue = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: team}}"
	g := NewWithT(t)
	g.Expect(withoutCluster(t, queue, "check -f - -o json")).To(MatchJSON(`{"findings": [{
		"severity": "warning", "rule": "missing-reference", "object": "LocalQueue default/main", "file": "stdin", "line": 1,
		"message": "ClusterQueue \"team\" is not in these files; add it, or see whether the cluster has it with --with-cluster"}]}`))
	out, err := withoutCluster(t, strings.Replace(queue, "main", `"\e[2Jmain"`, 1), "check -f -")
	g.Expect(err).To(HaveField("ExitCode()", 1))
	g.Expect(out).To(And(HavePrefix("stdin:1: error: LocalQueue default/^[[2Jmain"), HaveSuffix("1 error, 0 warnings.\n")))
}

func TestCommandsRefusePlainly(t *testing.T) {
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/apis" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"kind": "APIGroupList", "apiVersion": "v1", "groups": [{"name": "batch"}]}`)
	}))
	defer empty.Close()
	fallback := clientcmd.ClusterDefaults.Server
	clientcmd.ClusterDefaults.Server = empty.URL
	defer func() { clientcmd.ClusterDefaults.Server = fallback }()

	for line, want := range map[string]string{
		"queues":                                        "no cluster is configured",
		"queues --server " + empty.URL:                  "does not serve the API group kueue.x-k8s.io",
		"queues -f -":                                   "there are no objects in -",
		"queues -f - -o wide":                           "write json or yaml",
		"queues -f ../../config/samples --watch":        "none of the others",
		"queues -f ../../config/samples --resource gpu": `no ClusterQueue covers "gpu"`,
		"check -f none.yaml":                            "none.yaml does not exist",
		"what-if":                                       "give a change with -f",
		"what-if job/train":                             "goes only with --delete",
		"explain":                                       "name a job",
		"explain -f ../../config/samples/2-pretrain.yaml": "no cluster is configured",
		"explain -f ../../config/samples":                 "have 2 jobs, so name one: job/pretrain, job/finetune",
		"stop queue main":                                 `unknown command "queue"`,
		"stop cq main --dry-run=yes":                      "write none, client or server",
		"delete workload":                                 "or give --all",
		"delete workload train -A":                        "goes only with --all",
	} {
		out, err := withoutCluster(t, "", line)
		g := NewWithT(t)
		g.Expect(err).To(MatchError(ContainSubstring(want)), line)
		g.Expect(out).To(MatchRegexp(`^Error: [^\n]+\n$`), line)
	}
}

func TestExplainCountsThePlacedJobsOfOtherCohorts(t *testing.T) {
	objects := `
{apiVersion: v1, kind: Node, metadata: {name: only, labels: {kubernetes.io/hostname: only, pool: main}}, status: {allocatable: {cpu: 4}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: hosts}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: main}, spec: {topologyName: hosts, nodeLabels: {pool: main}}}
`
	const team = `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: %[1]s}, spec: {namespaceSelector: {},
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: main, resources: [{name: cpu, nominalQuota: 4}]}]}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: %[1]s, name: main}, spec: {clusterQueue: %[1]s}}
---
{apiVersion: batch/v1, kind: Job, metadata: {namespace: %[1]s, name: %[1]s, labels: {kueue.x-k8s.io/queue-name: main}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: train, resources: {requests: {cpu: 3}}}]}}}}
`
	objects += fmt.Sprintf(team, "first") + fmt.Sprintf(team, "second")
	NewWithT(t).Expect(withoutCluster(t, objects, "explain second -f -")).To(ContainSubstring("the nodes have no room for it"))
}
