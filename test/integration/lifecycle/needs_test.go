//go:build integration

package lifecycle_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func defaultRequest(team *rig.Team, requests string) rig.Ref[*corev1.LimitRange] {
	GinkgoHelper()
	item := corev1.LimitRangeItem{Type: corev1.LimitTypeContainer, DefaultRequest: rig.Resources(requests)}
	spec := corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}
	return rig.Create(cluster, &corev1.LimitRange{ObjectMeta: team.Meta("limits"), Spec: spec})
}

func runtimeClassOn(pool string) rig.Ref[*nodev1.RuntimeClass] {
	GinkgoHelper()
	return rig.Create(cluster, &nodev1.RuntimeClass{
		ObjectMeta: named(cluster.Name("runtime")), Handler: "vm",
		Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"pool": pool}},
	})
}

func priorityClass(name string, value int32, byDefault bool) rig.Ref[*schedulingv1.PriorityClass] {
	GinkgoHelper()
	class := &schedulingv1.PriorityClass{ObjectMeta: named(name), Value: value, GlobalDefault: byDefault}
	return rig.Create(cluster, class)
}

// reserves waits until the Workload has a reservation that is as described.
func reserves(wl workloadRef, field string, matcher OmegaMatcher) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		admission := wl.Now().Status.Admission
		g.Expect(admission).NotTo(BeNil())
		g.Expect(admission.PodSetAssignments).To(ConsistOf(HaveField(field, matcher)))
	}).Should(Succeed())
}

func hasPriority(wl workloadRef, value int) {
	GinkgoHelper()
	Eventually(wl.Get).Should(HaveField("Spec.Priority", HaveValue(BeEquivalentTo(value))))
}

func pass(check kueue.AdmissionCheckReference) kueue.AdmissionCheckState {
	return kueue.AdmissionCheckState{Name: check, State: kueue.CheckStateReady}
}

var _ = Describe("The pod that the API server will make", func() {
	under(shipped)

	It("requests its container's limit, not the LimitRange's default", func() {
		team := cluster.Team("cpu=4")
		defaultRequest(team, "cpu=1")
		reserves(team.Submit("defaulted", 1, "").Workload(), "ResourceUsage", rig.BeResources("cpu=1"))
		Expect(charge(team.Submit("limited", 1, "", limited("cpu: 3")))).To(rig.BeResources("cpu=3"))
	})

	It("has its RuntimeClass's node selector and tolerations, which choose the flavor", func() {
		taint := corev1.Taint{Key: "sandboxed", Effect: corev1.TaintEffectNoSchedule}
		sandboxed := newFlavor(func(spec *kueue.ResourceFlavorSpec) { spec.NodeTaints = []corev1.Taint{taint} })
		team, class := teamOn("cpu=1", newFlavor(), sandboxed), runtimeClassOn(sandboxed)
		class.Patch("scheduling: {tolerations: [{key: sandboxed, operator: Exists}]}")
		job := team.Submit("train", 1, "cpu=1", rig.WithPodSpec("runtimeClassName: "+class.Name)).RunPods()
		Expect(assignment(job.Workload()).Flavors).To(HaveEach(BeEquivalentTo(sandboxed)))
	})

	It("is as it was made, if it is queued itself", func() {
		team := cluster.Team("cpu=1", "stopPolicy: Hold")
		pod := &corev1.Pod{ObjectMeta: team.Meta("lone"), Spec: rig.Template("cpu=1").Spec}
		pod.Labels = map[string]string{kueue.QueueLabel: rig.Queue}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "idle", Image: "none"})
		lone := rig.Create(cluster, pod)
		defaultRequest(team, "cpu=2")
		Eventually(team.Submit("marker", 1, "").Workload().Get).
			Should(HaveField("Status.ResourceRequests", ConsistOf(HaveField("Resources", rig.BeResources("cpu=2")))))
		team.ClusterQueue.Patch("spec: {stopPolicy: None}")
		Expect(assignment(lone.Workload()).ResourceUsage).To(rig.BeResources("cpu=1"))
		Eventually(lone.Get).Should(HaveField("Spec.SchedulingGates", BeEmpty()))
	})

	It("may be dearer than an elastic Job's earlier ones, and still never takes its queue past its quota", func() {
		team := cluster.Team("cpu=8")
		limits := defaultRequest(team, "cpu=1")
		reserves(team.Submit("marker", 1, "").Workload(), "ResourceUsage", rig.BeResources("cpu=1"))
		elastic := rig.WithAnnotation(kueue.ElasticJobAnnotation, "true")
		job := team.Submit("elastic", 2, "", "spec: {completions: 100}", elastic)
		first := job.Starts().Workload()
		limits.Patch("spec: {limits: [{type: Container, defaultRequest: {cpu: 2500m}}]}")
		reserves(team.Submit("second-marker", 1, "").Workload(), "ResourceUsage", rig.BeResources("cpu=2500m"))
		team.SetQuota("cpu=10")
		job.Patch("spec: {parallelism: 3}")
		job.Says(waitingForQuota)
		team.SetQuota("cpu=11")
		reserves(successor(job, first), "ResourceUsage", rig.BeResources("cpu=7500m"))
		team.Uses("cpu=11")
	})

	It("is not needed for the indexes that an elastic Job has finished", func() {
		team := cluster.Team("cpu=4")
		elastic := rig.WithAnnotation(kueue.ElasticJobAnnotation, "true")
		job := team.Submit("indexed", 4, "cpu=1", elastic, "spec: {completionMode: Indexed}").RunPods()
		Eventually(ungated(job)).Should(Equal(4))
		job.EditStatus(func(job *batchv1.Job) {
			job.Status.Active, job.Status.Ready = 2, new(int32(2))
			job.Status.Succeeded, job.Status.CompletedIndexes = 2, "0,1"
		})
		job.Pods[0].Delete()
		job.Pods[1].Delete()
		team.Uses("cpu=2")
		job.Patch("spec: {parallelism: 3, completions: 3}")
		job.Pods[3].Delete()
		team.Uses("cpu=1")
		Expect(job.Workload().Now().Spec.PodSets[0].Count).To(BeEquivalentTo(3))

		job.Patch("spec: {parallelism: 6, completions: 6}")
		team.Uses("cpu=4")
		Expect(job.Events()).NotTo(ContainElement(HavePrefix("Normal Stopped")))
	})
})

var _ = Describe("Until a job that waits for a check starts,", func() {
	under(shipped)

	It("its charge follows a LimitRange that is created, edited and deleted", func() {
		check := newCheck()
		team := cluster.Team("cpu=4 memory=4Gi", checkedBy(check))
		job := team.Submit("train", 1, "memory=1Gi")
		wl := job.Workload()
		reserves(wl, "ResourceUsage", rig.BeResources("memory=1Gi"))
		limits := defaultRequest(team, "cpu=2")
		reserves(wl, "ResourceUsage", rig.BeResources("cpu=2 memory=1Gi"))
		limits.Patch("spec: {limits: [{type: Container, defaultRequest: {cpu: 5}}]}")
		job.Says("NeverFits (ExceedsMaximumQuota)")
		team.Uses("cpu=0 memory=0")
		limits.Delete()
		reserves(wl, "ResourceUsage", rig.BeResources("memory=1Gi"))

		limits = defaultRequest(team, "cpu=3")
		reserves(wl, "ResourceUsage", rig.BeResources("cpu=3 memory=1Gi"))
		answer(wl, pass(check))
		job.Starts()

		By("standing once the job has started")
		limits.Delete()
		Consistently(job.Get).ShouldNot(rig.BeSuspended())
		team.Uses("cpu=3 memory=1Gi")
	})

	It("its flavor and overhead follow its RuntimeClass, and it gives its quota back if that goes", func() {
		check, first, second := newCheck(), newFlavor(), newFlavor()
		team, class := teamOn("cpu=2", first, second), runtimeClassOn(first)
		team.ClusterQueue.Patch("spec: {%s}", checkedBy(check))
		Eventually(team.ClusterQueue.Get).
			Should(HaveField("Status.Conditions", ConsistOf(HaveField("ObservedGeneration", BeEquivalentTo(3)))))
		job := team.Submit("train", 1, "cpu=1", rig.WithPodSpec("runtimeClassName: "+class.Name))
		wl := job.Workload()
		reserves(wl, "Flavors", HaveEach(BeEquivalentTo(first)))
		class.Patch("scheduling: {nodeSelector: {pool: %s}}", second)
		reserves(wl, "Flavors", HaveEach(BeEquivalentTo(second)))
		class.Patch("overhead: {podFixed: {cpu: 1}}")
		reserves(wl, "ResourceUsage", rig.BeResources("cpu=2"))
		class.Delete()
		job.Says("Blocked (RuntimeClassNotFound): ", class.Name)
		team.Uses("cpu=0")
	})

	It("its priority follows the default PriorityClass, and it keeps its reservation", func() {
		check := newCheck()
		team := cluster.Team("cpu=1", checkedBy(check))
		reserved := team.Submit("reserved", 1, "cpu=1").Workload()
		reserved.Has("QuotaReserved=True")
		waiting := team.Submit("waiting", 1, "cpu=1").Workload()
		class := priorityClass(cluster.Name("default"), 3, true)
		DeferCleanup(func() {
			if !class.Gone() {
				class.Delete()
			}
		})
		hasPriority(reserved, 3)
		hasPriority(waiting, 3)
		class.Delete()
		hasPriority(reserved, 0)
		hasPriority(waiting, 0)
		Expect(reserved.Now()).To(rig.HaveCondition("QuotaReserved=True"))
	})

	It("it gives its quota back while a priority class is missing, and takes the value of a new one", func() {
		check, name := newCheck(), cluster.Name("class")
		team := cluster.Team("cpu=3", checkedBy(check))
		ofPods := priorityClass(name, 1, false)
		ofWorkloads := rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: named(name), Value: 2})
		byPods := team.Submit("by-pods", 1, "cpu=1", rig.WithPodSpec("priorityClassName: "+name))
		byLabel := team.Submit("by-label", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, name))
		byBoth := team.Submit("by-both", 1, "cpu=1", rig.WithPodSpec("priorityClassName: "+name), high)
		team.Uses("cpu=3")

		ofPods.Delete()
		ofWorkloads.Delete()
		for _, job := range []*rig.Job{byPods, byLabel, byBoth} {
			job.Says("Blocked (PriorityClassNotFound): ", name)
		}
		team.Uses("cpu=0")
		priorityClass(name, 7, false)
		rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: named(name), Value: 8})
		hasPriority(byPods.Workload(), 7)
		hasPriority(byLabel.Workload(), 8)
		team.Uses("cpu=3")
	})
})
