//go:build e2e

package peer_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

const podKinds = "testdata/kinds.yaml"

// unsuited are the samples that Kueue does not know, or that do not make one Workload for each object and then keep still.
var unsuited = []string{"mpijob-v1", "cronjob", "deployment", "leaderworkerset", "pod", "pod-group", "statefulset"}

// Only Kubernetes' own controllers run here: the other kinds are admitted and started, but get no pods.
var _ = Describe("Every kind of job", Ordered, ContinueOnFailure, func() {
	var (
		s       *site
		samples []string
		jobs    []*unstructured.Unstructured
	)

	// workloads returns a namespace's, by the start of their names.
	workloads := func(ctx context.Context, namespace string) map[string]*kueue.Workload {
		var list kueue.WorkloadList
		Expect(s.Client.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
		byName := map[string]*kueue.Workload{}
		for i, wl := range list.Items {
			byName[strings.Join(strings.Split(wl.Name, "-")[:2], "-")] = &list.Items[i]
		}
		return byName
	}
	setQueue := func(ctx context.Context, namespace string, policy kueue.StopPolicy) {
		s.apply(ctx, `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: %[1]s, name: main}, spec: {clusterQueue: all, stopPolicy: %s}}`, namespace, policy)
	}
	submit := func(ctx context.Context, namespace string) {
		setQueue(ctx, namespace, kueue.None)
		count := 0
		for _, file := range samples {
			text := strings.ReplaceAll(string(must(os.ReadFile(file))), "team-a", namespace)
			s.apply(ctx, "%s", text)
			for _, object := range must(sandbox.Decode(text)) {
				if object.GetLabels()[kueue.QueueLabel] != "" {
					jobs, count = append(jobs, object), count+1
				}
			}
		}
		Eventually(ctx, func(g Gomega, ctx context.Context) {
			var admitted []string
			for name, wl := range workloads(ctx, namespace) {
				if wl.Status.Admission != nil {
					admitted = append(admitted, name)
				}
			}
			g.Expect(admitted).To(HaveLen(count))
		}).Should(Succeed())
	}
	// state changes if a manager stops or restarts a job, or replaces or rewrites its Workload.
	state := func(ctx context.Context) (facts []string) {
		for _, job := range jobs {
			Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(job), job)).To(Succeed())
			facts = append(facts, fmt.Sprint(job.GetKind(), " ", client.ObjectKeyFromObject(job), " generation ", job.GetGeneration()))
		}
		for _, namespace := range []string{"by-kueue", "by-allot"} {
			for _, wl := range workloads(ctx, namespace) {
				facts = append(facts, fmt.Sprint(client.ObjectKeyFromObject(wl), wl.UID, " generation ", wl.Generation, " holds quota: ", wl.Status.Admission != nil))
			}
			for _, pod := range (&team{site: s, name: namespace}).pods(ctx) {
				facts = append(facts, fmt.Sprint("pod ", client.ObjectKeyFromObject(&pod), pod.UID, " ", pod.Status.Phase, pod.DeletionTimestamp))
			}
		}
		return facts
	}
	move := func(ctx context.Context, heading string, to *deployment) {
		// These wait through the move, with the scheduling gates of the manager that is leaving.
		waiting := &team{site: s, name: "waiting-for-" + to.name}
		setQueue(ctx, waiting.name, kueue.Hold)
		s.apply(ctx, "%s", strings.ReplaceAll(string(must(os.ReadFile(podKinds))), "team-a", waiting.name))
		Eventually(ctx, workloads).WithArguments(waiting.name).Should(HaveLen(6))

		var before []string
		Eventually(ctx, func(ctx context.Context) bool {
			previous := before
			before = slices.Sorted(slices.Values(state(ctx)))
			return slices.Equal(previous, before)
		}).MustPassRepeatedly(10).Should(BeTrue(), "the cluster comes to rest")
		s.follow(ctx, heading)
		to.awaitLead(ctx)
		probe := s.team(ctx, "after-"+to.name, 1, "")
		probe.submit(ctx, "job-probe")
		Eventually(ctx, probe.holders).Should(HaveLen(1))
		Consistently(ctx, state).Should(ConsistOf(before))

		Expect(waiting.pods(ctx)).To(HaveEach(HaveField("Spec.SchedulingGates", Not(BeEmpty()))))
		setQueue(ctx, waiting.name, kueue.None)
		Eventually(ctx, func(ctx context.Context) (phases []string) {
			for _, pod := range waiting.pods(ctx) {
				phases = append(phases, fmt.Sprint(pod.Name, " ", pod.Status.Phase))
			}
			return phases
		}).Should(And(HaveLen(7), HaveEach(HaveSuffix(" Running"))))
	}

	BeforeAll(func(ctx context.Context) {
		s = startSite(ctx, sandbox.Options{CRDs: []*sandbox.Operator{sandbox.KubeRay, sandbox.TrainingOperator, sandbox.JobSet, sandbox.LWS, sandbox.Trainer}})
		// Kueue knows only mpi-operator's MPIJob.
		older := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "mpijobs.kubeflow.org"}}
		Eventually(ctx, s.Client.Delete).WithArguments(older).Should(MatchError(ContainSubstring("not found")))
		Expect(s.InstallCRDs(ctx, sandbox.MPIOperator)).To(Succeed())
		s.Client = must(client.NewWithWatch(s.Config, client.Options{Scheme: s.Client.Scheme()}))
		samples = slices.DeleteFunc(must(filepath.Glob(filepath.Join(s.Root, "config/samples/kinds/*.yaml"))), func(file string) bool {
			return slices.Contains(unsuited, strings.TrimSuffix(filepath.Base(file), ".yaml"))
		})
		samples = append(samples, podKinds)

		s.installKueue(ctx)
		s.apply(ctx, `
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: cpus}
spec: {nodeLabels: {sandbox.allot.dev/pool: cpu}, tolerations: [{key: example.com/spot, operator: Exists}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: all}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory, nvidia.com/gpu]
    flavors:
    - name: cpus
      resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: 1k}]`)
		submit(ctx, "by-kueue")
	})

	It("is left as Kueue started it", func(ctx context.Context) { move(ctx, "To Allot", s.allot) })

	It("gets an equivalent Workload from Allot", func(ctx context.Context) {
		submit(ctx, "by-allot")
		// What is made up for each object: names' random ends, hashes and UIDs.
		arbitrary := regexp.MustCompile(`kube-api-access-\w+|by-(kueue|allot)|[0-9a-f]{8}-[-0-9a-f]{27}|(web|store|model-0)-[-\w]+|(?m)(name|hash): "?[0-9a-f]{8}"?$`)
		describe := func(wl *kueue.Workload) []string {
			maps.DeleteFunc(wl.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "allot.dev/") })
			if len(wl.Annotations) == 0 {
				wl.Annotations = nil
			}
			withoutKnownDifferences(wl)
			text := must(yaml.Marshal(kueue.Workload{Spec: wl.Spec, ObjectMeta: metav1.ObjectMeta{
				Labels: wl.Labels, Annotations: wl.Annotations, Finalizers: wl.Finalizers, OwnerReferences: wl.OwnerReferences,
			}}))
			return strings.Split(arbitrary.ReplaceAllString(string(text), "*"), "\n")
		}
		theirs, ours := workloads(ctx, "by-kueue"), workloads(ctx, "by-allot")
		names := slices.Sorted(maps.Keys(theirs))
		Expect(slices.Sorted(maps.Keys(ours))).To(Equal(names))
		var differences strings.Builder
		for _, name := range names {
			if diff := cmp.Diff(describe(theirs[name]), describe(ours[name])); diff != "" {
				fmt.Fprintf(&differences, "%s (-Kueue +Allot):\n%s\n", name, diff)
			}
		}
		GinkgoWriter.Println("Compared:", names)
		if differences.Len() > 0 {
			Fail(differences.String())
		}
	})

	It("is left by Kueue as either started it", func(ctx context.Context) { move(ctx, "Back to Kueue", s.kueue) })
})

// withoutKnownDifferences removes what site/moving.md says the two managers write differently.
func withoutKnownDifferences(wl *kueue.Workload) {
	group := wl.Annotations["kueue.x-k8s.io/is-group-workload"] == "true" || wl.Annotations["kueue.x-k8s.io/job-owner-gvk"] != ""
	if group {
		wl.Finalizers, wl.OwnerReferences = nil, wl.OwnerReferences[:1]
		delete(wl.Labels, kueue.JobUIDLabel)
	}
	for i := range wl.Spec.PodSets {
		podSet := &wl.Spec.PodSets[i]
		if group {
			podSet.Template.ObjectMeta = metav1.ObjectMeta{}
		}
		podSet.Template.Spec.SchedulingGates = slices.DeleteFunc(podSet.Template.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool {
			return gate.Name == kueue.TopologySchedulingGate
		})
	}
}
