//go:build integration

package lifecycle_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/neighbour"
)

// moveIn has another webhook act on one resource of the teams, until the spec ends or the result is called.
func moveIn(resource string, do neighbour.Action, teams ...*rig.Team) (moveOut func()) {
	GinkgoHelper()
	webhook := neighbour.Webhook{Resources: []string{resource}, Do: do, Timeout: 30 * time.Second}
	for _, team := range teams {
		webhook.Namespaces = append(webhook.Namespaces, team.Name)
	}
	n, err := neighbour.Start(context.Background(), cluster.Sandbox, webhook)
	Expect(err).NotTo(HaveOccurred())
	moveOut = func() { Expect(n.Stop(context.Background())).To(Succeed()) }
	DeferCleanup(moveOut)
	return moveOut
}

// copyOf makes one more pod like one of a job's, as a controller does that lags or has lost an answer.
func copyOf(pod *corev1.Pod, change ...func(*corev1.Pod)) rig.Ref[*corev1.Pod] {
	GinkgoHelper()
	pod = pod.DeepCopy()
	pod.Name, pod.UID, pod.ResourceVersion = cluster.Name("stray"), "", ""
	for _, f := range change {
		f(pod)
	}
	return rig.Create(cluster, pod)
}

var _ = Describe("Beside another webhook", func() {
	under(shipped)

	startOf := func(name string) func(neighbour.Call) bool {
		return func(call neighbour.Call) bool { return neighbour.Starts(call) && call.Object.GetName() == name }
	}

	It("a Job whose start fails says so, gives its quota back and backs off", func() {
		team := cluster.Team("cpu=1")
		moveIn("jobs", neighbour.When(startOf("unlucky"), neighbour.Fail), team)
		unlucky := team.Submit("unlucky", 1, "cpu=1")
		unlucky.Says("Blocked (WriteRefused)", "review.neighbour.example.com")
		wl := unlucky.Workload()
		wl.Has("allot.dev/StartRefused=True")
		next := team.Submit("next", 1, "cpu=1")

		Eventually(next.Get).WithTimeout(time.Minute).ShouldNot(rig.BeSuspended())
		unlucky.Says("Waiting (Backoff)", "Evicted (StartRefused)", "review.neighbour.example.com")
		Expect(wl.Now().Status.AccumulatedPastExecutionTimeSeconds).To(BeNil())
	})

	It("a Job that no edit reaches tells of it in an Event, can be preempted, and is not started afterwards", func() {
		team := cluster.Team("cpu=1", preemptsLower)
		edits := func(call neighbour.Call) bool { return neighbour.Updates(call) && call.Object.GetName() == "unlucky" }
		moveOut := moveIn("jobs", neighbour.When(edits, neighbour.Fail), team)
		unlucky := team.Submit("unlucky", 1, "cpu=1", low)
		Eventually(unlucky.Events).Should(ContainElement(And(ContainSubstring("StartRefused"), ContainSubstring("failed calling webhook"))))

		team.Submit("urgent", 1, "cpu=1", high).Starts()
		moveOut()
		unlucky.Says("Evicted (Preempted)")
		Expect(unlucky.Now()).To(And(rig.BeSuspended(), HaveField("Generation", BeEquivalentTo(1))))
	})

	It("a Job starts on the same admission if the failure passes", func() {
		team := cluster.Team("cpu=1")
		moveOut := moveIn("jobs", neighbour.When(neighbour.Starts, neighbour.Fail), team)
		job := team.Submit("train", 1, "cpu=1")
		wl := job.Workload()
		wl.Has("allot.dev/StartRefused=True")
		moveOut()
		job.Starts()
		Eventually(wl.Get).ShouldNot(rig.HaveCondition("allot.dev/StartRefused"))
		Expect(evictions(wl)).To(BeZero())
	})

	It("that hangs on one tenant's Jobs, other tenants' Jobs start and say why they wait", func() {
		slow, other := cluster.Team("cpu=30"), cluster.Team("cpu=1")
		var hanging, ended atomic.Int32
		moveOut := moveIn("jobs", neighbour.When(neighbour.Updates, func(ctx context.Context, call neighbour.Call) error {
			hanging.Add(1)
			defer ended.Add(1)
			return neighbour.Hang(ctx, call)
		}), slow)
		for i := range 40 {
			slow.Submit(fmt.Sprint("job-", i), 1, "cpu=1")
		}
		Eventually(hanging.Load).Should(BeNumerically(">=", 12))

		other.Submit("first", 1, "cpu=1").Starts()
		other.Submit("second", 1, "cpu=1").Says(waitingForQuota)
		Expect(ended.Load()).To(BeZero(), "they waited for the webhook to time out")
		moveOut()
	})

	It("that adds a sidecar, it is charged, between pods and through a restart too", func() {
		team := cluster.Team("cpu=4 memory=1Gi")
		moveIn("pods", neighbour.AddSidecar("2"), team)
		job := team.Submit("train", 1, "cpu=1").RunPods()
		team.Uses("cpu=3 memory=0")
		job.Workload().Has("allot.dev/LargerPods=True PodsSeen: Each pod is charged what it was seen to request: main/plain/cpu=3")
		next := team.Submit("next", 1, "cpu=2")
		next.Says(waitingForQuota)

		cluster.Crash(job.RemovePods)
		team.Submit("small", 1, "cpu=1").Starts()
		next.StaysHeld()
		job.Complete()
		next.Starts()
	})

	It("that adds sidecars, two jobs that outgrow their guarantees do not preempt each other for ever", func() {
		cohort := newCohort()
		red, blue := cluster.Team("cpu=2", cohort, reclaims), cluster.Team("cpu=2", cohort, reclaims)
		moveIn("pods", neighbour.AddSidecar("2"), red, blue)
		first := red.Submit("first", 1, "cpu=2").RunPods()
		red.Uses("cpu=4")

		second := blue.Submit("second", 1, "cpu=2")
		first.Stops()
		first.RemovePods()
		second.RunPods()
		blue.Uses("cpu=4")
		first.Says(waitingForQuota)
		first.StaysHeld()
		Expect(evictions(second.Workload())).To(BeZero())

		second.RemovePods()
		second.Complete()
		first.Starts()
		Expect(assignment(first.Workload()).ResourceUsage).To(rig.BeResources("cpu=4"))
	})
})

var _ = Describe("A pod that no spec asks for", func() {
	under(shipped)

	var team *rig.Team
	var job *rig.Job
	var pod *corev1.Pod
	BeforeEach(func() {
		team = cluster.Team("cpu=2", preemptsLower)
		job = team.Submit("train", 1, "cpu=1").RunPods()
		pod = job.Pods[0].Now()
	})

	It("is charged beside a running job until it ends", func() {
		stray := copyOf(pod)
		team.Uses("cpu=2")
		next := team.Submit("next", 1, "cpu=1")
		next.Says(waitingForQuota)
		stray.Delete(client.GracePeriodSeconds(600))
		next.StaysHeld()
		stray.EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })
		next.Starts()
	})

	It("is charged after its job and Workload have gone, as no job, and is removed for a preemptor", func() {
		wl := job.Workload()
		team.Uses("cpu=1")
		job.RemovePods()
		job.Delete()
		wl.Delete()
		Eventually(wl.Gone).Should(BeTrue())
		team.Uses("cpu=0")

		stray := copyOf(pod, func(pod *corev1.Pod) { pod.OwnerReferences = nil })
		team.Uses("cpu=1")
		Expect(team.ClusterQueue.Now().Status.ReservingWorkloads).To(BeZero())
		urgent := team.Submit("urgent", 1, "cpu=2", high)
		urgent.StaysHeld()
		Eventually(stray.Get).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		stray.Delete(client.GracePeriodSeconds(0))
		urgent.Starts()
	})

	It("is charged in the flavor whose nodes it selects", func() {
		first, second := newFlavor(), newFlavor()
		other := teamOn("cpu=1", first, second)
		running := other.Submit("train", 1, "cpu=1").RunPods()
		copyOf(running.Pods[0].Now(), func(pod *corev1.Pod) { pod.Spec.NodeSelector["pool"] = second })
		other.Uses("cpu=2")
		other.Submit("next", 1, "cpu=1").Says(waitingForQuota)
	})

	It("is not charged while no node takes it, nor to a queue that its namespace may not use", func() {
		closed := cluster.Team("cpu=1", "namespaceSelector: {matchLabels: {team: other}}")
		team.AddQueue("foreign", closed.Name)
		copyOf(pod, func(pod *corev1.Pod) {
			pod.Labels[kueue.LocalQueueLabel], pod.Annotations[kueue.WorkloadAnnotation] = "foreign", "invented"
		})
		copyOf(pod, func(pod *corev1.Pod) { pod.Spec.NodeName, pod.Spec.SchedulerName = "", "nobody" })
		team.Submit("next", 1, "cpu=1").Starts()
		Consistently(closed.Reserved).Should(rig.BeResources("cpu=0"))
	})
})

var _ = Describe("A job that has ended", func() {
	under(shipped)

	It("is charged only for the pods that it left running", func() {
		team := cluster.Team("cpu=3")
		job := team.Submit("train", 3, "cpu=1").RunPods()
		next := team.Submit("next", 1, "cpu=2")
		for _, pod := range job.Pods[1:] {
			pod.Delete(client.GracePeriodSeconds(0))
		}
		next.StaysHeld()
		job.Fail()
		next.Starts()
		team.Uses("cpu=3")
		job.Pods[0].Delete(client.GracePeriodSeconds(0))
		job.Workload().Has("Finished=True")
		team.Uses("cpu=2")
	})
})
