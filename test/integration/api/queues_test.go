//go:build integration

package api_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
)

// quota gives a queue or cohort one cpu quota, with the given fields.
func quota(fields string) string {
	return `resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, ` + fields + `}]}]}]`
}

// groups gives a queue n groups, each of its own flavors and resources.
func groups(n, flavors, resources int) string {
	group := fmt.Sprintf(`{coveredResources: [%s], flavors: [%s]}`, times(resources, "g@r#"),
		times(flavors, `{name: g@f#, resources: [`+times(resources, "{name: g@r#, nominalQuota: 1}")+`]}`))
	return "resourceGroups: [" + times(n, strings.ReplaceAll(group, "@", "#")) + "]"
}

const firstQuota = "spec.resourceGroups[0].flavors[0].resources[0]"

var _ = Describe("Quota", func() {
	for kind, cohortField := range map[string]string{"ClusterQueue": "cohortName", "Cohort": "parentName", "v1beta1 Cohort": "parentName"} {
		shared := "spec: {" + cohortField + ": c, "
		DescribeTable("of a new "+kind, creating(kind),
			Entry("with limits", shared+quota(`nominalQuota: 2, borrowingLimit: 0, lendingLimit: 2`)+"}", accepted),
			Entry("huge", shared+quota(`nominalQuota: 1E`)+"}", accepted),
			Entry("negative", shared+quota(`nominalQuota: -1`)+"}", refused(firstQuota+".nominalQuota", "0 or more")),
			Entry("missing", shared+quota(`lendingLimit: 0`)+"}", refused(firstQuota+".nominalQuota", "Required")),
			Entry("not a quantity", shared+quota(`nominalQuota: 4 cores`)+"}", refused(firstQuota+".nominalQuota", "should match")),
			Entry("with a fractional exponent", shared+quota(`nominalQuota: "1e1.5"`)+"}", refused(firstQuota+".nominalQuota", "must be a quantity")),
			Entry("with an absurd exponent", shared+quota(`nominalQuota: "1e-999999999"`)+"}", refused(firstQuota+".nominalQuota", "out of range")),
			Entry("negative borrowing limit", shared+quota(`nominalQuota: 1, borrowingLimit: -1`)+"}", refused(firstQuota+".borrowingLimit", "0 or more")),
			Entry("negative lending limit", shared+quota(`nominalQuota: 1, lendingLimit: -1`)+"}", refused(firstQuota+".lendingLimit", "0 or more")),
			Entry("borrowing limit, alone", "spec: {"+quota(`nominalQuota: 1, borrowingLimit: 1`)+"}", refused("", "set spec."+cohortField)),
			Entry("lending limit, alone", "spec: {"+quota(`nominalQuota: 1, lendingLimit: 1`)+"}", refused(firstQuota+".lendingLimit", "set spec."+cohortField)),
			Entry("bad cohort name", "spec: {"+cohortField+": Not_DNS}", refused("spec."+cohortField, "should match")),
			Entry("16 groups", "spec: {"+groups(16, 1, 1)+"}", accepted),
			Entry("17 groups", "spec: {"+groups(17, 1, 1)+"}", refused("spec.resourceGroups", "at most 16")),
			Entry("65 flavors", "spec: {"+groups(1, 65, 1)+"}", refused("flavors", "at most 64")),
			Entry("65 resources", "spec: {"+groups(1, 1, 65)+"}", refused("coveredResources", "at most 64")),
			Entry("no flavors", "spec: {"+groups(1, 0, 1)+"}", refused("flavors", "at least 1")),
			Entry("no resources", "spec: {"+groups(1, 1, 0)+"}", refused("coveredResources", "at least 1")),
			Entry("bad resource name", "spec: {"+strings.ReplaceAll(quota(`nominalQuota: 1`), "cpu", "a b")+"}", refused("coveredResources[0]", "name part must")),
			Entry("a resource in two groups", "spec: {"+strings.ReplaceAll(groups(2, 1, 1), "g1r0", "g0r0")+"}", refused("[1].coveredResources[0]", "in one group")),
			Entry("a flavor in two groups", "spec: {"+strings.ReplaceAll(groups(2, 1, 1), "g1f0", "g0f0")+"}", refused("[1].flavors[0].name", "in one group")),
			Entry("a flavor twice in a group", "spec: {"+strings.ReplaceAll(groups(1, 2, 1), "g0f1", "g0f0")+"}", refused("flavors[1]", "Duplicate")),
			Entry("a flavor that lacks a resource", "spec: {"+strings.Replace(groups(1, 1, 1), "[g0r0]", "[g0r0, x]", 1)+"}", refused("[0].flavors", "use nominalQuota 0")),
			Entry("resources out of order", "spec: {"+strings.Replace(groups(1, 1, 2), "g0r0, g0r1", "g0r1, g0r0", 1)+"}", refused("flavors[0].resources", "same order")),
			Entry("weight 0", `spec: {fairSharing: {weight: 0}}`, accepted),
			Entry("a tiny weight", `spec: {fairSharing: {weight: 2n}}`, accepted),
			Entry("too tiny a weight", `spec: {fairSharing: {weight: 1n}}`, refused("spec.fairSharing.weight", "greater than 1e-9")),
			Entry("a negative weight", `spec: {fairSharing: {weight: -1}}`, refused("spec.fairSharing.weight", "must be 0, or")),
		)
	}
})

var _ = Describe("ClusterQueue", func() {
	checks := func(rules string) string { return "admissionChecksStrategy: {admissionChecks: [" + rules + "]}" }
	const concurrent = `concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors}}`

	DescribeTable("when created", creating("ClusterQueue"),
		Entry("lends more than it has", "spec: {cohortName: c, "+quota(`nominalQuota: 1, lendingLimit: 2`)+"}", refused(firstQuota+".lendingLimit", "must not exceed nominalQuota")),
		Entry("256 flavors and 512 quotas a group", "spec: {"+groups(4, 64, 8)+"}", accepted),
		Entry("260 flavors", "spec: {"+groups(5, 52, 1)+"}", refused("spec.resourceGroups", "at most 256 flavors")),
		Entry("260 resources", "spec: {"+groups(5, 1, 52)+"}", refused("spec.resourceGroups", "at most 256 resources")),
		Entry("513 quotas in a group", "spec: {"+groups(1, 27, 19)+"}", refused("spec.resourceGroups[0]", "split the group")),
		Entry("unknown strategy", `spec: {queueingStrategy: FIFO}`, refused("spec.queueingStrategy", "StrictFIFO")),
		Entry("unknown stop policy", `spec: {stopPolicy: Drain}`, refused("spec.stopPolicy", "HoldAndDrain")),
		Entry("bad selector", `spec: {namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}`, refused("matchExpressions[0].values", "must be specified")),
		Entry("the old spelling Borrow", `spec: {flavorFungibility: {whenCanBorrow: Borrow}}`, refused("whenCanBorrow", "MayStopSearch")),
		Entry("the old spelling Preempt", `spec: {flavorFungibility: {whenCanPreempt: Preempt}}`, refused("whenCanPreempt", "MayStopSearch")),
		Entry("a preference", `spec: {flavorFungibility: {whenCanBorrow: TryNextFlavor, preference: PreemptionOverBorrowing}}`, accepted),
		Entry("a preference that cannot apply", `spec: {flavorFungibility: {preference: PreemptionOverBorrowing}}`, refused("flavorFungibility.preference", "TryNextFlavor")),
		Entry("Any within the queue", `spec: {preemption: {withinClusterQueue: Any}}`, refused("withinClusterQueue", "LowerPriority")),
		Entry("unknown reclaim policy", `spec: {preemption: {reclaimWithinCohort: LowerOrNewerEqualPriority}}`, refused("reclaimWithinCohort", "Any")),
		Entry("preempts while borrowing", `spec: {preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 5}}}`, accepted),
		Entry("preempts while borrowing but never reclaims", `spec: {preemption: {borrowWithinCohort: {policy: LowerPriority}}}`, refused("borrowWithinCohort.policy", "set reclaimWithinCohort")),
		Entry("a check on its flavor", "spec: {"+quota(`nominalQuota: 1`)+", "+checks(`{name: a, onFlavors: [f]}`)+"}", accepted),
		Entry("a check on another flavor", "spec: {"+quota(`nominalQuota: 1`)+", "+checks(`{name: a, onFlavors: [g]}`)+"}", refused("admissionChecks[0].onFlavors", "flavors are [f]")),
		Entry("a check twice", "spec: {"+checks(`{name: a}, {name: a}`)+"}", refused("admissionChecks[1]", "Duplicate")),
		Entry("no checks in the strategy", "spec: {"+checks(``)+"}", refused("admissionChecks", "at least 1")),
		Entry("65 checks", "spec: {"+checks(times(65, `{name: a#}`))+"}", refused("admissionChecks", "at most 64")),
		Entry("unknown admission mode", `spec: {admissionScope: {admissionMode: Fair}}`, refused("admissionMode", "UsageBasedAdmissionFairSharing")),
		Entry("concurrent admission", "spec: {"+concurrent+"}", accepted),
		Entry("concurrent admission without a mode", `spec: {concurrentAdmissionPolicy: {migration: {}}}`, refused("migration.mode", "Required")),
	)

	DescribeTable("when created in v1beta1", creating("v1beta1 ClusterQueue"),
		Entry("borrowing limit, alone", "spec: {"+quota(`nominalQuota: 1, borrowingLimit: 1`)+"}", refused("spec.resourceGroups", "set spec.cohort or")),
		Entry("bad cohort name", `spec: {cohort: Not_DNS}`, refused("spec.cohort", "should match")),
		Entry("negative quota", "spec: {"+quota(`nominalQuota: -1`)+"}", refused(firstQuota+".nominalQuota", "0 or more")),
		Entry("an empty strategy", `spec: {admissionChecksStrategy: {}}`, accepted),
		Entry("a check twice", "spec: {"+checks(`{name: a}, {name: a}`)+"}", refused("admissionChecks[1].name", "one rule")),
		Entry("unknown admission mode", `spec: {admissionScope: {admissionMode: Fair}}`, refused("admissionMode", "UsageBasedAdmissionFairSharing")),
	)

	DescribeTable("when edited", updating("ClusterQueue"),
		Entry("strategy", `spec: {}`, `spec: {queueingStrategy: StrictFIFO}`, accepted),
		Entry("leaves the cohort it lends to", "spec: {cohortName: c, "+quota(`nominalQuota: 1, lendingLimit: 1`)+"}", `spec: {cohortName: null}`, refused("lendingLimit", "remove the limit")),
		Entry("gains concurrent admission", `spec: {}`, "spec: {"+concurrent+"}", refused("spec.concurrentAdmissionPolicy", "immutable")),
		Entry("changes concurrent admission", "spec: {"+concurrent+"}", `spec: {concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}}`, refused("spec.concurrentAdmissionPolicy", "immutable")),
	)
})

var _ = DescribeTable("A new Cohort", creating("Cohort"),
	Entry("may lend more than its own quota", "spec: {parentName: p, "+quota(`nominalQuota: 1, lendingLimit: 2`)+"}", accepted),
	Entry("may have more flavors than a queue", "spec: {"+groups(5, 52, 1)+"}", accepted),
	Entry("may be part of a cycle", `metadata: {name: ring}, spec: {parentName: ring}`, accepted),
)

var _ = Describe("LocalQueue", func() {
	for _, kind := range []string{"LocalQueue", "v1beta1 LocalQueue"} {
		DescribeTable("a new "+kind, creating(kind),
			Entry("bad ClusterQueue name", `spec: {clusterQueue: Not_DNS}`, refused("spec.clusterQueue", "should match")),
			Entry("a fractional weight", `spec: {fairSharing: {weight: "0.5"}}`, accepted),
			Entry("a weight that no client can decode", `spec: {fairSharing: {weight: "1e1.5"}}`, refused("weight", "plain number")),
			Entry("a weight that takes minutes to decode", `spec: {fairSharing: {weight: "1e-999999999"}}`, refused("weight", "plain number")),
		)
		DescribeTable("an edited "+kind, updating(kind),
			Entry("is stopped", `spec: {clusterQueue: a}`, `spec: {stopPolicy: Hold}`, accepted),
			Entry("gets its first ClusterQueue", `spec: {}`, `spec: {clusterQueue: a}`, accepted),
			Entry("gets another", `spec: {clusterQueue: a}`, `spec: {clusterQueue: b}`, refused("spec.clusterQueue", "create it again")),
			Entry("loses it", `spec: {clusterQueue: a}`, `spec: null`, refused("spec.clusterQueue", "create it again")),
		)
	}
})
