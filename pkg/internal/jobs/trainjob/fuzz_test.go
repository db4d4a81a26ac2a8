package trainjob

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/pkg/internal/jobs/jobtest"
)

func FuzzTrainJob(f *testing.F) {
	runtime, _ := torch.MarshalJSON()
	for _, resources := range []string{"{limits: {cpu: 2}}", "{limits: {cpu: '1e-999999999'}}"} {
		job, _ := object(`{kind: TrainJob, metadata: {namespace: ns, name: j}, spec: {runtimeRef: {name: r}, trainer: {numNodes: 4}, runtimePatches: [{manager: user,
		  trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: {containers: [{name: node, resources: %s}]}}}}}]}}}}]}}`, resources).MarshalJSON()
		f.Add(job, runtime)
	}
	f.Fuzz(func(t *testing.T, jobJSON, runtimeJSON []byte) {
		job, runtime := &unstructured.Unstructured{}, &unstructured.Unstructured{}
		if job.UnmarshalJSON(jobJSON) == nil && runtime.UnmarshalJSON(runtimeJSON) == nil {
			jobtest.Check(t, Kind{}, job, objects{runtime})
		}
	})
}
