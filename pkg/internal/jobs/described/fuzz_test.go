package described_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/jobs/described"
	"allot.dev/allot/pkg/internal/jobs/jobtest"
	"allot.dev/allot/pkg/internal/quantity"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/test/cost"
)

func FuzzBuiltinKinds(f *testing.F) {
	for i, name := range samples {
		f.Add(uint8(i), string(must(sample(name).MarshalJSON())))
	}
	f.Add(uint8(0), string(must(sample("raycluster", group+"/template/spec/overhead: {cpu: '1e-999999999'}").MarshalJSON())))
	var kinds []*described.Kind
	for _, name := range samples {
		obj := sample(name)
		view(obj)
		kinds = append(kinds, compiled[obj.GroupVersionKind()])
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		obj := &unstructured.Unstructured{}
		if json.Unmarshal([]byte(text), &obj.Object) == nil && obj.Object != nil {
			jobtest.Check(t, kinds[int(kind)%len(kinds)], obj, related{})
		}
	})
}

// A description is refused with the field at fault, or gives a kind that is sound on the samples.
func FuzzDescription(f *testing.F) {
	for _, crd := range []string{"rayclusters.ray.io", "rayjobs.ray.io", "pytorchjobs.kubeflow.org"} {
		f.Add(string(must(json.Marshal(described.Builtin(crd)[0].Spec))))
	}
	f.Add(string(must(yaml.YAMLToJSON([]byte("{hold: {path: spec.a, held: 0, released: go}, podSets: [{template: spec.headGroupSpec.template, count: '1 + 1'}]}")))))
	objects := []*unstructured.Unstructured{sample("raycluster"), sample("rayjob"), sample("pytorchjob")}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := quantity.DecodeJSON[allot.JobKindSpec]([]byte(text))
		if err != nil {
			return
		}
		kind, err := described.Compile(&spec, store.Resource{})
		if err != nil {
			if !strings.HasPrefix(strings.TrimPrefix(err.Error(), "["), "spec.") {
				t.Errorf("a refusal without its field: %v", err)
			}
			return
		}
		for _, obj := range objects {
			jobtest.Check(t, kind, obj, related{})
		}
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
