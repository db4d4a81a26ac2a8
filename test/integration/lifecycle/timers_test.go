//go:build integration

package lifecycle_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func reportReady(job *rig.Job, pods int32) {
	GinkgoHelper()
	job.EditStatus(func(job *batchv1.Job) { job.Status.Active, job.Status.Ready = *job.Spec.Parallelism, &pods })
}

// backdate moves a condition's time into the past. Timers run from stored times, so this stands in for waiting.
func backdate(wl workloadRef, condition string, by time.Duration) {
	GinkgoHelper()
	wl.EditStatus(func(wl *kueue.Workload) {
		c := meta.FindStatusCondition(wl.Status.Conditions, condition)
		c.LastTransitionTime.Time = c.LastTransitionTime.Add(-by)
	})
}

func evictedFor(reason, cause string, count int32) kueue.WorkloadSchedulingStatsEviction {
	return kueue.WorkloadSchedulingStatsEviction{Reason: reason, UnderlyingCause: kueue.EvictionUnderlyingCause(cause), Count: count}
}

var _ = Describe("A time limit", func() {
	under(shipped)

	It("deactivates a job that has used it up, and forgets the time used", func() {
		wl := cluster.Team("cpu=1").Submit("train", 1, "cpu=1", rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "2")).Workload()
		wl.Has("Requeued=False DeactivatedDueToMaximumExecutionTimeExceeded")
		wl.Reports("Warning MaximumExecutionTimeExceeded")
		Expect(transition(wl, "Evicted").Time).To(BeTemporally(">=", wl.Now().CreationTimestamp.Add(2*time.Second)))
		Expect(wl.Now()).To(And(HaveField("Spec.Active", HaveValue(BeFalse())), HaveField("Status.AccumulatedPastExecutionTimeSeconds", BeNil())))
	})

	It("adds up the runs before a stop", func() {
		wl := cluster.Team("cpu=1").Submit("train", 1, "cpu=1", rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "2400")).Starts().Workload()
		backdate(wl, "Admitted", 20*time.Minute)
		deactivate(wl)
		wl.Has("QuotaReserved=False")
		Expect(wl.Now().Status.AccumulatedPastExecutionTimeSeconds).To(HaveValue(BeNumerically("~", 1230, 30)))
		reactivate(wl)
		wl.Has("Admitted=True")
		backdate(wl, "Admitted", 25*time.Minute)
		wl.Has("Evicted=True DeactivatedDueToMaximumExecutionTimeExceeded")
	})
})

var _ = Describe("With waitForPodsReady and retention set,", func() {
	under(`
waitForPodsReady:
  timeout: 10m
  recoveryTimeout: 5m
  blockAdmission: true
  requeuingStrategy: {backoffLimitCount: 3, backoffBaseSeconds: 100, backoffMaxSeconds: 300}
objectRetentionPolicies:
  workloads: {afterFinished: 1h, afterDeactivatedByKueue: 2h}
`)

	It("a job that does not get ready backs off for longer each time, is deactivated, and is later deleted", func() {
		job := cluster.Team("cpu=1").Submit("train", 1, "cpu=1")
		wl := job.Workload()
		for i, backoff := range []time.Duration{100 * time.Second, 200 * time.Second, 300 * time.Second} {
			job.Starts()
			wl.Has("PodsReady=False WaitForStart")
			backdate(wl, "Admitted", 10*time.Minute)
			job.Says("Waiting (Backoff): ", "Evicted (PodsReadyTimeout)")
			wl.Has("Requeued=False PodsReadyTimeout")
			state := wl.Now().Status.RequeueState
			Expect(state.Count).To(HaveValue(BeEquivalentTo(i + 1)))
			Expect(state.RequeueAt.Time).To(BeTemporally("~", transition(wl, "Evicted").Add(backoff), time.Second))
			wl.EditStatus(func(wl *kueue.Workload) { wl.Status.RequeueState.RequeueAt = new(metav1.Now()) })
			wl.Has("Requeued=True BackoffFinished")
		}
		job.Starts()
		backdate(wl, "Admitted", 10*time.Minute)
		job.Says("Blocked (Deactivated): ", "Evicted (DeactivatedDueToRequeuingLimitExceeded)")
		Expect(wl.Now().Status.RequeueState).To(BeNil())
		Expect(wl.Now().Status.SchedulingStats.Evictions).To(ConsistOf(
			evictedFor("PodsReadyTimeout", "WaitForStart", 3), evictedFor("Deactivated", "RequeuingLimitExceeded", 1)))

		backdate(wl, "Evicted", 2*time.Hour)
		Eventually(job.Gone).Should(BeTrue())
	})

	It("a job that was ready has the recovery timeout to get ready again", func() {
		job := cluster.Team("cpu=2").Submit("train", 2, "cpu=1").Starts()
		wl := job.Workload()
		reportReady(job, 2)
		wl.Has("PodsReady=True Started")
		backdate(wl, "Admitted", time.Hour)
		reportReady(job, 1)
		wl.Has("PodsReady=False WaitForRecovery")
		reportReady(job, 2)
		wl.Has("PodsReady=True Recovered")
		Expect(evictions(wl)).To(BeZero())

		reportReady(job, 1)
		wl.Has("PodsReady=False WaitForRecovery")
		backdate(wl, "PodsReady", 5*time.Minute)
		job.Stops()
		Expect(wl.Now().Status.SchedulingStats.Evictions).To(ConsistOf(evictedFor("PodsReadyTimeout", "WaitForRecovery", 1)))
		job.RemovePods()
		wl.Has("PodsReady=False WaitForStart")
	})

	It("nothing in the cluster is admitted while an admitted job is not ready", func() {
		first := cluster.Team("cpu=1").Submit("first", 1, "cpu=1").Starts()
		second := cluster.Team("cpu=1").Submit("second", 1, "cpu=1")
		second.Says("Waiting (OthersNotReady): ")
		second.Workload().Has("QuotaReserved=False Waiting")
		reportReady(first, 1)
		second.Starts()
	})

	It("a finished Workload is deleted when its time is up, and its Job stays", func() {
		job := cluster.Team("cpu=1").Submit("train", 1, "cpu=1").Starts()
		wl := job.Workload()
		job.Complete()
		wl.Has("Finished=True")
		backdate(wl, "Finished", time.Hour-2*time.Second)
		Eventually(wl.Gone).Should(BeTrue())
		wl.Reports("Normal Deleted")
		Consistently(job.Workloads).Should(BeEmpty())
		Expect(job.Gone()).To(BeFalse())
	})

	It("a job that a person deactivated is kept", func() {
		job := cluster.Team("cpu=1").Submit("train", 1, "cpu=1").Starts()
		deactivate(job.Workload())
		job.Says("Blocked (Deactivated)")
		backdate(job.Workload(), "Evicted", 3*time.Hour)
		Consistently(job.Gone).Should(BeFalse())
	})

	It("a job that failed to start is not queued again and again", func() {
		check := newCheck()
		job := cluster.Team("cpu=1", checkedBy(check)).Submit("train", 1, "cpu=1", rig.WithPodSpec("nodeSelector: {zone: a}"))
		wl := job.Workload()
		answer(wl, inZoneB(check))
		job.Says("Blocked (FailedToStart)")
		wl.Has("Finished=True")
		backdate(wl, "Finished", time.Hour)
		Consistently(job.Workloads).Should(ConsistOf(HaveField("UID", wl.Now().UID)))
		Expect(job.Now()).To(rig.Say("Blocked (FailedToStart)"))
	})
})
