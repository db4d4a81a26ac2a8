//go:build integration

package pods_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func sidecar(requests string) corev1.Container {
	resources := corev1.ResourceRequirements{Requests: rig.Resources(requests)}
	return corev1.Container{Name: "proxy", Image: "none", Resources: resources}
}

func (p pod) runsOn() {
	GinkgoHelper()
	Expect(p.Now()).To(And(HaveField("DeletionTimestamp", BeNil()), Not(rig.HaveCondition("TerminationTarget"))))
}

// leaves deletes the pod as its controller would, and waits until it has gone.
func (p pod) leaves() {
	GinkgoHelper()
	p.Delete()
	p.stops(corev1.PodFailed)
	p.vanishes()
}

var _ = Describe("A StatefulSet that runs", func() {
	It("queues only the pods that it grows by, through a restart of the manager too", func() {
		team := cluster.Team("cpu=3")
		other := submit(team, "other", "cpu=1").runs()
		set := rig.Create(cluster, newStatefulSet(team, "db", 2))
		first, second := podOf(set, 0).runs(), podOf(set, 1).runs()
		original := set.Workload()

		cluster.Crash(func() { scale(set, 6) })
		third := podOf(set, 2)
		set.Says("NeverFits")
		scale(set, 3)
		third.Says("Waiting")
		set.Says("Waiting")
		Expect(third.Now()).To(beGated())
		original.Has("PodsReady=True")

		other.ends(corev1.PodSucceeded)
		third.runs()
		team.Uses("cpu=3")
		Eventually(set.Get).Should(HaveField("Annotations", Not(HaveKey(rig.StatusAnnotation))))
		second.runsOn()

		set.Patch("spec: {replicas: 1}")
		third.leaves()
		team.Uses("cpu=2")
		second.leaves()
		team.Uses("cpu=1")
		Eventually(set.Workloads).Should(ConsistOf(HaveField("Name", original.Name)))
		first.runsOn()
	})

	It("misses no pod that it no longer needs", func() {
		team := cluster.Team("cpu=2")
		set := rig.Create(cluster, newStatefulSet(team, "db", 2))
		podOf(set, 0).runs()
		second := podOf(set, 1).runs()
		set.Workload().Has("PodsReady=True")
		scale(set, 1)
		// Pods come by another watch, so their deletion could overtake the edit. A later StatefulSet cannot.
		rig.Create(cluster, newStatefulSet(cluster.Team("cpu=1"), "later", 1)).Workload()
		second.Delete()
		Consistently(set.Workload().Get).Should(rig.HaveCondition("PodsReady=True"))
		team.Uses("cpu=2")
	})

	It("moves its first ordinal without holding on to quota", func() {
		team := cluster.Team("cpu=3")
		set := rig.Create(cluster, newStatefulSet(team, "db", 2))
		first, second := podOf(set, 0).runs(), podOf(set, 1).runs()
		set.Patch("spec: {ordinals: {start: 1}}")
		podOf(set, 2).runs()
		team.Uses("cpu=3")
		first.leaves()
		team.Uses("cpu=2")
		second.runsOn()
	})

	It("queues a pod that comes back larger on its own", func() {
		team := cluster.Team("cpu=3")
		set := rig.Create(cluster, newStatefulSet(team, "db", 2))
		first, second := podOf(set, 0).runs(), podOf(set, 1).runs()
		first.leaves()
		first = podOf(set, 0, sidecar("cpu=2"))
		first.Says("Waiting", "cpu")
		team.Uses("cpu=1")
		team.SetQuota("cpu=4")
		first.starts()
		team.Uses("cpu=4")
		second.runsOn()
	})

	It("grows within the domain that its pods are required to share", func() {
		team := cluster.Team("cpu=9")
		addNode := func(name, rack, cpus string) {
			labels := map[string]string{"pool": team.Name, "rack": rack, corev1.LabelHostname: name}
			node := rig.Create(cluster, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
			node.Patch("spec: {taints: null}")
			node.EditStatus(func(n *corev1.Node) {
				n.Status.Allocatable = rig.Resources("pods=10 cpu=" + cpus)
				n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			})
		}
		addNode("a1", "a", "2")
		addNode("b1", "b", "1")
		cluster.Must(`
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: racks},
 spec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: racked},
 spec: {nodeLabels: {pool: %s}, topologyName: racks}}`, team.Name)
		team.SetQuota("cpu=9", "racked")
		set := rig.Create(cluster, newStatefulSet(team, "db", 2,
			fmt.Sprintf("spec: {template: {metadata: {annotations: {%s: rack}}}}", kueue.PodSetRequiredTopologyAnnotation)))
		first := podOf(set, 0).starts()
		podOf(set, 1).starts()

		scale(set, 3)
		third := podOf(set, 2)
		third.Says("rack")
		addNode("a2", "a", "1")
		Eventually(third.Get).Should(HaveField("Spec.NodeSelector", HaveKeyWithValue(corev1.LabelHostname, "a2")))
		first.runsOn()
	})
})

var _ = Describe("A StatefulSet that waits", func() {
	It("follows its pods' size both ways, and its template's priority class", func() {
		team := cluster.Team("cpu=1")
		submit(team, "other", "cpu=1").starts()
		set := rig.Create(cluster, newStatefulSet(team, "db", 1))
		large := podOf(set, 0, sidecar("cpu=5"))
		set.Says("NeverFits")
		large.Delete()
		large.vanishes()
		podOf(set, 0)
		set.Says("Waiting")

		cluster.Must("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: database}, value: 7}")
		set.Patch("%s", rig.WithPodSpec("priorityClassName: database"))
		Eventually(set.Workload().Get).Should(HaveField("Spec.Priority", HaveValue(BeEquivalentTo(7))))
	})

	It("is admitted anew if a LimitRange makes its pods larger than its admission", func() {
		team := cluster.Team("cpu=4")
		set := newStatefulSet(team, "db", 2)
		set.Spec.Template.Spec.Containers[0].Resources.Requests = nil
		limits := rig.Create(cluster, with(&corev1.LimitRange{ObjectMeta: team.Meta("defaults")},
			"spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}"))
		created := rig.Create(cluster, set)
		team.Uses("cpu=2")
		limits.Patch("spec: {limits: [{type: Container, defaultRequest: {cpu: 2}}]}")
		large := created.Now()
		large.Spec.Template.Spec.Containers[0].Resources.Requests = rig.Resources("cpu=2")
		create(madeBy(large, 0)).starts()
		team.Uses("cpu=4")
	})
})
