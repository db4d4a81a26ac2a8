//go:build integration

package kinds_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

const (
	group       = "/spec/rayClusterSpec/workerGroupSpecs/0"
	oneCPU      = "/template/spec/containers/0/resources: {requests: {cpu: 1}}"
	elastic     = `/metadata/annotations: {kueue.x-k8s.io/elastic-job: "true"}`
	rayJobTotal = "cpu=5500m ephemeral-storage=0 memory=18632Mi nvidia.com/gpu=2"
)

// clusterOf returns the RayCluster that KubeRay would make for a RayJob.
func clusterOf(team *rig.Team, rayJob *unstructured.Unstructured) *unstructured.Unstructured {
	made := sample(team, "raycluster")
	made.SetAnnotations(rayJob.GetAnnotations())
	made.Object["spec"], _, _ = unstructured.NestedMap(rayJob.Object, "spec", "rayClusterSpec")
	made.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(rayJob, rayJob.GroupVersionKind())})
	return made
}

var _ = Describe("A RayJob", func() {
	It("starts, stops and ends", func() {
		team := cluster.Team(plenty)
		j := goesRound(team, sample(team, "rayjob"), rayJobTotal)
		j.reports("jobDeploymentStatus: Complete, jobStatus: SUCCEEDED")
		j.Workload().Has("Finished=True Succeeded")
	})

	It("pays for every host and for the sidecar that submits it", func() {
		team := cluster.Team("cpu=9 memory=100Gi")
		j := submit(sample(team, "rayjob", "/spec/submissionMode: SidecarMode", group+"/numOfHosts: 4", group+oneCPU))
		j.Workload().Has("QuotaReserved=False")
		Expect(j.Now()).To(Satisfy(held))
		team.SetQuota("cpu=9500m memory=100Gi")
		j.starts()
		team.Uses("cpu=9500m memory=4296Mi")
	})

	It("gives its quota to the next job when KubeRay finds it invalid", func() {
		team := cluster.Team("cpu=2 memory=100Gi")
		j := submit(sample(team, "rayjob", "/spec/submissionMode: HTTPMode", group+"/replicas: 1", group+oneCPU, group+"/rayStartParams: {labels: a}")).starts()
		next := team.Submit("next", 2, "cpu=1")
		next.Workload().Has("QuotaReserved=False")
		j.reports("jobDeploymentStatus: ValidationFailed, message: labels is not supported")
		j.Workload().Has("Finished=True Failed: labels is not supported")
		next.Starts()
	})

	It("is ready while it waits for its user, and is moved on to Suspending when it is evicted then", func() {
		team := cluster.Team(plenty)
		j := submit(sample(team, "rayjob", "/spec/submissionMode: InteractiveMode")).starts()
		j.reports("jobDeploymentStatus: Waiting")
		j.Workload().Has("PodsReady=True")
		j.Workload().Patch("spec: {active: false}")
		Eventually(j.Get).Should(HaveField("Object", HaveKeyWithValue("status", HaveKeyWithValue("jobDeploymentStatus", "Suspending"))))
		j.reports("jobDeploymentStatus: Suspended")
		Eventually(j.spec).Should(Equal(j.created.Object["spec"]))
	})

	It("follows what the autoscaler does to its cluster", func() {
		team := cluster.Team("cpu=10 memory=100Gi")
		j := submit(sample(team, "rayjob", elastic, "/spec/submissionMode: HTTPMode", "/spec/rayClusterSpec/enableInTreeAutoscaling: true", group+oneCPU)).starts()
		team.Uses("cpu=3500m memory=3Gi")

		running := j.Now()
		child := submit(clusterOf(team, running))
		j.reports("jobDeploymentStatus: Running, rayClusterName: " + child.Name)
		scale := func(replicas int64) {
			child.Edit(func(obj *unstructured.Unstructured) {
				groups, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "workerGroupSpecs")
				groups.([]any)[0].(map[string]any)["replicas"] = replicas
			})
		}
		scale(4)
		team.Uses("cpu=5500m memory=3584Mi")
		scale(1)
		team.Uses("cpu=2500m memory=2816Mi")
		Expect(j.Now().GetGeneration()).To(Equal(running.GetGeneration()))
		Expect(child.Workloads()).To(BeEmpty())
	})

	It("keeps its cluster under an admission of Kueue's, which leaves out the workers' init container", func() {
		team := cluster.Team(plenty)
		j := submit(sample(team, "rayjob", group+oneCPU)).starts()
		j.Workload().Patch("metadata: {annotations: {allot.dev/charged-pod-sets: null}}")
		child := submit(clusterOf(team, j.Now()))
		Consistently(child.Get).ShouldNot(Satisfy(held))
	})

	It("does not have its cluster held by a manager that is only starting", func(ctx context.Context) {
		team := cluster.Team(plenty)
		made := clusterOf(team, submit(sample(team, "rayjob")).starts().Now())
		cluster.Manager.Kill()
		started := make(chan error, 1)
		go func() { started <- cluster.Manager.Start(ctx) }()
		Eventually(func() error { return cluster.Client.Create(ctx, made) }).WithPolling(time.Millisecond).Should(Succeed())
		Expect(<-started).To(Succeed())
		Expect(made).NotTo(Satisfy(held))
	})

	It("is not held when it uses an existing cluster", func() {
		team := cluster.Team(plenty)
		j := submit(sample(team, "rayjob", "/spec: {entrypoint: ls, clusterSelector: {ray.io/cluster: shared}}"))
		submit(sample(team, "raycluster")).starts()
		Expect(j.Now()).NotTo(Satisfy(held))
		Expect(j.Workloads()).To(BeEmpty())
	})

	DescribeTable("is refused with the field and the fix",
		func(ctx context.Context, edit, message string) {
			Expect(cluster.Client.Create(ctx, sample(cluster.Namespace(), "rayjob", edit))).To(MatchError(MatchRegexp(message)))
		},
		Entry("an overlong name", "/metadata/name: "+strings.Repeat("a", 49), `metadata\.name.*at most 47`),
		Entry("a cluster that outlives it", "/spec/shutdownAfterJobFinishes: false", `spec\.shutdownAfterJobFinishes.*must be true`),
		Entry("a group with the head's name", group+"/groupName: head", `workerGroupSpecs\[0\].*rename one`),
		Entry("too many pods", group+"/numOfHosts: 2147483647", `workerGroupSpecs\[0\].*from 0 to 2147483647`),
	)
})

var _ = Describe("A RayCluster", func() {
	It("is charged its minimum when it asks for fewer workers", func() {
		team := cluster.Team(plenty)
		goesRound(team, sample(team, "raycluster", "/spec/workerGroupSpecs/0/minReplicas: 3"), "cpu=7 ephemeral-storage=0 memory=26Gi nvidia.com/gpu=3")
	})

	It("pays for its autoscaler", func() {
		team := cluster.Team(plenty)
		submit(sample(team, "raycluster", elastic, "/spec/enableInTreeAutoscaling: true")).starts()
		team.Uses("cpu=5500m ephemeral-storage=0 memory=18944Mi nvidia.com/gpu=2")
	})

	It("keeps its flavor and its gate when kubectl applies an edit, and queues again if that moves it", func(ctx context.Context) {
		cluster.Must(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot},
  spec: {nodeLabels: {pool: spot}, tolerations: [{key: spot, operator: Exists}]}}`)
		team := cluster.Team(plenty)
		team.SetQuota(plenty, "spot")
		const workers, ownToleration = "/spec/workerGroupSpecs/0", "/template/spec/tolerations: [{key: own, operator: Exists}]"
		apply := func(edits ...string) (string, error) {
			obj := sample(team, "raycluster", append(edits, elastic, workers+ownToleration, "/spec/headGroupSpec"+ownToleration)...)
			command := cluster.Kubectl(ctx, "apply", "-f", "-")
			command.Stdin = bytes.NewReader(must(obj.MarshalJSON()))
			said, err := command.CombinedOutput()
			return string(said), err
		}
		must(apply())
		team.Uses("cpu=5 ephemeral-storage=0 memory=18Gi nvidia.com/gpu=2")
		j := job{Ref: rig.Find(cluster, sample(team, "raycluster"))}.starts()
		started := string(must(yaml.Marshal(j.spec())))

		must(apply())
		Expect(yaml.Marshal(j.spec())).To(MatchYAML(started))
		for _, replicas := range []int{3, 4} { // the second time, the Workload that started it has been replaced
			must(apply(fmt.Sprint(workers, "/replicas: ", replicas)))
			Expect(yaml.Marshal(j.spec())).To(MatchYAML(strings.Replace(started, "replicas: 2", fmt.Sprint("replicas: ", replicas), 1)))
			team.Uses(fmt.Sprintf("cpu=%d ephemeral-storage=0 memory=%dGi nvidia.com/gpu=%d", 1+2*replicas, 2+8*replicas, replicas))
		}

		must(apply(workers + "/template/spec/nodeSelector: {pool: dear}"))
		Expect(j.Now()).To(Satisfy(held))
		team.Uses("cpu=0 ephemeral-storage=0 memory=0 nvidia.com/gpu=0")
	})

	It("that cannot be counted says so, and holds up no other job", func() {
		team := cluster.Team(plenty)
		// The manager's own writes skip the webhooks, as did jobs that are older than they are.
		asManager := must(cluster.ClientFor("system:serviceaccount:" + sandbox.ManagerNamespace + ":" + sandbox.ManagerServiceAccount))
		odd := submit(sample(team, "raycluster", "/metadata/labels: {}", `/spec/headGroupSpec/template/spec/containers/0/resources/limits/cpu: "1e-999999999"`))
		labelled := odd.Now()
		labelled.SetLabels(sample(team, "raycluster").GetLabels())
		Expect(asManager.Patch(context.Background(), labelled, client.MergeFrom(odd.created))).To(Succeed())
		odd.Says("resources.limits.cpu", "out of range")
		Eventually(odd.Get).Should(Satisfy(held))
		submit(sample(team, "rayjob")).starts()
	})
})

var _ = Describe("On the CRDs of KubeRay 1.1", Ordered, func() {
	BeforeAll(func(ctx context.Context) {
		Expect(cluster.InstallCRDs(ctx, sandbox.OldKubeRay)).To(Succeed())
		DeferCleanup(func(ctx context.Context) { Expect(cluster.InstallCRDs(ctx, sandbox.KubeRay)).To(Succeed()) })
	})
	DescribeTable("a job starts and stops",
		func(name, charge string) {
			team := cluster.Team(plenty)
			goesRound(team, sample(team, name), charge)
		},
		Entry(nil, "raycluster", "cpu=5 ephemeral-storage=0 memory=18Gi nvidia.com/gpu=2"),
		Entry(nil, "rayjob", rayJobTotal),
		Entry(nil, "rayservice", "cpu=5 ephemeral-storage=0 memory=20Gi nvidia.com/gpu=2"),
	)
})
