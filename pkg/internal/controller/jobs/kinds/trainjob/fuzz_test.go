package trainjob

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/pkg/internal/simtest/jobtest"
	"allot.dev/allot/test/mutate"
)

func FuzzTrainJob(f *testing.F) {
	job := object(`{kind: TrainJob, metadata: {namespace: ns, name: j}, spec: {suspend: true, runtimeRef: {name: r}, trainer: {numNodes: 4}, runtimePatches: [{manager: user,
	  trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: {containers: [{name: node, resources: {limits: {cpu: 2}}}]}}}}}]}}}}]}}`)
	f.Add([]byte{}, []byte{}, "")
	f.Add([]byte{}, []byte{4, 0, 17}, `{"mpi": {"runLauncherAsNode": true}}`)
	f.Fuzz(func(t *testing.T, ofJob, ofRuntime []byte, text string) {
		edited := mutate.Object(job.Object, ofJob, text)
		if _, isObject := edited["spec"].(map[string]any); isObject { // as the CRD ensures
			jobtest.Check(t, Kind{}, &unstructured.Unstructured{Object: edited}, objects{{Object: mutate.Object(torch.Object, ofRuntime, text)}})
		}
	})
}
