//go:build integration

package lifecycle_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A Job", func() {
	under(shipped)

	It("is stored suspended, and gets a Workload that describes it", func() {
		team := cluster.Team("cpu=4", "stopPolicy: Hold")
		manifest := team.NewJob("train", 5, "", high, "spec: {completions: 3}", rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "600"),
			rig.WithAnnotation("provreq.kueue.x-k8s.io/zone", "a"), rig.WithAnnotation("private", "yes"))
		container := &manifest.Spec.Template.Spec.Containers[0]
		container.Resources.Limits = rig.Resources("cpu=1")
		container.Env = []corev1.EnvVar{{Name: "A", Value: "first"}, {Name: "B"}, {Name: "A", Value: "last"}}
		job := cluster.Submit(manifest)
		Expect(manifest).To(rig.BeSuspended())

		wl := job.Workload().Now()
		Expect(wl.Name).To(MatchRegexp(`^job-train-[0-9a-f]{5}$`))
		Expect(metav1.IsControlledBy(wl, manifest)).To(BeTrue())
		Expect(wl.Finalizers).To(ConsistOf("kueue.x-k8s.io/resource-in-use"))
		Expect(wl.Annotations).To(And(HaveKeyWithValue("provreq.kueue.x-k8s.io/zone", "a"), Not(HaveKey("private"))))
		Expect(wl.Spec.QueueName).To(BeEquivalentTo("main"))
		Expect(wl.Spec.Priority).To(HaveValue(BeEquivalentTo(10)))
		Expect(wl.Spec.PriorityClassRef).To(Equal(&kueue.PriorityClassRef{Group: "kueue.x-k8s.io", Kind: "WorkloadPriorityClass", Name: "high"}))
		Expect(wl.Spec.MaximumExecutionTimeSeconds).To(HaveValue(BeEquivalentTo(600)))
		Expect(wl.Spec.PodSets).To(HaveExactElements(And(HaveField("Name", BeEquivalentTo("main")), HaveField("Count", BeEquivalentTo(3)))))
		template := wl.Spec.PodSets[0].Template
		Expect(template.Labels).To(Equal(map[string]string{"batch.kubernetes.io/job-name": "train"}))
		Expect(template.Spec.Containers[0].Env).To(Equal([]corev1.EnvVar{{Name: "A", Value: "last"}, {Name: "B"}}))
		Expect(template.Spec.Containers[0].Resources.Requests).To(BeEmpty())
		job.Reports("Normal CreatedWorkload")
	})

	It("starts with its flavor's placement, and stops as it was written", func() {
		spot := corev1.Toleration{Key: "spot", Operator: corev1.TolerationOpExists}
		own := corev1.Toleration{Key: "own", Operator: corev1.TolerationOpExists}
		flavor := newFlavor(func(spec *kueue.ResourceFlavorSpec) { spec.Tolerations = []corev1.Toleration{own, spot} })
		team := teamOn("cpu=4", flavor)
		manifest := team.NewJob("train", 2, "cpu=1500m", rig.WithPodSpec("nodeSelector: {disk: ssd}, tolerations: [{key: own, operator: Exists}]"),
			"spec: {template: {metadata: {labels: {app: train}, annotations: {note: mine}}}}")
		job := cluster.Submit(manifest).RunPods()
		wl := job.Workload()

		started := job.Now().Spec.Template
		Expect(started.Spec.NodeSelector).To(Equal(map[string]string{"disk": "ssd", "pool": flavor}))
		Expect(started.Spec.Tolerations).To(ConsistOf(own, spot))
		Expect(started.Annotations).To(Equal(map[string]string{"note": "mine", "kueue.x-k8s.io/workload": wl.Name}))
		Expect(started.Labels).To(And(HaveKeyWithValue("app", "train"), HaveKeyWithValue("kueue.x-k8s.io/podset", "main"),
			HaveKeyWithValue("kueue.x-k8s.io/local-queue-name", "main"), HaveKeyWithValue("kueue.x-k8s.io/cluster-queue-name", team.Name)))
		Expect(assignment(wl).ResourceUsage).To(rig.BeResources("cpu=3"))
		wl.Has("Admitted=True Admitted")
		wl.Reports("Normal QuotaReserved")
		wl.Reports("Normal Admitted")
		job.Reports("Normal Started")

		deactivate(wl)
		job.Stops()
		job.RemovePods()
		Eventually(job.Get).Should(HaveField("Spec.Template", Equal(manifest.Spec.Template)))
		Expect(job.Now().Status.StartTime).To(BeNil())
		Expect(job.Now().Annotations).NotTo(HaveKey("kueue.x-k8s.io/stopping"))
		job.Reports("Normal Stopped")

		By("starting again in another flavor")
		other := newFlavor()
		team.SetQuota("cpu=4", other)
		Eventually(team.ClusterQueue.Get).Should(HaveField("Status.FlavorsReservation", ConsistOf(HaveField("Name", BeEquivalentTo(other)))))
		reactivate(wl)
		again := job.Starts().Now()
		Expect(again.Spec.Template.Spec.NodeSelector).To(Equal(map[string]string{"disk": "ssd", "pool": other}))
		Expect(again.Spec.Template.Spec.Tolerations).To(ConsistOf(own))
		Expect(again.Annotations).NotTo(HaveKey(rig.StatusAnnotation))
	})

	DescribeTable("ends, and its Workload keeps the admission as a record", func(end func(*rig.Job), reason string) {
		team := cluster.Team("cpu=1")
		first := team.Submit("first", 1, "cpu=1").Starts()
		second := team.Submit("second", 1, "cpu=1")
		wl := first.Workload()
		end(first)
		wl.Has("Finished=True " + reason)
		second.Starts()
		Eventually(wl.Get).Should(HaveField("Finalizers", BeEmpty()))
		Expect(wl.Now()).To(And(rig.HaveCondition("QuotaReserved=True"), rig.HaveCondition("Admitted=True"), HaveField("Status.Admission", Not(BeNil()))))
		first.Reports("Normal FinishedWorkload")
	}, Entry("in success", (*rig.Job).Complete, "Succeeded"), Entry("in failure", (*rig.Job).Fail, "Failed"))

	It("takes its priority from its label, its pods' class or the default class, in that order", func() {
		team := cluster.Team("cpu=4")
		priority := func(name string, fields ...string) kueue.WorkloadSpec {
			return team.Submit(name, 1, "cpu=1", fields...).Starts().Workload().Now().Spec
		}
		Expect(priority("none")).To(And(HaveField("Priority", HaveValue(BeZero())), HaveField("PriorityClassRef", BeNil())))

		fallback := rig.Create(cluster, &schedulingv1.PriorityClass{ObjectMeta: named(cluster.Name("default")), Value: 3, GlobalDefault: true})
		class := rig.Create(cluster, &schedulingv1.PriorityClass{ObjectMeta: named(cluster.Name("pods")), Value: 7})
		ofPods := rig.WithPodSpec("priorityClassName: " + class.Name)
		Expect(priority("pods", ofPods)).To(And(HaveField("Priority", HaveValue(BeEquivalentTo(7))), HaveField("PriorityClassRef.Kind", BeEquivalentTo("PriorityClass"))))
		Expect(priority("both", ofPods, high).Priority).To(HaveValue(BeEquivalentTo(10)))
		Expect(priority("default").Priority).To(HaveValue(BeEquivalentTo(3)))
		fallback.Delete()
	})

	It("runs on if someone suspends it while it is admitted", func() {
		job := cluster.Team("cpu=1").Submit("train", 1, "cpu=1").RunPods()
		job.Patch("spec: {suspend: true}")
		Expect(job.Now()).NotTo(rig.BeSuspended())
		Expect(evictions(job.Workload())).To(BeZero())
	})

	It("is left alone without a queue label, and in a namespace that is not managed", func() {
		team := cluster.Team("cpu=1")
		plain := team.Submit("plain", 1, "cpu=1", unlabelled)
		system := team.Submit("system", 1, "cpu=1", "metadata: {namespace: kube-system}")
		team.Submit("later", 1, "cpu=1").Starts()
		for _, job := range []*rig.Job{plain, system} {
			Expect(job.Now()).NotTo(rig.BeSuspended())
			Expect(job.Workloads()).To(BeEmpty())
		}
	})

	It("joins the default LocalQueue only if it is newer than that", func() {
		team := cluster.Team("cpu=1")
		older := team.Submit("older", 1, "cpu=1", unlabelled)
		team.Submit("marker", 1, "cpu=0").Starts() // so the manager has seen the older job
		team.AddQueue("default", team.Name)
		namespace := rig.Find(cluster, &corev1.Namespace{ObjectMeta: named(team.Name)})
		Eventually(namespace.Get).Should(HaveField("Labels", HaveKeyWithValue("allot.dev/manage-all-jobs", "true")))

		newer := team.Submit("newer", 1, "cpu=1", unlabelled)
		Expect(newer.Workload().Now().Spec.QueueName).To(BeEquivalentTo("default"))
		Expect(newer.Starts().Now().Labels).To(HaveKeyWithValue(kueue.QueueLabel, "default"))
		Expect(older.Workloads()).To(BeEmpty())
		Expect(older.Now().Labels).NotTo(HaveKey(kueue.QueueLabel))

		held := team.Submit("held", 1, "cpu=1", unlabelled)
		held.Workload()
		held.Patch("metadata: {labels: {%s: null}}", kueue.QueueLabel)
		Expect(held.Now().Labels).To(HaveKeyWithValue(kueue.QueueLabel, "default"))
		chosen := team.Submit("chosen", 1, "cpu=1")
		Expect(chosen.TryPatch("metadata: {labels: {%s: null}}", kueue.QueueLabel)).To(MatchError(ContainSubstring("default LocalQueue")))

		rig.Find(cluster, &kueue.LocalQueue{ObjectMeta: team.Meta("default")}).Delete()
		Eventually(namespace.Get).ShouldNot(HaveField("Labels", HaveKey("allot.dev/manage-all-jobs")))
	})

	It("stays out of the queue until its last admission gate is removed", func() {
		team := cluster.Team("cpu=1")
		job := team.Submit("train", 1, "cpu=1", rig.WithAnnotation(kueue.AdmissionGatedByAnnotation, "example.com/a,example.com/b"))
		wl := job.Workload()
		job.Says("Waiting (AdmissionGated)", "example.com/a,example.com/b")
		wl.Has("QuotaReserved=False AdmissionGated")
		wl.Reports("Normal AdmissionGated")
		Expect(team.ClusterQueue.Now().Status.PendingWorkloads).To(BeZero())

		Expect(job.TryPatch("%s", rig.WithAnnotation(kueue.AdmissionGatedByAnnotation, "example.com/c"))).To(MatchError(ContainSubstring("admission-gated-by")))
		job.Patch("%s", rig.WithAnnotation(kueue.AdmissionGatedByAnnotation, "example.com/b"))
		job.Says("by example.com/b")
		job.Patch("metadata: {annotations: {%s: null}}", kueue.AdmissionGatedByAnnotation)
		job.Starts()
		wl.Reports("Normal AdmissionGateCleared")
	})

	It("runs with the longest name, in a ClusterQueue whose name is no label value", func() {
		team := cluster.Namespace()
		queue := &kueue.ClusterQueue{ObjectMeta: named(strings.Repeat("q", 70)), Spec: cluster.Team("cpu=1").ClusterQueue.Now().Spec}
		team.AddQueue(rig.Queue, rig.Create(cluster, queue).Name)
		job := team.Submit(strings.Repeat("j", 63), 1, "cpu=1").Starts()
		Expect(job.Now().Spec.Template.Labels).NotTo(HaveKey(kueue.ClusterQueueLabel))
	})

	DescribeTable("is refused, with the field named,", func(field string, fields ...string) {
		job := cluster.Namespace().NewJob("bad", 4, "cpu=1", fields...)
		Expect(tryCreate(job)).To(MatchError(And(ContainSubstring("denied the request"), ContainSubstring(field))))
	},
		Entry("for a queue name that no queue can have", "queue-name", inQueue("Not_A_Name")),
		Entry("for a time limit of 0", "max-exec-time-seconds", rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "0")),
		Entry("for a time limit with a unit", "max-exec-time-seconds", rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "10m")),
		Entry("for a minimum of 0", "job-min-parallelism", rig.WithAnnotation(kueue.JobMinParallelismAnnotation, "0")),
		Entry("for a minimum that is the full count", "job-min-parallelism", rig.WithAnnotation(kueue.JobMinParallelismAnnotation, "4")),
		Entry("for completions that follow, without indexes", "job-completions-equal-parallelism", rig.WithAnnotation(kueue.JobCompletionsEqualParallelismAnnotation, "true")),
		Entry("for a gate without a domain", "admission-gated-by", rig.WithAnnotation(kueue.AdmissionGatedByAnnotation, "gate")),
		Entry("for being both partial and elastic", "elastic-job",
			rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"), rig.WithAnnotation(kueue.JobMinParallelismAnnotation, "2")),
	)

	It("refuses the edits that would get round its admission", func() {
		team := cluster.Team("cpu=4")
		running := team.Submit("running", 4, "cpu=1", rig.WithAnnotation(kueue.JobMinParallelismAnnotation, "2")).Starts()
		for field, patch := range map[string]string{
			"queue-name":             inQueue("other"),
			"priority-class":         high,
			"max-exec-time-seconds":  rig.WithLabel(kueue.MaxExecTimeSecondsLabel, "5"),
			"prebuilt-workload-name": rig.WithLabel(kueue.PrebuiltWorkloadLabel, "other"),
			"spec.parallelism":       "spec: {parallelism: 3}",
		} {
			Expect(running.TryPatch("%s", patch)).To(MatchError(ContainSubstring(field)))
		}
		Expect(running.TryPatch("metadata: {labels: {%s: null}}", kueue.QueueLabel)).To(MatchError(ContainSubstring("queue-name")))

		waiting := team.Submit("waiting", 1, "cpu=1", low)
		waiting.Patch("spec: {suspend: false}")
		Expect(waiting.Now()).To(rig.BeSuspended())
		Expect(waiting.TryPatch("metadata: {labels: {%s: null}}", kueue.WorkloadPriorityClassLabel)).To(MatchError(ContainSubstring("priority-class")))
	})

	Context("with a minimum parallelism", func() {
		atLeastTwo := rig.WithAnnotation(kueue.JobMinParallelismAnnotation, "2")
		following := []string{atLeastTwo, "spec: {completionMode: Indexed}", rig.WithAnnotation(kueue.JobCompletionsEqualParallelismAnnotation, "true")}
		size := func(job *rig.Job) func() []int32 {
			return func() []int32 { spec := job.Now().Spec; return []int32{*spec.Parallelism, *spec.Completions} }
		}

		DescribeTable("starts with the most pods that fit, never grows, and is restored on a stop", func(fields []string, completions int32) {
			team := cluster.Team("cpu=3")
			job := team.Submit("train", 5, "cpu=1", fields...).RunPods()
			wl := job.Workload()
			Expect(size(job)()).To(Equal([]int32{3, completions}))
			Expect(assignment(wl).Count).To(HaveValue(BeEquivalentTo(3)))
			Expect(wl.Now().Spec.PodSets[0].MinCount).To(HaveValue(BeEquivalentTo(2)))

			team.SetQuota("cpu=9")
			team.Submit("marker", 1, "cpu=1").Starts()
			Expect(size(job)()).To(Equal([]int32{3, completions}))

			deactivate(wl)
			job.Stops()
			job.RemovePods()
			Eventually(size(job)).Should(Equal([]int32{5, 5}))
			wl.Has("QuotaReserved=False")
			reactivate(wl)
			Expect(size(job.Starts())()).To(Equal([]int32{5, 5}))
		}, Entry("keeping its completions", []string{atLeastTwo}, int32(5)), Entry("with completions that follow", following, int32(3)))

		It("waits if not even the minimum fits", func() {
			team := cluster.Team("cpu=3")
			team.Submit("first", 2, "cpu=1").Starts()
			team.Submit("train", 5, "cpu=1", atLeastTwo).Says(waitingForQuota, "at least 2 cpu")
		})

		It("keeps running when it is requeued with some pods done and only its minimum fits", func() {
			team := cluster.Team("cpu=4")
			job := team.Submit("train", 4, "cpu=1", atLeastTwo).Starts()
			wl := job.Workload()
			job.EditStatus(func(job *batchv1.Job) { job.Status.Succeeded = 1 })
			team.Uses("cpu=3")
			deactivate(wl)
			wl.Has("QuotaReserved=False")
			team.Submit("other", 2, "cpu=1").Starts()
			reactivate(wl)
			Expect(assignment(wl).Count).To(HaveValue(BeEquivalentTo(2)))
			Consistently(func() int { return evictions(wl) }).Should(Equal(1))
			Expect(size(job.Starts())()).To(Equal([]int32{2, 4}))
		})

		It("keeps all its indexes when it is requeued with most of them done", func() {
			team := cluster.Team("cpu=4")
			job := team.Submit("train", 4, "cpu=1", following...).Starts()
			wl := job.Workload()
			job.EditStatus(func(job *batchv1.Job) { job.Status.Succeeded, job.Status.CompletedIndexes = 3, "0-2" })
			team.Uses("cpu=1")
			deactivate(wl)
			wl.Has("QuotaReserved=False")
			reactivate(wl)
			Expect(job.Starts().Now().Spec.Completions).To(HaveValue(BeEquivalentTo(4)))
			team.Uses("cpu=1")
			Consistently(job.Get).ShouldNot(rig.BeSuspended())
		})
	})

	It("gives back the quota of pods that it will not need again, and asks for less after a requeue", func() {
		team := cluster.Team("cpu=4")
		job := team.Submit("train", 4, "cpu=1", "spec: {completions: 5}").Starts()
		wl := job.Workload()
		other := team.Submit("other", 2, "cpu=1")
		job.EditStatus(func(job *batchv1.Job) { job.Status.Succeeded = 2 })
		team.Uses("cpu=3")
		Expect(other.Now()).To(rig.BeSuspended())

		job.EditStatus(func(job *batchv1.Job) { job.Status.Succeeded = 3 })
		other.Starts()
		Expect(wl.Now().Status.ReclaimablePods).To(ConsistOf(kueue.ReclaimablePod{Name: "main", Count: 2}))
		Expect(assignment(wl).ResourceUsage).To(rig.BeResources("cpu=4"))

		deactivate(wl)
		wl.Has("QuotaReserved=False")
		reactivate(wl)
		Expect(assignment(wl).ResourceUsage).To(rig.BeResources("cpu=2"))
		job.Starts()
	})
})
