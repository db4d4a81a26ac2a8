package workload_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

func TestOnlyTheEndOfATurnMovesAPreemptedWorkloadToTheBack(t *testing.T) {
	g := NewWithT(t)
	hour := func(n int) time.Time { return time.Date(2030, 1, 1, n, 0, 0, 0, time.UTC) }
	wl := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(hour(0))}}
	reserve := func(d workload.Draft) { d.Reserve(&kueue.Admission{ClusterQueue: "q"}) }
	preempt := func(reason string) func(workload.Draft) {
		return func(d workload.Draft) {
			d.Evict(kueue.WorkloadEvictedByPreemption, "", "")
			d.Set(kueue.WorkloadPreempted, true, reason, "")
		}
	}
	release := workload.Draft.Release

	for i, step := range []struct {
		change   func(workload.Draft)
		queuedAt int
	}{
		{reserve, 0}, {preempt("TimeSlice"), 0}, {release, 2},
		{reserve, 2}, {preempt("InClusterQueue"), 2}, {release, 2},
		{reserve, 2}, {preempt("TimeSlice"), 2}, {release, 8}, {reserve, 8},
	} {
		draft := workload.Edit(wl, hour(i+1))
		step.change(draft)
		wl = draft.Workload
		g.Expect(workload.QueuedAt(wl, false)).To(Equal(hour(step.queuedAt)), "at hour %d", i+1)
	}
}
