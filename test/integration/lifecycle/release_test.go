//go:build integration

package lifecycle_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("Quota", func() {
	under(shipped)

	var team *rig.Team
	var job *rig.Job
	var wl workloadRef
	BeforeEach(func() {
		team = cluster.Team("cpu=1", preemptsLower)
		job = team.Submit("train", 1, "cpu=1").RunPods()
		wl = job.Workload()
		wl.Has("PodsReady=True")
	})

	DescribeTable("is held while a pod terminates", func(end func(), priority, after string) {
		next := team.Submit("next", 1, "cpu=1", priority)
		end()
		job.DeletePods(600)
		next.Says("Waiting")
		next.StaysHeld()
		Expect(wl.Now()).To(And(rig.HaveCondition("QuotaReserved=True"), Not(rig.HaveCondition("Finished=True")), HaveField("Finalizers", ConsistOf(inUse))))
		job.RemovePods()
		next.Starts()
		wl.Has(after)
	},
		Entry("after an eviction", func() { job.Stops() }, high, "QuotaReserved=False Pending"),
		Entry("after a deactivation", func() { deactivate(wl); job.Stops() }, low, "Requeued=False Deactivated"),
		Entry("after the Job's deletion", func() { job.Delete() }, low, "Finished=True OwnerNotFound"),
		Entry("after the Job's failure", func() { job.Fail() }, low, "Finished=True Failed"),
	)

	It("is released when the pod ends, though the object stays", func() {
		deactivate(wl)
		job.Stops()
		job.DeletePods(600)
		job.Pods[0].EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })
		wl.Has("QuotaReserved=False")
	})

	It("is released when a stuck pod's grace period is over, and not before", func() {
		deactivate(wl)
		job.Stops()
		job.DeletePods(2)
		wl.Has("QuotaReserved=False")
		Expect(transition(wl, "QuotaReserved").Time).To(BeTemporally(">=", job.Pods[0].Now().DeletionTimestamp.Time))
	})

	It("stays with a Job whose Workload is deleted until it has stopped; then it queues anew", func() {
		before := wl.Now().UID
		wl.Delete()
		job.Stops()
		job.DeletePods(600)
		Consistently(wl.Get).Should(HaveField("UID", before))
		job.RemovePods()
		Expect(job.Starts().Workload().Now().UID).NotTo(Equal(before))
	})

	It("stays with the pods of a Job that was deleted without them, while its namesake waits", func() {
		job.Delete(client.PropagationPolicy(metav1.DeletePropagationOrphan))
		By("playing the garbage collector")
		wl.Patch("metadata: {ownerReferences: null}")
		job.Pods[0].Patch("metadata: {ownerReferences: null}")
		job.Patch("metadata: {finalizers: null}")

		namesake := team.Submit("train", 1, "cpu=1")
		namesake.Says("Waiting")
		Expect(namesake.Workload().Name).NotTo(Equal(wl.Name))
		Expect(wl.Now()).NotTo(rig.HaveCondition("Finished=True"))
		job.Pods[0].Delete(client.GracePeriodSeconds(0))
		wl.Has("Finished=True OwnerNotFound")
		namesake.Starts()
	})

	It("stays with a Job that is being deleted and still has pods", func() {
		job.Patch("metadata: {finalizers: [example.com/hold]}")
		job.Delete()
		next := team.Submit("next", 1, "cpu=1")
		next.Says("Waiting")
		Expect(wl.Now()).NotTo(rig.HaveCondition("Finished=True"))
		job.RemovePods()
		next.Starts()
		job.Patch("metadata: {finalizers: null}")
	})
})
