//go:build integration

package lifecycle_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func submitElastic(team *rig.Team, pods int32, fields ...string) *rig.Job {
	GinkgoHelper()
	return team.Submit("elastic", pods, "cpu=1", append(fields, "spec: {completions: 100}", rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"))...)
}

func resize(job *rig.Job, pods int32) {
	GinkgoHelper()
	job.Patch("spec: {parallelism: %d}", pods)
	job.RunPods()
}

func ungated(job *rig.Job) func() int {
	return func() (count int) {
		for _, pod := range job.Pods {
			if len(pod.Now().Spec.SchedulingGates) == 0 {
				count++
			}
		}
		return count
	}
}

// successor waits for the Workload that asks to replace another.
func successor(job *rig.Job, of workloadRef) workloadRef {
	GinkgoHelper()
	var found kueue.Workload
	Eventually(job.Workloads).Should(ContainElement(HaveField("Annotations", HaveKeyWithValue(kueue.WorkloadSliceReplacementForAnnotation, of.String())), &found))
	return rig.Find(cluster, &found)
}

var _ = Describe("An elastic Job", func() {
	under(shipped)

	It("grows without a stop, waits for just the difference, and carries on after a crash", func() {
		team := cluster.Team("cpu=5")
		other := team.Submit("other", 1, "cpu=1").Starts()
		job := submitElastic(team, 2).RunPods()
		first := job.Workload()
		Eventually(ungated(job)).Should(Equal(2))

		resize(job, 4)
		second := successor(job, first)
		first.Has("Finished=True WorkloadSliceReplaced")
		Expect(assignment(second).ResourceUsage).To(rig.BeResources("cpu=4"))
		Eventually(ungated(job)).Should(Equal(4))
		team.Uses("cpu=5")

		resize(job, 7)
		third := successor(job, second)
		resize(job, 5)
		Eventually(third.Get).Should(HaveField("Spec.PodSets", ConsistOf(HaveField("Count", BeEquivalentTo(5)))))
		job.Says(waitingForQuota)
		Expect(ungated(job)()).To(Equal(4))

		cluster.Crash(other.Complete)
		second.Has("Finished=True WorkloadSliceReplaced")
		Eventually(ungated(job)).Should(Equal(5))
		Eventually(summary(team)).Should(HavePrefix("0 pending, 1 reserving, 1 admitted; cpu reserved 5 "))
		Expect(job.Events()).NotTo(ContainElement(HavePrefix("Normal Stopped")))
	})

	It("grows only in the flavor that it runs in", func() {
		home := newFlavor()
		team := teamOn("cpu=3", home, newFlavor())
		other := team.Submit("other", 1, "cpu=1").Starts()
		job := submitElastic(team, 2).RunPods()
		first := job.Workload()
		resize(job, 3)
		second := successor(job, first)
		Eventually(second.Get).Should(rig.HaveCondition("QuotaReserved="))
		Expect(second.Now()).To(rig.HaveCondition("QuotaReserved=False"))
		other.Complete()
		Expect(assignment(second).Flavors).To(HaveEach(BeEquivalentTo(home)))
	})

	It("says so if its whole new size can never fit", func() {
		job := submitElastic(cluster.Team("cpu=3"), 2).RunPods()
		resize(job, 4)
		job.Says("NeverFits (ExceedsMaximumQuota): ", "at most 3")
	})

	It("shrinks in the same Workload, as its pods go", func() {
		team := cluster.Team("cpu=3")
		job := submitElastic(team, 3).RunPods()
		wl := job.Workload()
		Eventually(ungated(job)).Should(Equal(3))
		other := team.Submit("other", 2, "cpu=1")
		resize(job, 1)
		job.Pods[2].Delete()
		team.Uses("cpu=2")
		Expect(other.Now()).To(rig.BeSuspended())
		job.Pods[1].Delete()
		other.Starts()
		Expect(job.Workload().Name).To(Equal(wl.Name))
		Expect(wl.Now().Spec.PodSets[0].Count).To(BeEquivalentTo(1))
	})

	It("that is evicted while it waits to grow stops, and queues once at its new size", func() {
		team := cluster.Team("cpu=3", preemptsLower)
		other := team.Submit("other", 1, "cpu=1", high).Starts()
		job := submitElastic(team, 2).RunPods()
		first := job.Workload()
		resize(job, 3)
		successor(job, first)
		urgent := team.Submit("urgent", 2, "cpu=1", high)
		job.Stops()
		job.RemovePods()
		urgent.Starts()
		Eventually(job.Workloads).Should(ConsistOf(HaveField("Spec.PodSets", ConsistOf(HaveField("Count", BeEquivalentTo(3))))))

		urgent.Complete()
		other.Complete()
		Eventually(ungated(job.RunPods())).Should(Equal(3))
		team.Uses("cpu=3")
	})

	It("preempts for the difference, and leaves nothing behind if it ends while it waits to grow", func() {
		team := cluster.Team("cpu=4", preemptsLower)
		team.Submit("kept", 1, "cpu=1", high).Starts()
		victim := team.Submit("victim", 1, "cpu=1", low).Starts()
		job := submitElastic(team, 2).RunPods()
		first := job.Workload()
		resize(job, 3)
		victim.Stops()
		Eventually(ungated(job)).Should(Equal(3))

		resize(job, 4)
		successor(job, successor(job, first))
		job.Fail()
		job.RemovePods()
		victim.Starts()
		Eventually(summary(team)).Should(HavePrefix("0 pending, 2 reserving, 2 admitted; cpu reserved 2 "))
	})

	It("does not get its time limit afresh by growing", func() {
		job := submitElastic(cluster.Team("cpu=3"), 1, rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "2400")).RunPods()
		first := job.Workload()
		backdate(first, "Admitted", 20*time.Minute)
		resize(job, 2)
		second := successor(job, first)
		first.Has("Finished=True")
		backdate(second, "Admitted", 25*time.Minute)
		second.Has("Evicted=True DeactivatedDueToMaximumExecutionTimeExceeded")
	})
})
