//go:build integration

package pods_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A pod whose manifest is written again", func() {
	const placed = "spec: {nodeSelector: {disk: ssd}, tolerations: [{key: own, operator: Exists}]}"
	var team *rig.Team
	BeforeEach(func() {
		team = cluster.Team("cpu=1")
		cluster.Must(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: tainted},
  spec: {nodeLabels: {pool: tainted}, tolerations: [{key: pool, operator: Exists}]}}`)
		team.SetQuota("cpu=1", "tainted")
	})

	It("keeps its gate, finalizer, labels and placement when it is replaced", func() {
		running := submit(team, "running", "cpu=1", placed).starts()
		waiting := submit(team, "waiting", "cpu=1", placed)
		waiting.Says("Waiting")
		for _, p := range []pod{running, waiting} {
			before, manifest := p.Now(), newPod(team, p.Name, "cpu=1", placed)
			// The API server's own admission adds these only to a new pod.
			manifest.Spec.ServiceAccountName, manifest.Spec.Volumes = before.Spec.ServiceAccountName, before.Spec.Volumes
			manifest.Spec.Containers[0].VolumeMounts = before.Spec.Containers[0].VolumeMounts
			Expect(cluster.Client.Update(context.Background(), manifest)).To(Succeed())
			after := p.Now()
			after.ResourceVersion = before.ResourceVersion
			Expect(after).To(BeComparableTo(before))
		}
	})

	It("keeps its flavor's tolerations when a patch restates its own, and cannot drop its own", func() {
		running := submit(team, "running", "cpu=1", placed).starts()
		before := running.Now()
		running.Patch(placed)
		Expect(running.Now().Spec).To(BeComparableTo(before.Spec))
		Expect(running.TryPatch("spec: {nodeSelector: {disk: null}}")).To(MatchError(ContainSubstring("is invalid")))
	})
})

var _ = Describe("A pod with a container that has exited", func() {
	It("is missed only if that failed", func() {
		team := cluster.Team("cpu=1")
		manifest := newPod(team, "steps", "cpu=1")
		manifest.Spec.Containers = append(manifest.Spec.Containers, sidecar(""))
		p := create(manifest).runs()
		p.Workload().Has("PodsReady=True")
		exit := func(code int32) {
			p.EditStatus(func(pod *corev1.Pod) {
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{
					{Name: "main", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
					{Name: "proxy", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}},
				}
			})
		}
		exit(1)
		p.Workload().Has("PodsReady=False")
		exit(0)
		p.Workload().Has("PodsReady=True")
	})
})

var _ = Describe("A pod that waits", func() {
	It("is charged for what it asks now, and not for defaults that came after it", func() {
		team := cluster.Team("cpu=2 memory=1Gi")
		other := submit(team, "other", "cpu=2").starts()
		waiting := submit(team, "waiting", "cpu=2")
		waiting.Says("Waiting")
		smaller := waiting.Now()
		smaller.ResourceVersion, smaller.Spec.Containers[0].Resources.Requests = "", rig.Resources("cpu=1")
		if cluster.AtLeast("1.33") {
			Expect(cluster.Client.SubResource("resize").Update(context.Background(), smaller)).To(Succeed())
		}
		rig.Create(cluster, with(&corev1.LimitRange{ObjectMeta: team.Meta("defaults")},
			"spec: {limits: [{type: Container, defaultRequest: {memory: 2Gi}}]}"))
		Eventually(waiting.Workload().Get).Should(HaveField("Spec.PodSets", ConsistOf(
			HaveField("Template.Spec.Containers", BeComparableTo(waiting.Now().Spec.Containers)))))
		other.ends(corev1.PodSucceeded)
		requests := waiting.starts().Now().Spec.Containers[0].Resources.Requests
		team.Uses("cpu=" + requests.Cpu().String() + " memory=0")
	})
})
