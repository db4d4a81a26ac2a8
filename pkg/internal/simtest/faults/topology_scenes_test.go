package faults

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

func TestAReplacedNodeIsFreeOnlyOnceThatIsStored(t *testing.T) {
	placedScene(t, []int64{4}, []int64{2, 2}, func(g *WithT, w *world) {
		w.submitJob("first", "a", "low", 2)
		edit(w, w.job("first"), func(next *batchv1.Job) { next.Spec.BackoffLimit = new(int32(1)) })
		w.rest()
		lost := w.host(hostOf(w.running()[0]))
		w.delete(w.lookup("Node", lost.name))
		w.stallWrite(func(wl *kueue.Workload) bool { return holds(wl) && placement(wl)[lost.name] == 0 })

		w.reopen(lost)
		w.submitJob("second", "a", "low", 2)
		w.pass(100)
		g.Expect(suspended(w.job("second"))).To(BeTrue())
		w.rest()
		g.Expect(w.running()).To(HaveLen(2))
	})
}

func TestNoSecondVictimGoesWhileTheWatchOfAllPodsLags(t *testing.T) {
	placedScene(t, []int64{4}, []int64{2, 2}, func(g *WithT, w *world) {
		w.submitJob("first", "a", "low", 2)
		w.submitJob("second", "a", "low", 2)
		w.rest()
		for _, s := range w.leader.streams {
			if s.table == w.leader.Cluster.Occupants {
				s.stalled = unlimited
			}
		}
		w.submitJob("urgent", "a", "high", 2)
		w.pass(400)
		g.Expect(suspended(w.job("urgent"))).To(BeFalse())
		g.Expect(w.counts).To(HaveKeyWithValue("preemptions InClusterQueue", 1))
	})
}

func TestAPodThatNeverStopsDoesNotKeepEvictionsGoing(t *testing.T) {
	placedScene(t, []int64{4}, []int64{4}, func(g *WithT, w *world) {
		w.submitJob("victim", "a", "low", 2)
		w.rest()
		w.stubborn = w.running()[0].UID
		w.submitJob("urgent", "a", "high", 4)
		w.settle(10 * time.Minute)
		g.Expect(w.counts).To(HaveKeyWithValue("preemptions InClusterQueue", 1))

		w.rest()
		g.Expect(suspended(w.job("urgent"))).To(BeFalse())
	})
}

func TestNoSecondVictimGoesWhileTheFirstIsBeingKilled(t *testing.T) {
	placedScene(t, []int64{4}, []int64{2, 2}, func(g *WithT, w *world) {
		w.submitJob("first", "a", "low", 2)
		w.rest()
		w.stubborn = w.running()[0].UID
		w.submitJob("second", "a", "middle", 2)
		w.settle(time.Second)
		w.submitJob("urgent", "a", "high", 2)
		w.settle(gracePeriod*time.Second + 5*time.Second)
		g.Expect(suspended(w.job("urgent"))).To(BeFalse())
		g.Expect(w.counts).To(HaveKeyWithValue("preemptions InClusterQueue", 1))
	})
}
