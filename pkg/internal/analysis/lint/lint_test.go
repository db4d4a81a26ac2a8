package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// sound is a set-up with nothing wrong. Each case makes one mistake in it.
const sound = `apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
spec: {nodeLabels: {gpu: h100}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohortName: research
  namespaceSelector: {matchLabels: {team: vision}}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [cpu, memory, nvidia.com/gpu]
    flavors:
    - name: h100
      resources:
      - {name: cpu, nominalQuota: 32}
      - {name: memory, nominalQuota: 16Gi}
      - {name: nvidia.com/gpu, nominalQuota: 4}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: speech}
spec:
  cohort: research
  namespaceSelector: {}
  preemption: {reclaimWithinCohort: LowerPriority}
  resourceGroups:
  - coveredResources: [memory, cpu, nvidia.com/gpu]
    flavors: [{name: h100, resources: [{name: memory, nominalQuota: 8Gi}, {name: cpu, nominalQuota: 8}, {name: nvidia.com/gpu, nominalQuota: 2}]}]
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: research}, spec: {parentName: company}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {team: vision}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: lab}, spec: {clusterQueue: vision}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 1}
---
{apiVersion: v1, kind: Node, metadata: {name: one, labels: {gpu: h100}}, status: {allocatable: {cpu: 64, memory: 64Gi, nvidia.com/gpu: 8}}}
---
{apiVersion: example.com/v1, kind: Unknown, metadata: {name: skipped}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: lab
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/priority-class: urgent
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: none, resources: {limits: {cpu: 1, memory: 1Gi, nvidia.com/gpu: 1}}}]
`

const header = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"

// check returns each finding as "line severity rule object: message".
func check(t *testing.T, text, configuration string) (lines []string) {
	t.Helper()
	g := NewWithT(t)
	var given *snapshot.Configuration
	if configuration != "" {
		path := filepath.Join(t.TempDir(), "manager.yaml")
		g.Expect(os.WriteFile(path, []byte(header+configuration), 0o600)).To(Succeed())
		var err error
		given, err = snapshot.ReadConfiguration(path)
		g.Expect(err).NotTo(HaveOccurred())
	}
	objects, err := manifest.Reader{}.Parse("set-up.yaml", strings.NewReader(text))
	g.Expect(err).NotTo(HaveOccurred())
	report, err := lint.Check(t.Context(), nil, objects, given)
	g.Expect(err).NotTo(HaveOccurred())
	for _, f := range report.Findings {
		lines = append(lines, fmt.Sprintf("%d %s %s %s: %s", f.Line, f.Severity, f.Rule, f.Object, f.Message))
	}
	return lines
}

func TestFindings(t *testing.T) {
	const (
		policy = "preemption: {reclaimWithinCohort: Any}"
		placed = "spec: {topologyName: racks, nodeLabels"
		weight = policy + "\n  fairSharing: {weight: 2}"
		checks = policy + "\n  admissionChecksStrategy: {admissionChecks: [{name: approval}]}"
	)
	object := func(version, kind, rest string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", version, kind, rest)
	}
	const kueue = "kueue.x-k8s.io/v1beta2"
	queuePolicy := func(spec string) string {
		return object("allot.dev/v1alpha1", "QueuePolicy", "metadata: {name: vision},\n spec: {"+spec+"}")
	}
	within := func(policy string) string {
		return "preemption: {reclaimWithinCohort: Any, withinClusterQueue: " + policy + "}"
	}
	const ageing = "ageing: {every: 6h, by: 10, upTo: 100}"
	onlyGPUs := object(kueue, "ClusterQueue", "metadata: {name: bare}, spec: {namespaceSelector: {}, resourceGroups: "+
		"[{coveredResources: [nvidia.com/gpu], flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 1}]}]}]}")
	for _, tc := range []struct {
		name, old, new, more, configuration string
		// want has a pattern for each finding.
		want []string
	}{
		{name: "nothing wrong"},

		{name: "unknown field", old: "cohortName:", new: "cohortname:", want: []string{`^10 error invalid ClusterQueue vision: .*did you mean cohortName`}},
		{name: "lending limit above quota", old: "nominalQuota: 4}", new: "nominalQuota: 4, lendingLimit: 5}", want: []string{`^20 error invalid .*lendingLimit`}},
		{name: "not a quantity", old: "16Gi", new: "16GB", want: []string{`^19 error invalid .*16GB`}},
		{name: "wrong type", old: "value: 1", new: "value: high", want: []string{`^39 error invalid WorkloadPriorityClass urgent`}},
		{name: "number as text", old: "parallelism: 2", new: `parallelism: "2"`, want: []string{`^54 error invalid Job lab/train: spec.parallelism: .*int32`}},
		{name: "unknown field of a job", old: "resources: {limits", new: "resources: {limit", want: []string{`^58 error invalid Job lab/train: .*resources.limit: .*unknown field`}},
		{name: "job that a webhook refuses", old: "priority-class: urgent", new: "max-exec-time-seconds: 1h", want: []string{`^45 error invalid Job lab/train: .*max-exec-time-seconds`}},

		{name: "misspelt flavor", old: "- name: h100", new: "- name: h10", want: []string{`^16 warning missing-reference .*"h10" is not in these files; did you mean "h100"`}},
		{name: "misspelt ClusterQueue", old: "clusterQueue: vision", new: "clusterQueue: visoin", want: []string{`^37 warning missing-reference LocalQueue lab/main: .*did you mean "vision"`}},
		{name: "misspelt LocalQueue", old: "queue-name: main", new: "queue-name: mian", want: []string{`^51 warning missing-reference Job lab/train: .*did you mean "main"`}},
		{name: "misspelt class", old: "priority-class: urgent", new: "priority-class: urgnet", want: []string{`^52 warning missing-reference .*did you mean "urgent"`}},
		{name: "missing check", old: policy, new: checks, want: []string{`^13 warning missing-reference .*AdmissionCheck "approval"`}},
		{name: "misspelt cohort", old: "cohortName: research", new: "cohortName: researcx", want: []string{`^10 warning misspelt-cohort .*did you mean "research"`}},
		{name: "policy without a queue", more: object("allot.dev/v1alpha1", "QueuePolicy", "metadata: {name: vison}, spec: {backfill: {}}"), want: []string{`missing-reference QueuePolicy vison: .*"vision"`}},

		{name: "no selector", old: "  namespaceSelector: {matchLabels: {team: vision}}\n", want: []string{`^9 error no-namespace-selector ClusterQueue vision`}},
		{name: "namespace not selected", old: "lab, labels: {team: vision}", new: "lab", want: []string{`^37 error namespace-not-selected LocalQueue lab/main: .*team=vision`}},
		{name: "cycle", more: object(kueue, "Cohort", "metadata: {name: company}, spec: {parentName: research}"), want: []string{`error cohort-cycle .*company -> research -> company`}},
		{name: "stopped", old: policy, new: policy + "\n  stopPolicy: Hold", want: []string{`^13 warning inactive-queue ClusterQueue vision`}},
		{name: "no quota", more: object(kueue, "ClusterQueue", "metadata: {name: empty}, spec: {namespaceSelector: {}}"), want: []string{`warning no-quota ClusterQueue empty`}},

		{name: "millibytes", old: "16Gi", new: "16m", want: []string{`^19 error unit-slip .*16m memory .*write 16Mi`}},
		{name: "bytes", old: "16Gi", new: "16", want: []string{`^19 warning unit-slip .*16 memory is in bytes`}},
		{name: "fraction of a GPU", old: "nominalQuota: 4}", new: `nominalQuota: "3.5"}`, want: []string{`^20 warning unit-slip .*3500m nvidia.com/gpu is a fraction`}},
		{name: "millibytes in a job", old: "memory: 1Gi", new: "memory: 512m", want: []string{`^53 error unit-slip Job lab/train: .*write 512Mi`}},

		{name: "only GPUs", more: onlyGPUs, want: []string{`warning uncovered-resource ClusterQueue bare: .*but not cpu or memory`}},
		{name: "only GPUs are charged", more: onlyGPUs, configuration: "resources: {excludeResourcePrefixes: [cpu, memory]}"},

		{name: "no way to reclaim", old: policy, want: []string{`^10 warning no-reclaim ClusterQueue vision: speech can borrow`}},
		{name: "borrowed cpu defeats reclaim", old: "nominalQuota: 32", new: "nominalQuota: 0", want: []string{`^20 warning reclaim-defeated .*cannot reclaim its nvidia.com/gpu .*must also borrow cpu`}},
		{name: "reclaim with no cohort", old: "  cohort: research\n", want: []string{`^27 warning no-effect ClusterQueue speech: reclaimWithinCohort`}},
		{name: "weight without fair sharing", old: policy, new: weight, want: []string{`^13 warning no-effect .*without fairSharing`}},
		{name: "weight with fair sharing", old: policy, new: weight, configuration: "fairSharing: {preemptionStrategies: [LessThanInitialShare]}"},
		{
			name: "budget that counts nothing", want: []string{`warning no-effect QueuePolicy vision: .*"gpu" counts nothing`},
			more: object("allot.dev/v1alpha1", "QueuePolicy", "metadata: {name: vision}, spec: {budgets: [{resource: gpu, hours: 1, period: Day}]}"),
		},

		{
			name: "sound terms for users", old: policy, new: within("LowerPriority"),
			more: queuePolicy(ageing + ", timeSlice: 4h, minimumRuntime: 4h, maxTimeLimit: 72h, users: {fairShare: {}, limits: {nvidia.com/gpu: 5}, " +
				"overrides: [{name: a, weight: 2}, {name: b, limits: {nvidia.com/gpu: 99}}, {name: c, limits: {cpu: 1}}, {name: 'system:serviceaccounts:lab', weight: 3}]}"),
		},
		{name: "ageing without preemption", more: queuePolicy(ageing)},
		{name: "ageing that preemption undoes", old: policy, new: within("LowerPriority"), more: queuePolicy(ageing), want: []string{`^61 warning order-defeated QueuePolicy vision: .*set minimumRuntime`}},
		{name: "fair share that preemption undoes", old: policy, new: within("LowerOrNewerEqualPriority"), more: queuePolicy("users: {fairShare: {}}"), want: []string{`^61 warning order-defeated .*make it LowerPriority`}},
		{name: "slice within the minimum runtime", more: queuePolicy("timeSlice: 30m, minimumRuntime: 90m"), want: []string{`^61 warning no-effect .*minimumRuntime of 1h30m, .* not 30m;`}},
		{name: "slice beyond the longest limit", more: queuePolicy("timeSlice: 4h, maxTimeLimit: 4h"), want: []string{`warning no-effect .*maxTimeLimit of 4h stops`}},
		{name: "slice of zero", more: queuePolicy("timeSlice: 0s"), want: []string{`error invalid .*at least 1s`}},
		{name: "negative weight", more: queuePolicy("users: {fairShare: {}, overrides: [{name: a, weight: -1}]}"), want: []string{`error invalid .*must not be negative`}},
		{name: "empty users", more: queuePolicy("users: {}"), want: []string{`warning no-effect .*users is empty`}},
		{name: "new limit on nothing", more: queuePolicy("users: {limits: {nvidia.com/gpus: 1}}"), want: []string{`^61 error invalid .*such as nvidia.com/gpu$`}},
		{
			name: "stored limit on nothing", want: []string{`warning no-effect .*"nvidia.com/gpus" bounds nothing`},
			more: strings.Replace(queuePolicy("users: {limits: {nvidia.com/gpus: 1}}"), "vision", "vision, uid: stored", 1),
		},
		{name: "limit beyond the queue", more: queuePolicy("users: {limits: {nvidia.com/gpu: 6}}"), want: []string{`warning no-effect .*6 nvidia.com/gpu bounds nobody, .* only 6`}},
		{
			name: "overrides that change nothing", want: []string{`no-effect .*for "a" changes nothing`, `no-effect .*for "b" changes nothing`},
			more: queuePolicy("users: {fairShare: {}, limits: {cpu: 4}, overrides: [{name: a}, {name: b, weight: 1, limits: {cpu: 4000m}}]}"),
		},
		{
			name: "override for a ServiceAccount", want: []string{`warning no-effect .*name "system:serviceaccounts:lab"`},
			more: queuePolicy("users: {fairShare: {}, overrides: [{name: 'system:serviceaccount:lab:ci', weight: 2}]}"),
		},

		{name: "more quota than nodes", old: "nominalQuota: 4}", new: "nominalQuota: 7}", want: []string{`^4 warning quota-exceeds-nodes ResourceFlavor h100: .*9 nvidia.com/gpu, and its nodes hold 8`}},
		{name: "labels of no node", old: "nodeLabels: {gpu: h100}", new: "nodeLabels: {gpu: H100}", want: []string{`^4 warning no-matching-nodes .*gpu=H100`}},

		{name: "job too large", old: "parallelism: 2", new: "parallelism: 7", want: []string{`^53 error never-fits Job lab/train: .*at most 6`}},
		{name: "job for no flavor", old: "restartPolicy: Never", new: "nodeSelector: {gpu: a100}", want: []string{`^53 error never-fits .*no flavor`}},

		{name: "setting that Allot lacks", configuration: "metrics: {customLabels: []}", want: []string{`^3 error unsupported Configuration: metrics.customLabels`}},
		{name: "gate that Allot lacks", configuration: "featureGates:\n  TASBalancedPlacement: true", want: []string{`^4 error unsupported Configuration: featureGates.TASBalanced`}},
		{name: "setting with no effect", configuration: "controller: {groupKindConcurrency: {Job.batch: 5}}", want: []string{`^3 warning no-effect Configuration: controller.groupKind`}},
		{name: "setting that decides otherwise", configuration: "waitForPodsReady: {blockAdmission: true}", want: []string{`^3 warning differs Configuration: waitForPodsReady.blockAdmission`}},
		{name: "kind that is turned off", configuration: "integrations: {frameworks: [pod]}", want: []string{`^51 warning no-effect Job lab/train: .*add batch/job`}},
		{name: "missing topology", old: "spec: {nodeLabels", new: placed, want: []string{`^4 warning missing-reference ResourceFlavor h100: Topology "racks"`}},
		{
			name: "node without a level", old: "spec: {nodeLabels", new: placed, more: object(kueue, "Topology", "metadata: {name: racks}, spec: {levels: [{nodeLabel: rack}]}"),
			want: []string{`^4 warning missing-level .*the label rack is missing on 1 node, such as one, .*-l 'gpu=h100,!rack'`, `error never-fits Job lab/train: .*no node has the labels`},
		},
		{
			name: "MultiKueue check without a config", old: policy, new: checks, want: []string{`^13 error inactive-queue .*must name a MultiKueueConfig`},
			more: object(kueue, "AdmissionCheck", "metadata: {name: approval}, spec: {controllerName: kueue.x-k8s.io/multikueue}"),
		},
		{
			name: "AppWrapper", want: []string{`error unsupported AppWrapper lab/bundle`},
			more: object("workload.codeflare.dev/v1beta2", "AppWrapper", "metadata: {name: bundle, namespace: lab, labels: {kueue.x-k8s.io/queue-name: main}}"),
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(sound).To(ContainSubstring(tc.old))
			found := check(t, strings.Replace(sound, tc.old, tc.new, 1)+"---\n"+tc.more, tc.configuration)
			g.Expect(found).To(HaveLen(len(tc.want)))
			for i, pattern := range tc.want {
				g.Expect(found[i]).To(MatchRegexp(pattern))
			}
		})
	}
}

func TestSamplesAreSound(t *testing.T) {
	g := NewWithT(t)
	objects, err := manifest.Reader{Recursive: true}.Read("../../../../config/samples")
	g.Expect(err).NotTo(HaveOccurred())
	report, err := lint.Check(t.Context(), nil, objects, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Findings).To(BeEmpty())
}
