//go:build integration

package multicluster_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("Dispatched pods", func() {
	gated := beBehindGate(kueue.AdmissionSchedulingGate)

	// copyRuns waits for the copy's start, and plays its kubelet.
	copyRuns := func(local rig.Ref[*corev1.Pod]) rig.Ref[*corev1.Pod] {
		GinkgoHelper()
		remote := rig.Find(a.Cluster, local.Now())
		Eventually(remote.Get).Should(And(Not(gated), HaveField("Status.Phase", corev1.PodPending)))
		remote.EditStatus(func(pod *corev1.Pod) {
			pod.Status.Phase, pod.Status.StartTime, pod.Status.PodIP = corev1.PodRunning, new(metav1.Now()), "10.0.0.1"
			pod.Status.Conditions = []corev1.PodCondition{
				{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: corev1.ConditionTrue},
			}
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Ready: true, RestartCount: 2}}
		})
		local.Has("Ready=True")
		Expect(local.Now()).To(And(gated, HaveField("Status.PodIP", ""), HaveField("Status.ContainerStatuses", HaveLen(1))))
		return remote
	}
	ends := func(pod rig.Ref[*corev1.Pod], phase corev1.PodPhase) {
		GinkgoHelper()
		pod.EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = phase })
	}

	It("stay gated, and end as their copies do", func() {
		team := fleet.Team("cpu=1", "cpu=1")
		local := rig.Create(manager, queuedPod(team.Team, "task"))
		remote := copyRuns(local)
		wl := local.Workload()
		wl.Has("PodsReady=True")
		ends(remote, corev1.PodSucceeded)
		wl.Has("Finished=True Succeeded")
		Expect(local.Now().Status.Phase).To(Equal(corev1.PodSucceeded))
		Eventually(remote.Gone).Should(BeTrue())
	})

	It("are deleted at an eviction, and if their copy is, as a pod never runs twice", func() {
		team := fleet.Team("cpu=2", "cpu=2")
		ofDeployment := rig.WithAnnotation(kueue.SuspendedByParentAnnotation, "deployment")
		evicted, lost := rig.Create(manager, queuedPod(team.Team, "evicted", ofDeployment)), rig.Create(manager, queuedPod(team.Team, "lost"))
		remote := copyRuns(evicted)
		evicted.Workload().Patch("spec: {active: false}")
		Eventually(evicted.Gone).Should(BeTrue())
		Eventually(remote.Gone).Should(BeTrue())

		remote = copyRuns(lost)
		remote.Delete()
		Eventually(lost.Gone).Should(BeTrue())
		team.Uses("cpu=0")
		team.On[0].Uses("cpu=0")
		Eventually(remote.Gone).Should(BeTrue())
	})

	It("go to one worker as a group, where a replacement of the same name follows them", func() {
		team := fleet.Team("cpu=2", "cpu=2")
		member := func(name string) rig.Ref[*corev1.Pod] {
			return rig.Create(manager, queuedPod(team.Team, name, memberOf("group", 2)))
		}
		first, second := member("first"), member("second")
		ends(copyRuns(first), corev1.PodSucceeded)
		ends(copyRuns(second), corev1.PodFailed)
		wl := rig.Find(manager, &kueue.Workload{ObjectMeta: team.Meta("group")})
		wl.Has("WaitingForReplacementPods=True")

		second.Delete()
		Eventually(second.Gone).Should(BeTrue())
		remote := copyRuns(member("second"))
		ends(remote, corev1.PodSucceeded)
		wl.Has("Finished=True Succeeded")
		Eventually(remote.Gone).Should(BeTrue())
	})

	It("of a StatefulSet only wait, while its copy follows its image and its size", func() {
		team := fleet.Team("cpu=4", "cpu=4")
		local := rig.Create(manager, servingSet(team.Team, "db", 2))
		waiting := podOfSet(manager, local, 0)
		remote := rig.Find(a.Cluster, local.Now())
		Eventually(remote.Get).ShouldNot(BeNil())
		uid := remote.Now().UID
		Eventually(podOfSet(a.Cluster, remote, 0).Get).ShouldNot(gated)
		waiting.Says("Dispatched (" + a.Remote.Name + "): ")
		local.Workload().Has("PodsReady=True")

		local.Edit(func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Image = "next" })
		Eventually(remote.Get).Should(HaveField("Spec.Template.Spec.Containers", HaveExactElements(HaveField("Image", "next"))))
		for _, replicas := range []int{4, 1} {
			local.Patch("spec: {replicas: %d}", replicas)
			Eventually(remote.Get).Should(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(replicas))))
			team.On[0].Uses(fmt.Sprint("cpu=", replicas))
		}
		Expect(remote.Now().UID).To(Equal(uid))
		Expect(waiting.Now()).To(gated)

		local.Patch("spec: {replicas: 0}")
		Eventually(remote.Gone).Should(BeTrue())
	})
})
