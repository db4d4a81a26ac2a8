package quantity_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"allot.dev/allot/pkg/internal/object/quantity"
)

func TestSpellRewritesOnlyQuantitiesThatASchemaRefuses(t *testing.T) {
	for written, want := range map[string]string{
		`a: [{resources: {requests: {cpu: 0.5, memory: " 1Gi"}}}]`: `a: [{resources: {requests: {cpu: 500m, memory: 1Gi}}}]`,
		`trainer: {resourcesPerNode: {limits: {cpu: 1.5}}}`:        `trainer: {resourcesPerNode: {limits: {cpu: 1500m}}}`,
		`a: {overhead: {cpu: 0.25}, emptyDir: {sizeLimit: 0.5}}`:   `a: {overhead: {cpu: 250m}, emptyDir: {sizeLimit: 500m}}`,
		`resources: [{name: " cpu", nominalQuota: 0.1}]`:           `resources: [{name: " cpu", nominalQuota: 100m}]`,
		`resources: {limits: {cpu: 2, memory: "0.5", gpu: " x"}}`:  "",
		`resources: {limits: {cpu: 1.0e-200}}`:                     "",
		`tuning: {limits: {ratio: 0.5}, weight: 0.5}`:              "",
	} {
		read := func(text string) (value map[string]any) {
			if err := yaml.Unmarshal([]byte(text), &value); err != nil {
				t.Fatal(err)
			}
			return value
		}
		got := read(written)
		if changed := quantity.Spell(got); changed != (want != "") {
			t.Errorf("%s: changed is %t", written, changed)
		}
		if want == "" {
			want = written
		}
		if diff := cmp.Diff(read(want), got); diff != "" {
			t.Errorf("%s:\n%s", written, diff)
		}
	}
}
