package manifest_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/test/cost"
)

// An error names the file and a line, and what was read is read the same from a dump of it.
func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add(`!"`) // its error has the word "line", and no number
	f.Add(`{"apiVersion": "kueue.x-k8s.io/v1beta1", "kind": "WorkloadList", "items": [{"metadata": {"name": "a"}, "spec": {"podSets": [{"template": {}}]}}]}`)
	f.Add("apiVersion: batch/v1\nkind: Job\nspec: {template: {spec: {overhead: {cpu: '1e-999999999'}}}}")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		objects, err := manifest.Reader{}.Parse("f.yaml", strings.NewReader(text))
		if err == nil {
			_, err = manifest.Events(objects)
		}
		if err != nil {
			g.Expect(err.Error()).To(MatchRegexp(`(?s)^f\.yaml(:\d+: |.* line \d+)`))
			return
		}
		for _, o := range objects {
			g.Expect(o.Line("spec.podSets[0].template")).To(BeNumerically(">", 0))
			dump, err := json.Marshal(o.Object)
			g.Expect(err).NotTo(HaveOccurred())
			again, err := manifest.Reader{}.Parse("dump", strings.NewReader(string(dump)))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(again).To(HaveLen(1))
			g.Expect(json.Marshal(again[0].Object)).To(MatchJSON(dump))
		}
	})
}

func workloadOf(podSets int) string {
	return "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: a}, spec: {podSets: [" +
		cost.Repeat(podSets, "{name: set-#, template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}},") + "]}}"
}

func TestTheSchemaLimitsPodSetsAndDescriptions(t *testing.T) {
	g := NewWithT(t)
	g.Expect(parse(workloadOf(18))).To(HaveLen(1))
	g.Expect(parse(workloadOf(19))).Error().To(MatchError(ContainSubstring("must have at most 18 items")))

	kindWith := func(characters int) string {
		return "{apiVersion: allot.dev/v1alpha1, kind: JobKind, metadata: {name: things.example.com}, spec: {version: v1, hold: {path: spec.held}, " +
			"podSets: [{template: spec.template}], progress: {ready: 'true" + strings.Repeat(" ", characters-len("true")) + "'}}}"
	}
	g.Expect(parse(kindWith(4096))).To(HaveLen(1))
	g.Expect(parse(kindWith(4097))).Error().To(MatchError(ContainSubstring("may not be more than 4096")))
}

func TestCostIsLinear(t *testing.T) {
	for name, file := range map[string]func(n int) string{
		"in documents": func(n int) string { return strings.Repeat(clean+"---\n", 4*n) },
		"in items": func(n int) string {
			return "apiVersion: v1\nkind: NamespaceList\nitems:\n" + cost.Repeat(20*n, "- metadata: {name: team-#}\n")
		},
		"in pod sets": workloadOf,
	} {
		t.Run(name, func(t *testing.T) {
			cost.Linear(t, 2, func(n int) func() {
				text := file(n)
				return func() { NewWithT(t).Expect(parse(text)).NotTo(BeEmpty()) }
			})
		})
	}
}
