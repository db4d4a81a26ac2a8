package trainjob

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/store"
)

type objects []*unstructured.Unstructured

func (o objects) Get(kind schema.GroupKind, key store.Key) *unstructured.Unstructured {
	for _, obj := range o {
		if obj.GetKind() == kind.Kind && store.KeyOf(obj) == key {
			return obj
		}
	}
	return nil
}

func (objects) Owned(schema.GroupKind, client.Object) []*unstructured.Unstructured { return nil }

func object(format string, args ...any) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), obj); err != nil {
		panic(err)
	}
	return obj
}

func runtimeOf(policy, jobSet string) *unstructured.Unstructured {
	return object(`{kind: ClusterTrainingRuntime, metadata: {name: r}, spec: {mlPolicy: %s, template: {spec: {%s}}}}`, policy, jobSet)
}

// replicated has one container, which requests 1 CPU and 1Gi, and tolerates "runtime".
func replicated(name, step, more string) string {
	container := node
	if strings.HasSuffix(step, "initializer") {
		container = step
	}
	return fmt.Sprintf(`{name: %s, template: {metadata: {labels: {%s: %q}}, spec: {template: {spec: {tolerations: [{key: runtime}],
	  containers: [{name: %s, image: base, resources: {requests: {cpu: 1, memory: 1Gi}}}]}}}}, %s}`, name, stepLabel, step, container, more)
}

func list(replicated ...string) string {
	return "replicatedJobs: [" + strings.Join(replicated, ",") + "]"
}

var torch = runtimeOf("{numNodes: 2}", list(replicated(node, trainerStep, "")))

func jobOf(spec, status string, related ...*unstructured.Unstructured) jobs.Job {
	return Kind{}.Job(object(`{kind: TrainJob, metadata: {namespace: ns, name: j, uid: u, resourceVersion: "1"},
	  spec: {runtimeRef: {name: r}, %s}, status: {%s}}`, spec, status), objects(related))
}

func sizes(podSets []kueue.PodSet) string {
	var words []string
	for _, p := range podSets {
		requests := p.Template.Spec.Containers[0].Resources.Requests
		words = append(words, fmt.Sprintf("%s=%dx%s/%s", p.Name, p.Count, requests.Cpu(), requests.Memory()))
	}
	return strings.Join(words, " ")
}

func TestSizes(t *testing.T) {
	mpi := list(replicated("launcher", trainerStep, ""), replicated(node, "", ""))
	const resources = "resourcesPerNode: {requests: {cpu: 4}}"
	for name, c := range map[string]struct {
		runtime                  *unstructured.Unstructured
		trainer, listed, charged string
	}{
		"the runtime's size":        {torch, "", "node=2x1/1Gi", "node=2x1/1Gi"},
		"resources merge by key":    {torch, "numNodes: 3, " + resources, "node=3x4/0", "node=3x4/1Gi"},
		"no policy, so no resource": {runtimeOf("null", list(replicated(node, trainerStep, ""))), resources, "node=1x4/0", "node=1x1/1Gi"},
		"MPI sizes its workers":     {runtimeOf("{mpi: {}}", mpi), "numNodes: 3, " + resources, "launcher=1x4/0 node=3x1/1Gi", "launcher=1x4/1Gi node=3x1/1Gi"},
		"MPI's launcher as a node": {runtimeOf("{mpi: {runLauncherAsNode: true}}", mpi), "numNodes: 3, " + resources,
			"launcher=1x4/0 node=2x4/0", "launcher=1x4/1Gi node=2x4/1Gi"},
		"MPI always has a worker": {runtimeOf("{mpi: {runLauncherAsNode: true}}", mpi), "numNodes: 1",
			"launcher=1x1/1Gi node=1x1/1Gi", "launcher=1x1/1Gi node=1x1/1Gi"},
		"only a step has one replica": {runtimeOf("{}", list(replicated("data", datasetStep, "replicas: 3"), replicated("other", "", "replicas: 3"))),
			"numNodes: 5", "data=1x1/1Gi other=3x1/1Gi", "data=1x1/1Gi other=3x1/1Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			g, job := NewWithT(t), jobOf("trainer: {"+c.trainer+"}", "", c.runtime)
			g.Expect(job.Validate()).To(BeEmpty())
			g.Expect(sizes(job.PodSets())).To(Equal(c.listed))
			g.Expect(sizes(job.Charged())).To(Equal(c.charged))
		})
	}
}

func TestTheJobsSettingsReachItsContainers(t *testing.T) {
	g := NewWithT(t)
	podSets := jobOf(`trainer: {image: own, args: [fast], env: [{name: A, value: b}]}, initializer: {model: {storageUri: "s3://m", secretRef: {name: s}}}`, "",
		runtimeOf("{}", list(replicated("model", modelStep, ""), replicated(node, trainerStep, "")))).PodSets()
	g.Expect(podSets[0].Template.Spec.Containers[0]).To(And(HaveField("Image", "base"),
		HaveField("Env", []corev1.EnvVar{{Name: "STORAGE_URI", Value: "s3://m"}}), HaveField("EnvFrom", HaveLen(1))))
	g.Expect(podSets[1].Template.Spec.Containers[0]).To(And(HaveField("Image", "own"),
		HaveField("Args", []string{"fast"}), HaveField("Env", []corev1.EnvVar{{Name: "A", Value: "b"}})))
}

func snapshotOf(owner, text string) *unstructured.Unstructured {
	return object(`{kind: ConfigMap, metadata: {namespace: ns, name: j-runtime-snapshot, ownerReferences: [{uid: %s, controller: true}]}, data: {runtime: %q}}`, owner, text)
}

func TestOnlyTheJobsOwnSnapshotGoesBeforeTheRuntime(t *testing.T) {
	g := NewWithT(t)
	text, err := yaml.Marshal(runtimeOf("{numNodes: 7}", list(replicated(node, trainerStep, ""))))
	g.Expect(err).NotTo(HaveOccurred())
	snapshot := snapshotOf("u", string(text))
	g.Expect(sizes(jobOf("", "", torch, snapshot).Charged())).To(Equal("node=7x1/1Gi"))
	g.Expect(sizes(jobOf("", "", snapshot).Charged())).To(Equal("node=7x1/1Gi"))
	g.Expect(sizes(jobOf("", "", torch, snapshotOf("namesake", string(text))).Charged())).To(Equal("node=2x1/1Gi"))

}

func TestRefusals(t *testing.T) {
	for message, job := range map[string]jobs.Job{
		`spec.runtimeRef.name: Invalid value: "r": there is no such ClusterTrainingRuntime`: jobOf("", ""),
		"has no replicated jobs":                 jobOf("", "", runtimeOf("{}", "")),
		"two replicated jobs named a":            jobOf("", "", runtimeOf("{}", list(replicated("a", "", ""), replicated("A", "", "")))),
		"ConfigMap j-runtime-snapshot":           jobOf("", "", torch, snapshotOf("u", "spec: 7")),
		"spec.trainer.numNodes":                  jobOf("trainer: {numNodes: 0}", "", torch),
		"spec: Invalid value: quantities must":   jobOf("trainer: {resourcesPerNode: {limits: {cpu: many}}}", "", torch),
		"limits.cpu: Invalid value: is out of":   jobOf("trainer: {resourcesPerNode: {limits: {cpu: '1e-999999999'}}}", "", torch),
		"cannot be read: spec.limits.cpu":        jobOf("", "", torch, snapshotOf("u", "spec: {limits: {cpu: '1e-999999999'}}")),
		"the runtime has no such replicated job": jobOf("runtimePatches: [{trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: x}]}}}}]", "", torch),
		"must be a ClusterTrainingRuntime or":    Kind{}.Job(object(`{kind: TrainJob, spec: {runtimeRef: {name: r, kind: Other}}}`), objects{torch}),
	} {
		NewWithT(t).Expect(job.Validate().ToAggregate()).To(MatchError(ContainSubstring(message)))
	}
}

func TestStartAndStop(t *testing.T) {
	g := NewWithT(t)
	job := jobOf(`suspend: true, unknown: kept, runtimePatches: [{manager: kueue.x-k8s.io/manager}, {manager: a.io/b, unknown: kept, trainingRuntimeSpec:
	  {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: {nodeSelector: {own: x}, tolerations: [{key: own}]}}}}}]}}}}]`, "", torch)
	step := func(state jobs.State) {
		t.Helper()
		next, _ := job.Toward(state)
		g.Expect(next).NotTo(BeNil())
		job = Kind{}.Job(next, objects{torch})
	}
	setActive := func(n int64) {
		obj, _ := job.Object().(*unstructured.Unstructured)
		obj.Object["status"] = map[string]any{"jobsStatus": []any{map[string]any{"name": node, "active": n}}}
		job = Kind{}.Job(obj, objects{torch})
	}
	original, placed := job.PodSets(), []kueue.PodSet{*job.PodSets()[0].DeepCopy()}
	template := &placed[0].Template
	template.Annotations, template.Spec.NodeSelector["pool"] = map[string]string{kueue.WorkloadAnnotation: "w"}, "gpu"
	template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{Key: "gpu"})
	start, stop := jobs.State{PodSets: placed}, jobs.State{Held: true, PodSets: original}

	step(start)
	g.Expect(job.Held()).To(BeTrue(), "the patch goes first")
	step(start)
	g.Expect(job.Held()).To(BeFalse())
	g.Expect(job.PodSets()).To(Equal(placed))
	g.Expect(job.Toward(start)).To(BeNil())

	setActive(1)
	step(stop)
	g.Expect(job.Held()).To(BeTrue())
	g.Expect(job.Toward(stop)).To(BeNil(), "Trainer would refuse")
	setActive(0)
	step(stop)
	g.Expect(job.PodSets()).To(Equal(original))
	g.Expect(job.Toward(stop)).To(BeNil())
	g.Expect(strings.Count(fmt.Sprint(job.Object()), "unknown:kept")).To(Equal(2))
}

func TestProgress(t *testing.T) {
	stages := list(replicated("data", datasetStep, ""), replicated(node, trainerStep, "dependsOn: [{name: data}]"))
	const training = "jobsStatus: [{name: data, succeeded: 1}, {name: node, active: 1}]"
	for _, c := range []struct {
		jobSet, status string
		want           jobs.Progress
	}{
		{stages, "", jobs.Progress{}},
		{stages, "jobsStatus: [{name: data, active: 1, ready: 1}, {name: node}]", jobs.Progress{Active: true, Ready: true}},
		{stages, training, jobs.Progress{Active: true, Reclaimable: []kueue.ReclaimablePod{{Name: "data", Count: 1}}}},
		{stages + ", failurePolicy: {maxRestarts: 1}", training, jobs.Progress{Active: true}},
		{stages, `conditions: [{type: Complete, status: "True"}]`, jobs.Progress{End: &jobs.End{Reason: "Succeeded", Message: "The job succeeded"}}},
		{stages, `conditions: [{type: Failed, status: "True", message: late}]`, jobs.Progress{End: &jobs.End{Reason: "Failed", Message: "late"}}},
	} {
		NewWithT(t).Expect(jobOf("", c.status, runtimeOf("{}", c.jobSet)).Progress()).To(Equal(c.want), c.status)
	}
}
