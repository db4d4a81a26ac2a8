package validate_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/object/validate"
)

// A write is an object, as the inside of a YAML flow mapping, and the fields that should be refused.
// The integration suite has a case for every rule; these are the edges, and what needs a defect in storage.
type write struct {
	name, old, object string
	want              []string
}

func run(t *testing.T, kind string, writes []write) {
	t.Helper()
	toJSON := func(fields string) []byte {
		if fields == "" {
			return nil
		}
		raw, err := yaml.YAMLToJSONStrict([]byte("{" + fields + "}"))
		if err != nil {
			t.Fatalf("%s: %v", fields, err)
		}
		return raw
	}
	for _, w := range writes {
		t.Run(w.name, func(t *testing.T) {
			_, errs := validate.Object(kind, toJSON(w.object), toJSON(w.old))
			var got []string
			for _, err := range errs {
				got = append(got, err.Field)
			}
			if diff := cmp.Diff(w.want, got); diff != "" {
				t.Errorf("refused fields (-want +got):\n%s%v", diff, errs)
			}
		})
	}
}

func at(fields ...string) []string { return fields }

func TestClusterQueue(t *testing.T) {
	flavor := func(name, quota string) string {
		return "{name: " + name + ", resources: [{name: cpu, nominalQuota: " + quota + "}]}"
	}
	queue := func(more string, flavors ...string) string {
		return "spec: {resourceGroups: [{coveredResources: [cpu], flavors: [" + strings.Join(flavors, ", ") + "]}], " + more + "}"
	}
	checkOn := func(flavors string) string {
		return "admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [" + flavors + "]}]}"
	}
	const (
		first     = "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota"
		second    = "spec.resourceGroups[0].flavors[1].resources[0].nominalQuota"
		onFlavors = "spec.admissionChecksStrategy.admissionChecks[0].onFlavors"
	)
	good, negative, malformed := flavor("a", "1"), flavor("b", "-1"), flavor("b", `"1e1.5"`)
	run(t, "ClusterQueue", []write{
		{name: "a quota beyond int64", object: queue("", flavor("a", `"1e99"`))},
		{name: "a fractional quota", object: queue("", flavor("a", "0.5"))},
		{name: "an exponent that takes minutes", object: queue("", flavor("a", `"1e-999999999"`)), want: at(first)},
		{name: "a page of digits", object: queue("", flavor("a", `"`+strings.Repeat("9", 4000)+`"`)), want: at(first)},
		{name: "a weight that rounds to the smallest", object: `spec: {fairSharing: {weight: "1e-12"}}`, want: at("spec.fairSharing.weight")},
		{name: "a label that is named like a quantity", object: `spec: {namespaceSelector: {matchLabels: {weight: heavy}}}`},

		{name: "a defect stays", old: queue("", negative), object: queue("stopPolicy: Hold", negative)},
		{name: "a defect moves down the list", old: queue("", negative), object: queue("", good, negative)},
		{name: "a defect changes", old: queue("", negative), object: queue("", flavor("b", "-2")), want: at(first)},
		{name: "a defect is copied", old: queue("", negative), object: queue("", negative, flavor("c", "-1")), want: at(second)},
		{name: "an undecodable queue loses its finalizer", old: "metadata: {finalizers: [a]}, " + queue("", malformed), object: queue("", malformed)},
		{name: "an undecodable queue is stopped", old: queue("", malformed), object: queue("stopPolicy: Hold", malformed)},
		{name: "an undecodable queue is repaired", old: queue("", malformed), object: queue("", good)},

		{name: "a stray onFlavors stays", old: queue(checkOn("x, a"), good), object: queue("stopPolicy: Hold, "+checkOn("a, x"), good)},
		{name: "its rule changes", old: queue(checkOn("x"), good), object: queue(checkOn("x, a"), good), want: at(onFlavors)},
		{name: "the queue's flavors change", old: queue(checkOn("x"), good), object: queue(checkOn("x"), good, flavor("c", "1")), want: at(onFlavors)},
	})
}

func TestResourceFlavorAndCohort(t *testing.T) {
	run(t, "ResourceFlavor", []write{
		{name: "a label that is named like a quantity", object: `spec: {nodeLabels: {weight: heavy, limits: none}}`},
		{name: "a bad label stays", old: `spec: {nodeLabels: {a: b c}}`, object: `spec: {nodeLabels: {a: b c, d: e}}`},
		{name: "another joins it", old: `spec: {nodeLabels: {a: b c}}`, object: `spec: {nodeLabels: {a: b c, d: e f}}`, want: at("spec.nodeLabels")},
	})
	run(t, "Cohort", []write{
		{name: "a negative weight", object: `spec: {fairSharing: {weight: -1}}`, want: at("spec.fairSharing.weight")},
		{name: "a file that no schema has checked", object: `spec: {resourceGroups: none}`, want: at("<root>")},
	})
}

func TestWorkloadTemplate(t *testing.T) {
	pod := func(spec string) string {
		return "spec: {podSets: [{name: a, template: {}}, {name: b, template: {spec: {" + spec + "}}}]}"
	}
	const spec = "spec.podSets[1].template.spec"
	run(t, "Workload", []write{
		{name: "text that looks like a huge quantity", object: pod(`containers: [{env: [{name: COMMIT, value: "1e23456"}]}], nodeSelector: {weight: heavy}`)},
		{name: "an affinity's weight", object: pod(`affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5}]}}`)},
		{name: "a field in the wrong case", object: pod(`Containers: []`), want: at(spec + ".Containers")},
		{name: "two unknown fields", object: pod(`a: 1, b: 2`), want: at(spec+".a", spec+".b")},
		{name: "a number for a string", object: pod(`containers: [{env: [{name: SIZE, value: 4}]}]`), want: at(spec + ".containers.env.value")},
		{name: "a port out of range", object: pod(`containers: [{ports: [{containerPort: 99999999999}]}]`), want: at(spec + ".containers.ports.containerPort")},
		{name: "an object for a request", object: pod(`containers: [{resources: {requests: {cpu: {a: b}}}}]`), want: at(spec + ".containers[0].resources.requests[cpu]")},
		{name: "an exponent that takes minutes", object: pod(`volumes: [{emptyDir: {sizeLimit: "1e-999999999"}}]`), want: at(spec + ".volumes[0].emptyDir.sizeLimit")},
		{name: "negative overhead", object: pod(`overhead: {cpu: -1}`), want: at(spec + ".overhead[cpu]")},
		{name: "an unknown field stays", old: pod(`future: 1`), object: pod(`future: 1, hostname: h`)},
		{name: "another joins it", old: pod(`future: 1`), object: pod(`future: 1, other: 2`), want: at(spec + ".other")},
	})
}

func TestReservedWorkload(t *testing.T) {
	const (
		reserved = `conditions: [{type: QuotaReserved, status: "True"}]`
		elastic  = `metadata: {annotations: {kueue.x-k8s.io/elastic-job: "true"}}, `
		usage    = "status.admission.podSetAssignments[0].resourceUsage"
	)
	workload := func(podSet, resources, status string) string {
		return "spec: {podSets: [{name: main, " + podSet + "}]}, status: {" + reserved +
			", admission: {podSetAssignments: [{name: main, count: 3, resourceUsage: {" + resources + "}}]}, " + status + "}"
	}
	freed := func(count string) string { return "reclaimablePods: [{name: main, count: " + count + "}]" }
	noAdmission := "spec: {podSets: [{name: main}]}, status: {" + reserved
	run(t, "Workload", []write{
		{name: "even usage beyond int64", object: workload("count: 3", `cpu: "3e30", memory: "3e30"`, "")},
		{name: "uneven usage beyond int64", object: workload("count: 3", `memory: "1e30"`, ""), want: at(usage + "[memory]")},
		{name: "only cpu splits into thousandths", object: workload("count: 3", `cpu: 4500m, gpu: 4500m`, ""), want: at(usage + "[gpu]")},
		{name: "an absurd request", object: workload("count: 3", "", `resourceRequests: [{name: main, resources: {cpu: "1e-999999999"}}]`), want: at("status.resourceRequests[0].resources[cpu]")},
		{name: "a missing admission stays missing", old: noAdmission + "}", object: noAdmission + ", requeueState: {count: 1}}"},
		{name: "an older client drops a field that it does not know", old: workload("count: 3, template: {future: 1}", "", ""), object: workload("count: 3, template: {}", "", "")},
		{name: "a mistyped template stays while the count falls", old: workload("count: 3, template: {spec: 1}", "", ""), object: workload("count: 2, template: {spec: 1}", "", "")},
		{name: "minCount changes", old: workload("count: 3", "", ""), object: workload("count: 3, minCount: 1", "", ""), want: at("spec.podSets[0]")},
		{name: "a pod set is added", old: workload("count: 3", "", ""), object: workload("count: 3}, {name: more", "", ""), want: at("spec.podSets")},
		{name: "an elastic one takes freed pods back after a scale-down", old: elastic + workload("count: 1", "", freed("2")), object: elastic + workload("count: 1", "", freed("0"))},
		{name: "but not at full size", old: elastic + workload("count: 3", "", freed("2")), object: elastic + workload("count: 3", "", freed("0")), want: at("status.reclaimablePods[main]")},
		{name: "nor does any other", old: workload("count: 2", "", freed("2")), object: workload("count: 2", "", freed("0")), want: at("status.reclaimablePods[main]")},
	})
}

func TestAdmissionGates(t *testing.T) {
	gated := func(gates string) string {
		return `metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: "` + gates + `"}}, spec: {podSets: [{}]}`
	}
	refused := at("metadata.annotations[kueue.x-k8s.io/admission-gated-by]")
	run(t, "Workload", []write{
		{name: "spaces after commas", object: gated("example.com/a, example.com/b")},
		{name: "twice", object: gated("example.com/a,example.com/a"), want: refused},
		{name: "a trailing comma", object: gated("example.com/a,"), want: refused},
		{name: "too long", object: gated("example.com/" + strings.Repeat("a", 52)), want: refused},
		{name: "reordered", old: gated("example.com/b,example.com/a"), object: gated("example.com/a,example.com/b")},
		{name: "emptied", old: gated("example.com/a"), object: gated("")},
		{name: "swapped", old: gated("example.com/a"), object: gated("example.com/b"), want: refused},
	})
}
