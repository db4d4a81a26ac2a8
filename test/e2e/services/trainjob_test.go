//go:build e2e

package services_test

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

// replicated returns a replicated job that is the given step of a TrainJob, or none.
func replicated(name, step, container, limits, more string) string {
	labels := ""
	if step != "" {
		labels = "trainer.kubeflow.org/trainjob-ancestor-step: " + step
	}
	return fmt.Sprintf(`{name: %s, template: {metadata: {labels: {%s}}, spec: {template: %s}}, %s}`, name, labels, story.Template(container, limits), more)
}

func trainingRuntime(team *story.Team, policy, stages string) string {
	return fmt.Sprintf(`
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {namespace: %s, name: runtime}
spec:
  mlPolicy: %s
  template: {spec: {replicatedJobs: [%s]}}`, team.Name, policy, stages)
}

func trainJob(spec string) string {
	return `
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: train}
spec: {runtimeRef: {kind: TrainingRuntime, name: runtime}, ` + spec + `}`
}

func submitTrainJob(policy, stages, spec string) func(context.Context, *story.Team) *story.Job {
	return func(ctx context.Context, team *story.Team) *story.Job {
		team.Expect(team.Cluster.Apply(ctx, trainingRuntime(team, policy, stages))).To(Succeed())
		// Trainer's webhook reads runtimes from a cache.
		team.Eventually(ctx, func() error { return try(ctx, team, team.Object(trainJob(spec))) }).Should(Succeed())
		return team.Submit(ctx, trainJob(spec))
	}
}

// try asks whether the team could submit an object.
func try(ctx context.Context, team *story.Team, object *unstructured.Unstructured) error {
	object.SetNamespace(team.Name)
	object.SetLabels(map[string]string{kueue.QueueLabel: "main"})
	return team.Cluster.Client.Create(ctx, object, client.DryRunAll)
}

func trainJobs(stage *story.Stage) {
	torch := replicated("node", "trainer", "node", "cpu: 1, memory: 1Gi", "")

	stage.Play("a TrainJob is held, charged with the runtime's resources merged in, preempted, resumed and ended", story.Kind{
		Pods: 3,
		Submit: submitTrainJob("{numNodes: 1, torch: {}}", torch, `
  trainer: {numNodes: 3, resourcesPerNode: {limits: {cpu: 2, nvidia.com/gpu: 1}}},
  runtimePatches: [{manager: example.com/own, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [
    {name: node, template: {spec: {template: {spec: {tolerations: [{key: own, operator: Exists}]}}}}}]}}}}]`),
		Started: func(ctx context.Context, job *story.Job) {
			job.Expect(job.Charged(ctx)).To(HaveKey(corev1.ResourceMemory))
			job.Expect(job.Running(ctx)).To(HaveEach(HaveField("Spec.Tolerations", ContainElement(HaveField("Key", "own")))))
		},
		Finish: story.EndPods,
	}.Tell)

	stage.Play("a TrainJob counts an MPI launcher as one of its nodes", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 16)
		job := submitTrainJob("{mpi: {runLauncherAsNode: true}}",
			replicated("node", "", "node", "memory: 1Gi", "")+","+replicated("launcher", "trainer", "node", "memory: 2Gi", ""),
			"trainer: {numNodes: 4, resourcesPerNode: {requests: {cpu: 2}}}")(ctx, team)
		job.ExpectRunning(ctx, 4)
	})

	stage.Play("a TrainJob pays ahead for its trainers, and no longer for an initializer that has finished", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 16)
		job := submitTrainJob("{numNodes: 2}",
			replicated("dataset-initializer", "dataset-initializer", "dataset-initializer", "cpu: 3", "")+","+
				replicated("node", "trainer", "node", "cpu: 1", "dependsOn: [{name: dataset-initializer, status: Complete}]"), "")(ctx, team)
		job.ExpectRunning(ctx, 1, corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")})
		story.EndPods(ctx, job)
		s.Eventually(ctx, job.Running).Should(HaveLen(2))
		s.Eventually(ctx, team.Reserved).Should(Equal(story.Amounts{corev1.ResourceCPU: 2000}))
	})

	stage.Play("a TrainJob runs on, and resumes at its first size, when its runtime is edited", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 16)
		job := submitTrainJob("{numNodes: 2, torch: {}}", torch, "")(ctx, team)
		pods := story.Names(job.ExpectRunning(ctx, 2))

		s.Expect(s.Cluster.Apply(ctx, trainingRuntime(team, "{numNodes: 5, torch: {}}", replicated("node", "trainer", "node", "cpu: 3", "")))).To(Succeed())
		s.Consistently(ctx, job.Running).Should(WithTransform(story.Names, ConsistOf(pods)))

		urgent := team.Occupy(ctx)
		urgent.ExpectRunning(ctx, 1)
		urgent.Delete(ctx)
		job.ExpectRunning(ctx, 2)
		s.Expect(team.WorkloadsEver()).To(HaveLen(2), "the job's and the urgent one's")
	})

	stage.Play("a TrainJob runs as in the sample", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 16)
		objects := s.Sample("trainjob")
		s.Expect(s.Cluster.Client.Create(ctx, objects[0])).To(Succeed())
		s.Eventually(ctx, func() error { return try(ctx, team, objects[1].DeepCopy()) }).Should(Succeed())
		job := team.Create(ctx, objects[1])
		s.Eventually(ctx, job.Charged).Should(HaveKeyWithValue(sandbox.GPU, int64(2000)))
		job.ExpectEnd(ctx, kueue.WorkloadFinishedReasonSucceeded)
	})
}
