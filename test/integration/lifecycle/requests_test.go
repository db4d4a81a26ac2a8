//go:build integration

package lifecycle_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"allot.dev/allot/test/integration/internal/rig"
)

func charge(job *rig.Job) corev1.ResourceList {
	GinkgoHelper()
	return assignment(job.Workload()).ResourceUsage
}

// limited returns a container list whose resources are all limits, as extended ones must be.
func limited(resources string) string {
	return rig.WithPodSpec("containers: [{name: main, image: none, resources: {limits: {" + resources + "}}}]")
}

var _ = Describe("The charge", func() {
	under(shipped)

	It("counts init containers, sidecars, overhead and pods", func() {
		team := cluster.Team("cpu=20 pods=2", "stopPolicy: Hold")
		class := cluster.Name("runtime")
		job := team.Submit("train", 2, "", rig.WithPodSpec(`runtimeClassName: `+class+`,
 initContainers: [
  {name: a, image: none, resources: {requests: {cpu: 3}}},
  {name: sidecar, image: none, restartPolicy: Always, resources: {requests: {cpu: 1}}},
  {name: b, image: none, resources: {requests: {cpu: 4}}}],
 containers: [{name: c, image: none, resources: {limits: {cpu: 2}}}, {name: d, image: none, resources: {requests: {cpu: 500m}}}]`))
		requests := func(amounts string) {
			Eventually(job.Workload().Get).Should(HaveField("Status.ResourceRequests", ConsistOf(HaveField("Resources", rig.BeResources(amounts)))))
		}
		requests("cpu=10")
		rig.Create(cluster, &nodev1.RuntimeClass{ObjectMeta: named(class), Handler: "vm", Overhead: &nodev1.Overhead{PodFixed: rig.Resources("cpu=250m")}})
		requests("cpu=10500m")
		team.ClusterQueue.Patch("spec: {stopPolicy: None}")
		Expect(charge(job)).To(rig.BeResources("cpu=10500m pods=2"))
		team.Submit("third-pod", 1, "cpu=1").Says(waitingForQuota, "1 pods")
	})

	It("follows the namespace's LimitRange while a job waits, and not once it has started", func() {
		team := cluster.Team("cpu=4", "stopPolicy: Hold")
		limits := rig.Create(cluster, &corev1.LimitRange{ObjectMeta: team.Meta("limits"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, DefaultRequest: rig.Resources("cpu=500m"), Max: rig.Resources("cpu=1")},
		}}})
		large := team.Submit("large", 1, "", limited("cpu: 2"))
		large.Says("Blocked (InvalidRequests): ", "LimitRange", "at most 1")
		team.ClusterQueue.Patch("spec: {stopPolicy: None}")
		defaulted := team.Submit("defaulted", 2, "")
		Expect(charge(defaulted)).To(rig.BeResources("cpu=1"))

		limits.Delete()
		Expect(charge(large)).To(rig.BeResources("cpu=2"))
		team.Uses("cpu=3")
	})

	It("neither wraps nor goes negative", func() {
		cluster.Team("cpu=1E").Submit("small", 1, "cpu=1").Starts()

		team := cluster.Team("cpu=4 example.com/widget=4")
		wide := newWorkload(team, "wide", 1, "example.com/widget=4Ei")
		pod := &wide.Spec.PodSets[0].Template.Spec
		pod.Containers = append(pod.Containers, pod.Containers[0])
		pod.Containers[1].Name = "second"
		for _, wl := range []workloadRef{rig.Create(cluster, wide), rig.Create(cluster, newWorkload(team, "many", 1000, "cpu=9e15"))} {
			wl.Has("QuotaReserved=False Pending: NeverFits (ExceedsMaximumQuota)")
		}
		Expect(tryCreate(newWorkload(team, "negative", 1, "cpu=-4"))).To(MatchError(ContainSubstring("cpu")))
		rig.Create(cluster, newWorkload(team, "large", 1, "cpu=8")).Has("QuotaReserved=False Pending: NeverFits")
		team.Uses("cpu=0 example.com/widget=0")
	})
})

var _ = Describe("With exclusions and transformations, the charge", func() {
	under(`
resources:
  excludeResourcePrefixes: [ignored.example.com/]
  transformations:
  - {input: example.com/slice, strategy: Replace, outputs: {example.com/credits: 5}}
  - {input: cpu, outputs: {example.com/credits: 1}}
  - {input: example.com/ram, strategy: Replace, multiplyBy: ignored.example.com/gpu, outputs: {example.com/total: 1}}
integrations: {labelKeysToCopy: [project]}
`)

	It("is multiplied by a resource that is excluded", func() {
		team := cluster.Team("example.com/total=30")
		job := team.Submit("train", 1, "", limited("example.com/ram: 10, ignored.example.com/gpu: 3"))
		Expect(charge(job)).To(rig.BeResources("example.com/total=30"))
	})

	It("is what they make of the requests", func() {
		team := cluster.Team("cpu=10 example.com/credits=30")
		job := team.Submit("train", 2, "", limited("cpu: 2, example.com/slice: 2, ignored.example.com/fabric: 1"), rig.WithLabel("project", "x"), rig.WithLabel("other", "y"))
		Expect(charge(job)).To(rig.BeResources("cpu=4 example.com/credits=24"))
		Expect(job.Workload().Now().Labels).To(And(HaveKeyWithValue("project", "x"), Not(HaveKey("other"))))
		team.Submit("next", 1, "", limited("example.com/slice: 2")).Says(waitingForQuota, "10 example.com/credits")
	})
})

var _ = Describe("With IgnoreUndeclared and manageJobsWithoutQueueName,", func() {
	under(`
resources: {quotaCheckStrategy: IgnoreUndeclared}
manageJobsWithoutQueueName: true
managedJobsNamespaceSelector:
  matchExpressions:
  - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, allot-system, kube-public]}
`)

	It("a resource that the queue does not cover is neither checked nor recorded", func() {
		Expect(charge(cluster.Team("cpu=1").Submit("train", 1, "cpu=1 memory=1Ti").Starts())).To(rig.BeResources("cpu=1"))
	})

	It("a Job without a queue is held until it names one", func() {
		job := cluster.Team("cpu=1").Submit("train", 1, "cpu=1", unlabelled)
		job.Says("Blocked (LocalQueueNotFound): ", "queue-name")
		Expect(job.Now()).To(rig.BeSuspended())
		job.Patch("%s", inQueue(rig.Queue))
		job.Starts()
	})

	It("a Job outside the selected namespaces is not held, even with a queue label", func() {
		team := cluster.Team("cpu=1")
		outside := team.Submit("outside", 1, "cpu=1", "metadata: {namespace: kube-public}")
		team.Submit("marker", 1, "cpu=1").Starts()
		Expect(outside.Now()).NotTo(rig.BeSuspended())
		Expect(outside.Workloads()).To(BeEmpty())
	})
})
