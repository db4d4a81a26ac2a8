//go:build integration

package pods_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A plain pod", func() {
	It("waits behind its gate, says why, starts on its flavor and frees its quota when it ends", func() {
		team := cluster.Team("cpu=2")
		cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeLabels: {pool: spot}}}")
		team.SetQuota("cpu=2", "spot")
		first := submit(team, "first", "cpu=2").runs()
		Expect(first.Now().Spec.NodeSelector).To(Equal(map[string]string{"pool": "spot"}))
		first.Workload().Has("PodsReady=True")

		second := submit(team, "second", "cpu=1", "spec: {schedulingGates: [{name: example.com/mine}]}")
		second.Says("Waiting")
		Expect(second.Now()).To(beGated())

		first.ends(corev1.PodSucceeded)
		first.Workload().Has("Finished=True Succeeded")
		first.isLetGo()
		Expect(second.starts().Now()).To(And(
			HaveField("Spec.SchedulingGates", ConsistOf(HaveField("Name", "example.com/mine"))),
			HaveField("Annotations", Not(HaveKey(rig.StatusAnnotation)))))
		second.ends(corev1.PodFailed)
		second.Workload().Has("Finished=True Failed")
		second.isLetGo()
		team.Uses("cpu=0")
	})

	It("is deleted when preempted, and keeps its quota until it has stopped", func() {
		team := cluster.Team("cpu=1", preempts)
		victim := submit(team, "victim", "cpu=1").runs()
		winner := submit(team, "winner", "cpu=1", urgent)
		victim.Has("TerminationTarget=True WorkloadEvictedDueToPreempted")
		victim.isLetGo()
		Consistently(winner.Get).Should(beGated())

		victim.stops(corev1.PodSucceeded)
		winner.starts()
		victim.Workload().Has("Finished=True OwnerNotFound")
	})

	It("disappears when deleted, gated or running, and other finalizers are left alone", func() {
		team := cluster.Team("cpu=1")
		lost := submit(team, "lost", "cpu=1", rig.WithLabel(kueue.QueueLabel, "nowhere"))
		lost.Says("Blocked (LocalQueueNotFound)")
		lost.Delete()
		lost.vanishes()
		Eventually(lost.Workload().Get).Should(HaveField("Finalizers", BeEmpty()))

		running := submit(team, "running", "cpu=1", "metadata: {finalizers: [example.com/mine]}").runs()
		running.Delete()
		running.stops(corev1.PodFailed)
		team.Uses("cpu=0")
		Eventually(running.Get).Should(HaveField("Finalizers", ConsistOf("example.com/mine")))
	})

	It("is deleted with its Workload", func() {
		team := cluster.Team("cpu=1")
		running := submit(team, "running", "cpu=1").runs()
		waiting := submit(team, "waiting", "cpu=1")
		waiting.Workload().Delete()
		waiting.vanishes()
		running.Workload().Delete()
		running.Has("TerminationTarget=True WorkloadDeleted")
		running.stops(corev1.PodFailed)
		Eventually(running.Workloads).Should(BeEmpty())
	})

	It("follows edits of its queue and priority while it waits", func() {
		team := cluster.Team("cpu=1", preempts)
		submit(team, "low", "cpu=1").starts()
		waiting := submit(team, "waiting", "cpu=1", rig.WithLabel(kueue.QueueLabel, "nowhere"))
		waiting.Says("LocalQueueNotFound")
		waiting.Patch("%s", rig.WithLabel(kueue.QueueLabel, rig.Queue))
		waiting.Says("Waiting")
		waiting.Patch("%s", urgent)
		waiting.starts()
	})

	It("stays out of the queue until its admission gates are removed", func() {
		team := cluster.Team("cpu=1")
		p := submit(team, "gated", "cpu=1", rig.WithAnnotation(kueue.AdmissionGatedByAnnotation, "example.com/budget"))
		p.Says("AdmissionGated", "example.com/budget")
		p.Patch("metadata: {annotations: {%s: null}}", kueue.AdmissionGatedByAnnotation)
		p.starts()
	})

	It("gives back an admission that contradicts its node selector, and says so", func() {
		team := cluster.Team("cpu=1", "admissionChecksStrategy: {admissionChecks: [{name: placer}]}")
		check := rig.Create(cluster, &kueue.AdmissionCheck{ObjectMeta: metav1.ObjectMeta{Name: "placer"}, Spec: kueue.AdmissionCheckSpec{ControllerName: "example.com/placer"}})
		check.EditStatus(func(c *kueue.AdmissionCheck) {
			c.Status.Conditions = []metav1.Condition{{Type: "Active", Status: "True", Reason: "Active", LastTransitionTime: metav1.Now()}}
		})
		p := submit(team, "picky", "cpu=1", "spec: {nodeSelector: {zone: a}}")
		p.Says("AdmissionChecks")
		p.Workload().EditStatus(func(wl *kueue.Workload) {
			wl.Status.AdmissionChecks[0].State = kueue.CheckStateReady
			wl.Status.AdmissionChecks[0].PodSetUpdates = []kueue.PodSetUpdate{{Name: "main", NodeSelector: map[string]string{"zone": "b"}}}
		})
		p.Says("Blocked (FailedToStart)", "zone=b")
		team.Uses("cpu=0")
		Expect(p.Now()).To(beGated())
	})

	It("runs on a prebuilt Workload, unless it is larger", func() {
		team := cluster.Team("cpu=4")
		for _, name := range []string{"fits", "small"} {
			rig.Create(cluster, &kueue.Workload{ObjectMeta: team.Meta(name), Spec: kueue.WorkloadSpec{
				QueueName: rig.Queue, PodSets: []kueue.PodSet{{Name: "main", Count: 1, Template: rig.Template("cpu=1")}},
			}})
		}
		submit(team, "fits", "cpu=1", rig.WithLabel(kueue.PrebuiltWorkloadLabel, "fits")).starts()
		large := submit(team, "large", "cpu=2", rig.WithLabel(kueue.PrebuiltWorkloadLabel, "small"))
		large.Says("OutOfSync")
		Expect(large.Now()).To(beGated())
		team.Uses("cpu=1")
	})

	It("is not held below a Job that pays for it", func() {
		team := cluster.Team("cpu=1")
		job := team.Submit("parent", 1, "cpu=1", "spec: {template: {metadata: {labels: {kueue.x-k8s.io/queue-name: main}}}}").RunPods()
		Expect(job.Pods[0].Now()).To(And(Not(beGated()), HaveField("Finalizers", BeEmpty())))
	})

	It("takes its namespace's default queue, unless it belongs to something older", func() {
		team := cluster.Team("cpu=1")
		older := newStatefulSet(team, "older", 1)
		older.Labels = nil
		set := rig.Create(cluster, older)
		team.AddQueue("default", team.Name)
		Eventually(func() (*corev1.Pod, error) {
			p := &corev1.Pod{ObjectMeta: team.Meta(cluster.Name("unlabelled")), Spec: rig.Template("cpu=1").Spec}
			return p, try(p)
		}).Should(And(beGated(), HaveField("Labels", HaveKeyWithValue(kueue.QueueLabel, "default"))))

		set.Patch("spec: {replicas: 2}")
		Expect(podOf(set, 0).Now()).NotTo(beGated())
	})

	It("is refused when it cannot be held or counted", func() {
		team := cluster.Team("cpu=1")
		for fields, refusal := range map[string]OmegaMatcher{
			"spec: {nodeName: node}":                                       beRefused("spec.nodeName", "kubernetes.io/hostname"),
			rig.WithLabel(kueue.ManagedByKueueLabel, "false"):              beRefused(kueue.ManagedByKueueLabel, "Allot sets"),
			rig.WithLabel(kueue.QueueLabel, "Main_Queue"):                  beRefused(kueue.QueueLabel, "lower-case"),
			rig.WithLabel(kueue.PodGroupNameLabel, "g"):                    beRefused(kueue.PodGroupTotalCountAnnotation, "give the number"),
			rig.WithAnnotation(kueue.PodGroupTotalCountAnnotation, "2"):    beRefused(kueue.PodGroupNameLabel, "name the pod's group"),
			rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"):         beRefused(kueue.ElasticJobAnnotation, "remove the annotation"),
			rig.WithAnnotation(kueue.PodSetRequiredTopologyAnnotation, ""): beRefused("podset-required-topology", "must name a label"),
			inGroup("g", 0):        beRefused(kueue.PodGroupTotalCountAnnotation, "1 or more"),
			inGroup("Bad_Name", 1): beRefused(kueue.PodGroupNameLabel, "lower-case"),
		} {
			Expect(try(newPod(team, "bad", "cpu=1", fields))).To(refusal, fields)
		}
	})

	It("cannot be edited out of its admission", func() {
		team := cluster.Team("cpu=1")
		running, waiting := submit(team, "running", "cpu=1").starts(), submit(team, "waiting", "cpu=1")
		Expect(waiting.TryPatch("spec: {schedulingGates: []}")).To(beRefused("spec.schedulingGates", "once the pod has quota"))
		Expect(waiting.TryPatch("%s", inGroup("g", 1))).To(beRefused(kueue.PodGroupNameLabel, "create it anew"))
		Expect(running.TryPatch("metadata: {labels: {%s: null}}", kueue.ManagedByKueueLabel)).To(beRefused(kueue.ManagedByKueueLabel, "must stay"))
		Expect(running.TryPatch("%s", rig.WithLabel(kueue.QueueLabel, "other"))).To(beRefused(kueue.QueueLabel, "create it anew"))

		resize := func(requests string) error {
			next := running.Now()
			next.ResourceVersion, next.Spec.Containers[0].Resources.Requests = "", rig.Resources(requests)
			return cluster.Client.SubResource("resize").Update(context.Background(), next)
		}
		if cluster.AtLeast("1.33") { // No pod can be resized before that.
			Expect(resize("cpu=2")).To(beRefused("spec.containers", "cannot be resized"))
		}

		unmanaged := create(&corev1.Pod{ObjectMeta: team.Meta("unmanaged"), Spec: rig.Template("cpu=1").Spec})
		Expect(unmanaged.TryPatch("%s", rig.WithLabel(kueue.QueueLabel, rig.Queue))).To(beRefused(kueue.QueueLabel, "only from its creation"))
	})

	It("is the only kind of pod that needs the manager, and carries on once that is back", func() {
		team := cluster.Team("cpu=1")
		running, waiting := submit(team, "running", "cpu=1").runs(), submit(team, "waiting", "cpu=1")
		cluster.Crash(func() {
			create(&corev1.Pod{ObjectMeta: team.Meta("unlabelled"), Spec: rig.Template("cpu=1").Spec}).Patch("metadata: {labels: {a: b}}")
			system := newPod(team, "system", "cpu=1", rig.WithLabel(kueue.ManagedByKueueLabel, "true"), rig.WithAnnotation(kueue.RoleHashAnnotation, "copy"))
			system.Namespace = metav1.NamespaceSystem
			create(system)
			unlabelled := newDeployment(team, "unlabelled")
			unlabelled.Labels = nil
			rig.Create(cluster, unlabelled)

			Expect(try(newPod(team, "labelled", "cpu=1"))).To(MatchError(ContainSubstring("failed calling webhook")))
			Expect(try(newDeployment(team, "labelled"))).To(MatchError(ContainSubstring("failed calling webhook")))
			running.Patch("metadata: {labels: {a: b}, annotations: {c: d}}")
			running.ends(corev1.PodSucceeded)
		})
		waiting.starts()
		running.Workload().Has("Finished=True Succeeded")
		Expect(rig.Find(cluster, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "system"}}).Gone()).To(BeFalse())
	})
})
