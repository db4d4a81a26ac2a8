//go:build integration

package multicluster_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

// jobOn stands for the copy of a Job on a worker, which need not exist.
func jobOn(w *rig.Worker, job *rig.Job) *rig.Job {
	like := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name}}
	return &rig.Job{Ref: rig.Find(w.Cluster, like)}
}

// workloadOn stands for the copy of a Workload on a worker, which need not exist.
func workloadOn(w *rig.Worker, wl rig.Ref[*kueue.Workload]) rig.Ref[*kueue.Workload] {
	return rig.Find(w.Cluster, &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: wl.Namespace, Name: wl.Name}})
}

// startsOn waits until the Job has started on the worker and here, and returns its copy.
func startsOn(w *rig.Worker, job *rig.Job) *rig.Job {
	GinkgoHelper()
	Eventually(job.Workload().Get).Should(And(
		HaveField("Status.ClusterName", HaveValue(Equal(w.Remote.Name))), rig.HaveCondition("Admitted=True")))
	job.Starts()
	return jobOn(w, job).Starts()
}

var _ = Describe("Dispatch", func() {
	It("runs a Job on the worker that has room, mirrors it, and removes every copy", func() {
		t := fleet.Team("cpu=8", "cpu=1", "cpu=4")
		job := t.Submit("train", 2, "cpu=1")
		wl := job.Workload()
		remote := startsOn(b, job)
		Expect(remote.Now().Spec.ManagedBy).To(BeNil())
		Expect(wl.Now().Status.NominatedClusterNames).To(BeEmpty())
		Expect(wl.Now().Status.AdmissionChecks).To(ConsistOf(HaveField("State", kueue.CheckStateReady)))
		wl.Reports("Normal MultiKueue: The job was admitted on cluster " + b.Remote.Name)
		Eventually(workloadOn(a, wl).Gone).Should(BeTrue())

		remote.RunPods()
		Eventually(job.Get).Should(HaveField("Status.Active", BeEquivalentTo(2)))
		wl.Has("PodsReady=True")

		remote.RemovePods()
		remote.Complete()
		job.Has("Complete=True")
		wl.Has("Finished=True Succeeded")
		Eventually(remote.Gone).Should(BeTrue())
		Eventually(workloadOn(b, wl).Gone).Should(BeTrue())
		t.Uses("cpu=0")
	})

	It("says on the job what each cluster answered", func() {
		t := fleet.Team("cpu=8", "cpu=1")
		job := t.Submit("large", 2, "cpu=1")
		job.Says("Blocked (NoUsableCluster)", a.Remote.Name+" cannot run it (ExceedsMaximumQuota",
			b.Remote.Name+" cannot run it (WriteRefused", "not found")
		t.On[0].SetQuota("cpu=2")
		startsOn(a, job)
	})

	It("stops a victim on its worker before its quota goes to the preemptor", func() {
		t := fleet.TeamBehind("workers", "cpu=2", []string{"cpu=2"}, "preemption: {withinClusterQueue: LowerPriority}")
		manager.Must(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: %s}, value: 9}`, t.Name)
		victim := t.Submit("victim", 2, "cpu=1")
		remote := startsOn(a, victim).RunPods()

		urgent := t.Submit("urgent", 2, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, t.Name))
		remote.Stops()
		workloadOn(a, victim.Workload()).Has("Evicted=True DeactivatedDueToEvictedOnManagerCluster")
		remote.DeletePods(600)
		Consistently(victim.Workload().Get).Should(rig.HaveCondition("QuotaReserved=True"))

		remote.RemovePods()
		startsOn(a, urgent)
		Expect(remote.Gone()).To(BeTrue())
		Eventually(victim.Get).Should(And(rig.BeSuspended(), HaveField("Status.Active", BeZero())))
	})
})
