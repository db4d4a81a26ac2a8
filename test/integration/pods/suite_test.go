//go:build integration

// Package pods_test tests the kinds that are held by gating pods. Nothing runs pods here:
// the specs play the kubelet, the scheduler and the controllers that make pods.
package pods_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func TestPods(t *testing.T) { rig.Run(t, "Pods") }

var cluster *rig.Cluster

var _ = BeforeSuite(func() {
	cluster = rig.Start(sandbox.Options{})
	rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 100})
})

var _ = BeforeEach(func() { cluster.Manager.LogOnFailure(GinkgoT()) })

var _ = AfterEach(func() {
	Expect(cluster.Manager.Log()).NotTo(ContainSubstring("is forbidden: User"), "the manager's rights must cover all that it does")
})

const preempts = "preemption: {withinClusterQueue: LowerPriority}"

var urgent = rig.WithLabel(kueue.WorkloadPriorityClassLabel, "urgent")

// with sets fields of an object, each given as YAML.
func with[T client.Object](obj T, fields ...string) T {
	GinkgoHelper()
	for _, text := range fields {
		Expect(yaml.UnmarshalStrict([]byte(text), obj)).To(Succeed())
	}
	return obj
}

func queued(team *rig.Team, name string) metav1.ObjectMeta {
	meta := team.Meta(name)
	meta.Labels = map[string]string{kueue.QueueLabel: rig.Queue}
	return meta
}

func newPod(team *rig.Team, name, requests string, fields ...string) *corev1.Pod {
	GinkgoHelper()
	return with(&corev1.Pod{ObjectMeta: queued(team, name), Spec: rig.Template(requests).Spec}, fields...)
}

func inGroup(name string, total int) string {
	return fmt.Sprintf("metadata: {labels: {%s: %s}, annotations: {%s: %q}}",
		kueue.PodGroupNameLabel, name, kueue.PodGroupTotalCountAnnotation, strconv.Itoa(total))
}

// servingTemplate has pods of one CPU.
func servingTemplate(name string) corev1.PodTemplateSpec {
	template := rig.Template("cpu=1")
	template.Labels, template.Spec.RestartPolicy = map[string]string{"app": name}, corev1.RestartPolicyAlways
	return template
}

func newStatefulSet(team *rig.Team, name string, replicas int32, fields ...string) *appsv1.StatefulSet {
	GinkgoHelper()
	return with(&appsv1.StatefulSet{ObjectMeta: queued(team, name), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Template: servingTemplate(name), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
	}}, fields...)
}

func newDeployment(team *rig.Team, name string, fields ...string) *appsv1.Deployment {
	GinkgoHelper()
	return with(&appsv1.Deployment{ObjectMeta: queued(team, name), Spec: appsv1.DeploymentSpec{
		Template: servingTemplate(name), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
	}}, fields...)
}

func try(obj client.Object) error { return cluster.Client.Create(context.Background(), obj) }

func beRefused(field, advice string) types.GomegaMatcher {
	return MatchError(And(ContainSubstring(field), ContainSubstring(advice)))
}

func beGated() types.GomegaMatcher {
	return HaveField("Spec.SchedulingGates", ContainElement(HaveField("Name", kueue.AdmissionSchedulingGate)))
}

// groupWorkload returns the Workload of the group "g".
func groupWorkload(team *rig.Team) rig.Ref[*kueue.Workload] {
	return rig.Find(cluster, &kueue.Workload{ObjectMeta: team.Meta("g")})
}

type pod struct{ rig.Ref[*corev1.Pod] }

func create(p *corev1.Pod) pod {
	GinkgoHelper()
	return pod{rig.Create(cluster, p)}
}

func submit(team *rig.Team, name, requests string, fields ...string) pod {
	GinkgoHelper()
	return create(newPod(team, name, requests, fields...))
}

func (p pod) starts() pod {
	GinkgoHelper()
	Eventually(p.Get).ShouldNot(beGated())
	return p
}

// runs waits for the pod's start, puts it on a node and reports it ready.
func (p pod) runs() pod {
	GinkgoHelper()
	binding := &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: "node"}}
	Expect(cluster.Client.SubResource("binding").Create(context.Background(), p.starts().Now(), binding)).To(Succeed())
	p.EditStatus(func(pod *corev1.Pod) {
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	})
	return p
}

func (p pod) ends(phase corev1.PodPhase) {
	GinkgoHelper()
	p.EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = phase })
}

// stops waits until the pod is being deleted, and does what its kubelet then would.
func (p pod) stops(phase corev1.PodPhase) {
	GinkgoHelper()
	Eventually(p.Get).Should(HaveField("DeletionTimestamp", Not(BeNil())))
	p.ends(phase)
	p.Delete(client.GracePeriodSeconds(0))
}

func (p pod) vanishes() {
	GinkgoHelper()
	Eventually(p.Gone).Should(BeTrue())
}

func (p pod) isLetGo() {
	GinkgoHelper()
	Eventually(p.Get).Should(HaveField("Finalizers", Not(ContainElement(kueue.PodFinalizer))))
}
