//go:build integration

package lifecycle_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("An edit", func() {
	under(shipped)

	DescribeTable("of a waiting Job takes effect in the same Workload", func(fields string, edit func(*batchv1.Job)) {
		job := teamOn("cpu=2", newFlavor()).Submit("train", 2, "cpu=1", fields)
		before := job.Workload().Now().UID
		job.Edit(edit)
		Expect(job.Starts().Workload().Now().UID).To(Equal(before))
		job.Reports("Normal UpdatedWorkload")
	},
		Entry("its parallelism", "spec: {parallelism: 3, completions: 3}", func(job *batchv1.Job) { job.Spec.Parallelism = new(int32(2)) }),
		Entry("its requests", rig.WithPodSpec("containers: [{name: main, image: none, resources: {requests: {cpu: 2}}}]"),
			func(job *batchv1.Job) {
				if !cluster.AtLeast("1.36") {
					Skip("before 1.36, the API server refuses every edit of a Job's requests")
				}
				job.Spec.Template.Spec.Containers[0].Resources.Requests = rig.Resources("cpu=1")
			}),
		Entry("its node selector", rig.WithPodSpec("nodeSelector: {pool: elsewhere}"), func(job *batchv1.Job) { job.Spec.Template.Spec.NodeSelector = nil }),
		Entry("its affinity", rig.WithPodSpec(`affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
 {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: DoesNotExist}]}]}}}`), func(job *batchv1.Job) { job.Spec.Template.Spec.Affinity = nil }),
		Entry("its queue", inQueue("typo"), func(job *batchv1.Job) { job.Labels[kueue.QueueLabel] = rig.Queue }),
	)

	It("that takes a waiting Job out of its queue removes the Workload", func() {
		job := cluster.Team("cpu=1").Submit("train", 2, "cpu=1")
		job.Says("NeverFits")
		job.Patch("metadata: {labels: {%s: null}}", kueue.QueueLabel)
		Eventually(job.Workloads).Should(BeEmpty())
		Eventually(job.Get).ShouldNot(HaveField("Annotations", HaveKey(rig.StatusAnnotation)))
		job.Patch("spec: {suspend: false}")
	})

	It("that grows a running Job stops it, and queues it at its new size once its pods are gone", func() {
		team := teamOn("cpu=3", newFlavor())
		job := team.Submit("train", 1, "cpu=1", "spec: {completions: 9}").RunPods()
		before := job.Workload().Now().UID
		job.Patch("spec: {parallelism: 4}")
		job.Stops()
		job.Reports("Normal DeletedWorkload")
		Expect(job.Workload().Now()).To(And(HaveField("UID", before), rig.HaveCondition("QuotaReserved=True")))

		job.RemovePods()
		job.Says("NeverFits", "4 cpu")
		wl := job.Workload().Now()
		Expect(wl.UID).NotTo(Equal(before))
		Expect(wl.Spec.PodSets[0].Template.Spec.NodeSelector).To(BeEmpty())
		team.Uses("cpu=0")
	})

	It("that suspends a running Job and renames its queue moves it there", func() {
		team, other := cluster.Team("cpu=1"), cluster.Team("cpu=1")
		team.AddQueue("other", other.Name)
		job := team.Submit("train", 1, "cpu=1").Starts()
		team.Uses("cpu=1")
		job.Patch("{spec: {suspend: true}, %s}", inQueue("other"))
		other.Uses("cpu=1")
		team.Uses("cpu=0")
		Expect(job.Starts().Now().Spec.Template.Labels).To(HaveKeyWithValue(kueue.ClusterQueueLabel, other.Name))
	})

	It("of a priority label lets a waiting Job preempt, and exposes a running one", func() {
		team := cluster.Team("cpu=1", preemptsLower)
		first := team.Submit("first", 1, "cpu=1", low).Starts()
		second := team.Submit("second", 1, "cpu=1")
		second.Starts()
		first.Patch("%s", high)
		first.Starts()

		first.Patch("%s", low)
		second.Starts()
		Expect(evictions(first.Workload())).To(Equal(2))
	})

	It("of a class's value reaches its Workloads, running ones too", func() {
		team := cluster.Team("cpu=1")
		class := rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: named(cluster.Name("class")), Value: 1})
		label := rig.WithLabel(kueue.WorkloadPriorityClassLabel, class.Name)
		running, waiting := team.Submit("running", 1, "cpu=1", label).Starts().Workload(), team.Submit("waiting", 1, "cpu=1", label).Workload()
		class.Patch("value: 2")
		for _, wl := range []workloadRef{running, waiting} {
			Eventually(wl.Get).Should(HaveField("Spec.Priority", HaveValue(BeEquivalentTo(2))))
		}
	})

	It("of a Workload's priority stands, and reorders the queue", func() {
		team := cluster.Team("cpu=1")
		running := team.Submit("running", 1, "cpu=1").Starts()
		earlier, later := team.Submit("earlier", 1, "cpu=1"), team.Submit("later", 1, "cpu=1", low)
		later.Workload().Patch("spec: {priority: 99}")
		earlier.Says(waitingForQuota)
		deactivate(running.Workload())
		later.Starts()
		Expect(earlier.Now()).To(rig.BeSuspended())
		Expect(later.Workload().Now().Spec.Priority).To(HaveValue(BeEquivalentTo(99)))
	})
})
