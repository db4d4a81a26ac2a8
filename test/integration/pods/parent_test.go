//go:build integration

package pods_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// podOf creates a pod as the StatefulSet controller would.
func podOf(ref rig.Ref[*appsv1.StatefulSet], ordinal int, more ...corev1.Container) pod {
	GinkgoHelper()
	return create(madeBy(ref.Now(), ordinal, more...))
}

func madeBy(set *appsv1.StatefulSet, ordinal int, more ...corev1.Container) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	p.Namespace, p.Name = set.Namespace, fmt.Sprintf("%s-%d", set.Name, ordinal)
	p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	p.Spec.Containers = append(p.Spec.Containers, more...)
	return p
}

// scale goes through the subresource, which no webhook of ours sees.
func scale(ref rig.Ref[*appsv1.StatefulSet], replicas int32) {
	GinkgoHelper()
	set := ref.Now()
	body := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	Expect(cluster.Client.SubResource("scale").Update(context.Background(), set, client.WithSubResourceBody(body))).To(Succeed())
}

var _ = Describe("A StatefulSet", func() {
	It("is charged whole before its pods exist, and rewrites the count after a stay at 0", func() {
		team := cluster.Team("cpu=5")
		set := rig.Create(cluster, newStatefulSet(team, "db", 3))
		team.Uses("cpu=3")
		first := podOf(set, 0).runs()
		Expect(first.Now().Finalizers).To(BeEmpty())

		set.Patch("spec: {replicas: 0}")
		first.Delete()
		Consistently(team.Reserved).Should(rig.BeResources("cpu=3"))
		first.stops(corev1.PodFailed)
		set.Workload().Has("QuotaReserved=False OnHold")
		team.Uses("cpu=0")

		set.Patch("spec: {replicas: 5}")
		team.Uses("cpu=5")
	})

	It("is charged for a sidecar that its pods are given", func() {
		team := cluster.Team("cpu=4")
		set := rig.Create(cluster, newStatefulSet(team, "db", 2))
		team.Uses("cpu=2")
		podOf(set, 0, sidecar("cpu=500m")).starts()
		team.Uses("cpu=3")
	})

	It("changes its priority without a rollout", func() {
		team := cluster.Team("cpu=1", preempts)
		submit(team, "low", "cpu=1").starts()
		set := rig.Create(cluster, newStatefulSet(team, "db", 1))
		set.Says("Waiting")
		set.Patch("%s", urgent)
		set.Workload().Has("Admitted=True")
		Expect(set.Now().Generation).To(BeEquivalentTo(1))
	})

	It("refuses edits that its admission does not cover", func() {
		team := cluster.Team("cpu=4")
		set := rig.Create(cluster, newStatefulSet(team, "db", 2))
		Expect(set.TryPatch("%s", rig.WithPodSpec("containers: [{name: main, image: none, resources: {limits: {cpu: 2}}}]"))).
			To(beRefused("spec.template.spec", "create it anew"))
		Expect(set.TryPatch("metadata: {labels: null}")).To(beRefused(kueue.QueueLabel, "cannot be removed"))
		set.Patch("%s", rig.WithPodSpec("containers: [{name: main, image: newer, resources: {requests: {cpu: 1000m}}}]"))

		set.EditStatus(func(s *appsv1.StatefulSet) { s.Status.Replicas, s.Status.ReadyReplicas = 2, 2 })
		Expect(set.TryPatch("%s", rig.WithLabel(kueue.QueueLabel, "other"))).To(beRefused(kueue.QueueLabel, "scale to 0 first"))
		Expect(try(newStatefulSet(team, "pinned", 1, rig.WithPodSpec("nodeName: node")))).To(beRefused("spec.template.spec.nodeName", "select the node"))
	})
})

var _ = Describe("A Deployment", func() {
	It("hands its queue and priority to its pods, and has no Workload", func() {
		team := cluster.Team("cpu=1")
		deployment := rig.Create(cluster, newDeployment(team, "web", urgent))
		Expect(deployment.Now().Spec.Template.ObjectMeta).To(And(
			HaveField("Annotations", Equal(map[string]string{kueue.SuspendedByParentAnnotation: "deployment"})),
			HaveField("Labels", Equal(map[string]string{
				"app": "web", kueue.ManagedByKueueLabel: "true", kueue.QueueLabel: rig.Queue, kueue.WorkloadPriorityClassLabel: "urgent",
			}))))
		deployment.Patch("%s", rig.WithLabel(kueue.QueueLabel, "other"))
		Expect(deployment.Now().Spec.Template.Labels).To(HaveKeyWithValue(kueue.QueueLabel, "other"))
		deployment.Patch("spec: {replicas: 7}")
		Expect(deployment.Workloads()).To(BeEmpty())

		deployment.EditStatus(func(d *appsv1.Deployment) { d.Status.Replicas, d.Status.ReadyReplicas = 1, 1 })
		Expect(deployment.TryPatch("%s", rig.WithLabel(kueue.QueueLabel, rig.Queue))).To(beRefused(kueue.QueueLabel, "scale to 0 first"))
		Expect(deployment.TryPatch("metadata: {labels: {%s: null}}", kueue.QueueLabel)).To(beRefused(kueue.QueueLabel, "cannot be removed"))
	})
})

var _ = Describe("A LeaderWorkerSet", Ordered, func() {
	const template = "{spec: {containers: [{name: main, image: none, resources: {requests: {cpu: %d}}}]}}"
	createSet := func(team *rig.Team, group string) rig.Ref[*unstructured.Unstructured] {
		GinkgoHelper()
		objects, err := sandbox.Decode(fmt.Sprintf(`
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {namespace: %s, name: model, labels: {kueue.x-k8s.io/queue-name: main}}
spec: {replicas: 2, leaderWorkerTemplate: {%s}}`, team.Name, group))
		Expect(err).NotTo(HaveOccurred())
		return rig.Create(cluster, objects[0])
	}

	// The manager has been running without the CRD.
	DescribeTable("gets a Workload for each group, once its CRD is installed", func(ctx SpecContext, release *sandbox.Operator) {
		Expect(cluster.InstallCRDs(ctx, release)).To(Succeed())
		team := cluster.Team("cpu=8")
		set := createSet(team, fmt.Sprintf("size: 3, leaderTemplate: "+template+", workerTemplate: "+template, 2, 1))
		team.Uses("cpu=8")
		Expect(set.Workloads()).To(HaveExactElements(
			HaveField("Name", HavePrefix("leaderworkerset-model-0-")), HaveField("Name", HavePrefix("leaderworkerset-model-1-"))))
		Expect(set.Workloads()).To(HaveEach(HaveField("Spec.PodSets", HaveExactElements(
			And(HaveField("Name", BeEquivalentTo("leader")), HaveField("Count", int32(1))),
			And(HaveField("Name", BeEquivalentTo("worker")), HaveField("Count", int32(2)))))))

		set.Patch("spec: {replicas: 3}")
		set.Says("Waiting", "(group 2)")
		set.Patch("spec: {replicas: 1}")
		team.Uses("cpu=4")
		Eventually(set.Workloads).Should(HaveLen(1))
		set.Delete()
		team.Uses("cpu=0")
	}, Entry("0.4.2", sandbox.OldLWS), Entry("current", sandbox.LWS))

	It("refuses edits that a group's admission does not cover", func() {
		set := createSet(cluster.Team("cpu=8"), fmt.Sprintf("size: 2, workerTemplate: "+template, 1))
		Expect(set.TryPatch("spec: {leaderWorkerTemplate: {size: 3}}")).To(beRefused("spec.leaderWorkerTemplate.size", "create it anew"))
		Expect(set.TryPatch("spec: {leaderWorkerTemplate: {leaderTemplate: "+template+"}}", 1)).To(beRefused("leaderTemplate", "cannot be added"))
		Expect(set.TryPatch("spec: {leaderWorkerTemplate: {workerTemplate: "+template+"}}", 2)).To(beRefused("workerTemplate.spec", "requests"))
		set.Patch("%s", urgent)
		Expect(set.Now().GetGeneration()).To(BeEquivalentTo(1), "a new priority must not restart the pods")
	})
})
