//go:build integration

package lifecycle_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var twoContainers = rig.WithPodSpec(`containers: [
 {name: main, image: none, resources: {requests: {cpu: 1}}}, {name: helper, image: none}]`)

// exitHelper plays the kubelet of a pod whose second container ends while the first works on.
func exitHelper(pod rig.Ref[*corev1.Pod], code int32) {
	GinkgoHelper()
	pod.EditStatus(func(pod *corev1.Pod) {
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "main", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			{Name: "helper", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}},
		}
	})
}

// runsOn checks that a job counts as ready, so that no timeout runs for it.
func runsOn(wl workloadRef) {
	GinkgoHelper()
	wl.Has("PodsReady=True")
	backdate(wl, "Admitted", time.Hour)
	backdate(wl, "PodsReady", time.Hour)
	Consistently(wl.Get).Should(And(rig.HaveCondition("PodsReady=True"), Not(rig.HaveCondition("Evicted"))))
}

var _ = Describe("A pod does not count as missing", func() {
	under(shipped)

	It("while it waits for quota for an elastic Job to grow", func() {
		team := cluster.Team("cpu=4")
		team.Submit("other", 2, "cpu=1").RunPods()
		job := submitElastic(team, 2).Starts()
		wl := job.Workload()
		job.Patch("spec: {parallelism: 4}")
		job.Says(waitingForQuota)
		reportReady(job, 2)
		runsOn(wl)

		By("unlike one that has quota")
		reportReady(job, 1)
		wl.Has("PodsReady=False WaitForRecovery")
		backdate(wl, "PodsReady", time.Hour)
		job.Stops()
	})

	It("because one of its containers has exited with 0", func() {
		job := cluster.Team("cpu=2").Submit("train", 2, "", twoContainers).RunPods()
		wl := job.Workload()
		wl.Has("PodsReady=True")
		exitHelper(job.Pods[0], 0)
		reportReady(job, 1)
		runsOn(wl)

		By("unlike one whose container has failed")
		exitHelper(job.Pods[1], 1)
		reportReady(job, 0)
		wl.Has("PodsReady=False WaitForRecovery")
		backdate(wl, "PodsReady", time.Hour)
		job.Stops()
	})

	It("if its index has failed for good", func() {
		job := cluster.Team("cpu=2").Submit("train", 2, "cpu=1", "spec: {completionMode: Indexed, backoffLimitPerIndex: 0}")
		job.Starts().EditStatus(func(job *batchv1.Job) {
			job.Status.Active, job.Status.Ready = 1, new(int32(1))
			job.Status.Failed, job.Status.FailedIndexes = 1, new("1")
		})
		runsOn(job.Workload())
	})
})

// answerLate plays a check's controller whose answer comes after the reservation has ended.
func answerLate(wl workloadRef, state kueue.AdmissionCheckState) {
	GinkgoHelper()
	wl.Has("QuotaReserved=False")
	wl.EditStatus(func(wl *kueue.Workload) {
		for i := range wl.Status.AdmissionChecks {
			if wl.Status.AdmissionChecks[i].Name == state.Name {
				state.LastTransitionTime = metav1.Now()
				wl.Status.AdmissionChecks[i] = state
			}
		}
	})
}

func retryIn(check kueue.AdmissionCheckReference, delay time.Duration) kueue.AdmissionCheckState {
	seconds := int32(delay.Seconds())
	return kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateRetry, RequeueAfterSeconds: &seconds}
}

func endBackoff(wl workloadRef) {
	GinkgoHelper()
	wl.EditStatus(func(wl *kueue.Workload) { wl.Status.RequeueState.RequeueAt = new(metav1.Now()) })
}

var _ = Describe("A wait ends", func() {
	under(shipped)

	var first, second kueue.AdmissionCheckReference
	evictedByFirst := func() (*rig.Job, workloadRef) {
		first, second = newCheck(), newCheck()
		checks := fmt.Sprintf("admissionChecksStrategy: {admissionChecks: [{name: %s}, {name: %s}]}", first, second)
		job := cluster.Team("cpu=1", checks).Submit("train", 1, "cpu=1")
		answer(job.Workload(), retryIn(first, time.Hour))
		return job, job.Workload()
	}

	It("when a second check says Retry after the eviction", func() {
		job, wl := evictedByFirst()
		answerLate(wl, retryIn(second, 2*time.Hour))
		Eventually(wl.Get).Should(HaveField("Status.AdmissionChecks", HaveEach(And(
			HaveField("State", kueue.CheckStatePending), HaveField("RetryCount", HaveValue(BeEquivalentTo(1)))))))
		Expect(wl.Now().Status.RequeueState.RequeueAt.Time).To(BeTemporally(">", time.Now().Add(90*time.Minute)))
		endBackoff(wl)
		answer(wl, pass(first))
		answer(wl, pass(second))
		job.Starts()
	})

	It("in deactivation when a second check says Rejected after the eviction", func() {
		job, wl := evictedByFirst()
		answerLate(wl, kueue.AdmissionCheckState{Name: second, State: kueue.CheckStateRejected, Message: "over budget"})
		job.Says("Blocked (Deactivated): ", "over budget")
		answerLate(wl, kueue.AdmissionCheckState{Name: first, State: kueue.CheckStateRejected})
		reactivate(wl)
		answer(wl, pass(first))
		answer(wl, pass(second))
		job.Starts()
	})

	It("no sooner than a check asks, when an elastic Job grows", func() {
		check := newCheck()
		job := submitElastic(cluster.Team("cpu=2", checkedBy(check)), 1)
		running := job.Workload()
		answer(running, pass(check))
		resize(job.RunPods(), 2)
		growth := successor(job, running)
		uid := growth.Now().UID
		answer(growth, retryIn(check, time.Hour))
		job.Says("Waiting (Backoff): ")
		endBackoff(growth)
		answer(growth, kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateRejected})
		job.Says("Blocked (Deactivated): ")
		Expect(growth.Now().UID).To(Equal(uid))
		Expect(job.Now()).NotTo(rig.BeSuspended())

		reactivate(growth)
		answer(growth, pass(check))
		Eventually(ungated(job)).Should(Equal(2))
	})

	It("at once for a job whose earlier runs have used up its time", func() {
		team := cluster.Team("cpu=1", preemptsLower)
		job := team.Submit("train", 1, "cpu=1", rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "600")).RunPods()
		wl := job.Workload()
		urgent := team.Submit("urgent", 1, "cpu=1", high)
		job.Stops()
		backdate(wl, "Admitted", 10*time.Minute)
		job.RemovePods()
		urgent.Starts()
		wl.Has("Evicted=True DeactivatedDueToMaximumExecutionTimeExceeded")
		Expect(wl.Now().Status.AccumulatedPastExecutionTimeSeconds).To(BeNil())
	})
})

var _ = Describe("A queue's default time limit", func() {
	under(shipped)

	const defaultLimit = "allot.dev/default-time-limit-seconds"
	var team *rig.Team
	BeforeEach(func() {
		team = cluster.Team("cpu=9")
		cluster.Must(`{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: %s},
  spec: {defaultTimeLimit: 1m}}`, team.Name)
		Eventually(func() map[string]string {
			return team.Submit(cluster.Name("batch"), 1, "").Workload().Now().Annotations
		}).Should(HaveKey(defaultLimit))
	})
	outlives := func(wl workloadRef) {
		GinkgoHelper()
		wl.Has("Admitted=True")
		backdate(wl, "Admitted", 10*time.Minute)
		Consistently(wl.Get).ShouldNot(Or(rig.HaveCondition("Evicted"), rig.HaveCondition("DeactivationTarget")))
	}
	podWith := func(name string, labels map[string]string) workloadRef {
		labels[kueue.QueueLabel] = rig.Queue
		pod := &corev1.Pod{ObjectMeta: team.Meta(name), Spec: rig.Template("cpu=1").Spec}
		pod.Labels = labels
		return rig.Create(cluster, pod).Workload()
	}

	It("is not for a Deployment's pod, even if the first release gave it one", func() {
		wl := podWith("web", map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "abc"})
		Expect(wl.Now().Annotations).NotTo(HaveKey(defaultLimit))
		outlives(wl)
		wl.Patch(`metadata: {annotations: {allot.dev/serving: null, %s: "60"}}`, defaultLimit)
		Eventually(wl.Get).Should(HaveField("Annotations", Not(HaveKey(defaultLimit))))
		outlives(wl)
	})

	It("is not for a StatefulSet, or a job that says that it serves", func() {
		labels := map[string]string{"app": "db"}
		set := &appsv1.StatefulSet{ObjectMeta: team.Meta("db"), Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: rig.Template("cpu=1"),
		}}
		set.Labels = map[string]string{kueue.QueueLabel: rig.Queue}
		set.Spec.Template.Labels, set.Spec.Template.Spec.RestartPolicy = labels, corev1.RestartPolicyAlways
		db := rig.Create(cluster, set)
		defer db.Delete()
		outlives(db.Workload())
		outlives(team.Submit("notebook", 1, "cpu=1", rig.WithAnnotation("allot.dev/serving", "true")).Workload())
	})

	It("holds for a plain pod, as does a limit that a serving pod states", func() {
		for _, wl := range []workloadRef{
			podWith("plain", map[string]string{}),
			podWith("web", map[string]string{
				appsv1.DefaultDeploymentUniqueLabelKey: "abc", kueue.MaxExecTimeSecondsLabel: "120",
			}),
		} {
			wl.Has("Admitted=True")
			backdate(wl, "Admitted", 10*time.Minute)
			Eventually(wl.Events).Should(ContainElement(HavePrefix("Warning MaximumExecutionTimeExceeded")))
		}
	})
})
