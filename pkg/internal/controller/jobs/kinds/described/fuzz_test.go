package described_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/described"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/runtime/store"
	"allot.dev/allot/pkg/internal/simtest/jobtest"
	"allot.dev/allot/test/cost"
	"allot.dev/allot/test/mutate"
)

func FuzzBuiltinKinds(f *testing.F) {
	var objects []*unstructured.Unstructured
	for i, name := range samples {
		objects = append(objects, sample(name))
		view(objects[i])
		f.Add(uint8(i), []byte{}, "")
		f.Add(uint8(i), []byte{7, 0, 17}, `{"enableInTreeAutoscaling": true, "numOfHosts": 2, "submissionMode": "SidecarMode", "runPolicy": {"suspend": true}}`)
	}
	f.Fuzz(func(t *testing.T, which uint8, script []byte, text string) {
		obj := objects[int(which)%len(objects)]
		jobtest.Check(t, compiled[obj.GroupVersionKind()], &unstructured.Unstructured{Object: mutate.Object(obj.Object, script, text)}, related{})
	})
}

// A description is refused with the field at fault, or gives a kind that is sound on its sample.
func FuzzDescription(f *testing.F) {
	var descriptions []map[string]any
	var objects []*unstructured.Unstructured
	for i, name := range []string{"raycluster", "rayjob", "pytorchjob", "jobset"} {
		obj := sample(name)
		spec := described.Builtin(name + "s." + obj.GroupVersionKind().Group)[0].Spec
		objects, descriptions = append(objects, obj), append(descriptions, must(runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)))
		f.Add(uint8(i), []byte{}, "object.spec.?replicas.orValue(1)")
	}
	f.Add(uint8(0), []byte{3, 0, 0}, "spec.headGroupSpec.template")
	f.Fuzz(func(t *testing.T, which uint8, script []byte, text string) {
		i := int(which) % len(objects)
		spec, invalid := quantity.Decode[allot.JobKindSpec](mutate.Object(descriptions[i], script, text), nil)
		if invalid != nil {
			return
		}
		kind, err := described.Compile(&spec, store.Resource{})
		if err != nil {
			if !strings.HasPrefix(strings.TrimPrefix(err.Error(), "["), "spec.") {
				t.Errorf("a refusal without its field: %v", err)
			}
			return
		}
		jobtest.Check(t, kind, objects[i], related{})
	})
}

func withGroups(n int) *unstructured.Unstructured {
	return sample("raycluster", "/spec/workerGroupSpecs: ["+cost.Repeat(n, "{groupName: g#, replicas: 1, template: "+barePod+"},")+"]")
}

func TestCostIsLinearInPodSets(t *testing.T) {
	cost.Linear(t, 2, func(n int) func() {
		obj := withGroups(n)
		return func() { expect(t, "pod sets", len(view(obj).Charged()), n+1) }
	})
}

func TestTooManyPodSetsAreRefusedUnread(t *testing.T) {
	costOf := func(groups int) float64 {
		obj := withGroups(groups)
		objects, _ := cost.Of(func() {
			if problem := view(obj).Traits().Problem; problem == nil || !strings.Contains(problem.Error(), "at most 18 pod sets") {
				t.Errorf("got %v", problem)
			}
		})
		return objects
	}
	if few, many := costOf(19), costOf(500); many > 2*few {
		t.Errorf("refusing 19 pod sets takes %v allocations, and 500 take %v", few, many)
	}
}

func TestAnExpressionsCostEndsAtItsLimit(t *testing.T) {
	kind := must(compile("podSets: [{template: spec.headGroupSpec.template, count: 'object.l.all(a, object.l.all(b, b == 0)) ? 1 : 2'}]"))
	traitsOf := func(items int) func() jobs.Traits {
		obj := sample("raycluster", "/l: ["+strings.Repeat("0,", items)+"]")
		return func() jobs.Traits { return kind.Job(obj, nil).Traits() }
	}
	costOf := func(traits func() jobs.Traits) float64 {
		objects, _ := cost.Of(func() { expect(t, "refused", traits().Problem != nil, true) })
		return objects
	}
	expect(t, "below the limit", traitsOf(50)().Problem, nil)
	if few, many := costOf(traitsOf(200)), costOf(traitsOf(800)); many > 2*few {
		t.Errorf("40,000 steps take %v allocations, and 640,000 take %v", few, many)
	}
}
