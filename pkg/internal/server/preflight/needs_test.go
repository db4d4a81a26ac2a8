package preflight

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/framework"
)

func TestAKindNeedsRightsOnAllThatItsJobsRead(t *testing.T) {
	var versions []schema.GroupVersion
	for _, f := range framework.All() {
		versions = append(versions, schema.GroupVersion{Group: f.Group, Version: f.Versions[0]})
	}
	installed := meta.NewDefaultRESTMapper(versions)
	for _, f := range framework.All() {
		installed.Add(f.GroupKind().WithVersion(f.Versions[0]), meta.RESTScopeNamespace)
	}

	for name, want := range map[string][]right{
		"trainer.kubeflow.org/trainjob": {
			{verbs: "get list watch patch delete", resource: "jobsets.jobset.x-k8s.io"},
			{verbs: "get list watch", resource: "clustertrainingruntimes.trainer.kubeflow.org"},
			{verbs: "get list watch", resource: "trainingruntimes.trainer.kubeflow.org"},
		},
		"ray.io/rayjob": {
			{verbs: "patch", resource: "rayjobs.ray.io/status"},
			{verbs: "get list watch", resource: "rayclusters.ray.io"},
		},
		"ray.io/rayservice": {{verbs: "get list watch patch delete", resource: "rayclusters.ray.io"}},
	} {
		settings := &config.Settings{}
		settings.Options.Jobs.Frameworks = []string{name}
		NewWithT(t).Expect((&cluster{kinds: installed}).needs(t.Context(), settings)).To(ContainElements(want), name)
	}
}
