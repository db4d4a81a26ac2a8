package recorder_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const roomy = 1 << 20

func ended(name string, outcome history.Outcome, runs int) types.GomegaMatcher {
	return And(HaveField("Name", name), HaveField("Outcome", outcome), HaveField("Runs", HaveLen(runs)))
}

// play has a job of lab's borrow from shop, be preempted, run again and succeed. Two more are deleted.
func play(w *world) {
	w.submit("lab", "train", "ada", 6, "")
	w.run(time.Minute)
	w.submit("shop", "urgent", "cy", 4, "")
	w.submit("lab", "never", "bob", 99, "")
	w.run(2 * time.Minute)
	w.cancel("shop", "urgent")
	w.cancel("lab", "never")
	w.run(3 * time.Minute)
	w.complete("train")
	w.run(time.Millisecond)
	w.cancel("lab", "train")
	w.run(2 * time.Minute)
}

func TestARecordHasEachRunAndWhoStoppedIt(t *testing.T) {
	w := newWorld(t, roomy)
	began := w.now
	play(w)

	w.Expect(w.ask(history.JobsQuery{}).Jobs).To(ConsistOf(
		ended("train", history.Succeeded, 2), ended("urgent", history.Cancelled, 1), ended("never", history.Cancelled, 0)))
	train := w.recordOf("train")
	w.Expect(train).To(And(HaveField("Kind", "Job"), HaveField("User", "ada"), HaveField("ClusterQueue", "lab"),
		HaveField("Flavors", ConsistOf("plain")), HaveField("RunSeconds", int64(240)), HaveField("WaitSeconds", int64(0))))
	w.Expect(train.Requests.Cpu().Value()).To(BeEquivalentTo(6))
	var minutes []float64
	for _, run := range train.Runs {
		minutes = append(minutes, run.Started.Sub(began).Minutes(), run.Ended.Sub(began).Minutes())
	}
	w.Expect(minutes).To(Equal([]float64{0, 1, 3, 6}))
	w.Expect(train.Runs[0]).To(And(HaveField("Reason", "Preempted"), HaveField("Preemptor", Equal(&history.Preemptor{
		ClusterQueue: "shop", UID: w.recordOf("urgent").UID, Kind: "Job", Namespace: "shop", Name: "urgent", User: "cy",
	}))))
	w.Expect(train.Runs[1].Reason).To(BeEmpty())
	w.Expect(w.recordOf("never")).To(And(HaveField("WaitSeconds", int64(120)), HaveField("ClusterQueue", "lab"), HaveField("Started", BeNil())))
	w.Expect(w.all("workloads")).To(BeEmpty())
}

func TestAVictimsWorkloadDoesNotNameItsPreemptor(t *testing.T) {
	w := newWorld(t, roomy)
	w.submit("lab", "train", "ada", 6, "")
	w.run(time.Minute)
	w.submit("shop", "urgent", "cy@example.com", 4, "")
	w.run(time.Minute)
	w.Expect(json.Marshal(w.workloadsOf("lab", "train"))).To(And(ContainSubstring("allot.dev/Runs"), Not(ContainSubstring("urgent")), Not(ContainSubstring("cy@"))))
}

func TestHoursAreSplitByUserDayAndWhetherTheyWereBorrowed(t *testing.T) {
	w := newWorld(t, roomy)
	w.submit("lab", "big", "ada", 6, "")
	w.run(59 * time.Second) // until 23:59
	w.submit("lab", "small", "bob", 2, "")
	w.run(time.Hour + time.Minute)
	w.complete("big")
	w.run(time.Hour)
	w.complete("small")
	w.run(time.Minute)

	line := func(day, user string, hours, borrowed float64) types.GomegaMatcher {
		return And(HaveField("Day", day), HaveField("User", user),
			HaveField("Hours", BeNumerically("~", hours, 1e-9)), HaveField("BorrowedHours", BeNumerically("~", borrowed, 1e-9)))
	}
	// Alone, big borrows a third of its 6 CPUs. Together, both borrow half of theirs.
	w.Expect(w.usage(history.Day, history.User)).To(HaveExactElements(
		line("2026-03-31", "ada", 6*119/3600., (2*59+3*60)/3600.), line("2026-03-31", "bob", 2*60/3600., 60/3600.),
		line("2026-04-01", "ada", 6, 3), line("2026-04-01", "bob", 4, 1)))
}

// expectHoursToAddUp compares the history with the UsageRecords, by day and namespace.
func expectHoursToAddUp(w *world) {
	w.THelper()
	var want []any
	for _, obj := range w.all("usagerecords") {
		record, _ := obj.(*allot.UsageRecord)
		for _, total := range record.Totals {
			want = append(want, And(HaveField("Day", record.Day), HaveField("Namespace", total.Namespace),
				HaveField("Hours", BeNumerically("~", total.Seconds.AsApproximateFloat64()/3600, 1e-9))))
		}
	}
	w.Expect(want).NotTo(BeEmpty())
	w.Expect(w.usage(history.Day, history.Namespace)).To(ConsistOf(want...))
}

func TestEveryJobIsRecordedOnceAfterWhicheverWriteTheManagerIsKilled(t *testing.T) {
	calm := newWorld(t, roomy)
	calm.killAfter = 0
	play(calm)
	expectHoursToAddUp(calm)
	want := calm.recordOf("train")
	requests := -calm.killAfter
	calm.Expect(requests).To(BeNumerically(">", 50))

	for after := 1; after <= requests; after++ {
		t.Run(fmt.Sprint("request ", after), func(t *testing.T) {
			w := newWorld(t, roomy)
			w.killAfter = after
			play(w)
			w.Expect(w.ask(history.JobsQuery{}).Jobs).To(ConsistOf(
				ended("train", history.Succeeded, 2), ended("urgent", history.Cancelled, 1), ended("never", history.Cancelled, 0)))
			w.Expect(w.recordOf("train")).To(And(HaveField("RunSeconds", want.RunSeconds), HaveField("Runs", ContainElement(HaveField("Preemptor.Name", "urgent")))))
			w.Expect(w.all("workloads")).To(BeEmpty())
			expectHoursToAddUp(w)
		})
	}
}

func TestAHistoryCostsAJobNoWriteOfItsOwn(t *testing.T) {
	const jobs = 200
	writes := func(limit int) map[string]int {
		w := newWorld(t, limit)
		for n := range jobs { // 50 a second
			name := fmt.Sprint("job-", n)
			w.submit("lab", name, "ada", 1, "")
			w.run(10 * time.Millisecond)
			w.complete(name)
			w.run(10 * time.Millisecond)
		}
		w.run(2 * time.Second)
		return w.writes
	}
	with, without := writes(roomy), writes(0)
	g := NewWithT(t)
	g.Expect(with["workloads"] + with["jobs"]).To(Equal(without["workloads"] + without["jobs"]))
	g.Expect(with["configmaps"]).To(And(BeNumerically(">", 0), BeNumerically("<=", 6)))
}

func TestARefusedOutboxHoldsNoQuotaAndNoDeletionForLong(t *testing.T) {
	w := newWorld(t, roomy)
	w.refused = "configmaps"
	w.submit("lab", "first", "ada", 8, "")
	w.run(time.Second)
	w.submit("lab", "second", "ada", 8, "")
	w.run(time.Second)
	w.cancel("lab", "first")
	w.run(0)
	w.Expect(w.runs("lab", "second")).To(BeTrue())
	w.Expect(w.workloadsOf("lab", "first")).To(HaveLen(1))

	w.run(time.Minute)
	w.Expect(w.workloadsOf("lab", "first")).To(BeEmpty())
	w.Expect(w.recorder.Fullness()).To(BeEquivalentTo(1))
	w.refused = ""
	w.run(2 * time.Minute)
	w.Expect(w.recordOf("first")).To(ended("first", history.Cancelled, 1))
	w.Expect(w.recorder.Fullness()).To(BeZero())
	expectHoursToAddUp(w)
}

func TestAFullOutboxLosesOnlyDeletedJobsAndSaysSo(t *testing.T) {
	w := newWorld(t, 1)
	w.submit("lab", "kept", "ada", 1, "")
	w.submit("lab", "lost", "ada", 1, "")
	w.submit("lab", "lost-too", "ada", 1, "")
	w.run(time.Minute)
	w.Expect(w.recorder.Fullness()).To(BeNumerically(">=", 1))
	w.complete("kept")
	for _, name := range []string{"lost", "lost-too"} {
		w.cancel("lab", name)
		w.run(time.Second)
		w.Expect(w.workloadsOf("lab", name)).To(BeEmpty())
	}
	w.run(time.Minute)
	w.Expect(w.all("configmaps")).To(HaveLen(2), "one batch of hours, and one gap")

	w.drain()
	w.run(time.Minute)
	list := w.ask(history.JobsQuery{})
	w.Expect(list.Jobs).To(ConsistOf(ended("kept", history.Succeeded, 1)))
	w.Expect(list.Gaps).To(ContainElements(HaveField("Reason", history.OutboxFull), HaveField("Reason", history.Unattributed)))
	w.Expect(w.workloadsOf("lab", "kept")).To(ConsistOf(HaveField("Finalizers", BeEmpty())))
	expectHoursToAddUp(w)
}

func TestHoursFromWhileTheHistoryWasOffHaveNoUser(t *testing.T) {
	w := newWorld(t, 0)
	w.submit("lab", "train", "ada", 1, "")
	w.run(time.Hour)
	w.limit = roomy
	w.restart()
	w.run(time.Hour)
	w.Expect(w.usage(history.User)).To(HaveExactElements(
		And(HaveField("User", ""), HaveField("Hours", BeNumerically("~", 1, 0.02))), And(HaveField("User", "ada"), HaveField("Hours", BeNumerically("~", 1, 0.02)))))
	expectHoursToAddUp(w)
}

func TestAJobThatTimesOutIsRecordedAtOnceAndKeepsThatOutcome(t *testing.T) {
	w := newWorld(t, roomy)
	w.submit("lab", "slow", "ada", 1, "kueue.x-k8s.io/max-exec-time-seconds: '60', allot.dev/array: sweep")
	w.run(2 * time.Minute)
	first := w.recordOf("sweep")
	w.Expect(first).To(And(ended("slow", history.TimedOut, 1), HaveField("RunSeconds", int64(60)), HaveField("TimeLimitSeconds", int64(60))))

	w.cancel("lab", "slow")
	w.run(time.Minute)
	w.Expect(w.recordOf("slow")).To(Equal(first))
	w.Expect(w.all("workloads")).To(BeEmpty())
}

func TestAJobThatOutlivesAWorkloadHasOneRecord(t *testing.T) {
	w := newWorld(t, roomy)
	w.submit("lab", "train", "ada", 1, "")
	w.run(time.Minute)
	w.delete("workloads", w.workloadsOf("lab", "train")[0])
	w.run(time.Minute)
	w.Expect(w.runs("lab", "train")).To(BeTrue())
	w.Expect(w.recordOf("train")).To(And(ended("train", history.Replaced, 1), HaveField("Runs", ConsistOf(HaveField("Reason", "WorkloadDeleted")))))

	w.complete("train")
	w.run(time.Minute)
	w.Expect(w.recordOf("train")).To(And(ended("train", history.Succeeded, 2), HaveField("RunSeconds", BeNumerically("~", 120, 1))))
}

func TestAWorkloadWithoutAJobIsRecordedToo(t *testing.T) {
	w := newWorld(t, roomy)
	for _, name := range []string{"deleted", "forced"} {
		w.create("workloads", &kueue.Workload{}, `{metadata: {namespace: lab, name: %s}, spec: {queueName: main,
  podSets: [{name: main, count: 2, template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}]}}`, name)
	}
	w.run(time.Minute)
	forced := copyOf(w.objects["workloads"][store.Key{Namespace: "lab", Name: "forced"}])
	forced.SetFinalizers(nil)
	w.delete("workloads", forced)
	w.run(time.Second)
	w.restart()
	w.delete("workloads", w.all("workloads")[0])
	w.run(time.Second)

	w.Expect(w.ask(history.JobsQuery{}).Jobs).To(ConsistOf(ended("deleted", history.Cancelled, 1), ended("forced", history.Cancelled, 1)))
	w.Expect(w.recordOf("forced")).To(And(HaveField("Kind", "Workload"), HaveField("RunSeconds", int64(60)),
		HaveField("PodRequests", HaveKeyWithValue(corev1.ResourceCPU, BeComparableTo(resource.MustParse("1"))))))
}

func TestARunKeepsItsClusterThroughAnEviction(t *testing.T) {
	w := newWorld(t, roomy)
	dispatch := func(cluster string) {
		w.run(time.Minute)
		wl, _ := copyOf(w.workloadsOf("lab", "train")[0]).(*kueue.Workload)
		wl.Status.ClusterName = &cluster
		w.store("workloads", wl)
	}
	w.submit("lab", "train", "ada", 8, "")
	dispatch("west")
	w.submit("shop", "urgent", "cy", 4, "")
	w.run(time.Minute)
	w.cancel("shop", "urgent")
	dispatch("east")
	w.complete("train")
	w.run(time.Minute)
	w.Expect(w.recordOf("train").Runs).To(HaveExactElements(HaveField("Cluster", "west"), HaveField("Cluster", "east")))
}

func TestAJobWithMoreRunsThanFitKeepsItsCountAndItsTime(t *testing.T) {
	const evictions = 110
	w := newWorld(t, 64*roomy)
	w.submit("lab", "train", "ada", 8, "")
	for range evictions {
		w.run(10 * time.Second)
		w.submit("lab", "urgent", "bob", 4, "kueue.x-k8s.io/priority-class: high")
		w.run(time.Second)
		w.cancel("lab", "urgent")
	}
	w.run(10 * time.Second)
	w.complete("train")
	w.run(time.Minute)
	w.Expect(w.recordOf("train")).To(And(HaveField("RunCount", evictions+1), HaveField("RunSeconds", int64(10*(evictions+1))),
		HaveField("Runs", WithTransform(func(runs []history.Run) int { return len(runs) }, And(BeNumerically(">", 80), BeNumerically("<", evictions))))))
}
