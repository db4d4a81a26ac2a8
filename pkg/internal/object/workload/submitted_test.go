package workload_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

func TestAJobQueuesFromItsSubmission(t *testing.T) {
	created := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	const lag = 3 * time.Second // until the job has its Workload
	for name, c := range map[string]struct {
		stamp    string
		replaces string
		want     time.Duration
	}{
		"within its second":            {stamp: "2026-03-01T12:00:00.25Z", want: 250 * time.Millisecond},
		"stored without a stamp":       {want: lag},
		"with a stamp that is no time": {stamp: "first", want: lag},
		"with a forged stamp":          {stamp: "2020-01-01T00:00:00Z", want: 0},
		"by a clock that is ahead":     {stamp: "2026-04-01T00:00:00Z", want: lag + time.Second - 1},
		"unless it is growing":         {stamp: "2026-03-01T12:00:00.25Z", replaces: "ns/earlier", want: lag},
	} {
		job := &metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created), Annotations: map[string]string{workload.SubmittedAnnotation: c.stamp}}
		wl := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", CreationTimestamp: metav1.NewTime(created.Add(lag)),
			Annotations: map[string]string{
				workload.SubmittedAnnotation: workload.Submission(job), kueue.WorkloadSliceReplacementForAnnotation: c.replaces,
			},
		}}
		if got := workload.QueuedAt(wl, true).Sub(created); got != c.want {
			t.Errorf("%s: queued %v after its creation, want %v", name, got, c.want)
		}
	}
}
