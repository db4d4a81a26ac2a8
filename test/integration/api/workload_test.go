//go:build integration

package api_test

import (
	. "github.com/onsi/ginkgo/v2"
)

const (
	now       = `lastTransitionTime: "2026-01-01T00:00:00Z"`
	template  = `template: {spec: {containers: [{name: c, resources: {requests: {cpu: "1"}}}]}}`
	threePods = `podSets: [{name: main, count: 3, ` + template + `}]`
	elastic   = `metadata: {annotations: {kueue.x-k8s.io/elastic-job: "true"}}, `

	reservation = `{type: QuotaReserved, status: "True", reason: QuotaReserved, message: m, ` + now + `}`
	isReserved  = `conditions: [` + reservation + `]`
	isAdmitted  = `conditions: [` + reservation + `, {type: Admitted, status: "True", reason: Admitted, message: m, ` + now + `}]`

	classRef    = `priority: 1, priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: a}`
	podClassRef = `priority: 1, priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: a}`
)

func withPodSet(fields string) string  { return "spec: {podSets: [{" + fields + "}]}" }
func withPodSpec(fields string) string { return withPodSet("template: {spec: {" + fields + "}}") }
func withSpec(fields string) string    { return "spec: {" + threePods + ", " + fields + "}" }
func withStatus(fields string) string  { return withSpec("") + ", status: {" + fields + "}" }

func admission(assignment string) string {
	return "admission: {clusterQueue: q, podSetAssignments: [{name: main, count: 3, " + assignment + "}]}"
}

// reserved is a Workload of three pods that holds quota.
func reserved(spec, status string) string {
	return withSpec(spec) + ", status: {" + isReserved + ", " + admission("") + ", " + status + "}"
}

func check(state, podSetUpdates string) string {
	return "admissionChecks: [{name: a, state: " + state + ", message: m, " + now + ", podSetUpdates: [" + podSetUpdates + "]}]"
}

func gatedBy(gates string) string {
	return `metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: "` + gates + `"}}, `
}

var _ = DescribeTableSubtree("A Workload in", func(version string) {
	const podSpec = "spec.podSets[0].template.spec"
	requesting := func(resources string) string {
		return withPodSpec("containers: [{name: c, resources: {" + resources + "}}]")
	}
	placed := func(request string) string { return withPodSet(template + ", topologyRequest: {" + request + "}") }

	DescribeTable("when created", creating(version+" Workload"),
		Entry("no spec", ``, refused("spec", "Required")),
		Entry("no pod sets", `spec: {}`, refused("spec.podSets", "Required")),
		Entry("an empty list of them", `spec: {podSets: []}`, refused("spec.podSets", "at least 1")),
		Entry("18 pod sets", "spec: {podSets: ["+times(18, "{name: p#, "+template+"}")+"]}", accepted),
		Entry("19 pod sets", "spec: {podSets: ["+times(19, "{name: p#, "+template+"}")+"]}", refused("spec.podSets", "at most 18")),
		Entry("two of one name", "spec: {podSets: ["+times(2, "{"+template+"}")+"]}", refused("spec.podSets[1]", "Duplicate")),
		Entry("bad pod set name", withPodSet("name: a.b, "+template), refused("podSets[0].name", "should match")),
		Entry("no template", withPodSet("count: 1"), refused("podSets[0].template", "Required")),
		Entry("no pods", withPodSet("count: 0, "+template), accepted),
		Entry("a negative count", withPodSet("count: -1, "+template), refused("podSets[0].count", "greater than or equal to 0")),
		Entry("minCount 0", withPodSet("minCount: 0, "+template), refused("podSets[0].minCount", "greater than or equal to 1")),
		Entry("minCount above count", withPodSet("minCount: 2, "+template), refused("podSets[0].minCount", "must not exceed count")),
		Entry("two minCounts", "spec: {podSets: ["+times(2, "{name: p#, minCount: 1, "+template+"}")+"]}", refused("podSets[1].minCount", "only one pod set")),
		Entry("minCount while elastic", elastic+withPodSet("minCount: 1, "+template), refused("podSets[0].minCount", "elastic")),
		Entry("a misspelt template field", withPodSpec("containers: [{name: c, resource: {}}]"), refused(podSpec+".containers[0].resource", "no such field")),
		Entry("a mistyped template field", withPodSpec("nodeSelector: {spot: true}"), refused(podSpec+".nodeSelector", "a string, in quotes")),
		Entry("a template that is no object", withPodSet("template: text"), refused("podSets[0].template", "must be of type object")),
		Entry("a bad template label", withPodSet("template: {metadata: {labels: {a: b c}}}"), refused("template.metadata.labels", "a valid label")),
		Entry("a bad template annotation", withPodSet("template: {metadata: {annotations: {a b: c}}}"), refused("template.metadata.annotations", "name part must")),
		Entry("a malformed request", requesting("requests: {memory: 2 GB}"), refused("requests[memory]", "16Gi")),
		Entry("a negative request", requesting("requests: {cpu: -4}"), refused("requests[cpu]", "0 or more")),
		Entry("a negative limit", requesting("limits: {cpu: -4}"), refused("limits[cpu]", "0 or more")),
		Entry("a request for pods", requesting("requests: {pods: 1}"), refused("requests[pods]", "remove this entry")),
		Entry("a negative init request", withPodSpec("initContainers: [{resources: {requests: {cpu: -1}}}]"), refused("initContainers[0].resources.requests[cpu]", "0 or more")),
		Entry("a pod-level limit on pods", withPodSpec("resources: {limits: {pods: 1}}"), refused(podSpec+".resources.limits[pods]", "remove this entry")),
		Entry("slices", placed("podSetSliceRequiredTopology: rack, podSetSliceSize: 2"), accepted),
		Entry("slices without a size", placed("podSetSliceRequiredTopology: rack"), refused("podSetSliceSize", "set it")),
		Entry("slices without a level", placed("podSetSliceSize: 2"), refused("podSetSliceRequiredTopology", "set it")),
		Entry("empty slices", placed("podSetSliceRequiredTopology: rack, podSetSliceSize: 0"), refused("podSetSliceSize", "1 or more")),
		Entry("bad queue name", withSpec("queueName: Not_DNS"), refused("spec.queueName", "should match")),
		Entry("no time to run", withSpec("maximumExecutionTimeSeconds: 0"), refused("maximumExecutionTimeSeconds", "greater than or equal to 1")),
		Entry("admission gates", gatedBy("example.com/a,example.com/b")+withSpec(""), accepted),
		Entry("a gate without a domain", gatedBy("budget")+withSpec(""), refused("admission-gated-by]", "example.com/name")),
	)

	DescribeTable("when given a status", creating(version+" Workload"),
		tolerationEntries(func(list string) string { return withStatus(check("Ready", "{name: main, tolerations: ["+list+"]}")) }),
		Entry("a condition of Allot's", withStatus(`conditions: [{type: allot.dev/Claim, status: "True", reason: R, message: m, `+now+`}]`), accepted),
		Entry("reserved without an admission", withStatus(isReserved), refused("status.admission", "same write")),
		Entry("too few assignments", withStatus(isReserved+", admission: {clusterQueue: q, podSetAssignments: []}"), refused("podSetAssignments", "one assignment for each")),
		Entry("an assignment to another pod set", withStatus(isReserved+", admission: {clusterQueue: q, podSetAssignments: [{name: x}]}"), refused("podSetAssignments[0].name", `"main"`)),
		Entry("usage in millicores", withStatus(isReserved+", "+admission("resourceUsage: {cpu: 1500m}")), accepted),
		Entry("uneven usage", withStatus(isReserved+", "+admission("resourceUsage: {cpu: 1}")), refused("resourceUsage[cpu]", "times the count")),
		Entry("negative usage", withStatus(isReserved+", "+admission("resourceUsage: {cpu: -3}")), refused("resourceUsage[cpu]", "0 or more")),
		Entry("unknown check state", withStatus(check("Done", "")), refused("admissionChecks[0].state", "Rejected")),
		Entry("9 checks", withStatus("admissionChecks: ["+times(9, "{name: a#, state: Ready, message: m, "+now+"}")+"]"), refused("status.admissionChecks", "at most 8")),
		Entry("an update to another pod set", withStatus(check("Ready", "{name: x}")), refused("podSetUpdates[0].name", `"main"`)),
		Entry("an update with a bad label", withStatus(check("Ready", "{name: main, labels: {a: b c}}")), refused("podSetUpdates[0].labels", "a valid label")),
		Entry("an update with a bad annotation", withStatus(check("Ready", "{name: main, annotations: {a b: c}}")), refused("podSetUpdates[0].annotations", "name part must")),
		Entry("an update with a bad selector", withStatus(check("Ready", "{name: main, nodeSelector: {a: b c}}")), refused("podSetUpdates[0].nodeSelector", "a valid label")),
		Entry("all pods reclaimable", withStatus("reclaimablePods: [{name: main, count: 3}]"), accepted),
		Entry("more than all", withStatus("reclaimablePods: [{name: main, count: 4}]"), refused("reclaimablePods[0].count", "which is 3")),
		Entry("those of another pod set", withStatus("reclaimablePods: [{name: x, count: 1}]"), refused("reclaimablePods[0].name", `"main"`)),
		Entry("a negative requeue count", withStatus("requeueState: {count: -1}"), refused("requeueState.count", "greater than or equal to 0")),
		Entry("an eviction with no cause", withStatus(`schedulingStats: {evictions: [{reason: Preempted, underlyingCause: "", count: 1}]}`), accepted),
		Entry("a cluster that was not nominated", withStatus("clusterName: a"), refused("status.clusterName", "nominate it")),
		Entry("a replacement slice's cluster", `metadata: {annotations: {kueue.x-k8s.io/workload-slice-replacement-for: ns/w}}, `+withStatus("clusterName: a"), accepted),
	)

	const twoReclaimable, frozen = "reclaimablePods: [{name: main, count: 2}]", "only change allowed is a lower count"
	admitted := withSpec("maximumExecutionTimeSeconds: 5") + ", status: {" + isAdmitted + ", " + admission("") + "}"
	DescribeTable("when edited", updating(version+" Workload"),
		Entry("waiting, changes its pods and queue", withSpec("queueName: a"), "spec: {queueName: b, podSets: [{name: x, count: 9, template: {}}]}", accepted),
		Entry("waiting, breaks its template", withSpec(""), withPodSpec("containerz: []"), refused(podSpec+".containerz", "no such field")),
		Entry("reserved, shrinks", reserved("", ""), withPodSet("count: 2, "+template), accepted),
		Entry("reserved, grows", reserved("", ""), withPodSet("count: 4, "+template), refused("spec.podSets[0]", frozen)),
		Entry("reserved, changes its template", reserved("", ""), withPodSet("count: 3, template: {}"), refused("spec.podSets[0]", frozen)),
		Entry("reserved, respells a quantity", reserved("", ""), withPodSet("count: 3, template: {metadata: {}, spec: {containers: [{name: c, resources: {requests: {cpu: 1000m}}}]}}"), accepted),
		Entry("reserved, changes priority and stops", reserved("", ""), "spec: {priority: 7, active: false}", accepted),
		Entry("reserved, changes queue", reserved("queueName: a", ""), "spec: {queueName: b}", refused("spec.queueName", "set spec.active to false")),
		Entry("reserved, drops its queue", reserved("queueName: a", ""), "spec: {queueName: null}", refused("spec.queueName", "set spec.active to false")),
		Entry("reserved, gets a time limit", reserved("", ""), "spec: {maximumExecutionTimeSeconds: 9}", accepted),
		Entry("admitted, changes its time limit", admitted, "spec: {maximumExecutionTimeSeconds: 9}", refused("spec.maximumExecutionTimeSeconds", "while admitted")),
		Entry("is released", reserved("", twoReclaimable), "status: {conditions: [], admission: null, reclaimablePods: null}", accepted),
		Entry("moves its admission", reserved("", ""), "status: {admission: {clusterQueue: other}}", refused("status.admission", "clear the admission first")),
		Entry("delays its placement", reserved("", ""), "status: {"+admission("delayedTopologyRequest: Pending")+"}", accepted),
		Entry("frees more pods", reserved("", twoReclaimable), "status: {reclaimablePods: [{name: main, count: 3}]}", accepted),
		Entry("takes freed pods back", reserved("", twoReclaimable), "status: {reclaimablePods: [{name: main, count: 1}]}", refused("reclaimablePods[main]", "2 or more")),
		Entry("forgets freed pods", reserved("", twoReclaimable), "status: {reclaimablePods: null}", refused("reclaimablePods[main]", "2 or more")),
		Entry("elastic, shrinks below its freed pods", elastic+reserved("", twoReclaimable), withPodSet("count: 1, "+template), accepted),
		Entry("changes a ready check's updates", withStatus(check("Ready", "{name: main}")), "status: {"+check("Ready", "")+"}", refused("podSetUpdates", "stays Ready")),
		Entry("changes them on a retry", withStatus(check("Ready", "{name: main}")), "status: {"+check("Retry", "")+"}", accepted),
		Entry("takes a nominated cluster", withStatus("nominatedClusterNames: [a]"), "status: {clusterName: a, nominatedClusterNames: null}", accepted),
		Entry("keeps the nominations too", withStatus("nominatedClusterNames: [a]"), "status: {clusterName: a}", refused("status.nominatedClusterNames", "must be empty")),
		Entry("changes cluster", `metadata: {annotations: {kueue.x-k8s.io/workload-slice-replacement-for: ns/w}}, `+withStatus("clusterName: a"), "status: {clusterName: b}", refused("status.clusterName", "clear it first")),
		Entry("loses a gate", gatedBy("example.com/a,example.com/b")+withSpec(""), gatedBy("example.com/b"), accepted),
		Entry("gains a gate", withSpec(""), gatedBy("example.com/a"), refused("admission-gated-by]", "only be removed")),
	)
}, Entry("v1beta2", "v1beta2"), Entry("v1beta1", "v1beta1"))

var _ = Describe("A Workload, where the versions differ,", func() {
	slice := func(domains, values, counts string) string {
		return withStatus(admission("topologyAssignment: {levels: [host], slices: [{domainCount: " + domains + ", valuesPerLevel: [" + values + "], podCounts: {" + counts + "}}]}"))
	}
	const twoHosts = "{individual: {roots: [a, b]}}"
	DescribeTable("when created in v1beta2", creating("Workload"),
		Entry("a class without a priority", withSpec("priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: a}"), refused("spec.priority", "set priority")),
		Entry("a class of the wrong group", withSpec("priority: 1, priorityClassRef: {group: kueue.x-k8s.io, kind: PriorityClass, name: a}"), refused("spec.priorityClassRef", "use group")),
		Entry("a preemption gate", withSpec("preemptionGates: [{name: a}]"), accepted),
		Entry("a preemption gate's position", withStatus("preemptionGates: [{name: a, position: Closed, "+now+"}]"), accepted),
		Entry("a long level", withPodSet(template+", topologyRequest: {required: "+letters(64)+"}"), refused("topologyRequest.required", "63")),
		Entry("4 slice constraints", withPodSet(template+", topologyRequest: {podsetSliceRequiredTopologyConstraints: ["+times(4, "{topology: a#, size: 1}")+"]}"), refused("Constraints", "at most 3")),
		Entry("17 conditions", withStatus("conditions: ["+times(17, `{type: T#, status: "True", reason: R, message: m, `+now+"}")+"]"), refused("status.conditions", "at most 16")),
		Entry("unknown placement state", withStatus(admission("delayedTopologyRequest: Soon")), refused("delayedTopologyRequest", "Pending")),
		Entry("a placement", slice("2", twoHosts, "individual: [1, 2]"), accepted),
		Entry("too few roots", slice("3", twoHosts, "universal: 1"), refused("valuesPerLevel", "domainCount entries")),
		Entry("too few counts", slice("2", twoHosts, "individual: [1]"), refused("podCounts", "domainCount entries")),
		Entry("no counts", slice("2", twoHosts, ""), refused("podCounts", "exactly one of")),
		Entry("no values", slice("1", "{}", "universal: 1"), refused("valuesPerLevel[0]", "exactly one of")),
		Entry("more values than levels", slice("1", "{universal: a}, {universal: b}", "universal: 1"), refused("slices", "one entry for each of levels")),
	)
	const fixed = "only the name of a WorkloadPriorityClass"
	DescribeTable("when edited in v1beta2", updating("Workload"),
		Entry("waiting, changes its kind of class", withSpec(classRef), "spec: {"+podClassRef+"}", accepted),
		Entry("reserved, changes Workload class", reserved(classRef, ""), "spec: {priorityClassRef: {name: b}}", accepted),
		Entry("reserved, changes pod class", reserved(podClassRef, ""), "spec: {priorityClassRef: {name: b}}", refused("spec.priorityClassRef", fixed)),
		Entry("reserved, changes its kind of class", reserved(classRef, ""), "spec: {"+podClassRef+"}", refused("spec.priorityClassRef", fixed)),
		Entry("reserved, gains a class", reserved("", ""), "spec: {"+classRef+"}", refused("spec.priorityClassRef", fixed)),
		Entry("reserved, loses its class", reserved(classRef, ""), "spec: {priorityClassRef: null}", refused("spec.priorityClassRef", fixed)),
		Entry("reserved, is placed", reserved("", ""), "status: {"+admission("topologyAssignment: {levels: [host], slices: []}")+"}", accepted),
	)

	const class, podClass = "priority: 1, priorityClassName: a, priorityClassSource: kueue.x-k8s.io/workloadpriorityclass",
		"priority: 1, priorityClassName: a, priorityClassSource: scheduling.k8s.io/priorityclass"
	DescribeTable("when created in v1beta1", creating("v1beta1 Workload"),
		Entry("a class without a priority", withSpec("priorityClassName: a"), refused("spec.priority", "set priority")),
		Entry("unknown source", withSpec("priorityClassSource: pod"), refused("priorityClassSource", "scheduling.k8s.io/priorityclass")),
		Entry("an admission without a queue", withStatus("admission: {podSetAssignments: []}"), refused("admission.clusterQueue", "Required")),
		Entry("an admission without assignments", withStatus("admission: {clusterQueue: q}"), refused("admission.podSetAssignments", "Required")),
		Entry("a domain of the wrong depth", withStatus(isReserved+", "+admission("topologyAssignment: {levels: [host], domains: [{values: [a], count: 1}, {values: [a, b], count: 2}]}")),
			refused("topologyAssignment", "one value for each")),
	)
	DescribeTable("when edited in v1beta1", updating("v1beta1 Workload"),
		Entry("reserved, changes Workload class", reserved(class, ""), "spec: {priorityClassName: b}", accepted),
		Entry("reserved, changes pod class", reserved(podClass, ""), "spec: {priorityClassName: b}", refused("spec.priorityClassName", fixed)),
		Entry("reserved, changes its kind of class", reserved(class, ""), "spec: {"+podClass+"}", refused("spec.priorityClassName", fixed)),
		Entry("reserved, gains a class", reserved("", ""), "spec: {"+class+"}", refused("spec.priorityClassName", fixed)),
		Entry("reserved, loses its class", reserved(class, ""), "spec: {priorityClassName: null}", refused("spec.priorityClassName", fixed)),
	)
})
