//go:build integration

package lifecycle_test

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/kubernetes"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var writeCounter = regexp.MustCompile(`^apiserver_request_total\{.*resource="(workloads|jobs|clusterqueues|localqueues|cohorts|resourceflavors|namespaces)".*verb="(POST|PUT|PATCH|APPLY|DELETE)"`)

// writes returns the API server's own counts, which include writes that changed nothing.
func writes() (counts []string) {
	GinkgoHelper()
	metrics, err := kubernetes.NewForConfigOrDie(cluster.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
	Expect(err).NotTo(HaveOccurred())
	for line := range bytes.Lines(metrics) {
		if writeCounter.Match(line) {
			counts = append(counts, string(line))
		}
	}
	Expect(counts).NotTo(BeEmpty())
	return counts
}

var _ = Describe("A manager that is killed", func() {
	under(shipped)

	It("charges what runs and nothing that has ended, and catches up with what it missed", func() {
		team := cluster.Team("cpu=5")
		start := func(name string) *rig.Job { return team.Submit(name, 1, "cpu=1").Starts() }
		succeeded, failed, ending, deleted := start("succeeded"), start("failed"), start("ending"), start("deleted")
		start("running")
		succeeded.Complete()
		failed.Fail()
		old := failed.Workload()
		Eventually(old.Get).Should(HaveField("Finalizers", BeEmpty()))
		before := old.Now().ResourceVersion
		waiting := team.Submit("waiting", 4, "cpu=1")
		waiting.Says(waitingForQuota)

		cluster.Crash(ending.Complete, func() {
			deleted.Delete()
			Expect(tryCreate(team.NewJob("unmanaged", 1, "cpu=1", unlabelled))).To(Succeed())
			Expect(tryCreate(team.NewJob("managed", 1, "cpu=1"))).To(MatchError(ContainSubstring("failed calling webhook")))
		})
		waiting.Starts()
		team.Submit("one-too-many", 1, "cpu=1").Says(waitingForQuota, "uses 5 of its 5")
		deleted.Workload().Has("Finished=True OwnerNotFound")
		Expect(old.Now().ResourceVersion).To(Equal(before))
	})

	It("in the middle of a burst admits what fits and no more", func() {
		team := cluster.Team("cpu=20", "stopPolicy: Hold")
		first := team.Submit("first", 1, "cpu=1", high).Workload()
		for i := range 29 {
			team.Submit(fmt.Sprint("job-", i), 1, "cpu=1")
		}
		team.ClusterQueue.Patch("spec: {stopPolicy: None}")
		first.Has("QuotaReserved=True")
		cluster.Crash()
		Eventually(summary(team)).Should(HavePrefix("10 pending, 20 reserving, 20 admitted; cpu reserved 20 "))
		Eventually(func() (running int, err error) {
			var jobs batchv1.JobList
			err = cluster.Client.List(context.Background(), &jobs)
			for _, job := range jobs.Items {
				if !*job.Spec.Suspend {
					running++
				}
			}
			return running, err
		}).Should(Equal(20))
	})

	It("writes nothing at rest, and nothing for a restart", func() {
		team := cluster.Team("cpu=2", newCohort())
		team.Submit("running", 2, "cpu=1").RunPods().Workload().Has("PodsReady=True")
		team.Submit("waiting", 1, "cpu=1").Says(waitingForQuota)
		team.Submit("huge", 3, "cpu=1").Says("NeverFits")
		team.Submit("lost", 1, "cpu=1", inQueue("typo")).Says("Blocked")
		inactive := team.Submit("inactive", 1, "cpu=1")
		deactivate(inactive.Workload())
		inactive.Says("Blocked (Deactivated)")
		Eventually(summary(team)).Should(HavePrefix("2 pending, 1 reserving"))

		var quiet []string
		Eventually(func() (same bool) {
			now := writes()
			same, quiet = slices.Equal(now, quiet), now
			return same
		}).WithPolling(time.Second).MustPassRepeatedly(2).Should(BeTrue())
		cluster.Crash()
		Consistently(writes).WithTimeout(3 * time.Second).WithPolling(time.Second).Should(Equal(quiet))
	})
})

var _ = Describe("With fair sharing,", func() {
	under(`
fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
admissionFairSharing: {usageHalfLifeTime: 10m, usageSamplingInterval: 5m}
`)

	It("queues and cohorts report their shares, and the smaller share preempts", func() {
		root, branch := cluster.Name("root"), cluster.Name("branch")
		rig.Create(cluster, &kueue.Cohort{ObjectMeta: named(root), Spec: kueue.CohortSpec{ResourceGroups: rig.Groups("cpu=12", rig.Flavor)}})
		cohort := rig.Create(cluster, &kueue.Cohort{ObjectMeta: named(branch), Spec: kueue.CohortSpec{ParentName: kueue.CohortReference(root)}})
		a, b := cluster.Team("cpu=0", "cohortName: "+branch, reclaims), cluster.Team("cpu=0", "cohortName: "+root, reclaims, "fairSharing: {weight: 2}")
		victim := a.Submit("victim", 1, "cpu=3", low).Starts()
		a.Submit("large", 1, "cpu=6").Starts()
		b.Submit("first", 1, "cpu=3").Starts()
		share := func(n int) OmegaMatcher {
			return HaveField("Status.FairSharing", Equal(&kueue.FairSharingStatus{WeightedShare: int64(n)}))
		}
		Eventually(a.ClusterQueue.Get).Should(share(750))
		Eventually(cohort.Get).Should(share(750))
		Eventually(b.ClusterQueue.Get).Should(share(125))

		b.Submit("second", 1, "cpu=3").Starts()
		victim.Workload().Has("Preempted=True InCohortFairSharing")
		Eventually(cohort.Get).Should(share(500))
		Eventually(b.ClusterQueue.Get).Should(share(250))
	})

	It("the LocalQueue that has used less goes first, ahead of priority and across a crash", func() {
		team := cluster.Team("cpu=10", "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}")
		team.AddQueue("light", team.Name)
		earlier := team.Submit("earlier", 1, "cpu=10").Starts()
		consumed := func() float64 {
			if status := team.LocalQueue.Now().Status.FairSharing; status != nil && status.AdmissionFairSharingStatus != nil {
				return status.AdmissionFairSharingStatus.ConsumedResources.Cpu().AsApproximateFloat64()
			}
			return 0
		}
		Eventually(consumed).Should(BeNumerically("~", 2.93, 0.5))
		heavy, light := team.Submit("heavy", 1, "cpu=10", high), team.Submit("light", 1, "cpu=10", low, inQueue("light"))
		heavy.Workload()
		light.Workload()

		cluster.Crash(earlier.Complete)
		light.Starts()
		Expect(heavy.Now()).To(rig.BeSuspended())
		Expect(consumed()).To(BeNumerically("~", 2.93, 0.5))
	})
})
