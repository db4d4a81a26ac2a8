//go:build e2e

package story

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// A Team is one scene's namespace, with a ClusterQueue and a flavor of the same
// name. The flavor is the GPU nodes, which take only pods that got the flavor's toleration.
type Team struct {
	*Scene
	Name string

	cpus      int
	submitted []*Job
	history   *history
}

const queues = `
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: %[1]s}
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
    - name: %[1]s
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

// NewTeam gives a team so many CPUs, and plenty of all else. When the scene ends
// it deletes the team's jobs and expects that nothing of them stays, and that
// at no moment did the team's pods request more CPUs than it has.
func (s *Scene) NewTeam(ctx context.Context, cpus int) *Team {
	s.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}
	s.Expect(s.Cluster.Client.Create(ctx, namespace)).To(Succeed())
	t := &Team{Scene: s, Name: namespace.Name, cpus: cpus}
	t.Expect(s.Cluster.Apply(ctx, fmt.Sprintf(queues, t.Name, cpus))).To(Succeed())
	t.record()
	t.Cleanup(func() { t.leave(context.Background()) })
	return t
}

func (t *Team) leave(ctx context.Context) {
	if t.Failed() {
		t.describe(ctx)
	}
	for _, job := range t.submitted {
		job.Delete(ctx)
	}
	t.Eventually(ctx, func() ([]corev1.Pod, error) {
		pods, err := t.Pods(ctx)
		for _, pod := range pods { // A failed scene may have left them unable to stop.
			if pod.Annotations[sandbox.StopAfter] == sandbox.Forever {
				t.annotate(ctx, &pod, sandbox.StopAfter, "0s")
			}
		}
		return pods, err
	}).Should(BeEmpty())
	t.Eventually(ctx, t.Workloads).Should(BeEmpty())
	t.Eventually(ctx, t.Reserved).Should(BeEmpty())
	for _, job := range t.submitted {
		t.Eventually(ctx, job.Exists).Should(BeFalse())
	}
	t.expectWithinQuota()
}

func (t *Team) describe(ctx context.Context) {
	for _, job := range t.submitted {
		if object, err := job.read(ctx); err == nil {
			t.Logf("%s %s: %v\n  %v", object.GetKind(), object.GetName(), object.GetAnnotations(), object.Object["status"])
		}
	}
	table, _ := t.Cluster.Kubectl(ctx, "get", "workloads,jobs,pods,events", "-n", t.Name).CombinedOutput()
	t.Log(string(table))
}

// Submit creates a job, labelled for the team's queue, with each of the annotations set to "true".
func (t *Team) Submit(ctx context.Context, manifest string, annotations ...string) *Job {
	t.Helper()
	object := t.Object(manifest)
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{kueue.QueueLabel: "main"}))
	for _, key := range annotations {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: "true"}))
	}
	return t.Create(ctx, object)
}

// Create creates an object in the team's namespace, as it stands.
func (t *Team) Create(ctx context.Context, object *unstructured.Unstructured) *Job {
	t.Helper()
	object.SetNamespace(t.Name)
	t.Expect(t.Cluster.Client.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
	return t.handle(object)
}

// Follow returns the handle of a job that something else has created.
func (t *Team) Follow(ctx context.Context, apiVersion, kind, name string) *Job {
	t.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	t.Expect(t.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: t.Name, Name: name}, object)).To(Succeed())
	return t.handle(object)
}

func (t *Team) handle(object *unstructured.Unstructured) *Job {
	job := &Job{Scene: t.Scene, Team: t, created: object}
	t.submitted = append(t.submitted, job)
	return job
}

// Occupy submits an urgent Job that needs all the team's CPUs.
func (t *Team) Occupy(ctx context.Context) *Job {
	t.Helper()
	return t.Submit(ctx, fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {generateName: urgent-, labels: {kueue.x-k8s.io/priority-class: urgent}}
spec: {template: %s}`, Template("main", fmt.Sprint("cpu: ", t.cpus))))
}

// requireArch sets, or with nil removes, a second node label in the team's flavor.
func (t *Team) requireArch(ctx context.Context, arch *string) {
	t.Helper()
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"spec": {"nodeLabels": {corev1.LabelArchStable: arch}}})
	t.Expect(err).NotTo(HaveOccurred())
	flavor := &kueue.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: t.Name}}
	t.Expect(t.Cluster.Client.Patch(ctx, flavor, client.RawPatch(client.Merge.Type(), patch))).To(Succeed())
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
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	t.Expect(client.IgnoreNotFound(t.Cluster.Client.Patch(ctx, object, client.RawPatch(client.Merge.Type(), patch)))).To(Succeed())
}

// Object decodes one manifest.
func (s *Scene) Object(manifest string) *unstructured.Unstructured {
	s.Helper()
	objects, err := sandbox.Decode(manifest)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(objects).To(HaveLen(1))
	return objects[0]
}

// Sample decodes the objects in one of config/samples/kinds.
func (s *Scene) Sample(name string) []*unstructured.Unstructured {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.Cluster.Root, "config", "samples", "kinds", name+".yaml"))
	s.Expect(err).NotTo(HaveOccurred())
	objects, err := sandbox.Decode(string(text))
	s.Expect(err).NotTo(HaveOccurred())
	return objects
}

// Template returns, as one line of YAML, the template of a pod that runs until
// it is told to end. Limits are written as in "cpu: 1, memory: 1Gi".
func Template(container, limits string) string {
	return fmt.Sprintf(`{metadata: {annotations: {%s: %s}}, spec: {restartPolicy: Never, containers: [{name: %s, image: none, resources: {limits: {%s}}}]}}`,
		sandbox.RunFor, sandbox.Forever, container, limits)
}
