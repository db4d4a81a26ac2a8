//go:build integration

package api_test

import (
	. "github.com/onsi/ginkgo/v2"
)

// tolerationEntries are the rules that hold wherever tolerations are written.
func tolerationEntries(within func(tolerations string) string) []TableEntry {
	return []TableEntry{
		Entry("tolerates all", within(`{operator: Exists}`), accepted),
		Entry("tolerates for a while", within(`{key: a, value: b, effect: NoExecute, tolerationSeconds: 5}`), accepted),
		Entry("unknown operator", within(`{key: a, operator: In}`), refused("tolerations", "Equal or Exists")),
		Entry("Equal without a key", within(`{value: b}`), refused("tolerations", "needs operator Exists")),
		Entry("Exists with a value", within(`{key: a, operator: Exists, value: b}`), refused("tolerations", "remove value")),
		Entry("seconds without NoExecute", within(`{key: a, tolerationSeconds: 5}`), refused("tolerations", "set effect to NoExecute")),
		Entry("unknown toleration effect", within(`{key: a, effect: Never}`), refused("tolerations", "PreferNoSchedule")),
		Entry("bad toleration key", within(`{key: a b}`), refused("tolerations[0].key", "name part must")),
		Entry("9 tolerations", within(times(9, `{key: a#}`)), refused("tolerations", "at most 8")),
	}
}

var _ = DescribeTableSubtree("In", func(version string) {
	DescribeTable("a new ResourceFlavor", creating(version+" ResourceFlavor"),
		tolerationEntries(func(list string) string { return "spec: {tolerations: [" + list + "]}" }),
		Entry("empty", ``, accepted),
		Entry("bad label", `spec: {nodeLabels: {a: b c}}`, refused("spec.nodeLabels", "a valid label")),
		Entry("9 labels", "spec: {nodeLabels: {"+times(9, "a#: b")+"}}", refused("spec.nodeLabels", "at most 8")),
		Entry("one key with two effects", `spec: {nodeTaints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}`, accepted),
		Entry("a taint twice", `spec: {nodeTaints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]}`, refused("spec.nodeTaints[1]", "listed twice")),
		Entry("a taint without an effect", `spec: {nodeTaints: [{key: a}]}`, refused("nodeTaints[0].effect", "Required")),
		Entry("unknown taint effect", `spec: {nodeTaints: [{key: a, effect: Never}]}`, refused("spec.nodeTaints", "PreferNoSchedule")),
		Entry("bad taint key", `spec: {nodeTaints: [{key: a b, effect: NoSchedule}]}`, refused("nodeTaints[0].key", "name part must")),
		Entry("bad taint value", `spec: {nodeTaints: [{key: a, value: b c, effect: NoSchedule}]}`, refused("nodeTaints[0].value", "a valid label")),
		Entry("9 taints", "spec: {nodeTaints: ["+times(9, "{key: a#, effect: NoSchedule}")+"]}", refused("spec.nodeTaints", "at most 8")),
		Entry("a topology without labels", `spec: {topologyName: t}`, refused("spec.nodeLabels", "at least one node label")),
	)

	const plain, arranged = `spec: {nodeLabels: {a: b}}`, `spec: {nodeLabels: {a: b}, topologyName: t}`
	DescribeTable("an edited ResourceFlavor", updating(version+" ResourceFlavor"),
		Entry("changes labels", plain, `spec: {nodeLabels: {a: c}}`, accepted),
		Entry("gains a topology", plain, `spec: {topologyName: t}`, accepted),
		Entry("with a topology, changes taints", arranged, `spec: {nodeTaints: [{key: a, effect: NoSchedule}]}`, accepted),
		Entry("changes its topology", arranged, `spec: {topologyName: u}`, refused("spec.topologyName", "create another flavor")),
		Entry("drops its topology", arranged, `spec: {topologyName: null}`, refused("spec.topologyName", "create another flavor")),
		Entry("drops its spec", arranged, `spec: null`, refused("spec.topologyName", "create another flavor")),
		Entry("with a topology, changes labels", arranged, `spec: {nodeLabels: {a: c}}`, refused("spec.nodeLabels", "create another flavor")),
		Entry("with a topology, gains tolerations", arranged, `spec: {tolerations: [{key: a}]}`, refused("spec.tolerations", "create another flavor")),
	)

	DescribeTable("a new Topology", creating(version+" Topology"),
		Entry("ends in hosts", `spec: {levels: [{nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]}`, accepted),
		Entry("begins with hosts", `spec: {levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: rack}]}`, refused("spec.levels", "to the end")),
		Entry("a level twice", `spec: {levels: [{nodeLabel: rack}, {nodeLabel: rack}]}`, refused("spec.levels", "each nodeLabel once")),
		Entry("bad label", `spec: {levels: [{nodeLabel: a b}]}`, refused("levels[0].nodeLabel", "should match")),
		Entry("no levels", `spec: {levels: []}`, refused("spec.levels", "at least 1")),
		Entry("17 levels", "spec: {levels: ["+times(17, "{nodeLabel: a#}")+"]}", refused("spec.levels", "at most 16")),
	)
	DescribeTable("an edited Topology", updating(version+" Topology"),
		Entry("changes levels", `spec: {levels: [{nodeLabel: a}]}`, `spec: {levels: [{nodeLabel: b}]}`, refused("spec.levels", "create another Topology")),
	)

	DescribeTable("a new AdmissionCheck", creating(version+" AdmissionCheck"),
		Entry("for provisioning", `spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: p}}`, accepted),
		Entry("for MultiKueue", `spec: {controllerName: kueue.x-k8s.io/multikueue}`, accepted),
		Entry("no controller", `spec: {}`, refused("spec.controllerName", "Required")),
		Entry("bad parameter kind", `spec: {controllerName: c, parameters: {apiGroup: g, kind: 1x, name: p}}`, refused("parameters.kind", "should match")),
		Entry("bad parameter name", `spec: {controllerName: c, parameters: {apiGroup: g, kind: K, name: a.b}}`, refused("parameters.name", "should match")),
	)
	DescribeTable("an edited AdmissionCheck", updating(version+" AdmissionCheck"),
		Entry("changes controller", `spec: {controllerName: a}`, `spec: {controllerName: b}`, refused("spec.controllerName", "create another AdmissionCheck")),
	)

	DescribeTable("a new WorkloadPriorityClass", creating(version+" WorkloadPriorityClass"),
		Entry("negative", `value: -5`, accepted),
		Entry("no value", `description: d`, refused("value", "Required")),
	)
	DescribeTable("an edited WorkloadPriorityClass", updating(version+" WorkloadPriorityClass"),
		Entry("changes value", `value: 1`, `value: 2`, accepted),
	)

	DescribeTable("a new ProvisioningRequestConfig", creating(version+" ProvisioningRequestConfig"),
		Entry("no class", `spec: {}`, refused("spec.provisioningClassName", "Required")),
		Entry("a long parameter", "spec: {provisioningClassName: c, parameters: {p: "+letters(256)+"}}", refused("parameters.p", "255")),
		Entry("101 parameters", "spec: {provisioningClassName: c, parameters: {"+times(101, "p#: v")+"}}", refused("spec.parameters", "at most 100")),
		Entry("a resource twice", `spec: {provisioningClassName: c, managedResources: [cpu, cpu]}`, refused("managedResources[1]", "Duplicate")),
		Entry("unknown merge policy", `spec: {provisioningClassName: c, podSetMergePolicy: All}`, refused("podSetMergePolicy", "IdenticalPodTemplates")),
		Entry("bad selector key", `spec: {provisioningClassName: c, podSetUpdates: {nodeSelector: [{key: a b, valueFromProvisioningClassDetail: d}]}}`, refused("nodeSelector[0].key", "should match")),
	)

	DescribeTable("a new MultiKueueConfig", creating(version+" MultiKueueConfig"),
		Entry("200 clusters", "spec: {clusters: ["+times(200, "a-cluster-with-a-rather-long-name-in-region-#")+"]}", accepted),
		Entry("201 clusters", "spec: {clusters: ["+times(201, "c#")+"]}", refused("spec.clusters", "at most 200")),
		Entry("none", `spec: {clusters: []}`, refused("spec.clusters", "at least 1")),
		Entry("one twice", `spec: {clusters: [a, a]}`, refused("", "spec.clusters")),
	)
}, Entry("v1beta2", "v1beta2"), Entry("v1beta1", "v1beta1"))

var _ = DescribeTable("A new MultiKueueCluster", creating("MultiKueueCluster"),
	Entry("no source", `spec: {clusterSource: {}}`, refused("spec.clusterSource", "exactly one of")),
	Entry("two sources", `spec: {clusterSource: {kubeConfig: {location: a}, clusterProfileRef: {name: b}}}`, refused("spec.clusterSource", "exactly one of")),
	Entry("a blank location", `spec: {clusterSource: {kubeConfig: {location: ""}}}`, refused("kubeConfig.location", "at least 1")),
	Entry("unknown location type", `spec: {clusterSource: {kubeConfig: {location: a, locationType: URL}}}`, refused("locationType", "Secret")),
)

var _ = DescribeTable("A length that only v1beta2 limits", func(ctx SpecContext, kind, fields, field string) {
	creating(kind)(ctx, fields, refused(field, "Too long"))
	creating("v1beta1 "+kind)(ctx, fields, accepted)
},
	Entry("WorkloadPriorityClass", "WorkloadPriorityClass", "value: 1, description: "+letters(2049), "description"),
	Entry("AdmissionCheck", "AdmissionCheck", "spec: {controllerName: "+letters(254)+"}", "controllerName"),
	Entry("MultiKueueConfig", "MultiKueueConfig", "spec: {clusters: ["+letters(257)+"]}", "clusters[0]"),
)
