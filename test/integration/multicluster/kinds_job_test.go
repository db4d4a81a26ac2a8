//go:build integration

package multicluster_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

// Most specs of the suite send a Job, which Kubernetes 1.31 cannot leave to another controller.
var _ = BeforeEach(func(ctx context.Context) {
	if manager.AtLeast("1.32") {
		return
	}
	Expect(manager.Client.Create(ctx, fleet.Team("cpu=1").NewJob("train", 1, "cpu=1"))).
		To(MatchError(ContainSubstring("this cluster does not store it; upgrade Kubernetes to 1.32")))
	Skip("this Kubernetes has no managedBy for Jobs")
})

var _ = Describe("A dispatched Job", func() {
	copyOf := func(team *rig.FleetTeam) *rig.Job {
		GinkgoHelper()
		named := rig.Find(a.Cluster, &batchv1.Job{ObjectMeta: team.Meta("train")})
		Eventually(named.Get).ShouldNot(rig.BeSuspended())
		return &rig.Job{Ref: rig.Find(a.Cluster, named.Now())}
	}

	DescribeTable("takes the status of a second run, which starts from nothing", func(mode batchv1.CompletionMode) {
		team := fleet.Team("cpu=4", "cpu=4")
		local := team.Submit("train", 4, "cpu=1", "spec: {ttlSecondsAfterFinished: 0, completionMode: "+string(mode)+"}")
		first := copyOf(team)
		Expect(first.Now().Spec).To(And(HaveField("ManagedBy", BeNil()), HaveField("TTLSecondsAfterFinished", BeNil())))
		Expect(first.Workload().Now().Spec.PodSets[0].TopologyRequest.PodIndexLabel).To(HaveValue(Equal(batchv1.JobCompletionIndexAnnotation)))

		By("mirroring a first run that gets far, and has all but failed when it is evicted")
		started := metav1.NewTime(time.Now().Add(time.Hour)) // by a clock that is ahead
		first.EditStatus(func(job *batchv1.Job) {
			job.Status = batchv1.JobStatus{StartTime: &started, Active: 1, Succeeded: 3, Failed: 2}
			job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}}
			if mode == batchv1.IndexedCompletion {
				job.Status.CompletedIndexes = "0-2"
			}
		})
		Eventually(local.Get).Should(HaveField("Status", And(HaveField("Active", int32(1)), HaveField("Succeeded", int32(3)))))
		team.Uses("cpu=1")
		wl := local.Workload()
		wl.Patch("spec: {active: false}")
		first.Stops()
		first.RemovePods()
		Eventually(first.Gone).Should(BeTrue())
		local.Has("Suspended=True")

		By("charging the second run in full")
		wl.Patch("spec: {active: true}")
		second := copyOf(team).RunPods()
		Eventually(local.Get).Should(HaveField("Status", And(HaveField("Active", int32(4)), HaveField("Failed", int32(2)))))
		team.Uses("cpu=4")
		second.RemovePods()
		second.Complete()
		local.Has("Complete=True")
		wl.Has("Finished=True Succeeded")
		Eventually(second.Gone).Should(BeTrue())
	}, Entry(nil, batchv1.NonIndexedCompletion), Entry(nil, batchv1.IndexedCompletion))

	It("runs no more pods than the manager has admitted, and fails as its copy does", func() {
		team := fleet.Team("cpu=2", "cpu=8")
		local := team.Submit("train", 6, "cpu=1", rig.WithAnnotation(kueue.JobMinParallelismAnnotation, "2"))
		remote := copyOf(team)
		Expect(remote.Now().Spec.Parallelism).To(HaveValue(BeEquivalentTo(2)))
		remote.Fail()
		local.Has("Failed=True")
		local.Workload().Has("Finished=True Failed")
	})

	It("grows and shrinks on its worker if it is elastic", func() {
		team := fleet.Team("cpu=4", "cpu=4")
		local := team.Submit("train", 2, "cpu=1", rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"), "spec: {completions: 10}").Starts()
		remote := copyOf(team)
		uid := remote.Now().UID
		for _, size := range []int{4, 1} {
			local.Patch("spec: {parallelism: %d}", size)
			Eventually(remote.Get).Should(HaveField("Spec.Parallelism", HaveValue(BeEquivalentTo(size))))
			team.Uses(fmt.Sprint("cpu=", size))
			team.On[0].Uses(fmt.Sprint("cpu=", size))
		}
		Expect(remote.Now().UID).To(Equal(uid))
	})

	It("keeps its managedBy when its manifest is applied again", func() {
		team := fleet.Team("cpu=1", "cpu=1")
		local := team.Submit("train", 1, "cpu=1").Starts()
		local.Patch("spec: {managedBy: null}")
		Expect(local.Now()).To(And(Not(rig.BeSuspended()), HaveField("Spec.ManagedBy", HaveValue(Equal(kueue.MultiKueueControllerName)))))
	})

	It("says so if it was made before its queue, and for the other sort of queue", func() {
		dispatching, ordinary := fleet.Team("cpu=1", "cpu=1"), manager.Team("cpu=1")
		later := rig.WithLabel(kueue.QueueLabel, "later")
		early := dispatching.Submit("early", 1, "cpu=1", later)
		left := ordinary.Submit("left", 1, "cpu=1", later, "spec: {managedBy: "+kueue.MultiKueueControllerName+"}")
		dispatching.AddQueue("later", dispatching.Name)
		ordinary.AddQueue("later", ordinary.Name)

		early.Says("Blocked (WrongQueue): ", "delete the job and create it again")
		left.Says("Blocked (WrongQueue): ", "sends no jobs to one")
		Expect(early.Workload().Now().Status.Admission).To(BeNil())
		Expect(left.Workload().Now().Status.Admission).To(BeNil())
	})
})
