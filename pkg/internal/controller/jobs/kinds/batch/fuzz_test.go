package batch_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
	"allot.dev/allot/pkg/internal/simtest/jobtest"
)

// The numbers are those that the API server allows. The texts may be anything.
func FuzzJob(f *testing.F) {
	f.Add(uint16(4), uint16(8), "0,2-3", "5", "2", "true")
	f.Add(uint16(1), uint16(1), "0-2147483647,0-2147483647", "-", "-1", "maybe")
	f.Fuzz(func(t *testing.T, parallelism, completions uint16, completed, failed, least, follow string) {
		job := &batchv1.Job{
			Spec:   batchv1.JobSpec{Parallelism: new(int32(parallelism)), Completions: new(int32(completions)), CompletionMode: new(batchv1.IndexedCompletion)},
			Status: batchv1.JobStatus{CompletedIndexes: completed, FailedIndexes: &failed},
		}
		job.Annotations = map[string]string{kueue.JobMinParallelismAnnotation: least, kueue.JobCompletionsEqualParallelismAnnotation: follow}
		jobtest.Check(t, batch.Kind{}, job, nil)
		for _, spare := range view(job).Progress().Reclaimable {
			if pods := view(job).PodSets()[0].Count; spare.Count < 0 || spare.Count > pods {
				t.Errorf("%d of %d pods are reclaimable", spare.Count, pods)
			}
		}
	})
}
