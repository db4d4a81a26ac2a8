//go:build integration

package samples_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/integration/samples"
)

// This file says what each operator runs for a manifest. It shares no code with the product.

// bill is in thousandths, and leaves out what is zero.
type bill map[corev1.ResourceName]int64

func (b bill) add(count int64, list corev1.ResourceList) {
	for name, quantity := range list {
		if count > 0 && !quantity.IsZero() {
			b[name] += count * quantity.MilliValue()
		}
	}
}

// addPods counts pods as kube-scheduler does, once the API server has made requests of their limits.
func (b bill) addPods(count int64, spec corev1.PodSpec) {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			r := &containers[i].Resources
			r.Requests = merged(r.Limits, r.Requests)
		}
	}
	b.add(count, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	b.add(count, corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")})
}

func merged(base, over corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	maps.Copy(result, base)
	maps.Copy(result, over)
	return result
}

// container asks for the given resources, unless the job says otherwise.
func container(given *corev1.ResourceRequirements, standard string) corev1.Container {
	return corev1.Container{Resources: ptr.Deref(given, corev1.ResourceRequirements{Requests: rig.Resources(standard)})}
}

func read[T any](object *unstructured.Unstructured, path ...string) (result T) {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	data, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(data, &result)).To(Succeed())
	return result
}

func expected(sample samples.Sample) bill {
	b, job := bill{}, sample.Job
	switch job.GetKind() {
	case "RayCluster":
		b.addRay(job, read[rayCluster](job, "spec"))
	case "RayService":
		b.addRay(job, read[rayCluster](job, "spec", "rayClusterConfig"))
	case "RayJob":
		b.addRayJob(job)
	case "JobSet":
		for _, r := range read[[]replicatedJob](job, "spec", "replicatedJobs") {
			parallelism := ptr.Deref(r.Template.Spec.Parallelism, 1)
			b.addPods(ptr.Deref(r.Replicas, 1)*min(parallelism, ptr.Deref(r.Template.Spec.Completions, parallelism)), r.Template.Spec.Template.Spec)
		}
	case "TrainJob":
		b.addTrainJob(job, sample.Runtime)
	case "LeaderWorkerSet":
		groups := ptr.Deref(read[*int64](job, "spec", "replicas"), 1)
		group := read[struct {
			Size                           *int64
			LeaderTemplate, WorkerTemplate *corev1.PodTemplateSpec
		}](job, "spec", "leaderWorkerTemplate")
		b.addPods(groups, cmp.Or(group.LeaderTemplate, group.WorkerTemplate).Spec)
		b.addPods(groups*(ptr.Deref(group.Size, 1)-1), group.WorkerTemplate.Spec)
	default:
		b.addRoles(job)
	}
	return b
}

type sidecarOptions struct{ Resources *corev1.ResourceRequirements }

type rayCluster struct {
	HeadGroupSpec    struct{ Template corev1.PodTemplateSpec }
	WorkerGroupSpecs []struct {
		Replicas, MinReplicas   int64
		MaxReplicas, NumOfHosts *int64
		Suspend                 bool
		Template                corev1.PodTemplateSpec
	}
	EnableInTreeAutoscaling  bool
	GcsFaultToleranceOptions *struct{}
	AutoscalerOptions        sidecarOptions
	HistoryServerOptions     struct{ CollectorOptions *sidecarOptions }
}

func (b bill) addRay(job *unstructured.Unstructured, c rayCluster) {
	var everywhere []corev1.Container
	if collector := c.HistoryServerOptions.CollectorOptions; collector != nil {
		everywhere = append(everywhere, container(collector.Resources, "cpu=50m memory=64Mi"))
	}
	head := c.HeadGroupSpec.Template.Spec
	if head.Containers = append(head.Containers, everywhere...); c.EnableInTreeAutoscaling {
		head.Containers = append(head.Containers, container(c.AutoscalerOptions.Resources, "cpu=500m memory=512Mi"))
	}
	if c.GcsFaultToleranceOptions != nil || job.GetAnnotations()["ray.io/ft-enabled"] == "true" {
		// The Job that cleans up Redis runs after the head, so the two count as an init container and its pod do.
		head.InitContainers = append(head.InitContainers, container(nil, "cpu=200m memory=256Mi"))
	}
	b.addPods(1, head)
	for _, group := range c.WorkerGroupSpecs {
		worker := group.Template.Spec
		worker.Containers = append(worker.Containers, everywhere...)
		worker.InitContainers = append(worker.InitContainers, container(nil, "cpu=200m memory=256Mi"))
		if replicas := min(max(group.Replicas, group.MinReplicas), ptr.Deref(group.MaxReplicas, math.MaxInt32)); !group.Suspend {
			b.addPods(replicas*ptr.Deref(group.NumOfHosts, 1), worker)
		}
	}
}

func (b bill) addRayJob(job *unstructured.Unstructured) {
	c, submitter := read[*rayCluster](job, "spec", "rayClusterSpec"), container(nil, "cpu=500m memory=200Mi")
	if c == nil { // it runs in a cluster that pays for itself
		return
	}
	switch read[string](job, "spec", "submissionMode") {
	case "", "K8sJobMode":
		standard := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{submitter}}}
		b.addPods(1, ptr.Deref(read[*corev1.PodTemplateSpec](job, "spec", "submitterPodTemplate"), standard).Spec)
	case "SidecarMode":
		c.HeadGroupSpec.Template.Spec.Containers = append(c.HeadGroupSpec.Template.Spec.Containers, submitter)
	}
	b.addRay(job, *c)
}

func (b bill) addRoles(job *unstructured.Unstructured) {
	fields := slices.Collect(maps.Keys(read[map[string]json.RawMessage](job, "spec")))
	field := fields[slices.IndexFunc(fields, func(name string) bool { return strings.HasSuffix(name, "ReplicaSpecs") })]
	roles := read[map[string]struct {
		Replicas *int64
		Template corev1.PodTemplateSpec
	}](job, "spec", field)
	_, hasMaster := roles["Master"]
	for name, role := range roles {
		spec, standard := role.Template.Spec, int64(1)
		switch job.GetKind() + " " + name {
		case "PyTorchJob Worker":
			if hasMaster {
				spec.InitContainers = append(spec.InitContainers, container(nil, "cpu=50m memory=10Mi"))
			}
		case "MPIJob Launcher":
			if job.GetAPIVersion() == "kubeflow.org/v1" {
				spec.InitContainers = append(spec.InitContainers, container(nil, "cpu=100m memory=512Mi ephemeral-storage=5Gi"))
			}
		case "MPIJob Worker":
			standard = 0
		}
		b.addPods(ptr.Deref(role.Replicas, standard), spec)
	}
}

type replicatedJob struct {
	Name     string
	Replicas *int64
	Template struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Parallelism, Completions *int64
			Template                 corev1.PodTemplateSpec
		}
	}
}

func (b bill) addTrainJob(job, runtime *unstructured.Unstructured) {
	nodes := read[*int64](job, "spec", "trainer", "numNodes")
	given := read[corev1.ResourceRequirements](job, "spec", "trainer", "resourcesPerNode")
	mpi := read[*struct{ RunLauncherAsNode bool }](runtime, "spec", "mlPolicy", "mpi")
	for _, r := range read[[]replicatedJob](runtime, "spec", "template", "spec", "replicatedJobs") {
		count, spec := ptr.Deref(r.Template.Spec.Parallelism, 1), r.Template.Spec.Template.Spec
		trains := r.Template.Metadata.Labels["trainer.kubeflow.org/trainjob-ancestor-step"] == "trainer"
		if trains {
			count = ptr.Deref(read[*int64](runtime, "spec", "mlPolicy", "numNodes"), 1)
		}
		if nodes != nil && (mpi == nil && trains || mpi != nil && r.Name == "node") {
			count = *nodes
		}
		if mpi != nil && mpi.RunLauncherAsNode && r.Name == "node" {
			trains, count = true, max(count-1, 1)
		}
		for i, c := range spec.Containers {
			if trains && c.Name == "node" {
				spec.Containers[i].Resources = corev1.ResourceRequirements{
					Requests: merged(c.Resources.Requests, given.Requests), Limits: merged(c.Resources.Limits, given.Limits),
				}
			}
		}
		b.addPods(ptr.Deref(r.Replicas, 1)*count, spec)
	}
}
