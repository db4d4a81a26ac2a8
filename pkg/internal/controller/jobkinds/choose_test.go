package jobkinds

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"allot.dev/allot/pkg/internal/controller/jobs/kinds/described"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// The chart makes webhooks and rights from the list alone. A kind without code would have all its jobs refused.
func TestEachListedKindIsBuiltIn(t *testing.T) {
	for _, f := range framework.All() {
		if f.Gated || f.Name() == framework.Job {
			continue
		}
		for _, version := range f.Versions {
			crd := &definition{}
			crd.Name = f.Resource().String()
			crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{{Name: version, Served: true}}

			kind := builtinKind(crd)
			if kind == nil {
				t.Errorf("%s %s has neither a description nor code", f.Name(), version)
				continue
			}
			got := kind.Table(&store.Tracker{}).Resource()
			if got.Kind != f.GroupKind().WithVersion(version) || got.Plural != f.Resource().Resource {
				t.Errorf("%s %s reads %s of %s", f.Name(), version, got.Plural, got.Kind)
			}
		}
	}
}

func TestTheListAgreesWithEachDescription(t *testing.T) {
	for _, description := range described.Builtins() {
		f, _ := framework.ForCRD(description.Name)
		if !slices.Contains(f.Versions, description.Spec.Version) {
			t.Errorf("%s %s is described, and not listed in package framework", description.Name, description.Spec.Version)
		}
	}
}
