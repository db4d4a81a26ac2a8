package clusters_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/store"
)

func numbered(i int) string { return fmt.Sprintf("n%03d", i) }

// fill has every worker's own job take two CPUs.
func (w *world) fill() {
	for _, c := range w.clusters[1:] {
		c.submit("theirs", 2)
	}
	w.run(moment)
}

func TestAllAtOnceFollowsTheConfigAndTheConnections(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2, 2)
	w.fill()
	w.submit("train")
	w.Expect(w.nominated()).To(Equal([]string{"a", "b", "c"}))
	w.rests()

	w.use("c", "b")
	w.b.cut = true
	w.run(moment)
	w.Expect(w.nominated()).To(Equal([]string{"c", "b"}))
	w.Expect(w.holders("train")).To(ConsistOf("b", "c"))

	waiting := w.b.workload("train")
	w.b.cut = false
	w.run(moment)
	w.Expect(w.b.workload("train")).To(BeIdenticalTo(waiting), "an outage costs no copy its place")
	w.b.complete("theirs")
	w.run(moment)
	w.runsOn("train", w.b)
}

func TestIncrementalKeepsItsRoundsOverARestart(t *testing.T) {
	w := newWorld(t, config.Incremental, 2, 2, 2, 2, 2, 2)
	w.manager.options.MultiKueue.StepSize = 2
	w.manager.start()
	w.use("e", "d", "c", "b", "a")
	w.fill()
	w.named("e").cut = true

	w.submit("train")
	w.Expect(w.nominated()).To(Equal([]string{"e", "d"}))
	w.run(4 * time.Minute)
	w.manager.start()
	w.run(50 * time.Second)
	w.Expect(w.nominated()).To(HaveLen(2))
	w.run(10 * time.Second)
	w.Expect(w.nominated()).To(Equal([]string{"e", "d", "c", "b"}))
	w.run(5 * time.Minute)
	w.Expect(w.holders("train")).To(ConsistOf("a", "b", "c", "d"))
	w.rests()
}

func TestAnExternalDispatcherChoosesTheCopies(t *testing.T) {
	w := newWorld(t, "example.com/mine", 2, 2, 2)
	w.a.submit("theirs", 2)
	w.submit("train")
	w.Expect(w.holders("train")).To(BeEmpty())

	nominate := func(names ...string) {
		edit(w.manager.server, w.manager.workload("train").Name, func(wl *kueue.Workload) {
			wl.Status.NominatedClusterNames = names
		})
		w.run(moment)
	}
	nominate("a", "unknown")
	w.Expect(w.holders("train")).To(ConsistOf("a"))
	nominate()
	w.Expect(w.holders("train")).To(BeEmpty())
	nominate("b")
	w.runsOn("train", w.b)
}

func TestAClusterThatIsNotInTheConfigGetsNoCopy(t *testing.T) {
	w := newWorld(t, "example.com/mine", 2, 2, 2)
	w.use("a")
	w.submit("train")
	edit(w.manager.server, w.manager.workload("train").Name, func(wl *kueue.Workload) {
		wl.Status.NominatedClusterNames = []string{"b"}
	})
	w.run(time.Minute)
	w.Expect(w.holders("train")).To(BeEmpty())
}

func TestBestFitSpreadsABurstOverTheRoomWithOneCopyEach(t *testing.T) {
	w := newWorld(t, config.BestFit, 100, 4, 3, 5)
	w.a.submit("theirs", 2)
	w.run(moment)
	copies := 0
	w.manager.allot.Dispatcher.OnCopy = func(_, _ string) { copies++ }

	for i := range 10 {
		w.manager.submit(numbered(i), 1)
	}
	w.run(0)
	var clusters []string
	for i := range 10 {
		clusters = append(clusters, w.running(numbered(i))...)
	}
	w.Expect(clusters).To(Equal([]string{"a", "a", "b", "b", "b", "c", "c", "c", "c", "c"}))
	w.Expect(copies).To(Equal(10))
}

func TestBestFitTriesTheNextWithinSeconds(t *testing.T) {
	w := newWorld(t, config.BestFit, 2, 2, 2)
	w.a.stop()
	w.submit("train")
	w.Expect(w.holders("train")).To(ConsistOf("a"))
	w.run(4 * time.Second)
	w.runsOn("train", w.b)
}

func TestBestFitWaitsWithTwoCopiesAndMovesToRoom(t *testing.T) {
	w := newWorld(t, config.BestFit, 2, 2, 2, 2, 2, 2)
	w.fill()
	w.submit("train")
	w.rests()
	w.Expect(w.holders("train")).To(ConsistOf("a", "b"))

	last := w.named("e")
	last.complete("theirs")
	w.run(moment)
	w.runsOn("train", last)
}

func TestBestFitFindsTheClusterWhereItCanPreempt(t *testing.T) {
	w := newWorld(t, config.BestFit, 100, 2, 2, 2, 2)
	for _, c := range w.clusters[1:] {
		c.setQueue(preempts)
	}
	for i := range 3 {
		w.submit(numbered(i), urgent)
	}
	w.submit("low")
	w.submit("train", urgent)
	w.runsOn("train", w.named("d"))
}

func TestBestFitCountsWhatAQueueCanBorrow(t *testing.T) {
	w := newWorld(t, config.BestFit, 4, 2, 2, 2)
	w.c.setQueue("spec: {cohortName: all}")
	apply[kueue.ClusterQueue](w.c, "lender", quota(2, "plain"), "spec: {cohortName: all}")
	w.run(moment)
	w.manager.submit("train", 4)
	w.run(0)
	w.runsOn("train", w.c)
}

func TestAJobCostsTheSameWritesWithManyWorkersAsWithTwo(t *testing.T) {
	cost := func(workers int) map[string]int {
		w := build(t, config.BestFit, 100, slices.Repeat([]int{100}, workers)...)
		w.written = nil
		for i := range 20 {
			w.manager.submit(numbered(i), 1)
		}
		w.run(0)
		for i := range 20 {
			w.a.complete(numbered(i))
		}
		w.run(time.Minute)
		w.Expect(all[*kueue.Workload](w.a.server)).To(BeEmpty())
		counts := map[string]int{}
		for _, write := range w.written {
			counts[write]++
		}
		return counts
	}
	two := cost(2)
	t.Log("writes for 20 jobs:", two)
	NewWithT(t).Expect(cost(12)).To(Equal(two))
}

func TestTheJobSaysWhatEachClusterAnswered(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 1, 2)
	w.a.submit("theirs", 2)
	w.c.cut = true
	w.submit("train")
	w.run(5 * time.Second)

	reply := func(cluster string, reach dispatch.Reach, answer dispatch.Answer, cause model.Cause) OmegaMatcher {
		return WithTransform(func(r multicluster.Reply) []any { return []any{r.Cluster, r.Reach, r.Answer, r.Cause} },
			HaveExactElements(cluster, reach, answer, cause))
	}
	w.Expect(w.manager.allot.Dispatcher.Replies(store.KeyOf(w.manager.workload("train")))).To(HaveExactElements(
		reply("a", dispatch.Connected, dispatch.Waiting, model.InsufficientQuota),
		reply("b", dispatch.Connected, dispatch.Declined, model.ExceedsMaximumQuota),
		reply("c", dispatch.Unreachable, dispatch.Silent, ""),
	))
	w.Expect(w.status("train")).To(And(HavePrefix("Waiting (WaitingForCluster)"),
		ContainSubstring("a has it waiting (InsufficientQuota"), HaveSuffix("c cannot be reached")))

	w.written = nil
	w.manager.start()
	w.run(time.Minute)
	w.Expect(w.written).To(BeEmpty(), "a restart changes nothing")
}

func TestAnotherGateOpensAfterFiveMinutes(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	for _, c := range w.clusters[1:] {
		c.setQueue(preempts)
		c.slowToStop = true
	}
	w.fill()
	w.submit("train", urgent)
	w.run(4 * time.Minute)
	w.Expect(w.b.evictions("theirs")).To(BeZero())
	w.Expect(w.status("train")).To(HaveSuffix("a is preempting for it; b could run it by preempting"))
	w.run(time.Minute)
	w.b.letStop()
	w.run(moment)
	w.runsOn("train", w.b)
}
