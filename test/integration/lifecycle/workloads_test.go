//go:build integration

package lifecycle_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func setCondition(wl *kueue.Workload, kind string, status metav1.ConditionStatus, reason string) {
	meta.SetStatusCondition(&wl.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason})
}

var _ = Describe("A Workload", func() {
	under(shipped)

	It("of another controller keeps its quota after an eviction, until that gives it up", func() {
		team := cluster.Team("cpu=1", preemptsLower)
		wl := rig.Create(cluster, newWorkload(team, "foreign", 1, "cpu=1"))
		wl.Has("Admitted=True")
		urgent := team.Submit("urgent", 1, "cpu=1", high)
		wl.Has("Evicted=True Preempted")
		urgent.Says("Waiting (VictimsStopping)")

		wl.EditStatus(func(wl *kueue.Workload) {
			wl.Status.Admission = nil
			setCondition(wl, "QuotaReserved", metav1.ConditionFalse, "Pending")
		})
		urgent.Starts()
		wl.Has("Admitted=False")
		urgent.Complete()
		wl.Has("Admitted=True")

		wl.EditStatus(func(wl *kueue.Workload) { setCondition(wl, "Finished", metav1.ConditionTrue, "Succeeded") })
		team.Submit("last", 1, "cpu=1", low).Starts()
	})

	It("that is made by hand has the priority that it states, and frees quota when it shrinks, is deactivated or goes", func() {
		team := cluster.Team("cpu=3")
		manifest := newWorkload(team, "manual", 3, "cpu=1")
		manifest.Spec.Priority, manifest.Spec.PriorityClassRef = new(int32(1)), kueue.NewWorkloadPriorityClassRef("high")
		wl := rig.Create(cluster, manifest)
		team.Uses("cpu=3")
		Expect(wl.Now().Spec.Priority).To(HaveValue(BeEquivalentTo(1)))
		wl.Edit(func(wl *kueue.Workload) { wl.Spec.PodSets[0].Count = 2 })
		team.Uses("cpu=2")
		deactivate(wl)
		team.Uses("cpu=0")
		reactivate(wl)
		team.Uses("cpu=2")
		wl.Delete()
		team.Uses("cpu=0")
	})

	It("that is deactivated while it waits is marked evicted, without an Event", func() {
		team := cluster.Team("cpu=1")
		running := team.Submit("running", 1, "cpu=1").Starts()
		job := team.Submit("train", 1, "cpu=1")
		wl := job.Workload()
		deactivate(wl)
		wl.Has("Evicted=True Deactivated")
		running.Complete()
		job.Says("Blocked (Deactivated): ", "spec.active")
		team.Uses("cpu=0")
		reactivate(wl)
		job.Starts()
		wl.Has("Requeued=True Reactivated")
		Expect(wl.Events()).NotTo(ContainElement(ContainSubstring("EvictedDueTo")))
	})

	It("that is a job's second is deleted", func() {
		team := cluster.Team("cpu=2")
		job := team.Submit("train", 1, "cpu=1").Starts()
		first := job.Workload().Now()
		twin := &kueue.Workload{ObjectMeta: team.Meta("a-twin"), Spec: first.Spec}
		twin.OwnerReferences, twin.Finalizers = first.OwnerReferences, first.Finalizers
		Eventually(rig.Create(cluster, twin).Gone).Should(BeTrue())
		Expect(job.Workload().Now()).To(And(HaveField("UID", first.UID), rig.HaveCondition("Admitted=True")))
		Expect(job.Now()).NotTo(rig.BeSuspended())
	})

	Context("that is prebuilt", func() {
		prebuilt := rig.WithLabel(kueue.PrebuiltWorkloadLabel, "booked")

		It("is awaited and adopted by the first Job that names it", func() {
			team := cluster.Team("cpu=4")
			job := team.Submit("train", 2, "cpu=1", prebuilt)
			job.Says("Blocked (WorkloadNotFound): ", "booked")
			wl := rig.Create(cluster, newWorkload(team, "booked", 2, "cpu=1"))
			Expect(job.Starts().Workload().Name).To(Equal("booked"))
			Expect(metav1.IsControlledBy(wl.Now(), job.Now())).To(BeTrue())

			team.Submit("second", 2, "cpu=1", prebuilt).Says("Blocked (WorkloadNotFound): ", "Job train")
			job.Complete()
			wl.Has("Finished=True Succeeded")
		})

		It("ends as out of sync if the Job asks for something else", func() {
			team := cluster.Team("cpu=4")
			wl := rig.Create(cluster, newWorkload(team, "booked", 1, "cpu=1"))
			wl.Has("Admitted=True")
			job := team.Submit("train", 1, "cpu=3", prebuilt)
			wl.Has("Finished=True OutOfSync")
			job.Says("Blocked (OutOfSync)")
			Expect(job.Now()).To(rig.BeSuspended())
			team.Uses("cpu=0")
		})
	})

	It("with a mistyped template harms no other, in a watch or in a list", func(ctx context.Context) {
		team := cluster.Team("cpu=1")
		objects, err := sandbox.Decode(`
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: mistyped, namespace: ` + team.Name + `}
spec: {queueName: main, podSets: [{name: main, template: {spec: {containers: many}}}]}`)
		Expect(err).NotTo(HaveOccurred())
		Expect(tryCreate(objects[0])).To(MatchError(ContainSubstring("containers")))

		By("storing it as the manager, whose writes the webhook skips")
		manager, err := cluster.ClientFor("system:serviceaccount:" + sandbox.ManagerNamespace + ":" + sandbox.ManagerServiceAccount)
		Expect(err).NotTo(HaveOccurred())
		Expect(manager.Create(ctx, objects[0])).To(Succeed())
		mistyped := rig.Find[*unstructured.Unstructured](cluster, objects[0])
		defer func() { Expect(client.IgnoreNotFound(cluster.Client.Delete(ctx, objects[0]))).To(Succeed()) }()
		mistyped.Has("QuotaReserved=False Pending: Blocked (InvalidRequests)")

		cluster.Crash()
		team.Submit("train", 1, "cpu=1").Starts()
		Expect(mistyped.Now().Object["spec"]).To(Equal(objects[0].Object["spec"]))
	})
})
