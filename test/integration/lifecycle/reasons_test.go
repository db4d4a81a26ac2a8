//go:build integration

package lifecycle_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A Job that does not start", func() {
	under(shipped)

	It("names each missing part of the way to its quota, and starts once all exist", func() {
		team, flavor := cluster.Namespace(), cluster.Name("flavor")
		job := team.Submit("train", 1, "cpu=1")
		job.Says("Blocked (LocalQueueNotFound): ", `LocalQueue "main"`)
		job.Reports("Warning Blocked: Blocked (LocalQueueNotFound)")
		job.Workload().Has("QuotaReserved=False Inadmissible: Blocked (LocalQueueNotFound)")

		local := team.AddQueue(rig.Queue, team.Name)
		job.Says("Blocked (ClusterQueueNotFound): ", team.Name)
		local.Has("Active=False ClusterQueueDoesNotExist")

		queue := rig.Create(cluster, &kueue.ClusterQueue{ObjectMeta: named(team.Name), Spec: kueue.ClusterQueueSpec{ResourceGroups: rig.Groups("cpu=1", flavor)}})
		job.Says("Blocked (ClusterQueueInactive): ", flavor)
		queue.Has("Active=False FlavorNotFound")
		local.Has("Active=False ClusterQueueIsInactive")

		rig.Create(cluster, &kueue.ResourceFlavor{ObjectMeta: named(flavor)})
		job.Says("Blocked (NamespaceNotSelected): ")
		queue.Has("Active=True Ready")
		local.Has("Active=True Ready")

		queue.Patch("spec: {namespaceSelector: {matchLabels: {tier: gold}}}")
		rig.Find(cluster, &corev1.Namespace{ObjectMeta: named(team.Name)}).Patch("%s", rig.WithLabel("tier", "gold"))
		Expect(job.Starts().Now().Annotations).NotTo(HaveKey(rig.StatusAnnotation))
	})

	It("names a missing priority class, and has no Workload until that exists", func() {
		team, class := cluster.Team("cpu=2"), cluster.Name("class")
		byLabel := team.Submit("by-label", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, class))
		byPods := team.Submit("by-pods", 1, "cpu=1", rig.WithPodSpec("priorityClassName: "+class))
		byLabel.Says("Blocked (PriorityClassNotFound): WorkloadPriorityClass " + class)
		byPods.Says("Blocked (PriorityClassNotFound): PriorityClass " + class)
		byLabel.Reports("Warning Blocked")
		Expect(byLabel.Workloads()).To(BeEmpty())

		rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: named(class)})
		rig.Create(cluster, &schedulingv1.PriorityClass{ObjectMeta: named(class)})
		byLabel.Starts()
		byPods.Starts()
	})

	It("tells waiting from never fitting, with amounts, and starts when the quota is raised", func() {
		team := teamOn("cpu=4", newFlavor(), newFlavor(func(spec *kueue.ResourceFlavorSpec) {
			spec.NodeTaints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
		}))
		team.Submit("running", 3, "cpu=1").Starts()
		waiting, huge := team.Submit("waiting", 2, "cpu=1"), team.Submit("huge", 5, "cpu=1")
		uncovered := team.Submit("uncovered", 1, "memory=1Gi")
		misplaced := team.Submit("misplaced", 1, "cpu=1", rig.WithPodSpec("nodeSelector: {pool: elsewhere}"))

		waiting.Says(waitingForQuota, "needs 2 cpu", "1 free", "uses 3 of its 4", "(as of ")
		huge.Says("NeverFits (ExceedsMaximumQuota): ", "needs 5 cpu", "at most 4")
		uncovered.Says("NeverFits (ResourceNotCovered): ", "memory")
		misplaced.Says("NeverFits (NoMatchingFlavor): ", "reserved")
		waiting.Reports("Normal Waiting")
		huge.Reports("Warning NeverFits")
		wl := waiting.Workload()
		wl.Has("QuotaReserved=False Pending: " + waitingForQuota)
		wl.Reports("Warning Pending")
		Expect(wl.Now().Status.ResourceRequests).To(ConsistOf(HaveField("Resources", rig.BeResources("cpu=2"))))

		team.ClusterQueue.Edit(func(queue *kueue.ClusterQueue) {
			queue.Spec.ResourceGroups[0].Flavors[0].Resources[0].NominalQuota.Set(10)
		})
		waiting.Starts()
		huge.Starts()
		Expect(wl.Now().Status.ResourceRequests).To(BeEmpty())
	})

	It("is not written again while it waits for the same reason, and hides no job that fits", func() {
		team := cluster.Team("cpu=2 memory=1Gi")
		first := team.Submit("first", 1, "cpu=1").Starts()
		team.Submit("second", 1, "cpu=1").Starts()
		blocked := team.Submit("blocked", 2, "cpu=1")
		blocked.Says(waitingForQuota)
		wl := blocked.Workload()
		wl.Has("QuotaReserved=False Pending: " + waitingForQuota)
		versions := func() []string { return []string{blocked.Now().ResourceVersion, wl.Now().ResourceVersion} }
		before := versions()

		team.Submit("other", 1, "memory=1Gi").Starts()
		first.Complete()
		team.Submit("next", 1, "cpu=1").Starts()
		Consistently(versions).Should(Equal(before))
	})

	It("says that it is behind the head of a strict queue, and passes that in a best-effort one", func() {
		team := cluster.Team("cpu=4", "queueingStrategy: StrictFIFO")
		team.Submit("running", 3, "cpu=1").Starts()
		team.Submit("head", 2, "cpu=1", high).Says(waitingForQuota)
		small := team.Submit("small", 1, "cpu=1")
		small.Says("Waiting (BehindOthers): ", "StrictFIFO")
		team.ClusterQueue.Patch("spec: {queueingStrategy: BestEffortFIFO}")
		small.Starts()
	})

	It("quotes the API server's refusal of its Workload, and starts once that is lifted", func() {
		team := cluster.Team("cpu=1")
		quota := rig.Create(cluster, &corev1.ResourceQuota{ObjectMeta: team.Meta("none"), Spec: corev1.ResourceQuotaSpec{Hard: rig.Resources("count/workloads.kueue.x-k8s.io=0")}})
		quota.EditStatus(func(q *corev1.ResourceQuota) {
			q.Status = corev1.ResourceQuotaStatus{Hard: q.Spec.Hard, Used: q.Spec.Hard}
		})
		Eventually(func() error { return tryCreate(newWorkload(team, "probe", 1, "cpu=1")) }).Should(MatchError(ContainSubstring("exceeded quota")))

		job := team.Submit("train", 1, "cpu=1")
		job.Says("Blocked (WriteRefused): ", "exceeded quota")
		quota.Delete()
		job.Starts()
	})
})
