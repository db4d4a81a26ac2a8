//go:build e2e

package operators_test

import (
	"context"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

func leftovers(stage *story.Stage) {
	// expectWaiting submits a Job that needs all of a team's three CPUs.
	expectWaiting := func(ctx context.Context, team *story.Team, name string) *story.Job {
		team.Helper()
		next := team.Submit(ctx, batchJob(name, 3))
		team.Eventually(ctx, next.Workloads).Should(HaveLen(1))
		team.Consistently(ctx, next.Charged).Should(BeEmpty())
		return next
	}

	stage.Play("a RayJob that KubeRay finds invalid gives up its quota", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		urgent := team.Occupy(ctx)
		s.Eventually(ctx, urgent.Running).Should(HaveLen(1))
		// Whether this is valid depends on a feature gate of the operator's, which no webhook can see.
		invalid := team.Submit(ctx, rayJob("submissionMode: HTTPMode", "networkPolicy: {}"))
		next := team.Submit(ctx, batchJob("next", 3))
		urgent.Delete(ctx)

		s.Eventually(ctx, invalid.Field("status", "message")).Should(ContainSubstring("feature gate"))
		invalid.ExpectEnd(ctx, kueue.WorkloadFinishedReasonFailed)
		next.ExpectRunning(ctx, 3)
	})

	stage.Play("a running RayJob that an edit makes invalid keeps its quota with its cluster, until a preemptor claims it", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		job := team.Submit(ctx, rayJob("submissionMode: HTTPMode", ""))
		job.ExpectRunning(ctx, 3)
		s.Expect(job.Patch(ctx, `[{"op": "add", "path": "/spec/rayClusterSpec/networkPolicy", "value": {}}]`)).To(Succeed())
		s.Eventually(ctx, job.Field("status", "jobDeploymentStatus")).Should(Equal("ValidationFailed"))

		expectWaiting(ctx, team, "next")
		s.Expect(job.Running(ctx)).To(HaveLen(3))
		team.Occupy(ctx).ExpectRunning(ctx, 1)
		job.ExpectEnd(ctx, kueue.WorkloadFinishedReasonFailed)
	})

	stage.Play("a Job that is deleted without its pods keeps its quota until they end", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		old := team.Submit(ctx, batchJob("namesake", 3))
		orphans := old.ExpectRunning(ctx, 3)
		old.Delete(ctx, client.PropagationPolicy(metav1.DeletePropagationOrphan))
		s.Eventually(ctx, old.Exists).Should(BeFalse())

		next := expectWaiting(ctx, team, "namesake")
		s.Expect(old.Running(ctx)).To(WithTransform(story.Names, ConsistOf(story.Names(orphans))))
		story.EndPods(ctx, old)
		next.ExpectRunning(ctx, 3)
		old.ExpectEnd(ctx, kueue.WorkloadFinishedReasonOwnerNotFound)

		// The garbage collector leaves them to whoever orphaned them.
		next.Delete(ctx)
		for _, kind := range []client.Object{&corev1.Pod{}, &kueue.Workload{}} {
			s.Expect(s.Cluster.Client.DeleteAllOf(ctx, kind, client.InNamespace(team.Name))).To(Succeed())
		}
	})

	stage.Play("a JobSet that is deleted without its Jobs loses their pods to a preemptor", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		old := team.Submit(ctx, `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: set}, spec: {replicatedJobs: [
			{name: work, template: {spec: {template: `+story.Template("main", "cpu: 1")+`}}}]}}`)
		old.ExpectRunning(ctx, 1)
		old.Delete(ctx, client.PropagationPolicy(metav1.DeletePropagationOrphan))
		s.Eventually(ctx, old.Exists).Should(BeFalse())

		urgent := team.Occupy(ctx)
		urgent.ExpectRunning(ctx, 1)
		old.ExpectEnd(ctx, kueue.WorkloadFinishedReasonOwnerNotFound)
		s.Eventually(ctx, team.Pods).Should(HaveLen(1))

		urgent.Delete(ctx)
		team.Follow(ctx, "batch/v1", "Job", "set-work-0").Delete(ctx)
		s.Expect(s.Cluster.Client.DeleteAllOf(ctx, &kueue.Workload{}, client.InNamespace(team.Name))).To(Succeed())
	})

	stage.Play("a Job that is deleted in the foreground keeps its quota until its pods stop", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		old := team.Submit(ctx, batchJob("old", 3))
		old.ExpectRunning(ctx, 3)
		old.AnnotatePods(ctx, sandbox.StopAfter, sandbox.Forever)
		old.Delete(ctx, client.PropagationPolicy(metav1.DeletePropagationForeground))

		next := expectWaiting(ctx, team, "next")
		s.Expect(old.Exists(ctx)).To(BeTrue())
		old.AnnotatePods(ctx, sandbox.StopAfter, "0s")
		next.ExpectRunning(ctx, 3)
		s.Eventually(ctx, old.Exists).Should(BeFalse())
	})

	for until, end := range map[string]func(context.Context, *story.Job){
		"its parameter server ends": story.EndPods,
		"a preemptor claims it": func(ctx context.Context, job *story.Job) {
			urgent := job.Team.Occupy(ctx)
			urgent.ExpectRunning(ctx, 1)
			urgent.Delete(ctx)
		},
	} {
		stage.Play("a TFJob that has succeeded keeps its quota until "+until, func(ctx context.Context, s *story.Scene) {
			team := s.NewTeam(ctx, 3)
			job := team.Submit(ctx, kubeflowJob("v1", "TFJob", "tensorflow", "", role{"Chief", 1, lead}, role{"PS", 1, lead}))
			job.ExpectRunning(ctx, 2)
			team.Follow(ctx, "v1", "Pod", "train-chief-0").Annotate(ctx, sandbox.RunFor, "0s")
			s.Eventually(ctx, job.Field("status", "completionTime")).ShouldNot(BeEmpty())

			next := expectWaiting(ctx, team, "next")
			end(ctx, job)
			job.ExpectEnd(ctx, kueue.WorkloadFinishedReasonSucceeded)
			next.ExpectRunning(ctx, 3)
		})
	}
}
