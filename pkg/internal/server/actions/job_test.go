package actions_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/server/actions"
)

func TestEachBuiltinKindTellsItsOwnEnd(t *testing.T) {
	condition := func(name string) string { return fmt.Sprintf("{conditions: [{type: %s, status: 'True'}]}", name) }
	// The statuses of a success and of a failure. The other kinds never end.
	ends := map[string][2]string{
		"Pod":      {"{phase: Succeeded}", "{phase: Failed}"},
		"Job":      {condition("Complete"), condition("Failed")},
		"TrainJob": {condition("Complete"), condition("Failed")},
		"JobSet":   {condition("Completed"), condition("Failed")},
		"RayJob":   {"{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}", "{jobDeploymentStatus: Failed, jobStatus: FAILED}"},
	}
	for _, f := range framework.All() {
		statuses, canEnd := ends[f.Kind]
		if f.Group == "kubeflow.org" {
			statuses, canEnd = [2]string{condition("Succeeded"), condition("Failed")}, true
		}
		for _, version := range f.Versions {
			g := NewWithT(t)
			with := func(status string) *unstructured.Unstructured {
				obj := &unstructured.Unstructured{}
				g.Expect(yaml.Unmarshal([]byte("{spec: {}, status: "+status+"}"), &obj.Object)).To(Succeed())
				obj.SetGroupVersionKind(f.GroupKind().WithVersion(version))
				return obj
			}
			g.Expect(actions.ObjectEnd(with("{}"))).To(BeNil(), f.Kind)
			if canEnd {
				g.Expect(actions.ObjectEnd(with(statuses[0]))).To(HaveField("Reason", "Succeeded"), f.Kind)
				g.Expect(actions.ObjectEnd(with(statuses[1]))).To(HaveField("Reason", "Failed"), f.Kind)
			}
		}
	}
}
