//go:build integration

package multicluster_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// otherOrigin is that of a manager which the specs play, as Kueue would behave.
const otherOrigin = "another-manager"

// copyFor returns the YAML that makes a job the copy for a Workload.
func copyFor(workload string) string {
	return fmt.Sprintf("metadata: {labels: {%s: %s}, annotations: {%s: %s}}",
		kueue.MultiKueueOriginLabel, otherOrigin, kueue.PrebuiltWorkloadAnnotation, workload)
}

func withFields[T client.Object](obj T, fields ...string) T {
	GinkgoHelper()
	for _, text := range fields {
		Expect(yaml.UnmarshalStrict([]byte(text), obj)).To(Succeed())
	}
	return obj
}

// sendWorkload creates on the second worker the copy of a Workload whose pods request one CPU each.
func sendWorkload(team *rig.Team, name string, pods int32, fields ...string) rig.Ref[*kueue.Workload] {
	GinkgoHelper()
	wl := &kueue.Workload{ObjectMeta: team.Meta(name), Spec: kueue.WorkloadSpec{
		QueueName: rig.Queue, PodSets: []kueue.PodSet{{Name: kueue.DefaultPodSetName, Count: pods, Template: rig.Template("cpu=1")}},
	}}
	wl.Labels = map[string]string{kueue.MultiKueueOriginLabel: otherOrigin}
	return rig.Create(b.Cluster, withFields(wl, fields...))
}

func beBehindGate(name string) OmegaMatcher {
	return HaveField("Spec.SchedulingGates", ContainElement(HaveField("Name", name)))
}

func servingSet(team *rig.Team, name string, replicas int32, fields ...string) *appsv1.StatefulSet {
	GinkgoHelper()
	set := &appsv1.StatefulSet{ObjectMeta: team.Meta(name), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Template: rig.Template("cpu=1"), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
	}}
	set.Labels = map[string]string{kueue.QueueLabel: rig.Queue}
	set.Spec.Template.Labels = set.Spec.Selector.MatchLabels
	set.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyAlways
	return withFields(set, fields...)
}

// podOfSet creates a pod as the StatefulSet controller would.
func podOfSet(in *rig.Cluster, ref rig.Ref[*appsv1.StatefulSet], ordinal int) rig.Ref[*corev1.Pod] {
	GinkgoHelper()
	set := ref.Now()
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Namespace, pod.Name = set.Namespace, fmt.Sprintf("%s-%d", set.Name, ordinal)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	return rig.Create(in, pod)
}

func queuedPod(team *rig.Team, name string, fields ...string) *corev1.Pod {
	GinkgoHelper()
	pod := &corev1.Pod{ObjectMeta: team.Meta(name), Spec: rig.Template("cpu=1").Spec}
	pod.Labels = map[string]string{kueue.QueueLabel: rig.Queue}
	return withFields(pod, fields...)
}

func memberOf(group string, total int) string {
	return fmt.Sprintf(`metadata: {labels: {%s: %s}, annotations: {%s: "%d"}}`,
		kueue.PodGroupNameLabel, group, kueue.PodGroupTotalCountAnnotation, total)
}

var _ = Describe("A worker", func() {
	const preemptsLower = "preemption: {withinClusterQueue: LowerPriority}"
	newTeam := func(quota string, spec ...string) *rig.Team { return b.TeamNamed(manager.Name("team"), quota, spec...) }

	It("runs a copy on the nodes that its manager chose, labels its pods, and never reprices it", func() {
		team := newTeam("cpu=2")
		class := rig.Create(b.Cluster, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: team.Name}, Value: 999})
		wl := sendWorkload(team, "sent", 1, rig.WithAnnotation("allot.dev/priority-class-value", "100"),
			"spec: {priority: 100, priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: "+team.Name+"}}",
			"spec: {podSets: [{name: main, count: 1, template: {spec: {nodeSelector: {pool: spot}}}}]}")
		wl.Has("Admitted=True")

		job := team.Submit("train", 1, "cpu=1", copyFor("sent"), rig.WithLabel(kueue.WorkloadPriorityClassLabel, team.Name)).RunPods()
		Expect(job.Pods[0].Now().Labels).To(HaveKeyWithValue(kueue.MultiKueueWorkerWorkloadPodLabel, "true"))
		Expect(job.Pods[0].Now().Spec.NodeSelector).To(HaveKeyWithValue("pool", "spot"))

		class.Patch("value: 5")
		own := team.Submit("own", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, team.Name))
		Eventually(own.Workload().Get).Should(HaveField("Spec.Priority", HaveValue(BeEquivalentTo(5))))
		Expect(wl.Now()).To(And(HaveField("Generation", int64(1)), rig.HaveCondition("Admitted=True"), Not(rig.HaveCondition("Evicted=True"))))
	})

	It("lets a copy preempt only while its gate is open, and closes that at an eviction", func() {
		team := newTeam("cpu=1", preemptsLower)
		victim := team.Submit("victim", 1, "cpu=1").Starts()
		wl := sendWorkload(team, "sent", 1, "spec: {priority: 10, preemptionGates: [{name: "+kueue.MultiKueueControllerName+"}]}")
		wl.Has("BlockedOnPreemptionGates=True PreemptionGated")
		Expect(victim.Workload().Now()).NotTo(rig.HaveCondition("Evicted=True"))

		wl.EditStatus(func(wl *kueue.Workload) {
			wl.Status.PreemptionGates = []kueue.PreemptionGateState{{
				Name: kueue.MultiKueueControllerName, Position: kueue.PreemptionGatePositionOpen, LastTransitionTime: metav1.Now(),
			}}
		})
		victim.Stops()
		wl.Has("BlockedOnPreemptionGates=False QuotaReserved")

		By("giving up the quota of a copy that has no job yet, without waiting for its manager")
		sendWorkload(team, "urgent", 1, "spec: {priority: 20}").Has("Admitted=True")
		Expect(wl.Now()).To(rig.HaveCondition("Evicted=True Preempted"))
		Expect(wl.Now().Status.PreemptionGates).To(HaveExactElements(HaveField("Position", kueue.PreemptionGatePositionClosed)))
	})

	It("charges the terminating pods of a copy whose finalizer the manager has stripped", func() {
		team := newTeam("cpu=1")
		wl := sendWorkload(team, "sent", 1)
		job := team.Submit("train", 1, "cpu=1", copyFor("sent")).RunPods()
		next := team.Submit("next", 1, "cpu=1")

		job.Delete()
		job.DeletePods(600)
		wl.Patch("metadata: {finalizers: null}")
		wl.Delete()
		Expect(wl.Gone()).To(BeTrue())
		next.StaysHeld()
		job.RemovePods()
		next.Starts()
	})

	It("deletes the Workload of a copy that was deleted, which its manager would take for done if it finished", func() {
		team := newTeam("cpu=1")
		wl := sendWorkload(team, "sent", 1)
		job := team.Submit("train", 1, "cpu=1", copyFor("sent")).RunPods()
		job.Delete()
		job.DeletePods(600)
		Consistently(wl.Get).Should(rig.HaveCondition("QuotaReserved=True"))
		job.RemovePods()
		Eventually(wl.Gone).Should(BeTrue())
	})

	It("grows an elastic copy by the difference, and never resizes its Workloads itself", func() {
		team := newTeam("cpu=3")
		elastic := rig.WithAnnotation(kueue.ElasticJobAnnotation, "true")
		first := sendWorkload(team, "first", 2, elastic)
		job := team.Submit("train", 2, "cpu=1", copyFor("first"), elastic, "spec: {completions: 10}").RunPods()
		Eventually(job.Pods[1].Get).ShouldNot(beBehindGate(kueue.ElasticJobSchedulingGate))

		second := sendWorkload(team, "second", 3, elastic, rig.WithAnnotation(kueue.WorkloadSliceNameAnnotation, "first"),
			rig.WithAnnotation(kueue.WorkloadSliceReplacementForAnnotation, team.Name+"/first"))
		second.Has("Admitted=True")
		first.Has("Finished=True WorkloadSliceReplaced")
		team.Uses("cpu=3")

		job.Patch("{metadata: {annotations: {%s: second}}, spec: {parallelism: 4}}", kueue.PrebuiltWorkloadAnnotation)
		job.RunPods()
		Eventually(job.Pods[2].Get).ShouldNot(beBehindGate(kueue.ElasticJobSchedulingGate))
		Consistently(job.Pods[3].Get).Should(beBehindGate(kueue.ElasticJobSchedulingGate))
		Expect(job.Workloads()).To(And(HaveLen(2), HaveEach(HaveField("Generation", int64(1)))))
		Expect(job.Now()).NotTo(rig.BeSuspended())
	})

	It("keeps a StatefulSet's Workload until the set arrives, and makes none for a set that a manager sent", func() {
		team := newTeam("cpu=4")
		const name = "statefulset-db-5703c" // as Kueue derives it from the UID below
		sent := []string{copyFor(name), rig.WithAnnotation(kueue.MultiKueueOriginUIDAnnotation, "uid-1")}
		ofSet := fmt.Sprintf(`metadata: {annotations: {%s: "true", %s: "apps/v1, Kind=StatefulSet", %s: db}}`,
			kueue.IsGroupWorkloadAnnotation, kueue.JobOwnerGVKAnnotation, kueue.JobOwnerNameAnnotation)
		stale, wl := sendWorkload(team, "statefulset-db-00000", 2, ofSet), sendWorkload(team, name, 2, ofSet)
		wl.Has("Admitted=True")
		Consistently(wl.Get).ShouldNot(rig.HaveCondition("Finished=True"))

		set := rig.Create(b.Cluster, servingSet(team, "db", 2, sent...))
		pod := podOfSet(b.Cluster, set, 0)
		Eventually(pod.Get).ShouldNot(beBehindGate(kueue.AdmissionSchedulingGate))
		Expect(pod.Now().Annotations).To(HaveKeyWithValue(kueue.WorkloadAnnotation, name))
		Expect(stale.Now().OwnerReferences).To(BeEmpty())

		alone := rig.Create(b.Cluster, servingSet(team, "alone", 1, sent...))
		alone.Says("Waiting (WorkloadNotFound): the manager cluster has not sent")
		Expect(alone.Workloads()).To(BeEmpty())
	})

	It("gives a tenant nothing for the marks of a copy", func(ctx context.Context) {
		team := newTeam("cpu=3")
		rig.Create(b.Cluster, &rbacv1.Role{ObjectMeta: team.Meta("tenant"), Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{"", "apps", "batch"}, Resources: []string{"pods", "statefulsets", "jobs"}, Verbs: []string{"*"},
		}}})
		rig.Create(b.Cluster, &rbacv1.RoleBinding{
			ObjectMeta: team.Meta("tenant"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "tenant"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "tenant"}},
		})
		user, err := b.ClientFor("tenant")
		Expect(err).NotTo(HaveOccurred())
		tenant := &rig.Cluster{Sandbox: &sandbox.Sandbox{Client: user}}
		sendWorkload(team, "sent", 1, "spec: {priority: 1000}").Has("Admitted=True")
		sendWorkload(team, "group", 1, rig.WithAnnotation(kueue.IsGroupWorkloadAnnotation, "true")).Has("Admitted=True")

		By("refusing the origin label")
		refused := MatchError(ContainSubstring("only that manager may set it"))
		for _, obj := range []client.Object{
			team.NewJob("forged", 1, "cpu=1", copyFor("sent")), queuedPod(team, "forged", copyFor("sent")), servingSet(team, "forged", 1, copyFor("sent")),
		} {
			Eventually(user.Create).WithArguments(ctx, obj).Should(refused)
		}
		late := tenant.Submit(team.NewJob("late", 1, "cpu=1", copyFor("sent"), "spec: {suspend: true}", "metadata: {labels: null}",
			rig.WithLabel(kueue.MultiKueueOriginLabel, otherOrigin)))
		Expect(late.TryPatch("%s", rig.WithLabel(kueue.QueueLabel, rig.Queue))).To(refused)

		By("keeping a copy's Workload from a job or a pod that only names it")
		prebuilt := rig.WithAnnotation(kueue.PrebuiltWorkloadAnnotation, "sent")
		tenant.Submit(team.NewJob("named", 1, "cpu=1", prebuilt)).Says("Blocked (WorkloadNotFound)", "sent by a manager")
		rig.Create(tenant, queuedPod(team, "named", prebuilt)).Says("Blocked (WorkloadNotFound)", "sent by a manager")
		rig.Create(tenant, queuedPod(team, "member", memberOf("group", 1))).Says("Blocked (WorkloadNameConflict)")

		By("refusing managedBy in a queue that sends nothing on")
		Expect(user.Create(ctx, team.NewJob("left", 1, "cpu=1", "spec: {managedBy: "+kueue.MultiKueueControllerName+"}"))).
			To(MatchError(ContainSubstring("sends no jobs to one")))
	})
})
