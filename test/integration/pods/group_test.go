//go:build integration

package pods_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A pod group", func() {
	It("is admitted whole, frees quota as its pods succeed, and can be run again under its name", func() {
		team, member := cluster.Team("cpu=4"), inGroup("g", 3)
		driver, a := submit(team, "driver", "cpu=2", member), submit(team, "a", "cpu=1", member)
		a.Says("Waiting (GroupIncomplete)", "all its 3 pods")
		Expect(driver.Now()).To(beGated())
		b := submit(team, "b", "cpu=1", member)
		for _, p := range []pod{driver, a, b} {
			p.runs()
		}
		wl := groupWorkload(team)
		Expect(wl.Now()).To(And(
			HaveField("Spec.PodSets", ConsistOf(HaveField("Count", int32(1)), HaveField("Count", int32(2)))),
			HaveField("OwnerReferences", HaveLen(3))))
		team.Uses("cpu=4")
		wl.Has("PodsReady=True")

		submit(team, "excess", "cpu=1", member).vanishes()
		a.ends(corev1.PodSucceeded)
		team.Uses("cpu=3")
		Expect(wl.Now()).To(rig.HaveCondition("PodsReady=True"))
		a.Delete()
		b.ends(corev1.PodSucceeded)
		driver.ends(corev1.PodSucceeded)
		wl.Has("Finished=True Succeeded")
		a.vanishes()
		b.isLetGo()

		submit(team, "again", "cpu=1", inGroup("g", 1)).starts()
		team.Uses("cpu=1")
	})

	It("keeps the quota of a failed pod for its replacement", func() {
		team, member := cluster.Team("cpu=2"), inGroup("g", 2)
		a, b := submit(team, "a", "cpu=1", member), submit(team, "b", "cpu=1", member)
		a.runs()
		b.runs().ends(corev1.PodFailed)
		wl := groupWorkload(team)
		wl.Has("WaitingForReplacementPods=True PodsFailed")
		Expect(b.Now().Finalizers).NotTo(BeEmpty())
		team.Uses("cpu=2")

		submit(team, "larger", "cpu=2", member).Says("Blocked", "another shape")
		submit(team, "c", "cpu=1", member).starts()
		wl.Has("WaitingForReplacementPods=False")
		b.isLetGo()
	})

	It("fails once no pod is live, if one is not retriable", func() {
		team, member := cluster.Team("cpu=2"), inGroup("g", 2)
		a := submit(team, "a", "cpu=1", member, rig.WithAnnotation(kueue.RetriableInGroupAnnotation, "false"))
		b := submit(team, "b", "cpu=1", member)
		Expect(a.TryPatch("%s", rig.WithAnnotation(kueue.RetriableInGroupAnnotation, "true"))).To(beRefused("retriable-in-group", "cannot change"))
		a.runs().ends(corev1.PodFailed)
		b.runs().ends(corev1.PodSucceeded)
		groupWorkload(team).Has("Finished=True Failed")
		a.isLetGo()
		b.isLetGo()
		team.Uses("cpu=0")
	})

	It("does not take a preempted pod's clean exit for success", func() {
		team, member := cluster.Team("cpu=2", preempts), inGroup("g", 2)
		done, stopped := submit(team, "done", "cpu=1", member), submit(team, "stopped", "cpu=1", member)
		stopped.runs()
		done.runs().ends(corev1.PodSucceeded)
		winner := submit(team, "winner", "cpu=2", urgent)
		stopped.stops(corev1.PodSucceeded)
		winner.runs().ends(corev1.PodSucceeded)

		wl := groupWorkload(team)
		wl.Has("WaitingForReplacementPods=True Preempted")
		again := submit(team, "again", "cpu=1", member).runs()
		team.Uses("cpu=1")
		again.ends(corev1.PodSucceeded)
		wl.Has("Finished=True Succeeded")
	})

	It("never starts a pod that is larger than its pod set", func() {
		team := cluster.Team("cpu=8")
		fast := []string{inGroup("fast", 2), rig.WithAnnotation(kueue.PodGroupFastAdmissionAnnotation, "true")}
		submit(team, "small", "cpu=1", fast...).starts()
		team.Uses("cpu=2")
		large := submit(team, "large", "cpu=4", fast...)
		large.Says("Blocked (InvalidRequests)", "requests 4 cpu", "charged 1 a pod")
		Expect(large.Now()).To(beGated())

		By("charging the larger of two pods that claim one role")
		alike := []string{inGroup("alike", 2), rig.WithAnnotation(kueue.RoleHashAnnotation, "same")}
		submit(team, "one", "cpu=1", alike...)
		submit(team, "three", "cpu=3", alike...).starts()
		team.Uses("cpu=8")
	})

	It("says when its pods disagree, or its name is taken", func() {
		team := cluster.Team("cpu=4")
		submit(team, "a", "cpu=1", inGroup("g", 2))
		b := submit(team, "b", "cpu=1", inGroup("g", 3))
		b.Says("Blocked", "disagree on "+kueue.PodGroupTotalCountAnnotation)
		b.Patch("%s", inGroup("g", 2))
		b.starts()

		other := rig.Create(cluster, &kueue.Workload{ObjectMeta: team.Meta("taken"), Spec: kueue.WorkloadSpec{
			QueueName: rig.Queue, PodSets: []kueue.PodSet{{Name: "main", Count: 1, Template: rig.Template("cpu=1")}},
		}})
		c := submit(team, "c", "cpu=1", inGroup("taken", 1))
		c.Says("Blocked (WorkloadNameConflict)")
		other.Delete()
		c.starts()
	})

	It("is deleted with its Workload", func() {
		team, member := cluster.Team("cpu=1"), inGroup("g", 2)
		a, b := submit(team, "a", "cpu=1", member), submit(team, "b", "cpu=1", member)
		b.Says("NeverFits")
		wl := groupWorkload(team)
		wl.Delete()
		a.vanishes()
		b.vanishes()
		Eventually(wl.Gone).Should(BeTrue())
	})
})
