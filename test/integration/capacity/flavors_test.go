//go:build integration

package capacity_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var oneGPU = rig.WithPodSpec("containers: [{name: main, image: none, resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]")

// pools gives a team a new flavor for each quota, in that order, and returns their names.
func pools(team *rig.Team, quotas ...string) (names []string) {
	GinkgoHelper()
	var group kueue.ResourceGroup
	for _, quota := range quotas {
		name := cluster.Name("pool")
		cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %s}, "+
			"spec: {nodeLabels: {pool: %[1]s}}}", name)
		own := rig.Groups(quota, name)[0]
		group.CoveredResources, group.Flavors = own.CoveredResources, append(group.Flavors, own.Flavors...)
		names = append(names, name)
	}
	team.ClusterQueue.Edit(func(queue *kueue.ClusterQueue) { queue.Spec.ResourceGroups = []kueue.ResourceGroup{group} })
	Eventually(team.ClusterQueue.Get).Should(HaveField("Status.FlavorsUsage", ContainElement(
		HaveField("Name", BeEquivalentTo(names[0])))))
	return names
}

func runsIn(job *rig.Job, pool string) {
	GinkgoHelper()
	Eventually(job.Get).Should(And(
		Not(rig.BeSuspended()), HaveField("Spec.Template.Spec.NodeSelector", HaveKeyWithValue("pool", pool))))
}

var _ = Describe("A job gets another flavor", func() {
	It("when its pods did not get ready in the first, after a restart too", func() {
		team := cluster.Team("cpu=1")
		names := pools(team, "cpu=1", "cpu=1")
		job := team.Submit("train", 1, "cpu=1")
		wl := job.Workload()
		for _, pool := range []string{names[0], names[1]} {
			runsIn(job, pool)
			wl.EditStatus(func(wl *kueue.Workload) {
				admitted := meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadAdmitted)
				admitted.LastTransitionTime.Time = admitted.LastTransitionTime.Add(-time.Hour)
			})
			job.Says("Waiting (Backoff): ")
			if pool == names[0] {
				cluster.Crash()
			}
			wl.EditStatus(func(wl *kueue.Workload) { wl.Status.RequeueState.RequeueAt = new(metav1.Now()) })
		}
		runsIn(job, names[0])
	})

	It("when it is elastic, has no pods, and could not grow in the first", func() {
		team := cluster.Team("cpu=1")
		names := pools(team, "cpu=9 nvidia.com/gpu=0", "cpu=9 nvidia.com/gpu=2", "cpu=9 nvidia.com/gpu=4")
		submit := func(name string) *rig.Job {
			job := team.Submit(name, 0, "cpu=1", oneGPU,
				"spec: {completions: 100}", rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"))
			runsIn(job, names[1])
			return job
		}
		small, large := submit("small"), submit("large")
		large.Patch("spec: {parallelism: 4}")
		runsIn(large, names[2])
		small.Patch("spec: {parallelism: 2}")
		team.Uses("cpu=6 nvidia.com/gpu=6")
		runsIn(small, names[1])
	})
})

var _ = Describe("A flavor with a topology", func() {
	gpuNode := func(s site, name string) {
		s.add(name)
		rig.Find(cluster, s.node(name)).EditStatus(func(node *corev1.Node) {
			node.Status.Allocatable = rig.Resources("cpu=4 pods=9 nvidia.com/gpu=1")
		})
	}

	DescribeTable("runs a GPU job that asks for no placement, beside a plain flavor", func(groups func(string) []kueue.ResourceGroup) {
		s := newSite(byHost)
		s.ClusterQueue.Edit(func(queue *kueue.ClusterQueue) { queue.Spec.ResourceGroups = groups(s.Name) })
		gpuNode(s, "a1")
		job := s.Submit("train", 1, "cpu=1", oneGPU).Starts()
		Eventually(s.placement(job.Workload())).Should(Equal([]string{"a1"}))
		Expect(s.Submit("prepare", 1, "cpu=1").Starts().Now().Spec.Template.Spec.NodeSelector).To(BeEmpty())

		By("replacing its node")
		gpuNode(s, "a2")
		rig.Find(cluster, s.node("a1")).Delete()
		Eventually(pod(job, "first").Get).Should(
			HaveField("Spec.NodeSelector", HaveKeyWithValue(corev1.LabelHostname, s.Name+"a2")))
	},
		Entry("in one resource group", func(flavor string) []kueue.ResourceGroup {
			groups := rig.Groups("cpu=8 nvidia.com/gpu=2", flavor)
			groups[0].Flavors = append(groups[0].Flavors, rig.Groups("cpu=8 nvidia.com/gpu=0", rig.Flavor)[0].Flavors...)
			return groups
		}),
		Entry("in two", func(flavor string) []kueue.ResourceGroup {
			return append(rig.Groups("cpu=8", rig.Flavor), rig.Groups("nvidia.com/gpu=2", flavor)...)
		}))

	It("frees the node of a pod set that has succeeded, while the rest of its group runs on", func() {
		s := newSite(byHost)
		s.add("a1", "a2")
		podSets := []kueue.PodSet{podSet("leader", 1, "cpu=4", "none"), podSet("worker", 1, "cpu=4", "none")}
		for i := range podSets {
			podSets[i].TopologyRequest = &kueue.PodSetTopologyRequest{Required: new("rack"), PodSetGroupName: new("all")}
		}
		wl := submitWorkload(s.Team, "group", podSets...)
		Eventually(s.placement(wl)).Should(Equal([]string{"a1"}))
		next := s.Submit("next", 1, "cpu=4")
		next.Says("NoRoomOnNodes")
		wl.EditStatus(func(wl *kueue.Workload) {
			wl.Status.ReclaimablePods = []kueue.ReclaimablePod{{Name: "leader", Count: 1}}
		})
		Eventually(s.placement(next.Starts().Workload())).Should(Equal([]string{"a1"}))
	})

	It("frees the node of each pod that has done its work, and keeps those of the others", func() {
		s := newSite(byHost)
		s.add("a1", "a2")
		job := s.Submit("train", 2, "cpu=4", oneRack, "spec: {completions: 2}").Starts()
		seated := func(name, node string) rig.Ref[*corev1.Pod] {
			p := pod(job, name)
			Eventually(p.Get).Should(HaveField("Spec.NodeSelector", HaveKeyWithValue(corev1.LabelHostname, s.Name+node)))
			return p
		}
		quick, slow := seated("quick", "a1"), seated("slow", "a2")
		next := s.Submit("next", 1, "cpu=4")
		next.Says("NoRoomOnNodes")
		quick.EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
		job.EditStatus(func(job *batchv1.Job) {
			job.Status.StartTime, job.Status.Active, job.Status.Succeeded = new(metav1.Now()), 1, 1
		})
		Eventually(s.placement(next.Starts().Workload())).Should(Equal([]string{"a1"}))

		By("sending a pod that is made anew to the seat that is left")
		slow.Delete()
		seated("again", "a2")
	})
})
