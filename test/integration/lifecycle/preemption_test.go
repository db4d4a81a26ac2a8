//go:build integration

package lifecycle_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/watch"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

const claimed = "allot.dev/QuotaClaimed=True"

var _ = Describe("Preemption", func() {
	under(shipped)

	It("takes back borrowed quota, naming the queue but not the job of another namespace", func() {
		cohort := newCohort()
		owner, borrower := cluster.Team("cpu=2", cohort, reclaims), cluster.Team("cpu=1", cohort)
		modest := borrower.Submit("modest", 1, "cpu=1", high).Starts()
		victim := borrower.Submit("borrowing", 1, "cpu=2").RunPods()
		preemptor := owner.Submit("confidential", 1, "cpu=2", low)
		wl := victim.Workload()

		victim.Says("Evicted (Preempted): ", "ClusterQueue "+owner.Name)
		Expect(wl.Now()).To(And(rig.HaveCondition("Preempted=True InCohortReclamation"), rig.HaveCondition("QuotaReserved=True"), rig.HaveCondition("Admitted=True")))
		preemptor.Says("Waiting (VictimsStopping): ", "2 cpu")
		wl.Reports("Normal Preempted")
		wl.Reports("Normal EvictedDueToPreempted")
		preemptor.Workload().Reports("Normal PreemptedWorkload")

		victim.RemovePods()
		preemptor.Starts()
		victim.Says(waitingForQuota, "Evicted (Preempted)")
		Expect(wl.Now()).To(And(rig.HaveCondition("Requeued=True Preempted"), rig.HaveCondition("Admitted=False NoReservation"), HaveField("Status.Admission", BeNil())))
		Expect(preemptor.Workload().Now()).NotTo(rig.HaveCondition(claimed))
		Expect(victim.Now()).NotTo(rig.Say("confidential"))
		Expect(wl.Events()).NotTo(ContainElement(ContainSubstring("confidential")))
		Expect(preemptor.Workload().Events()).NotTo(ContainElement(ContainSubstring("borrowing")))
		Expect(evictions(modest.Workload())).To(BeZero())

		preemptor.Complete()
		victim.Starts()
		Expect(wl.Now()).To(And(rig.HaveCondition("Evicted=False QuotaReserved"), rig.HaveCondition("Preempted=False QuotaReserved")))
	})

	It("names the preemptor within one namespace", func() {
		team := cluster.Team("cpu=1", preemptsLower)
		victim := team.Submit("victim", 1, "cpu=1").Starts()
		team.Submit("urgent", 1, "cpu=1", high).Starts()
		victim.Says("Evicted (Preempted): ", "Job urgent")
		victim.Workload().Has("Preempted=True InClusterQueue")
	})

	It("stores the claim before the eviction", func(ctx SpecContext) {
		team := cluster.Team("cpu=1", preemptsLower)
		team.Submit("victim", 1, "cpu=1").RunPods()
		changes, err := cluster.Changes(ctx, &kueue.WorkloadList{}, team.Name)
		Expect(err).NotTo(HaveOccurred())
		defer changes.Stop()
		team.Submit("urgent", 1, "cpu=1", high)
		var first watch.Event
		Eventually(changes.ResultChan()).Should(Receive(&first, HaveField("Object", Or(rig.HaveCondition(claimed), rig.HaveCondition("Evicted=True")))))
		Expect(first.Object).To(rig.HaveCondition(claimed))
	})

	It("keeps freed quota for the preemptor while victims stop at different speeds, across a crash", func() {
		cohort := newCohort()
		owner, borrower := cluster.Team("cpu=4", cohort, reclaims), cluster.Team("cpu=0", cohort)
		fast, slow := borrower.Submit("fast", 1, "cpu=2", high).RunPods(), borrower.Submit("slow", 1, "cpu=2", high).RunPods()
		preemptor := owner.Submit("preemptor", 1, "cpu=4", low)
		fast.Stops()
		slow.Stops()
		preemptor.Workload().Has(claimed + " Preempting: Kept in ClusterQueue " + owner.Name + ": plain/cpu=4")
		fast.RemovePods()
		slow.DeletePods(600)
		fast.Says(waitingForQuota)

		cluster.Crash()
		cluster.Team("cpu=1").Submit("marker", 1, "cpu=1").Starts()
		fast.StaysHeld()
		Expect(preemptor.Now()).To(rig.BeSuspended())
		slow.RemovePods()
		preemptor.Starts()
		Expect([]int{evictions(fast.Workload()), evictions(slow.Workload())}).To(Equal([]int{1, 1}))
	})

	It("passes the claim to a job that outranks the preemptor", func() {
		team := cluster.Team("cpu=1", preemptsLower)
		victim := team.Submit("victim", 1, "cpu=1", low).RunPods()
		middle := team.Submit("middle", 1, "cpu=1")
		victim.Stops()
		top := team.Submit("top", 1, "cpu=1", high)
		top.Workload().Has(claimed)
		victim.RemovePods()
		top.Starts()
		Eventually(middle.Workload().Get).ShouldNot(rig.HaveCondition(claimed))
		Expect(evictions(middle.Workload())).To(BeZero())
	})

	It("lets the victim back in if the preemptor is deleted", func() {
		team := cluster.Team("cpu=1", preemptsLower)
		victim := team.Submit("victim", 1, "cpu=1").RunPods()
		preemptor := team.Submit("urgent", 1, "cpu=1", high)
		victim.Stops()
		preemptor.Delete()
		victim.RemovePods()
		victim.Starts()
	})
})
