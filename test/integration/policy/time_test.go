//go:build integration

package policy_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

// grace is what pods have by default to end.
const grace = 30 * time.Second

const overran = "Evicted=True DeactivatedDueToMaximumExecutionTimeExceeded"

var _ = Describe("With backfill,", func() {
	It("a booked job names its start, and again only when that moves by more than a tenth", func() {
		team := cluster.Team("cpu=4")
		policy := newPolicy(team.Name, "backfill: {}")
		start := func(name string, d time.Duration) (*rig.Job, time.Time) {
			job := team.Submit(name, 1, "cpu=1", limit(d))
			return job, since(job.Workload(), kueue.WorkloadAdmitted).Add(d + grace)
		}
		last, lastEnd := start("last", 10*time.Hour)
		nearly, _ := start("nearly", 10*time.Hour-30*time.Minute)
		_, firstEnd := start("first", time.Hour)

		large := team.Submit("large", 4, "cpu=1")
		large.Says("Waiting (Booked): ", "starts by")
		Expect(promised(large)()).To(BeTemporally("~", lastEnd, time.Second))
		// Stored times are whole seconds, so only a later second is later in line.
		Eventually(time.Now).Should(BeTemporally(">", large.Workload().Now().CreationTimestamp.Add(time.Second)))
		long := team.Submit("long", 1, "cpu=1", limit(11*time.Hour))
		long.Says("Waiting (BehindOthers): ")
		team.Submit("short", 1, "cpu=1", limit(time.Minute)).Starts().Complete()

		told := large.Workload()
		version := told.Now().ResourceVersion
		last.Complete()
		team.Uses("cpu=2")
		Consistently(told.Get).Should(HaveField("ResourceVersion", version))
		nearly.Complete()
		Eventually(promised(large)).Should(BeTemporally("~", firstEnd, time.Second))

		By("going back to the queue's own strategy without the policy")
		policy.Delete()
		large.Says("Waiting (InsufficientQuota): ")
		long.Starts()
	})

	It("a job cannot hold a booking hostage by overrunning its limit or moving its deadline", func() {
		team, other := cluster.Team("cpu=3"), cluster.Team("cpu=1")
		newPolicy(team.Name, "backfill: {}, defaultTimeLimit: 3s")
		const deadline = "spec: {activeDeadlineSeconds: 1}"
		free := other.Submit("free", 1, "cpu=1", deadline).Starts()
		moved := team.Submit("moved", 1, "cpu=1", deadline).RunPods()
		moved.Patch("spec: {activeDeadlineSeconds: 9000}")
		labelled, unlabelled := team.Submit("labelled", 1, "cpu=1", limit(2*time.Second)), team.Submit("unlabelled", 1, "cpu=1")
		labelled.Says("time limit of 2s")
		unlabelled.Says("time limit of 3s, its queue's default")

		large := team.Submit("large", 3, "cpu=1", limit(time.Hour))
		large.Says("Waiting (Booked): ")
		moved.Says("time limit of 1s, the deadline that it started with")
		for _, job := range []*rig.Job{labelled, unlabelled, moved} {
			job.Workload().Has(overran)
			job.Stops()
		}
		Expect(large.Now()).To(rig.BeSuspended(), "a pod is still on its node")
		moved.RemovePods()
		large.Starts()
		Expect(free.Now()).NotTo(rig.BeSuspended(), "without backfill, a deadline is for the job's own controller")
	})
})

var _ = Describe("A default time limit", func() {
	It("is stored on new Workloads, whoever makes them, and spares the older", func() {
		const annotation = "allot.dev/default-time-limit-seconds"
		team := cluster.Team("cpu=4")
		older := team.Submit("older", 1, "cpu=1").Starts().Workload()
		policy := newPolicy(team.Name, "defaultTimeLimit: 2h")
		newer := team.Submit("newer", 1, "cpu=1", "spec: {activeDeadlineSeconds: 600}").Starts().Workload()
		bare := rig.Create(cluster, &kueue.Workload{ObjectMeta: team.Meta("bare"), Spec: kueue.WorkloadSpec{
			QueueName: rig.Queue, PodSets: []kueue.PodSet{{Name: "main", Count: 1, Template: rig.Template("cpu=1")}},
		}})
		bare.Has("Admitted=True")
		policy.Patch("spec: {defaultTimeLimit: 1s}")
		Eventually(policy.Get).Should(HaveField("Status.Conditions", HaveEach(HaveField("ObservedGeneration", int64(2)))))

		Expect(older.Now().Annotations).NotTo(HaveKey(annotation))
		Expect(newer.Now().Annotations).To(And(HaveKeyWithValue(annotation, "7200"), HaveKeyWithValue("allot.dev/deadline-seconds", "600")))
		Expect(bare.Now().Annotations).To(HaveKeyWithValue(annotation, "7200"))
	})
})

var _ = Describe("With a minimum runtime,", func() {
	It("the preemptor says what it waits for, and wakes when the protection ends", func() {
		team := cluster.Team("cpu=1", "preemption: {withinClusterQueue: LowerPriority}")
		policy := newPolicy(team.Name, "minimumRuntime: 1h")
		victim := team.Submit("victim", 1, "cpu=1").Workload()
		started := since(victim, kueue.WorkloadAdmitted)
		urgent := team.Submit("urgent", 1, "cpu=1", high)
		urgent.Says("Waiting (VictimsProtected): ", "minimum runtime")
		Expect(promised(urgent)()).To(BeTemporally("~", started.Add(time.Hour), time.Second))

		runtime := time.Since(started).Truncate(time.Second) + 3*time.Second
		policy.Patch("spec: {minimumRuntime: %s}", runtime)
		urgent.Starts()
		Expect(since(victim, kueue.WorkloadPreempted)).To(BeTemporally(">=", started.Add(runtime)))
	})

	It("a borrower is protected no longer than the lender allows", func() {
		cohort := "cohortName: " + cluster.Name("cohort")
		borrower, lender := cluster.Team("cpu=0", cohort), cluster.Team("cpu=1", cohort, "preemption: {reclaimWithinCohort: Any}")
		newPolicy(borrower.Name, "minimumRuntime: 100h")
		patience := newPolicy(lender.Name, "minimumRuntime: 1h")
		started := since(borrower.Submit("borrower", 1, "cpu=1").Workload(), kueue.WorkloadAdmitted)
		owner := lender.Submit("owner", 1, "cpu=1")
		owner.Says("Waiting (VictimsProtected): ")
		Expect(promised(owner)()).To(BeTemporally("~", started.Add(time.Hour), time.Second))
		patience.Delete()
		owner.Starts()
	})
})
