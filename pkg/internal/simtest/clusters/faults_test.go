package clusters_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Each of these is a fault that MultiKueue's users have reported.

func TestAVictimStopsOnItsWorkerBeforeItsQuotaIsReleased(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.manager.setQueue(preempts)
	w.submit("victim")
	w.runsOn("victim", w.a)

	w.a.slowToStop = true
	w.submit("first", urgent)
	w.run(time.Minute)
	w.Expect(*w.a.job("victim").Spec.Suspend).To(BeTrue())
	w.Expect(w.holdsQuota("victim")).To(BeTrue())
	w.Expect(w.holders("first")).To(BeEmpty())

	w.a.letStop()
	w.run(moment)
	w.runsOn("first", w.a)
	w.Expect(w.holdsQuota("victim")).To(BeFalse())
	w.Expect(w.holders("victim")).To(BeEmpty())
	w.rests()
}

func TestACopyThatVanishesReleasesItsQuotaWhateverTheMirrorSays(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.submit("train")
	w.runsOn("train", w.a)

	w.a.stop()
	w.a.put(w.a.workload("train").DeepCopy(), true)
	w.a.delete(w.a.job("train"))
	w.Expect(w.manager.job("train").Status.Active).To(BeEquivalentTo(2))
	w.run(moment)
	w.runsOn("train", w.b)
	w.Expect(w.manager.evictions("train")).To(Equal(1))
}

func TestAJobThatItsWorkerEvictsRunsOnAnother(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.a.setQueue(preempts)
	w.submit("train")
	w.runsOn("train", w.a)

	w.a.slowToStop = true
	w.a.submit("theirs", 2, urgent)
	w.run(moment)
	w.Expect(workload.MayRun(w.manager.workload("train"))).To(BeFalse())
	w.Expect(w.status("train")).To(ContainSubstring("cluster a evicted the job: preempted by"))

	w.a.letStop()
	w.run(moment)
	w.runsOn("train", w.b)
	w.Expect(w.events).To(ContainElement(HavePrefix("Normal MultiKueue: Cluster a evicted the job")))
}

func TestAShortOutageEvictsNothing(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.submit("train")
	for range 3 {
		w.run(time.Hour)
		w.a.cut = true
		w.run(lostAfter - time.Minute)
		w.a.cut = false
	}
	w.run(moment)
	w.runsOn("train", w.a)
	w.Expect(w.manager.evictions("train")).To(BeZero())
}

func TestAWorkerIsLostOneTimeoutAfterTheLossThoughTheManagerRestarts(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.submit("train")
	w.a.cut = true
	for range 3 {
		w.run(lostAfter/3 - time.Second)
		w.manager.start()
	}
	w.run(time.Second)
	w.Expect(w.manager.evictions("train")).To(BeZero())
	w.run(5 * time.Second)
	w.Expect(w.manager.workload("train").Status.ClusterName).To(HaveValue(Equal("b")))
}

func TestAWorkerThatReturnsLosesItsCopyAndDisplacesNothing(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.submit("train")
	w.a.cut = true
	w.run(lostAfter + moment)
	w.Expect(w.running("train")).To(ConsistOf("a", "b"))

	w.a.cut = false
	w.run(moment)
	w.runsOn("train", w.b)
	w.Expect(w.b.starts["train"]).To(Equal(1))
	w.rests()
}

func TestAWorkerThatHangsDelaysNoOther(t *testing.T) {
	for _, restart := range []bool{false, true} {
		w := build(t, config.AllAtOnce, 100, 100, 100)
		w.a.hung = true
		if restart {
			w.manager.start()
		}
		for i := range 80 { // more than any pipeline has in flight
			w.manager.submit(numbered(i), 1)
		}
		w.run(0)
		for i := range 80 {
			w.Expect(w.running(numbered(i))).To(ConsistOf("b"))
		}
	}
}

func TestAWorkerThatLacksAKindStaysConnected(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 4, 4, 2)
	w.a.lacks = "Job"
	w.manager.start()
	w.submit("small")
	w.runsOn("small", w.b)
	w.Expect(get[*kueue.MultiKueueCluster](w.manager.server, "a").Status.Conditions).To(
		ContainElement(And(HaveField("Type", "Active"), HaveField("Status", BeEquivalentTo("True")))))

	w.submit("next")
	w.run(5 * time.Second)
	w.Expect(w.status("next")).To(ContainSubstring("a cannot run it (LacksKind: it cannot take a Job)"))
	w.a.lacks = ""
	w.run(moment)
	w.runsOn("next", w.a)
}

func TestAWorkersOwnJobOfTheSameNameIsLeftAlone(t *testing.T) {
	w := newWorld(t, config.BestFit, 2, 4, 2)
	apply[batchv1.Job](w.a, "train", "{metadata: {namespace: team}, spec: {parallelism: 1}}")
	w.run(moment)
	theirs := w.a.job("train")

	w.submit("train")
	w.runsOn("train", w.b)
	w.Expect(w.manager.evictions("train")).To(BeZero())
	w.Expect(w.events).To(ContainElement(ContainSubstring("it has a Job of its own that is named train")))

	w.manager.delete(w.manager.job("train"))
	w.run(time.Hour)
	w.Expect(w.a.job("train")).To(BeIdenticalTo(theirs))
}

func TestAJobWithNoTimeToLiveRunsOnce(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.submit("train", "spec: {ttlSecondsAfterFinished: 0}")
	w.Expect(w.a.job("train").Spec.TTLSecondsAfterFinished).To(BeNil())

	succeeded := false
	w.onChange = func(c *cluster, obj client.Object) {
		if job, is := obj.(*batchv1.Job); is && c == w.manager {
			succeeded = job.Status.CompletionTime != nil
		}
	}
	w.a.complete("train")
	w.run(time.Hour)
	w.Expect(succeeded).To(BeTrue())
	w.Expect(w.a.starts["train"] + w.b.starts["train"]).To(Equal(1))
	w.Expect(w.holders("train")).To(BeEmpty())
}

func TestAWorkerThatRewritesTheJobIsLeftOutForLongerEachTime(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 0)
	tries := 0
	w.a.admit = func(obj client.Object) error {
		if job, is := obj.(*batchv1.Job); is {
			job.Spec.Template.Spec.Containers[0].Image = "mirror/trainer"
			tries++
		}
		return nil
	}
	w.submit("train")
	w.run(5 * time.Second)
	w.Expect(w.status("train")).To(And(ContainSubstring("a cannot run it (FailedBefore"), ContainSubstring("OutOfSync")))

	w.run(5 * time.Minute)
	w.manager.start()
	w.run(time.Hour)
	w.Expect(tries).To(BeNumerically("~", 11, 1))
	w.Expect(workload.Finished(w.manager.workload("train"))).To(BeFalse())

	w.b.setQueue(quota(2, "plain"))
	w.run(moment)
	w.runsOn("train", w.b)
}

func TestOnlyOneClusterPreemptsAndOnlyIfNoneHasRoom(t *testing.T) {
	for _, dispatcher := range []config.Dispatcher{config.AllAtOnce, config.Incremental, config.BestFit} {
		for _, kueues := range []bool{false, true} {
			w := build(t, dispatcher, 100, 2, 2, 2)
			w.manager.options.MultiKueue.StepSize = 2
			for _, c := range w.clusters[1:] {
				c.setQueue(preempts)
				c.kueue = kueues
			}
			w.manager.start()
			w.a.submit("theirs", 2)
			w.b.submit("theirs", 2)
			w.run(moment)

			w.submit("first", urgent)
			w.runsOn("first", w.c)
			w.Expect(w.a.evictions("theirs") + w.b.evictions("theirs")).To(BeZero())

			w.a.slowToStop, w.b.slowToStop = true, true
			w.submit("second", urgent)
			w.run(2 * time.Minute)
			w.manager.start()
			w.run(2 * time.Minute)
			w.Expect(w.a.evictions("theirs")+w.b.evictions("theirs")).To(Equal(1), "%s, Kueue: %v", dispatcher, kueues)
			if kueues {
				w.Expect(w.holders("second")).To(HaveLen(1))
			}
			w.a.letStop()
			w.b.letStop()
			w.run(moment)
			w.Expect(w.running("second")).To(HaveLen(1))
		}
	}
}

func TestACopyKeepsTheManagersPriority(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2)
	apply[kueue.WorkloadPriorityClass](w.a, "high", "value: 999")
	w.submit("train", urgent)
	priority := func() int32 { return *w.a.workload("train").Spec.Priority }
	w.Expect(priority()).To(BeEquivalentTo(100))

	// Kueue does this when its class is edited.
	edit(w.a.server, w.a.workload("train").Name, func(wl *kueue.Workload) { wl.Spec.Priority = new(int32(999)) })
	w.run(moment)
	w.Expect(priority()).To(BeEquivalentTo(100))

	apply[kueue.WorkloadPriorityClass](w.manager, "high", "value: 200")
	w.run(moment)
	w.Expect(priority()).To(BeEquivalentTo(200))
	w.Expect(w.a.starts["train"]).To(Equal(1))
}

func TestACopyRunsInTheFlavorThatWasCharged(t *testing.T) {
	for _, there := range [][]string{{"h100", "a100"}, {"new", "old"}} {
		w := build(t, config.AllAtOnce, 2, 2)
		for i, label := range []string{"h100", "a100"} {
			apply[kueue.ResourceFlavor](w.manager, label, "spec: {nodeLabels: {gpu: "+label+"}}")
			apply[kueue.ResourceFlavor](w.a, there[i], "spec: {nodeLabels: {gpu: "+label+"}}")
		}
		w.manager.setQueue(quota(2, "a100", "h100"))
		w.a.setQueue(quota(2, there[0], there[1]))
		w.run(moment)

		w.submit("train")
		w.runsOn("train", w.a)
		w.Expect(w.a.job("train").Spec.Template.Spec.NodeSelector).To(HaveKeyWithValue("gpu", "a100"))
	}
}

func TestDeletingAJobEndsItOnItsWorker(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.a.slowToStop = true
	w.submit("train")
	w.manager.delete(w.manager.job("train"))
	w.run(moment)
	w.Expect(w.holders("train")).To(BeEmpty())
	w.Expect(w.manager.workload("train")).To(BeNil())
}
