package convert_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/webhook/convert"
)

func versions(fromOlder bool) (from, via schema.GroupVersion) {
	if fromOlder {
		return older, newer
	}
	return newer, older
}

// However misshapen an object is, it converts. A round trip loses at most what one version lacks, so a second loses nothing.
func FuzzRoundTrip(f *testing.F) {
	for i, kind := range kinds {
		for _, fromOlder := range []bool{true, false} {
			from, _ := versions(fromOlder)
			f.Add(uint8(i), fromOlder, string(must(json.Marshal(random(from.WithKind(kind), 1)))))
		}
	}
	f.Add(uint8(9), false, `{"kind": "Workload", "status": {"admission": {"podSetAssignments": [{"topologyAssignment": {"slices": [{"domainCount": 2,
	  "podCounts": {"universal": 4}, "valuesPerLevel": [{"universal": "a"}, {"individual": {"prefix": "n", "roots": ["1", "2"]}}]}]}}]}}}`)
	f.Fuzz(func(t *testing.T, kind uint8, fromOlder bool, text string) {
		var object unstructured.Unstructured
		if object.UnmarshalJSON([]byte(text)) != nil {
			return
		}
		from, via := versions(fromOlder)
		object.SetGroupVersionKind(from.WithKind(kinds[int(kind)%len(kinds)]))
		metadata := object.DeepCopy().Object["metadata"]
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
		if diff := cmp.Diff(metadata, object.Object["metadata"]); diff != "" {
			t.Errorf("the API server forbids a change of metadata:\n%s", diff)
		}
	})
}
