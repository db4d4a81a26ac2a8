package described_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/described"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// compile compiles a valid spec after the YAML has set fields of it.
func compile(fields string) (*described.Kind, error) {
	spec := &allot.JobKindSpec{Hold: allot.Hold{Path: "spec.suspend"}, PodSets: []allot.PodSetSource{{Template: "spec.headGroupSpec.template"}}}
	if err := yaml.UnmarshalStrict([]byte(fields), spec); err != nil {
		panic(err)
	}
	return described.Compile(spec, store.Resource{})
}

func TestMistakesInADescription(t *testing.T) {
	for fields, want := range map[string]string{
		"exempt: object.spec.(":                                      "spec.exempt: Invalid value: line 1, column 13: Syntax error",
		"exempt: item.done":                                          "undeclared reference to 'item'",
		"progress: {ready: '1 + 1'}":                                 "spec.progress.ready: Invalid value: gives int, but must give bool",
		"additions: [{container: name}]":                             "spec.additions[0].container: Invalid value: gives string",
		"refusals: [{when: \"'a'.matches('(')\"}]":                   "spec.refusals[0].when",
		"podSets: []":                                                "spec.podSets: Required",
		"podSets: [{forEach: spec.tasks}]":                           "spec.podSets[0].name",
		"podSets: [{roles: [A]}]":                                    "needs forEach",
		"hold: {path: status.held}":                                  "under spec",
		"hold: {path: spec.a, held: [1]}":                            "spec.hold.held",
		"hold: {path: spec.a, held: false}":                          "must differ",
		"hold: {path: spec.a, prompt: {when: 'true', path: spec.b}}": "under status",
		"embed: {kind: rayjobs.ray.io}":                              "spec.embed.kind",
		"embed: {kind: things.example.com}":                          "spec.embed.kind",
	} {
		if _, err := compile(fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestACostlyExpressionIsCutShort(t *testing.T) {
	kind := must(compile("podSets: [{template: spec.headGroupSpec.template, count: 'size(object.l.map(a, object.l.map(b, object.l.map(c, 1))))'}]"))
	problem := kind.Job(sample("raycluster", "/l: ["+strings.Repeat("0,", 5000)+"]"), nil).Traits().Problem
	if problem == nil || !strings.Contains(problem.Error(), "cost limit exceeded") {
		t.Errorf("got %v", problem)
	}
}

func TestAHoldMayHaveOtherValues(t *testing.T) {
	kind := must(compile("hold: {path: spec.scale.replicas, held: 0, released: 1}"))
	held, _ := kind.Job(sample("raycluster"), nil).Toward(jobs.State{Held: true})
	expect(t, "held", held.(*unstructured.Unstructured), sample("raycluster", "/spec/scale/replicas: 0"))
	released, _ := kind.Job(held, nil).Toward(jobs.State{})
	expect(t, "released", released.(*unstructured.Unstructured), sample("raycluster", "/spec/scale/replicas: 1"))
}

// BenchmarkLook measures what the life cycle asks of a job each time that it changes.
func BenchmarkLook(b *testing.B) {
	for _, name := range []string{"rayjob", "pytorchjob", "jobset"} {
		b.Run(name, func(b *testing.B) {
			obj := sample(name)
			view(obj)
			for b.Loop() {
				job := view(obj)
				job.Traits()
				job.Progress()
				job.Charged()
			}
		})
	}
}
