//go:build e2e

package story

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// A Team is one spec's namespace, with a ClusterQueue of the same name. Its
// flavor is the GPU nodes, which take only pods that got the flavor's toleration.
type Team struct {
	Name    string
	Cluster *sandbox.Sandbox

	cpus      int
	submitted []*Job
	history   *history
}

const queues = `
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: gpu-nodes}
spec:
  nodeLabels: {sandbox.allot.dev/pool: gpu}
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
  - coveredResources: [cpu, memory, ephemeral-storage, nvidia.com/gpu]
    flavors:
    - name: gpu-nodes
      resources:
      - {name: cpu, nominalQuota: %[2]d}
      - {name: memory, nominalQuota: 128Gi}
      - {name: ephemeral-storage, nominalQuota: 1Ti}
      - {name: nvidia.com/gpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {namespace: %[1]s, name: main}
spec: {clusterQueue: %[1]s}
`

// NewTeam gives a team so many CPUs, and plenty of all else. When the spec ends
// it deletes the team's jobs and expects that nothing of them stays, and that
// at no moment did the team's pods request more CPUs than it has.
func NewTeam(ctx context.Context, cluster *sandbox.Sandbox, cpus int) *Team {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}
	Expect(cluster.Client.Create(ctx, namespace)).To(Succeed())
	t := &Team{Name: namespace.Name, Cluster: cluster, cpus: cpus}
	Expect(cluster.Apply(ctx, fmt.Sprintf(queues, t.Name, cpus))).To(Succeed())
	t.history = record(cluster.Client, t.Name)
	DeferCleanup(t.leave)
	return t
}

func (t *Team) leave(ctx context.Context) {
	if CurrentSpecReport().Failed() {
		t.describe(ctx)
	}
	for _, job := range t.submitted {
		job.Delete(ctx)
	}
	Eventually(ctx, func() ([]corev1.Pod, error) {
		pods, err := t.Pods(ctx)
		for _, pod := range pods { // A failed spec may have left them unable to stop.
			if pod.Annotations[sandbox.StopAfter] == sandbox.Forever {
				t.annotate(ctx, &pod, sandbox.StopAfter, "0s")
			}
		}
		return pods, err
	}).Should(BeEmpty())
	Eventually(ctx, t.Workloads).Should(BeEmpty())
	Eventually(ctx, t.Reserved).Should(BeEmpty())
	for _, job := range t.submitted {
		Eventually(ctx, job.Exists).Should(BeFalse())
	}
	Expect(t.history.peakMilliCPUs()).To(BeNumerically("<=", 1000*t.cpus), "the most that the team's pods requested at once")
}

func (t *Team) describe(ctx context.Context) {
	for _, job := range t.submitted {
		if object, err := job.read(ctx); err == nil {
			GinkgoWriter.Printf("%s %s: %v\n  %v\n", object.GetKind(), object.GetName(), object.GetAnnotations(), object.Object["status"])
		}
	}
	table, _ := t.Cluster.Kubectl(ctx, "get", "workloads,jobs,pods,events", "-n", t.Name).CombinedOutput()
	GinkgoWriter.Println(string(table))
}

// Submit creates a job, labelled for the team's queue, with each of the annotations set to "true".
func (t *Team) Submit(ctx context.Context, manifest string, annotations ...string) *Job {
	GinkgoHelper()
	object := Object(manifest)
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{kueue.QueueLabel: "main"}))
	for _, key := range annotations {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: "true"}))
	}
	return t.Create(ctx, object)
}

// Create creates an object in the team's namespace, as it stands.
func (t *Team) Create(ctx context.Context, object *unstructured.Unstructured) *Job {
	GinkgoHelper()
	object.SetNamespace(t.Name)
	Expect(t.Cluster.Client.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
	return t.handle(object)
}

// Follow returns the handle of a job that something else has created.
func (t *Team) Follow(ctx context.Context, apiVersion, kind, name string) *Job {
	GinkgoHelper()
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	Expect(t.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: t.Name, Name: name}, object)).To(Succeed())
	return t.handle(object)
}

func (t *Team) handle(object *unstructured.Unstructured) *Job {
	job := &Job{Team: t, created: object}
	t.submitted = append(t.submitted, job)
	return job
}

// Occupy submits an urgent Job that needs all the team's CPUs.
func (t *Team) Occupy(ctx context.Context) *Job {
	GinkgoHelper()
	return t.Submit(ctx, fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {generateName: urgent-, labels: {kueue.x-k8s.io/priority-class: urgent}}
spec: {template: %s}`, Template("main", fmt.Sprint("cpu: ", t.cpus))))
}

// Pods lists all the team's pods.
func (t *Team) Pods(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := t.Cluster.Client.List(ctx, &list, client.InNamespace(t.Name))
	return list.Items, err
}

// Workloads lists all the team's Workloads.
func (t *Team) Workloads(ctx context.Context) ([]kueue.Workload, error) {
	var list kueue.WorkloadList
	err := t.Cluster.Client.List(ctx, &list, client.InNamespace(t.Name))
	return list.Items, err
}

// Reserved returns what the ClusterQueue says is taken.
func (t *Team) Reserved(ctx context.Context) (Amounts, error) {
	var queue kueue.ClusterQueue
	err := t.Cluster.Client.Get(ctx, client.ObjectKey{Name: t.Name}, &queue)
	amounts := Amounts{}
	for _, flavor := range queue.Status.FlavorsReservation {
		for _, resource := range flavor.Resources {
			amounts.add(corev1.ResourceList{resource.Name: resource.Total})
		}
	}
	return amounts, err
}

func (t *Team) annotate(ctx context.Context, object client.Object, key, value string) {
	GinkgoHelper()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	Expect(client.IgnoreNotFound(t.Cluster.Client.Patch(ctx, object, client.RawPatch(client.Merge.Type(), patch)))).To(Succeed())
}

// Object decodes one manifest.
func Object(manifest string) *unstructured.Unstructured {
	GinkgoHelper()
	objects, err := sandbox.Decode(manifest)
	Expect(err).NotTo(HaveOccurred())
	Expect(objects).To(HaveLen(1))
	return objects[0]
}

// Template returns, as one line of YAML, the template of a pod that runs until
// it is told to end. Limits are written as in "cpu: 1, memory: 1Gi".
func Template(container, limits string) string {
	return fmt.Sprintf(`{metadata: {annotations: {%s: %s}}, spec: {restartPolicy: Never, containers: [{name: %s, image: none, resources: {limits: {%s}}}]}}`,
		sandbox.RunFor, sandbox.Forever, container, limits)
}
