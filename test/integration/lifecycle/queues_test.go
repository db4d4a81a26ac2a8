//go:build integration

package lifecycle_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

const inUse = "kueue.x-k8s.io/resource-in-use"

// summary spells a ClusterQueue's status in one line.
func summary(team *rig.Team) func() string {
	return func() string {
		status := team.ClusterQueue.Now().Status
		parts := []string{fmt.Sprintf("%d pending, %d reserving, %d admitted", status.PendingWorkloads, status.ReservingWorkloads, status.AdmittedWorkloads)}
		for i, flavor := range status.FlavorsReservation {
			for j, reserved := range flavor.Resources {
				used := status.FlavorsUsage[i].Resources[j]
				parts = append(parts, fmt.Sprintf("%s reserved %s (%s borrowed), used %s (%s borrowed)", reserved.Name, &reserved.Total, &reserved.Borrowed, &used.Total, &used.Borrowed))
			}
		}
		return strings.Join(parts, "; ")
	}
}

func localSummary(queue rig.Ref[*kueue.LocalQueue]) func() string {
	return func() string {
		status := queue.Now().Status
		parts := []string{fmt.Sprintf("%d pending, %d reserving, %d admitted", status.PendingWorkloads, status.ReservingWorkloads, status.AdmittedWorkloads)}
		for i, flavor := range status.FlavorsReservation {
			parts = append(parts, fmt.Sprintf("reserved %s, used %s", &flavor.Resources[0].Total, &status.FlavorsUsage[i].Resources[0].Total))
		}
		return strings.Join(parts, "; ")
	}
}

var _ = Describe("A queue", func() {
	under(shipped)

	It("counts what waits, what is reserved and what runs", func() {
		cohort, check := newCohort(), newCheck()
		team := cluster.Team("cpu=2 memory=1Gi", cohort, checkedBy(check))
		cluster.Team("cpu=2", cohort)
		side := team.AddQueue("side", team.Name)
		const noMemory = "; memory reserved 0 (0 borrowed), used 0 (0 borrowed)"
		Eventually(summary(team)).Should(Equal("0 pending, 0 reserving, 0 admitted; cpu reserved 0 (0 borrowed), used 0 (0 borrowed)" + noMemory))

		running := team.Submit("running", 1, "cpu=2500m")
		answer(running.Workload(), kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateReady})
		team.Submit("reserved", 1, "cpu=1", inQueue("side")).Workload().Has("QuotaReserved=True")
		team.Submit("waiting", 1, "cpu=3")
		deactivate(team.Submit("inactive", 1, "cpu=3").Workload())
		Eventually(summary(team)).Should(Equal("1 pending, 2 reserving, 1 admitted; cpu reserved 3500m (1500m borrowed), used 2500m (500m borrowed)" + noMemory))
		Eventually(localSummary(team.LocalQueue)).Should(Equal("1 pending, 1 reserving, 1 admitted; reserved 2500m, used 2500m"))
		Eventually(localSummary(side)).Should(Equal("0 pending, 1 reserving, 0 admitted; reserved 1, used 0"))
		Expect(team.ClusterQueue.Now().Status.FairSharing).To(BeNil())

		running.Starts().Complete()
		Eventually(summary(team)).Should(Equal("0 pending, 2 reserving, 0 admitted; cpu reserved 4 (2 borrowed), used 0 (0 borrowed)" + noMemory))
	})

	It("borrows its Cohort's own quota, and is inactive while that is in a cycle", func() {
		name := cluster.Name("cohort")
		team := cluster.Team("cpu=0", "cohortName: "+name)
		cohort := rig.Create(cluster, &kueue.Cohort{ObjectMeta: named(name), Spec: kueue.CohortSpec{ResourceGroups: rig.Groups("cpu=2", rig.Flavor)}})
		first := team.Submit("first", 1, "cpu=1").Starts()

		rig.Create(cluster, &kueue.Cohort{ObjectMeta: named(name + "-child"), Spec: kueue.CohortSpec{ParentName: kueue.CohortReference(name)}})
		cohort.Patch("spec: {parentName: %s-child}", name)
		team.ClusterQueue.Has("Active=False")
		second := team.Submit("second", 1, "cpu=1")
		second.Says("Blocked (ClusterQueueInactive): ", "cycle", name+"-child")
		cohort.Patch("spec: {parentName: null}")
		second.Starts()

		cohort.Delete()
		team.Submit("third", 1, "cpu=1").Says("NeverFits", "at most 0")
		Expect(evictions(first.Workload())).To(BeZero())
	})

	DescribeTable("that is stopped holds what waits and is reserved, drains on request, and takes all back", func(kind, cause string) {
		check := newCheck()
		team := cluster.Team("cpu=3", checkedBy(check))
		patch, has := team.LocalQueue.Patch, team.LocalQueue.Has
		if kind == "ClusterQueue" {
			patch, has = team.ClusterQueue.Patch, team.ClusterQueue.Has
		}
		ready := kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateReady}
		running, reserved := team.Submit("running", 1, "cpu=1"), team.Submit("reserved", 1, "cpu=1").Workload()
		wl := running.Workload()
		answer(wl, ready)
		running.Starts()
		reserved.Has("QuotaReserved=True")

		patch("spec: {stopPolicy: Hold}")
		has("Active=False Stopped")
		reserved.Has("QuotaReserved=False Inadmissible")
		Expect(evictions(reserved)).To(BeZero())
		waiting := team.Submit("waiting", 1, "cpu=1")
		waiting.Says("Blocked (" + cause + "): ")
		Expect(running.Now()).NotTo(rig.BeSuspended())

		patch("spec: {stopPolicy: HoldAndDrain}")
		running.Says("Evicted (" + kind + "Stopped)")
		wl.Has("Requeued=False " + kind + "Stopped")
		wl.Reports("Normal EvictedDueTo" + kind + "Stopped")
		team.Uses("cpu=0")

		patch("spec: {stopPolicy: None}")
		wl.Has("Requeued=True " + kind + "Restarted")
		team.Uses("cpu=3")
		answer(wl, ready)
		running.Starts()
	}, Entry(nil, "LocalQueue", "LocalQueueStopped"), Entry(nil, "ClusterQueue", "ClusterQueueInactive"))

	It("that is deleted stays until its jobs end, and so do its flavor and its check", func() {
		check, flavorName := newCheck(), newFlavor()
		team := teamOn("cpu=2", flavorName)
		job := team.Submit("running", 1, "cpu=1").Starts()
		team.ClusterQueue.Patch("spec: {%s}", checkedBy(check))
		flavor := rig.Find(cluster, &kueue.ResourceFlavor{ObjectMeta: named(flavorName)})
		checker := rig.Find(cluster, &kueue.AdmissionCheck{ObjectMeta: named(string(check))})
		Eventually(checker.Get).Should(HaveField("Finalizers", ConsistOf(inUse)))
		Eventually(job.Workload().Get).Should(HaveField("Status.AdmissionChecks", HaveLen(1)))
		flavor.Delete()
		checker.Delete()

		By("going on using them meanwhile")
		reserved := team.Submit("reserved", 1, "cpu=1").Workload()
		reserved.Has("QuotaReserved=True")

		team.ClusterQueue.Delete()
		team.ClusterQueue.Has("Active=False Terminating")
		reserved.Has("QuotaReserved=False Inadmissible")
		Expect([]bool{team.ClusterQueue.Gone(), flavor.Gone(), checker.Gone()}).To(HaveEach(BeFalse()))
		Expect(job.Now()).NotTo(rig.BeSuspended())

		job.Complete()
		Eventually(func() []bool { return []bool{team.ClusterQueue.Gone(), flavor.Gone(), checker.Gone()} }).Should(HaveEach(BeTrue()))
	})

	It("goes on charging a running job whose LocalQueue is deleted or whose quota is cut", func() {
		team := cluster.Team("cpu=2")
		job := team.Submit("running", 2, "cpu=1").Starts()
		team.LocalQueue.Delete()
		team.SetQuota("cpu=1")
		team.AddQueue("side", team.Name)
		next := team.Submit("next", 1, "cpu=1", inQueue("side"))
		next.Says(waitingForQuota)
		team.Uses("cpu=2")
		Expect(job.Now()).NotTo(rig.BeSuspended())
		job.Complete()
		next.Starts()
	})
})
