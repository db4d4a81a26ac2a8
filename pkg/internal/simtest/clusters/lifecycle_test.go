package clusters_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

func createsJob(w *commit.Write) bool {
	_, is := w.New.(*batchv1.Job)
	return is && w.Verb == commit.Create
}

// starts counts those of the job "train", in all clusters.
func (w *world) starts() (total int) {
	for _, c := range w.clusters {
		total += c.starts["train"]
	}
	return total
}

func TestAnAtMostOnceJobStaysWithAWorkerThatIsLost(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.submit("train", atMostOnce)
	w.a.cut = true
	w.run(time.Hour)
	w.manager.start()
	w.rests()
	w.Expect(w.holders("train")).To(ConsistOf("a"))
	w.Expect(w.events).To(ContainElement(HavePrefix("Warning MultiKueue: The job may still be running")))

	w.a.complete("train")
	w.run(moment)
	w.a.cut = false
	w.run(moment)
	w.Expect(workload.True(w.manager.workload("train"), kueue.WorkloadFinished).Reason).To(Equal("Succeeded"))
	w.Expect(w.starts()).To(Equal(1))
	w.Expect(w.holders("train")).To(BeEmpty())
}

func TestAnEvictedAtMostOnceJobGivesUpItsQuotaButWaitsForItsWorker(t *testing.T) {
	for _, outcome := range []string{"stopped", "completed", "given up"} {
		w := build(t, config.AllAtOnce, 2, 2, 2)
		w.manager.setQueue(preempts)
		w.submit("train", atMostOnce)
		w.a.cut = true
		w.submit("first", urgent)
		w.run(lostAfter)
		w.runsOn("first", w.b)
		w.b.complete("first")
		w.manager.start()
		w.run(time.Hour)
		w.Expect(w.holdsQuota("train")).To(BeFalse())
		w.Expect(w.status("train")).To(HavePrefix("Waiting (StopUnconfirmed)"))

		switch outcome {
		case "stopped":
			w.a.cut, w.a.slowToStop = false, true
			w.run(time.Minute)
			w.Expect(w.holdsQuota("train")).To(BeFalse())
			w.a.letStop()
			w.run(moment)
			w.Expect(w.running("train")).To(HaveLen(1))
			w.Expect(w.starts()).To(Equal(2))
		case "completed":
			w.a.complete("train")
			w.run(moment)
			w.a.cut = false
			w.run(moment)
			w.Expect(w.manager.job("train").Status.CompletionTime).NotTo(BeNil())
			w.Expect(w.starts()).To(Equal(1))
			w.Expect(w.holders("train")).To(BeEmpty())
		default:
			edit(w.manager.server, "train", func(job *batchv1.Job) { delete(job.Annotations, workload.AtMostOnceAnnotation) })
			w.run(moment)
			w.Expect(w.running("train")).To(ConsistOf("a", "b"))
		}
	}
}

func TestAJobWhoseCreationGotNoAnswerIsNotSentElsewhereMeanwhile(t *testing.T) {
	for _, annotation := range []string{"{}", atMostOnce} {
		w := build(t, config.AllAtOnce, 2, 2, 2)
		w.a.loses = func(write *commit.Write) bool {
			w.a.cut = createsJob(write)
			return w.a.cut
		}
		w.submit("train", annotation)
		w.manager.start()
		w.run(lostAfter - time.Minute)
		w.Expect(w.running("train")).To(ConsistOf("a"))

		w.a.cut, w.a.loses = false, nil
		w.run(moment)
		w.runsOn("train", w.a)
		w.Expect(w.starts()).To(Equal(1))
	}
}

func TestAManagerThatDiesAfterAnyWriteStartsTheJobOnce(t *testing.T) {
	for _, annotation := range []string{"{}", atMostOnce} {
		for turns := range 16 {
			w := build(t, config.AllAtOnce, 2, 2, 2)
			w.manager.submit("train", 2, annotation)
			for range turns {
				for _, c := range w.clusters {
					c.turn()
				}
			}
			// The worker that has the job is the last to be heard from.
			w.manager.start()
			w.a.hung = true
			w.run(moment)
			w.a.hung = false
			w.run(moment)
			w.Expect(w.starts()).To(Equal(1), "after %d turns", turns)
			w.Expect(w.holders("train")).To(HaveLen(1))
			w.Expect(workload.MayRun(w.manager.workload("train"))).To(BeTrue())
		}
	}
}

func TestAJobThatEndedWhileTheManagerWasDownDoesNotRunAgain(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2, 2)
	w.a.loses = createsJob
	w.manager.submit("train", 2)
	for w.a.job("train") == nil {
		for _, c := range w.clusters {
			c.turn()
		}
	}
	w.manager.stop()
	w.run(moment)
	w.a.complete("train")
	w.run(moment)
	w.manager.start()
	w.run(moment)
	w.Expect(w.manager.job("train").Status.CompletionTime).NotTo(BeNil())
	w.Expect(w.starts()).To(Equal(1))
	w.Expect(w.holders("train")).To(BeEmpty())
}

func TestAWorkerThatRefusesTheJobIsNamedOnIt(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2)
	w.a.admit = func(obj client.Object) error {
		if _, is := obj.(*batchv1.Job); is {
			return errors.New("images must be signed")
		}
		return nil
	}
	w.submit("train")
	w.run(5 * time.Second)
	w.Expect(w.status("train")).To(And(HavePrefix("Blocked (NoUsableCluster)"), ContainSubstring("images must be signed")))
	w.Expect(w.holders("train")).To(BeEmpty())

	w.a.admit = nil
	w.run(time.Minute)
	w.runsOn("train", w.a)
	w.Expect(w.manager.evictions("train")).To(BeZero())
}

func TestAClusterThatIsRemovedKeepsItsJobForOneTimeoutAndIsThenSwept(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		w := build(t, config.AllAtOnce, 2, 2, 2)
		w.submit("train")
		if deleted {
			w.manager.delete(get[*kueue.MultiKueueCluster](w.manager.server, "a"))
		} else {
			w.use("b")
			w.run(time.Minute)
			w.manager.start()
		}
		w.run(lostAfter - 2*time.Minute)
		w.runsOn("train", w.a)
		w.run(3 * time.Minute)
		w.runsOn("train", w.b)
		w.Expect(w.manager.allot.Workers.Get("a") == nil).To(Equal(deleted))
	}
}

func TestGarbageOfThisOriginAloneIsCollected(t *testing.T) {
	for _, interval := range []time.Duration{time.Minute, 0} {
		w := build(t, config.AllAtOnce, 2, 4)
		w.submit("train")
		w.a.submit("foreign", 1, "metadata: {labels: {kueue.x-k8s.io/multikueue-origin: another}}")
		w.manager.stop()
		w.manager.put(w.manager.workload("train").DeepCopy(), true)
		w.manager.delete(w.manager.job("train"))

		w.manager.options.MultiKueue.GCInterval = interval
		w.manager.start()
		w.run(time.Minute + moment)
		w.Expect(w.holders("train")).To(HaveLen(map[time.Duration]int{0: 1}[interval]))
		w.Expect(w.a.job("foreign")).NotTo(BeNil())
	}
}

func TestTwoNamesForOneClusterDoNotDeleteEachOthersCopy(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2)
	w.join("again", w.a)
	w.use("a", "again")
	w.run(moment)
	w.submit("train")
	w.rests()
	w.runsOn("train", w.a)
	w.Expect(w.starts()).To(Equal(1))

	w.a.complete("train")
	w.run(moment)
	w.Expect(w.holders("train")).To(BeEmpty())
}

func TestOtherChecksGoFirst(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2)
	apply[kueue.AdmissionCheck](w.manager, "approval", `{spec: {controllerName: example.com/approval},
		status: {conditions: [{type: Active, status: "True"}]}}`)
	w.manager.setQueue("spec: {admissionChecksStrategy: {admissionChecks: [{name: approval}, {name: workers}]}}")
	w.submit("train")
	w.Expect(w.holdsQuota("train")).To(BeTrue())
	w.Expect(w.holders("train")).To(BeEmpty())

	edit(w.manager.server, w.manager.workload("train").Name, func(wl *kueue.Workload) {
		wl.Status.AdmissionChecks[0].State = kueue.CheckStateReady
	})
	w.run(moment)
	w.runsOn("train", w.a)
}

func TestAWorkloadWithoutAJobIsRejected(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2)
	apply[kueue.Workload](w.manager, "job-bare-1", `{metadata: {namespace: team}, spec: {queueName: main, podSets: [
		{name: main, count: 1, template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}]}}`)
	w.run(2 * time.Minute)
	w.Expect(workload.Active(w.manager.workload("bare"))).To(BeFalse())
	w.Expect(w.holdsQuota("bare")).To(BeFalse())
	w.Expect(w.holders("bare")).To(BeEmpty())
}

func TestAnElasticJobGrowsAndShrinksWhereItRuns(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 10, 4, 10)
	w.submit("train", elastic)
	resize := func(pods int32) {
		edit(w.manager.server, "train", func(job *batchv1.Job) { job.Spec.Parallelism = &pods })
		w.run(5 * time.Second)
	}
	has := func(pods int32) {
		t.Helper()
		w.Expect(*w.a.job("train").Spec.Parallelism).To(Equal(pods))
		w.Expect(w.holders("train")).To(ConsistOf("a"))
		w.Expect(w.starts()).To(Equal(1))
	}
	resize(4)
	has(4)
	w.runsOn("train", w.a)
	w.Expect(all[*kueue.Workload](w.a.server)).To(ConsistOf(HaveField("Name", w.manager.workload("train").Name)))

	resize(6)
	has(4)
	w.Expect(w.status("train")).To(ContainSubstring("a cannot run it"))
	resize(1)
	has(1)
	w.Expect(all[*kueue.Workload](w.a.server)).To(ConsistOf(HaveField("Spec.PodSets", ConsistOf(HaveField("Count", int32(1))))))
	w.rests()

	w.a.complete("train")
	w.run(moment)
	w.Expect(w.holders("train")).To(BeEmpty())
}

func TestAWorkerThatRefusesToResizeTheJobIsNamedOnIt(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 10, 4)
	w.submit("train", elastic)
	w.a.forbids = func(write *commit.Write) bool { return write.Table.Resource().Plural == "jobs" }
	edit(w.manager.server, "train", func(job *batchv1.Job) { job.Spec.Parallelism = new(int32(4)) })
	w.run(5 * time.Second)
	w.Expect(w.status("train")).To(ContainSubstring("it will not change the job"))

	w.a.forbids = nil
	w.run(time.Minute)
	w.runsOn("train", w.a)
	w.Expect(w.a.job("train").Status.Active).To(BeEquivalentTo(4))
}

func TestTheManagerPlacesNoPods(t *testing.T) {
	w := newWorld(t, config.AllAtOnce, 2, 2)
	apply[kueue.Topology](w.manager, "racks", "spec: {levels: [{nodeLabel: rack}]}")
	apply[kueue.ResourceFlavor](w.manager, "plain", "spec: {topologyName: racks, nodeLabels: {pool: gpu}}")
	w.a.submit("theirs", 2)
	w.submit("train")
	delayed := func() *kueue.DelayedTopologyRequestState {
		assignment := w.manager.workload("train").Status.Admission.PodSetAssignments[0]
		w.Expect(assignment.TopologyAssignment).To(BeNil())
		return assignment.DelayedTopologyRequest
	}
	w.Expect(delayed()).To(HaveValue(Equal(kueue.DelayedTopologyRequestStatePending)))

	// This worker has no topology, and the job is admitted all the same.
	w.a.complete("theirs")
	w.run(moment)
	w.runsOn("train", w.a)
	w.Expect(delayed()).To(HaveValue(Equal(kueue.DelayedTopologyRequestStateReady)))
}

func TestTheManagerIsItsOwnWorker(t *testing.T) {
	w := newWorld(t, config.BestFit, 4, 2)
	apply[kueue.ClusterQueue](w.manager, "here", quota(2, "plain"))
	apply[kueue.LocalQueue](w.manager, "main-local", "{metadata: {namespace: team}, spec: {clusterQueue: here}}")
	w.join("home", w.manager, `metadata: {annotations: {allot.dev/own-cluster: "true"}}`)
	w.use("home", "a")
	w.run(moment)

	w.submit("first")
	w.submit("second")
	w.runsOn("second", w.a)
	w.Expect(w.manager.job("first-local").Status.Active).To(BeEquivalentTo(2))
	w.Expect(w.manager.job("first").Status.Active).To(BeEquivalentTo(2))
	w.manager.start()
	w.rests()

	w.manager.complete("first-local")
	w.run(moment)
	w.Expect(w.manager.job("first").Status.CompletionTime).NotTo(BeNil())
	w.Expect(w.manager.job("first-local")).To(BeNil())
	w.Expect(all[*kueue.Workload](w.manager.server)).To(HaveLen(2))
}

func TestAJobThatKueueDispatchedRunsOn(t *testing.T) {
	w := newWorld(t, config.BestFit, 2, 2)
	w.submit("train")
	w.manager.stop()
	strip := func(meta *metav1.ObjectMeta) {
		delete(meta.Annotations, "allot.dev/copy-for")
		delete(meta.Annotations, kueue.MultiKueueOriginUIDAnnotation)
	}
	edit(w.a.server, "train", func(job *batchv1.Job) { strip(&job.ObjectMeta) })
	edit(w.a.server, w.a.workload("train").Name, func(wl *kueue.Workload) { strip(&wl.ObjectMeta) })
	w.manager.start()
	w.rests()
	w.runsOn("train", w.a)
	w.Expect(w.starts()).To(Equal(1))
}
