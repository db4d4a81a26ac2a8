//go:build integration

// Package kinds_test queues the described kinds on their operators' real CRDs. No operator runs:
// the specs write the status that it would.
package kinds_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

const plenty = "cpu=100 ephemeral-storage=100Gi memory=100Gi nvidia.com/gpu=100"

var cluster *rig.Cluster

func TestKinds(t *testing.T) { rig.Run(t, "Kinds") }

var _ = BeforeSuite(func() {
	cluster = rig.Start(sandbox.Options{CRDs: []*sandbox.Operator{sandbox.KubeRay, sandbox.JobSet}})
})

var _ = BeforeEach(func() { cluster.Manager.LogOnFailure(GinkgoT()) })

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func read(path ...string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(filepath.Join(path...))))
}

// sample returns a shipped sample for the team. Each edit is "/json/pointer: YAML value".
func sample(team *rig.Team, name string, edits ...string) *unstructured.Unstructured {
	GinkgoHelper()
	return manifest(team, read(cluster.Root, "config/samples/kinds", name+".yaml"), edits...)
}

func manifest(team *rig.Team, text string, edits ...string) *unstructured.Unstructured {
	GinkgoHelper()
	data := must(yaml.YAMLToJSON([]byte(text)))
	for _, edit := range edits {
		path, value, _ := strings.Cut(edit, ": ")
		operation := fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %s}]`, path, must(yaml.YAMLToJSON([]byte(value))))
		data = must(must(jsonpatch.DecodePatch(operation)).Apply(data))
	}
	obj := &unstructured.Unstructured{}
	Expect(obj.UnmarshalJSON(data)).To(Succeed())
	obj.SetNamespace(team.Name)
	return obj
}

// job is a stored job of any kind.
type job struct {
	rig.Ref[*unstructured.Unstructured]
	// created is the job as the API server first stored it.
	created *unstructured.Unstructured
}

func submit(obj *unstructured.Unstructured) job {
	GinkgoHelper()
	return job{rig.Create(cluster, obj), obj}
}

func held(obj *unstructured.Unstructured) bool {
	suspend, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	byPolicy, _, _ := unstructured.NestedBool(obj.Object, "spec", "runPolicy", "suspend")
	mode, _, _ := unstructured.NestedString(obj.Object, "spec", "operatingMode")
	byCluster, _, _ := unstructured.NestedBool(obj.Object, "spec", "rayClusterConfig", "suspend")
	return suspend || byPolicy || byCluster || mode == "Suspended"
}

func (j job) starts() job {
	GinkgoHelper()
	Eventually(j.Get).ShouldNot(Satisfy(held))
	return j
}

func (j job) spec() any { return j.Now().Object["spec"] }

// reports plays the operator: it merges YAML into the status.
func (j job) reports(status string) {
	GinkgoHelper()
	patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte("status: {"+status+"}"))))
	Expect(cluster.Client.Status().Patch(context.Background(), j.created.DeepCopy(), patch)).To(Succeed())
}

func condition(name string) string {
	return fmt.Sprintf("conditions: [{type: %s, status: 'True', reason: Test, message: so it is, lastTransitionTime: '2026-01-01T00:00:00Z'}]", name)
}

// goesRound takes a new job through a start, a stop and another start, and checks its charge.
func goesRound(team *rig.Team, obj *unstructured.Unstructured, charge string) job {
	GinkgoHelper()
	j := submit(obj)
	Expect(j.created).To(Satisfy(held))
	j.starts()
	team.Uses(charge)
	workload := j.Workload()
	Expect(yaml.Marshal(j.spec())).To(WithTransform(func(spec []byte) int {
		return strings.Count(string(spec), "kueue.x-k8s.io/workload: "+workload.Name)
	}, Equal(len(workload.Now().Spec.PodSets))))

	workload.Patch("spec: {active: false}")
	Eventually(j.spec).Should(Equal(j.created.Object["spec"]))
	workload.Has("QuotaReserved=False")
	workload.Patch("spec: {active: true}")
	j.starts()
	team.Uses(charge)
	return j
}
