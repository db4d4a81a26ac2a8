package trainjob

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/quantity"
)

const (
	// stepLabel says which part of a TrainJob applies to a replicated job.
	stepLabel   = "trainer.kubeflow.org/trainjob-ancestor-step"
	trainerStep = "trainer"
	// Each of these steps has a container of the same name.
	datasetStep = "dataset-initializer"
	modelStep   = "model-initializer"
	// node names the container that trains and, under MPI, the replicated job of the workers.
	node = "node"
)

var patchesPath = field.NewPath("spec", "runtimePatches")

// stage is one replicated job of the JobSet that Trainer makes.
type stage struct {
	name           string
	jobs, podsEach int32
	// waits is true if it starts only after another; repeats, if a Job that has succeeded may run again.
	waits, repeats bool
	// listed follows Trainer 2.2, as Kueue does; charged follows 2.3.
	listed, charged corev1.PodTemplateSpec
}

func (s *stage) podSet(template *corev1.PodTemplateSpec) kueue.PodSet {
	return kueue.PodSet{Name: kueue.PodSetReference(strings.ToLower(s.name)), Count: s.jobs * s.podsEach, Template: *template}
}

// render works out the job's JobSet as Trainer does, under the given patches.
func (j *job) render(patches []runtimePatch) ([]stage, *field.Error) {
	runtime, problem := j.runtime()
	if problem != nil {
		return nil, problem
	}
	replicated, policy := runtime.Template.Spec.ReplicatedJobs, runtime.MLPolicy
	if len(replicated) == 0 {
		return nil, field.Invalid(runtimePath.Child("name"), j.Spec.RuntimeRef.Name, "has no replicated jobs; name another runtime")
	}
	if problem := applyPatches(replicated, patches); problem != nil {
		return nil, problem
	}
	stages, onFailure := make([]stage, len(replicated)), runtime.Template.Spec.FailurePolicy
	for i := range replicated {
		r, s := &replicated[i], &stages[i]
		if slices.ContainsFunc(stages[:i], func(other stage) bool { return strings.EqualFold(other.name, r.Name) }) {
			return nil, field.Invalid(runtimePath.Child("name"), j.Spec.RuntimeRef.Name, "has two replicated jobs named "+strings.ToLower(r.Name)+" in lower case; rename one")
		}
		*s = stage{name: r.Name, jobs: max(r.Replicas, 1), podsEach: j.podsEach(replicated, i, policy), listed: r.Template.Spec.Template}
		s.waits = len(r.DependsOn) > 0
		s.repeats = onFailure.MaxRestarts > 0 || len(onFailure.Rules) > 0 || r.Template.Spec.TTLSecondsAfterFinished != nil
		if slices.Contains([]string{trainerStep, datasetStep, modelStep}, r.step()) {
			s.jobs = 1
		}
		if s.podsEach < 1 {
			return nil, field.Invalid(field.NewPath("spec", "trainer", "numNodes"), s.podsEach, "must be at least 1")
		} else if int64(s.jobs)*int64(s.podsEach) > math.MaxInt32 {
			return nil, field.Invalid(runtimePath.Child("name"), j.Spec.RuntimeRef.Name, "replicated job "+r.Name+" has too many pods to count; lower its replicas")
		}
		j.configure(s, r.step(), policy)
	}
	return stages, nil
}

func (r *replicatedJob) step() string { return r.Template.Labels[stepLabel] }

func applyPatches(replicated []replicatedJob, patches []runtimePatch) *field.Error {
	for i := range patches {
		for _, patch := range patches[i].TrainingRuntimeSpec.Template.Spec.ReplicatedJobs {
			at := slices.IndexFunc(replicated, func(r replicatedJob) bool { return r.Name == patch.Name })
			if at < 0 {
				return field.Invalid(patchesPath.Index(i), patch.Name, "the runtime has no such replicated job; name one that it has")
			}
			if err := merge(&replicated[at].Template, patch.Template); err != nil {
				return field.Invalid(patchesPath.Index(i), patch.Name, "does not apply to the runtime: "+err.Error())
			}
		}
	}
	return nil
}

func merge(template *batchv1.JobTemplateSpec, patch json.RawMessage) error {
	if patch == nil {
		return nil
	}
	// The merge panics on a mistyped key, such as a container's name that is a list.
	if _, err := quantity.DecodeJSON[batchv1.JobTemplateSpec](patch); err != nil {
		return err
	}
	data, err := json.Marshal(template)
	if err == nil {
		data, err = strategicpatch.StrategicMergePatch(data, patch, template)
	}
	if err != nil {
		return err
	}
	*template, err = quantity.DecodeJSON[batchv1.JobTemplateSpec](data)
	return err
}

// podsEach returns the size of each Job of one replicated job. Trainer sets both its parallelism and its completions to this.
func (j *job) podsEach(replicated []replicatedJob, i int, policy *mlPolicy) int32 {
	r, nodes := &replicated[i], j.Spec.Trainer.NumNodes
	mpi := policy != nil && policy.MPI != nil
	switch {
	case nodes != nil && mpi && r.Name == node && policy.MPI.RunLauncherAsNode:
		return max(*nodes, 2) - 1
	case nodes != nil && mpi && r.Name == node:
		return *nodes
	case nodes != nil && !mpi && i == slices.IndexFunc(replicated, func(r replicatedJob) bool { return r.step() == trainerStep }):
		return *nodes
	case policy != nil && r.step() == trainerStep:
		return max(ptr.Deref(policy.NumNodes, 1), 1)
	}
	return max(ptr.Deref(r.Template.Spec.Parallelism, 1), 1)
}

// configure puts the job's own settings into a stage's containers.
func (j *job) configure(s *stage, step string, policy *mlPolicy) {
	own := &j.Spec.Trainer
	trains := step == trainerStep || policy != nil && policy.MPI != nil && policy.MPI.RunLauncherAsNode && s.name == node
	at := -1
	for i := range s.listed.Spec.Containers {
		switch c := &s.listed.Spec.Containers[i]; {
		case c.Name == datasetStep && step == datasetStep:
			j.Spec.Initializer.Dataset.applyTo(c)
		case c.Name == modelStep && step == modelStep:
			j.Spec.Initializer.Model.applyTo(c)
		case c.Name == node && trains:
			at = i
			setEnv(c, own.Env...)
			if step == trainerStep {
				own.applyTo(c)
			}
		}
	}
	s.charged = *s.listed.DeepCopy()
	if given := own.ResourcesPerNode; given != nil && at >= 0 {
		s.listed.Spec.Containers[at].Resources = corev1.ResourceRequirements{Requests: given.Requests, Limits: given.Limits}
		if resources := &s.charged.Spec.Containers[at].Resources; policy != nil {
			*resources = corev1.ResourceRequirements{Requests: overlay(resources.Requests, given.Requests), Limits: overlay(resources.Limits, given.Limits)}
		}
	}
	if policy != nil && policy.Flux != nil && s.name == node { // it asks for nothing, but a LimitRange gives it defaults
		s.charged.Spec.InitContainers = append(s.charged.Spec.InitContainers, corev1.Container{Name: "flux-installer"})
	}
}

func (t *trainer) applyTo(c *corev1.Container) {
	c.Image = ptr.Deref(t.Image, c.Image)
	if t.Command != nil {
		c.Command = t.Command
	}
	if t.Args != nil {
		c.Args = t.Args
	}
}

func (i *initializer) applyTo(c *corev1.Container) {
	if i == nil {
		return
	}
	if i.StorageURI != nil {
		setEnv(c, corev1.EnvVar{Name: "STORAGE_URI", Value: *i.StorageURI})
	}
	setEnv(c, i.Env...)
	if i.SecretRef != nil {
		c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: *i.SecretRef}})
	}
}

func setEnv(c *corev1.Container, variables ...corev1.EnvVar) {
	for _, variable := range variables {
		if at := slices.IndexFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == variable.Name }); at >= 0 {
			c.Env[at] = variable
		} else {
			c.Env = append(c.Env, variable)
		}
	}
}

func overlay(base, over corev1.ResourceList) corev1.ResourceList {
	if len(base) == 0 {
		return over
	}
	maps.Copy(base, over)
	return base
}
