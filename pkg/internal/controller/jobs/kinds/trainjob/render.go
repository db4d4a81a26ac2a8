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
	"allot.dev/allot/pkg/internal/controller/jobs"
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
	// waits is true if it starts only after another.
	waits bool
	// repeats is true if a Job that has succeeded may run again.
	repeats bool
	// listed follows Trainer 2.2, as Kueue does; charged follows 2.3.
	listed, charged corev1.PodTemplateSpec
}

func (s *stage) podSetName() kueue.PodSetReference {
	return kueue.PodSetReference(strings.ToLower(s.name))
}

func (s *stage) podSet(template *corev1.PodTemplateSpec) kueue.PodSet {
	ranks := jobs.RankedBy(batchv1.JobCompletionIndexAnnotation)
	ranks.SubGroupIndexLabel = new("jobset.sigs.k8s.io/job-index")
	ranks.SubGroupCount = new(s.jobs)
	return kueue.PodSet{Name: s.podSetName(), Count: s.jobs * s.podsEach, Template: *template, TopologyRequest: ranks}
}

// render works out the job's JobSet as Trainer does, under the given patches.
func (j *job) render(patches []runtimePatch) ([]stage, *field.Error) {
	runtime, problem := j.runtime()
	if problem != nil {
		return nil, problem
	}
	jobSet, policy := &runtime.Template.Spec, runtime.MLPolicy
	replicated := jobSet.ReplicatedJobs
	if len(replicated) == 0 {
		return nil, j.invalidRuntime("has no replicated jobs; name another runtime")
	}
	if problem := applyPatches(replicated, patches); problem != nil {
		return nil, problem
	}

	restarts := jobSet.FailurePolicy.MaxRestarts > 0 || len(jobSet.FailurePolicy.Rules) > 0
	stages := make([]stage, 0, len(replicated))
	for i := range replicated {
		r := &replicated[i]
		s := stage{
			name:     r.Name,
			jobs:     r.jobs(),
			podsEach: j.podsEach(replicated, i, policy),
			waits:    len(r.DependsOn) > 0,
			repeats:  restarts || r.Template.Spec.TTLSecondsAfterFinished != nil,
			listed:   r.Template.Spec.Template,
		}
		if problem := j.checkStage(&s, stages); problem != nil {
			return nil, problem
		}
		j.configure(&s, r.step(), policy)
		stages = append(stages, s)
	}
	return stages, nil
}

// checkStage returns why a stage cannot be a pod set beside the earlier ones, or nil.
func (j *job) checkStage(s *stage, earlier []stage) *field.Error {
	switch {
	case slices.ContainsFunc(earlier, func(other stage) bool { return strings.EqualFold(other.name, s.name) }):
		name := strings.ToLower(s.name)
		return j.invalidRuntime("has two replicated jobs named " + name + " in lower case; rename one")
	case s.podsEach < 1:
		return field.Invalid(specPath.Child("trainer", "numNodes"), s.podsEach, "must be at least 1")
	case int64(s.jobs)*int64(s.podsEach) > math.MaxInt32:
		return j.invalidRuntime("replicated job " + s.name + " has too many pods to count; lower its replicas")
	}
	return nil
}

func (j *job) invalidRuntime(message string) *field.Error {
	return field.Invalid(runtimePath.Child("name"), j.Spec.RuntimeRef.Name, message)
}

// jobs returns how many Jobs there are. Trainer makes one of each step that it knows, whatever the replicas say.
func (r *replicatedJob) jobs() int32 {
	if slices.Contains([]string{trainerStep, datasetStep, modelStep}, r.step()) {
		return 1
	}
	return max(r.Replicas, 1)
}

func (r *replicatedJob) step() string { return r.Template.Labels[stepLabel] }

func applyPatches(replicated []replicatedJob, patches []runtimePatch) *field.Error {
	for i := range patches {
		for _, patch := range patches[i].TrainingRuntimeSpec.Template.Spec.ReplicatedJobs {
			at := slices.IndexFunc(replicated, func(r replicatedJob) bool { return r.Name == patch.Name })
			if at < 0 {
				return field.Invalid(patchesPath.Index(i), patch.Name,
					"the runtime has no such replicated job; name one that it has")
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
	if err != nil {
		return err
	}
	data, err = strategicpatch.StrategicMergePatch(data, patch, template)
	if err != nil {
		return err
	}
	*template, err = quantity.DecodeJSON[batchv1.JobTemplateSpec](data)
	return err
}

// podsEach returns the size of each Job of one replicated job. Trainer sets both its parallelism and its completions to
// this.
func (j *job) podsEach(replicated []replicatedJob, i int, policy *mlPolicy) int32 {
	r, nodes := &replicated[i], j.Spec.Trainer.NumNodes
	mpi := policy != nil && policy.MPI != nil
	firstTrainer := slices.IndexFunc(replicated, func(r replicatedJob) bool { return r.step() == trainerStep })
	switch {
	case nodes != nil && mpi && r.Name == node && policy.MPI.RunLauncherAsNode:
		return max(*nodes, 2) - 1
	case nodes != nil && mpi && r.Name == node:
		return *nodes
	case nodes != nil && !mpi && i == firstTrainer:
		return *nodes
	case policy != nil && r.step() == trainerStep:
		return max(ptr.Deref(policy.NumNodes, 1), 1)
	}
	return max(ptr.Deref(r.Template.Spec.Parallelism, 1), 1)
}

// configure puts the job's own settings into a stage's containers.
func (j *job) configure(s *stage, step string, policy *mlPolicy) {
	own := &j.Spec.Trainer
	launcherIsNode := policy != nil && policy.MPI != nil && policy.MPI.RunLauncherAsNode
	trains := step == trainerStep || launcherIsNode && s.name == node
	training := -1 // the index of the container that trains
	for i := range s.listed.Spec.Containers {
		switch c := &s.listed.Spec.Containers[i]; {
		case c.Name == datasetStep && step == datasetStep:
			j.Spec.Initializer.Dataset.applyTo(c)
		case c.Name == modelStep && step == modelStep:
			j.Spec.Initializer.Model.applyTo(c)
		case c.Name == node && trains:
			training = i
			setEnv(c, own.Env...)
			if step == trainerStep {
				own.applyTo(c)
			}
		}
	}

	s.charged = *s.listed.DeepCopy()
	// In Trainer 2.2 the job's resources replace the runtime's. In 2.3 they are laid over them, given an ML policy.
	if given := own.ResourcesPerNode; given != nil && training >= 0 {
		s.listed.Spec.Containers[training].Resources = corev1.ResourceRequirements{
			Requests: given.Requests, Limits: given.Limits,
		}
		if policy != nil {
			resources := &s.charged.Spec.Containers[training].Resources
			*resources = corev1.ResourceRequirements{
				Requests: overlay(resources.Requests, given.Requests), Limits: overlay(resources.Limits, given.Limits),
			}
		}
	}
	// Flux's installer asks for nothing, but a LimitRange gives it defaults.
	if policy != nil && policy.Flux != nil && s.name == node {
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
		secret := &corev1.SecretEnvSource{LocalObjectReference: *i.SecretRef}
		c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{SecretRef: secret})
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
