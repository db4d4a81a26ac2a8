//go:build integration

package api_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const queueDefaults = `stopPolicy: None, preemption: {reclaimWithinCohort: Never, withinClusterQueue: Never, borrowWithinCohort: {policy: Never}}`

var _ = Describe("Conversion", func() {
	const (
		fungibility = `flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}`
		queue       = queueDefaults + `, queueingStrategy: BestEffortFIFO, `
		workload    = `active: true, ` + threePods + `, `
		usage       = `[{name: f, resources: [{name: cpu, total: "2"}]}]`
		history     = `admissionFairSharingStatus: {consumedResources: {cpu: "1"}, lastUpdate: "2026-01-01T00:00:00Z"}`
	)

	DescribeTable("goes both ways", func(ctx SpecContext, kind, older, newer string) {
		Expect(readAs(ctx, "v1beta2", stored(ctx, "v1beta1 "+kind, older))).To(haveFields(newer))
		Expect(readAs(ctx, "v1beta1", stored(ctx, kind, newer))).To(haveFields(older))
	},
		Entry("a queue's cohort", "ClusterQueue", "spec: {"+queue+fungibility+", cohort: c}", "spec: {"+queue+fungibility+", cohortName: c}"),
		Entry("a LocalQueue's usage", "LocalQueue",
			"status: {flavorUsage: "+usage+", fairSharing: {weightedShare: 0, "+history+"}}",
			"status: {flavorsUsage: "+usage+", fairSharing: {weightedShare: 0, "+history+"}}"),
		Entry("a Workload's class", "Workload",
			"spec: {"+workload+"priority: 1, priorityClassName: a, priorityClassSource: kueue.x-k8s.io/workloadpriorityclass}", "spec: {"+workload+classRef+"}"),
		Entry("a Workload's pod class", "Workload",
			"spec: {"+workload+"priority: 1, priorityClassName: a, priorityClassSource: scheduling.k8s.io/priorityclass}", "spec: {"+workload+podClassRef+"}"),
		Entry("a kubeconfig", "MultiKueueCluster",
			"spec: {kubeConfig: {location: a, locationType: Path}}", "spec: {clusterSource: {kubeConfig: {location: a, locationType: Path}}}"),
		Entry("a cluster profile", "MultiKueueCluster",
			`spec: {kubeConfig: {location: "", locationType: Secret}, clusterProfileRef: {name: p}}`, "spec: {clusterSource: {clusterProfileRef: {name: p}}}"),
	)

	DescribeTable("stores", func(ctx SpecContext, kind, older, newer string) {
		Expect(readAs(ctx, "v1beta2", stored(ctx, "v1beta1 "+kind, older))).To(haveFields(newer))
	},
		Entry("a list of checks in place of a strategy", "ClusterQueue",
			"spec: {admissionChecks: [a, b, a], admissionChecksStrategy: {admissionChecks: [{name: c}]}}",
			"spec: {"+queue+fungibility+", admissionChecksStrategy: {admissionChecks: [{name: a}, {name: b}]}}"),
		Entry("Borrow and Preempt as MayStopSearch", "ClusterQueue",
			"spec: {flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}}",
			"spec: {"+queue+"flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}}"),
		Entry("no list of a queue's waiting Workloads", "ClusterQueue",
			`status: {pendingWorkloads: 1, pendingWorkloadsStatus: {lastChangeTime: "2026-01-01T00:00:00Z"}}`, "status: {pendingWorkloads: 1}"),
		Entry("a cohort's whole share but no history", "Cohort",
			"status: {fairSharing: {weightedShare: 9223372036854775807, "+history+"}}", "status: {fairSharing: {weightedShare: 9223372036854775807}}"),
		Entry("no flavors on a LocalQueue", "LocalQueue", "status: {pendingWorkloads: 1, flavors: [{name: f}]}", "status: {pendingWorkloads: 1}"),
		Entry("past execution time", "Workload", withStatus("accumulatedPastExexcutionTimeSeconds: 7"), "status: {accumulatedPastExecutionTimeSeconds: 7}"),
		Entry("domains as a slice", "Workload",
			withStatus(admission("topologyAssignment: {levels: [rack, host], domains: [{values: [r, a], count: 1}, {values: [r, b], count: 2}]}")),
			"status: {"+admission("topologyAssignment: {levels: [rack, host], slices: [{domainCount: 2, valuesPerLevel: [{universal: r}, {individual: {roots: [a, b]}}], podCounts: {individual: [1, 2]}}]}")+"}"),
		Entry("no retry delay", "AdmissionCheck", "spec: {controllerName: c, retryDelayMinutes: 3}", "spec: {controllerName: c}"),
	)

	DescribeTable("shows in v1beta1", func(ctx SpecContext, kind, newer, older string) {
		Expect(readAs(ctx, "v1beta1", stored(ctx, kind, newer))).To(haveFields(older))
	},
		Entry("checks as a strategy, and no concurrent admission", "ClusterQueue",
			"spec: {admissionChecksStrategy: {admissionChecks: [{name: a}]}, concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}}",
			"spec: {"+queue+fungibility+", admissionChecksStrategy: {admissionChecks: [{name: a}]}}"),
		Entry("past execution time", "Workload", withStatus("accumulatedPastExecutionTimeSeconds: 7"), "status: {accumulatedPastExexcutionTimeSeconds: 7}"),
		Entry("slices as domains", "Workload",
			withStatus(admission(`topologyAssignment: {levels: [host], slices: [
				{domainCount: 2, valuesPerLevel: [{individual: {prefix: node-, roots: [a, b], suffix: .local}}], podCounts: {universal: 1}},
				{domainCount: 1, valuesPerLevel: [{universal: spare}], podCounts: {individual: [1]}}]}`)),
			"status: {"+admission("topologyAssignment: {levels: [host], domains: [{values: [node-a.local], count: 1}, {values: [node-b.local], count: 1}, {values: [spare], count: 1}]}")+"}"),
		Entry("no quota management", "MultiKueueConfig", "spec: {clusters: [a], quotaManagement: Manual}", "spec: {clusters: [a]}"),
	)

	It("takes manifests written for Kueue 0.4.2, again and again", func(ctx SpecContext) {
		for _, flags := range [][]string{nil, nil, {"--server-side", "--force-conflicts"}, {"--server-side"}} {
			output, err := cluster.Kubectl(ctx, append([]string{"apply", "-f", "test/integration/api/testdata/kueue-0.4.2.yaml"}, flags...)...).CombinedOutput()
			Expect(err).NotTo(HaveOccurred(), "%s", output)
		}
		named := func(kind, name string) any { return readAs(ctx, "v1beta2", object(kind, "metadata: {name: "+name+"}")) }
		Expect(named("ResourceFlavor", "early-spot")).To(haveFields(`spec: {nodeLabels: {capacity: spot}, nodeTaints: [{key: spot, value: "true", effect: NoSchedule}]}`))
		Expect(named("ClusterQueue", "early-research")).To(haveFields(`spec: {cohortName: campus, namespaceSelector: {}, queueingStrategy: StrictFIFO, ` + queueDefaults + `, ` + fungibility + `,
			resourceGroups: [{coveredResources: [cpu], flavors: [{name: early-spot, resources: [{name: cpu, nominalQuota: 12, borrowingLimit: 4}]}]}]}`))
		Expect(named("LocalQueue", "early-lab")).To(haveFields(`spec: {clusterQueue: early-research, stopPolicy: None}`))
		Expect(named("Workload", "early-run")).To(haveFields(`spec: {queueName: early-lab, priority: 100, active: true, podSets: [{name: workers, count: 2,
			template: {metadata: {creationTimestamp: null}, spec: {containers: [{name: train, image: busybox, resources: {requests: {cpu: 1}}}]}}}]}`))
	})
})
