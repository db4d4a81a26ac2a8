//go:build integration

package lifecycle_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func createCheck(name string) rig.Ref[*kueue.AdmissionCheck] {
	GinkgoHelper()
	return rig.Create(cluster, &kueue.AdmissionCheck{ObjectMeta: named(name), Spec: kueue.AdmissionCheckSpec{ControllerName: "example.com/checker"}})
}

func activate(check *kueue.AdmissionCheck) {
	check.Status.Conditions = []metav1.Condition{{Type: "Active", Status: metav1.ConditionTrue, Reason: "Active", LastTransitionTime: metav1.Now()}}
}

func newCheck() kueue.AdmissionCheckReference {
	GinkgoHelper()
	check := createCheck(cluster.Name("check"))
	check.EditStatus(activate)
	return kueue.AdmissionCheckReference(check.Name)
}

func checkedBy(check kueue.AdmissionCheckReference) string {
	return fmt.Sprintf("admissionChecksStrategy: {admissionChecks: [{name: %s}]}", check)
}

// answer plays a check's controller, which waits for the reservation.
func answer(wl workloadRef, state kueue.AdmissionCheckState) {
	GinkgoHelper()
	wl.Has("QuotaReserved=True")
	wl.EditStatus(func(wl *kueue.Workload) {
		at := slices.IndexFunc(wl.Status.AdmissionChecks, func(s kueue.AdmissionCheckState) bool { return s.Name == state.Name })
		state.LastTransitionTime, state.RetryCount = metav1.Now(), wl.Status.AdmissionChecks[at].RetryCount
		wl.Status.AdmissionChecks[at] = state
	})
}

var _ = Describe("An admission check", func() {
	under(shipped)

	It("keeps its queue inactive until it exists and is active", func() {
		name := cluster.Name("check")
		team := cluster.Team("cpu=1", checkedBy(kueue.AdmissionCheckReference(name)))
		team.ClusterQueue.Has("Active=False AdmissionCheckNotFound")
		check := createCheck(name)
		team.ClusterQueue.Has("Active=False AdmissionCheckInactive")
		check.EditStatus(activate)
		team.ClusterQueue.Has("Active=True")
	})

	It("holds quota while it is pending, and changes the pods once it is ready", func() {
		check := newCheck()
		team := cluster.Team("cpu=1", checkedBy(check))
		manifest := team.NewJob("train", 1, "cpu=1")
		job := cluster.Submit(manifest)
		wl := job.Workload()
		job.Says("Waiting (AdmissionChecks): ", string(check))
		Expect(wl.Now()).NotTo(rig.HaveCondition("Admitted="))

		toleration := corev1.Toleration{Key: "booked", Operator: corev1.TolerationOpExists}
		answer(wl, kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateReady, PodSetUpdates: []kueue.PodSetUpdate{{
			Name: "main", Labels: map[string]string{"l": "1"}, Annotations: map[string]string{"a": "2"},
			NodeSelector: map[string]string{"booking": "3"}, Tolerations: []corev1.Toleration{toleration},
		}}})
		Expect(job.Starts().Now().Spec.Template).To(And(
			HaveField("Labels", HaveKeyWithValue("l", "1")), HaveField("Annotations", HaveKeyWithValue("a", "2")),
			HaveField("Spec.NodeSelector", HaveKeyWithValue("booking", "3")), HaveField("Spec.Tolerations", ConsistOf(toleration))))

		By("going back to Pending, which does not stop the job")
		answer(wl, kueue.AdmissionCheckState{Name: check, State: kueue.CheckStatePending})
		Consistently(job.Get).ShouldNot(rig.BeSuspended())

		deactivate(wl)
		Eventually(job.Get).Should(HaveField("Spec.Template", Equal(manifest.Spec.Template)))
	})

	It("ends the Workload if its change contradicts the job", func() {
		check := newCheck()
		team := cluster.Team("cpu=1", checkedBy(check))
		job := team.Submit("train", 1, "cpu=1", rig.WithPodSpec("nodeSelector: {zone: a}"))
		answer(job.Workload(), inZoneB(check))
		job.Workload().Has("Finished=True FailedToStart")
		job.Says("Blocked (FailedToStart): ", "zone=b")
		team.Uses("cpu=0")
		Expect(job.Now()).To(rig.BeSuspended())
	})

	It("evicts on Retry, and requeues no sooner than it asked", func() {
		check, other := newCheck(), newCheck()
		team := cluster.Team("cpu=1", fmt.Sprintf("admissionChecksStrategy: {admissionChecks: [{name: %s}, {name: %s}]}", other, check))
		wl := team.Submit("train", 1, "cpu=1").Workload()
		answer(wl, inZoneB(other))
		asked := time.Now().Truncate(time.Second)
		answer(wl, kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateRetry, RequeueAfterSeconds: new(int32(2))})

		wl.Reports("Normal EvictedDueToAdmissionCheck")
		wl.Has("Requeued=True BackoffFinished")
		wl.Has("QuotaReserved=True")
		Expect(transition(wl, "QuotaReserved").Time).To(BeTemporally(">=", asked.Add(2*time.Second)))
		status := wl.Now().Status
		Expect(status.RequeueState).To(BeNil())
		Expect(status.AdmissionChecks).To(HaveEach(And(HaveField("State", kueue.CheckStatePending), HaveField("PodSetUpdates", BeEmpty()))))
		Expect(status.AdmissionChecks).To(ConsistOf(
			And(HaveField("Name", check), HaveField("RetryCount", HaveValue(BeEquivalentTo(1)))), And(HaveField("Name", other), HaveField("RetryCount", BeNil()))))
	})

	It("stops and deactivates a job on Rejected, until someone reactivates it", func() {
		check := newCheck()
		job := cluster.Team("cpu=1", checkedBy(check)).Submit("train", 1, "cpu=1")
		wl := job.Workload()
		answer(wl, kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateReady})
		job.Starts()
		answer(wl, kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateRejected, Message: "over budget"})
		job.Says("Blocked (Deactivated): ", "Evicted (DeactivatedDueToAdmissionCheck): ", "over budget")
		wl.Reports("Warning AdmissionCheckRejected")
		Expect(wl.Now()).To(And(HaveField("Spec.Active", HaveValue(BeFalse())), Not(rig.HaveCondition("DeactivationTarget")), rig.HaveCondition("QuotaReserved=False")))

		reactivate(wl)
		wl.Has("Requeued=True Reactivated")
		answer(wl, kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateReady})
		job.Starts()
	})

	It("applies only to the flavors that it is on, and lets go when it is taken off the queue", func() {
		check, open, guarded := newCheck(), newFlavor(), newFlavor()
		team := teamOn("cpu=1", open, guarded)
		team.ClusterQueue.Patch("spec: {admissionChecksStrategy: {admissionChecks: [{name: %s, onFlavors: [%s]}]}}", check, guarded)
		Eventually(team.ClusterQueue.Get).Should(HaveField("Status.Conditions", ConsistOf(HaveField("ObservedGeneration", BeEquivalentTo(3)))))
		Expect(team.Submit("first", 1, "cpu=1").Starts().Workload().Now().Status.AdmissionChecks).To(BeEmpty())
		second := team.Submit("second", 1, "cpu=1")
		second.Says("Waiting (AdmissionChecks)")
		third := team.Submit("third", 1, "cpu=1")
		third.Says(waitingForQuota)
		Expect(third.Workload().Now().Status.AdmissionChecks).To(BeEmpty())

		team.ClusterQueue.Patch("spec: {admissionChecksStrategy: null}")
		second.Starts()
	})
})

func inZoneB(check kueue.AdmissionCheckReference) kueue.AdmissionCheckState {
	return kueue.AdmissionCheckState{
		Name: check, State: kueue.CheckStateReady, PodSetUpdates: []kueue.PodSetUpdate{{Name: "main", NodeSelector: map[string]string{"zone": "b"}}},
	}
}
