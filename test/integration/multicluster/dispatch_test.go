//go:build integration

package multicluster_test

import (
	"context"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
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

const lowerPriorityYields = "preemption: {withinClusterQueue: LowerPriority}"

// highPriority gives the manager a priority class, and returns the YAML that has a job name it.
func highPriority(t *rig.FleetTeam) string {
	GinkgoHelper()
	manager.Must(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: %s}, value: 9}`, t.Name)
	return rig.WithLabel(kueue.WorkloadPriorityClassLabel, t.Name)
}

// explain returns what "allot explain" prints about a Job on the manager, on one line.
func explain(job *rig.Job) string {
	GinkgoHelper()
	var out strings.Builder
	command := cli.NewCommand()
	command.SetOut(&out)
	command.SetArgs([]string{"explain", "job/" + job.Name, "-n", job.Namespace, "--kubeconfig", manager.Kubeconfig})
	Expect(command.ExecuteContext(context.Background())).To(Succeed())
	return strings.Join(strings.Fields(out.String()), " ")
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
		Expect(explain(job)).To(ContainSubstring(a.Remote.Name + " cannot run it (ExceedsMaximumQuota"))

		t.On[0].SetQuota("cpu=2")
		startsOn(a, job).RunPods()
		Eventually(func() string { return explain(job) }).Should(ContainSubstring("it runs on cluster " + a.Remote.Name))
	})

	It("stops a victim on its worker before its quota goes to the preemptor", func() {
		t := fleet.TeamBehind("workers", "cpu=2", []string{"cpu=2"}, lowerPriorityYields)
		victim := t.Submit("victim", 2, "cpu=1")
		remote := startsOn(a, victim).RunPods()

		urgent := t.Submit("urgent", 2, "cpu=1", highPriority(t))
		remote.Stops()
		workloadOn(a, victim.Workload()).Has("Evicted=True DeactivatedDueToEvictedOnManagerCluster")
		remote.DeletePods(600)
		Consistently(victim.Workload().Get).Should(rig.HaveCondition("QuotaReserved=True"))

		// RemovePods would go on to edit the copy, which is deleted as soon as the pods have gone.
		for _, pod := range remote.Pods {
			pod.Delete(client.GracePeriodSeconds(0))
		}
		startsOn(a, urgent)
		Expect(remote.Gone()).To(BeTrue())
		Eventually(victim.Get).Should(And(rig.BeSuspended(), HaveField("Status.Active", BeZero())))
	})

	It("lets one of two full clusters preempt", func() {
		t := fleet.TeamBehind("workers", "cpu=8", []string{"cpu=2", "cpu=2"}, lowerPriorityYields)
		theirs := []*rig.Job{t.On[0].Submit("theirs", 2, "cpu=1").RunPods(), t.On[1].Submit("theirs", 2, "cpu=1").RunPods()}
		urgent := t.Submit("urgent", 2, "cpu=1", highPriority(t))
		urgent.Says("is preempting for it", "could run it by preempting")

		stopped := func(job *rig.Job) bool { return *job.Now().Spec.Suspend }
		Eventually(func() bool { return slices.ContainsFunc(theirs, stopped) }).Should(BeTrue())
		victim := slices.IndexFunc(theirs, stopped)
		theirs[victim].RemovePods()
		startsOn(fleet.Workers[victim], urgent)
		Expect(theirs[1-victim].Workload().Now().Status.SchedulingStats).To(BeNil())
	})

	It("leaves a worker's own Job of the same name alone", func() {
		t := fleet.Team("cpu=8", "cpu=2", "cpu=1")
		theirs := t.On[0].Submit("train", 1, "cpu=0").Starts()
		uid := theirs.Now().UID
		job := t.Submit("train", 2, "cpu=1")
		job.Workload().Reports("Warning MultiKueue: Cluster " + a.Remote.Name + " failed the job")
		t.On[1].SetQuota("cpu=2")
		remote := startsOn(b, job)

		job.Delete()
		Eventually(remote.Gone).Should(BeTrue())
		Expect(theirs.Now().UID).To(Equal(uid))
		t.Uses("cpu=0")
	})

	It("sends a job that its worker has evicted to another", func() {
		t := fleet.Team("cpu=8", "cpu=2", "cpu=1")
		job := t.Submit("train", 2, "cpu=1")
		first := startsOn(a, job).RunPods()
		t.On[1].SetQuota("cpu=2")
		t.On[0].ClusterQueue.Patch("spec: {stopPolicy: HoldAndDrain}")
		job.Says("cluster " + a.Remote.Name + " evicted the job")
		first.Stops()
		first.RemovePods()

		startsOn(b, job).RunPods()
		Eventually(job.Get).Should(HaveField("Status.Active", BeEquivalentTo(2)))
		Eventually(first.Gone).Should(BeTrue())
	})

	It("moves a job from a worker that is lost, unless it is to run at most once", func() {
		manager.Reconfigure("multiKueue: {workerLostTimeout: 2s, dispatcherName: allot.dev/best-fit}")
		DeferCleanup(manager.Reconfigure, sendsGadgets)
		t := fleet.Team("cpu=8", "cpu=2", "cpu=0")
		plain := t.Submit("plain", 1, "cpu=1")
		once := t.Submit("once", 1, "cpu=1", rig.WithAnnotation("allot.dev/at-most-once", "true"))
		left, stays := startsOn(a, plain).RunPods(), startsOn(a, once).RunPods()
		t.On[1].SetQuota("cpu=2")

		a.Cut()
		startsOn(b, plain)
		once.Workload().Reports("Warning MultiKueue: The job may still be running")
		stays.Complete()

		a.Restore()
		once.Has("Complete=True")
		Eventually(left.Gone).Should(BeTrue())
		Expect(jobOn(b, once).Gone()).To(BeTrue())
		Expect(plain.Workload().Now().Status.ClusterName).To(HaveValue(Equal(b.Remote.Name)))
	})

	It("runs a job in the manager's own cluster", func(ctx context.Context) {
		home, err := manager.AsWorker(ctx, manager.Name("home"))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(home.Link.Close)
		Expect(manager.AddWorker(ctx, sandbox.ManagerNamespace, home)).To(Succeed())
		cluster := rig.Find(manager, &kueue.MultiKueueCluster{ObjectMeta: metav1.ObjectMeta{Name: home.Name}})
		DeferCleanup(func() { cluster.Delete() })
		cluster.Patch("%s", rig.WithAnnotation("allot.dev/own-cluster", "true"))
		Expect(manager.AddWorkersCheck(ctx, home.Name, home.Name)).To(Succeed())

		t := fleet.TeamBehind(home.Name, "cpu=2", nil)
		t.AddQueue(rig.Queue+"-local", manager.Team("cpu=2").Name)
		job := t.Submit("train", 2, "cpu=1").Starts()
		remote := &rig.Job{Ref: rig.Find(manager, &batchv1.Job{ObjectMeta: t.Meta("train-local")})}
		remote.RunPods().Complete()
		job.Has("Complete=True")
		Eventually(remote.Gone).Should(BeTrue())
	})
})
