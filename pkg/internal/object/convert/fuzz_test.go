package convert_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/object/convert"
	"allot.dev/allot/test/mutate"
)

// However misshapen an object is, it converts. A round trip loses at most what one version lacks, so a second loses nothing.
func FuzzRoundTrip(f *testing.F) {
	var samples []map[string]any
	for _, kind := range kinds {
		for _, version := range []schema.GroupVersion{older, newer} {
			f.Add(uint8(len(samples)), []byte{9, 0, 2}, "")
			samples = append(samples, must(runtime.DefaultUnstructuredConverter.ToUnstructured(random(version.WithKind(kind), 1))))
		}
	}
	f.Add(uint8(len(samples)), []byte{}, "")
	var placed unstructured.Unstructured
	if err := placed.UnmarshalJSON([]byte(`{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "status": {"admission": {"podSetAssignments": [{"topologyAssignment": {"slices": [
	  {"domainCount": 2, "podCounts": {"universal": 4}, "valuesPerLevel": [{"universal": "a"}, {"individual": {"prefix": "n", "roots": ["1", "2"]}}]}]}}]}}}`)); err != nil {
		f.Fatal(err)
	}
	samples = append(samples, placed.Object)

	f.Fuzz(func(t *testing.T, which uint8, script []byte, text string) {
		sample := unstructured.Unstructured{Object: samples[int(which)%len(samples)]}
		object := unstructured.Unstructured{Object: mutate.Object(sample.Object, script, text)}
		object.SetGroupVersionKind(sample.GroupVersionKind())
		from, via := older, newer
		if sample.GroupVersionKind().GroupVersion() == newer {
			from, via = newer, older
		}
		fixed := func() any {
			copied := object.DeepCopy()
			copied.SetAnnotations(nil)
			return copied.Object["metadata"]
		}
		object.SetName("sample")
		metadata := fixed()
		roundTrip := func() *unstructured.Unstructured {
			for _, version := range []schema.GroupVersion{via, from} {
				if err := convert.To(version.String(), &object); err != nil {
					t.Fatal(err)
				}
			}
			return object.DeepCopy()
		}
		if once, twice := roundTrip(), roundTrip(); !equality.Semantic.DeepEqual(once, twice) {
			t.Errorf("a second round trip changed it:\n%s", cmp.Diff(once, twice))
		}
		if diff := cmp.Diff(metadata, fixed()); diff != "" {
			t.Errorf("the API server forbids a change of metadata other than annotations:\n%s", diff)
		}
	})
}
