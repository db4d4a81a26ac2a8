//go:build e2e

package operators_test

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

func rayKinds(stage *story.Stage) {
	stage.Play("RayCluster, with clamped replicas, several hosts, and workers smaller than their init container", story.Kind{
		Pods: 1 + 2*2 + 1,
		Manifest: fmt.Sprintf(`
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  headGroupSpec: {template: %s}
  workerGroupSpecs:
  - {groupName: hosts, minReplicas: 2, maxReplicas: 4, numOfHosts: 2, template: %s}
  - {groupName: tiny, replicas: 5, maxReplicas: 1, template: %s}
  - {groupName: paused, replicas: 3, suspend: true, template: %[2]s}`,
			rayHead, story.Template("ray", "cpu: 1, memory: 1Gi, nvidia.com/gpu: 1"), story.Template("ray", "cpu: 50m, memory: 64Mi")),
	}.Tell)
	stage.Play("RayJob in K8sJobMode", story.Kind{Pods: 4, Manifest: rayJob("", ""), Finish: endRayJob}.Tell)
	stage.Play("RayJob with a submitter of its own", story.Kind{
		Pods:     4,
		Manifest: rayJob("submitterPodTemplate: "+story.Template("submit", "cpu: 300m, memory: 100Mi"), ""),
	}.Tell)
	stage.Play("RayJob in SidecarMode", story.Kind{Pods: 3, Manifest: rayJob("submissionMode: SidecarMode", ""), Finish: endRayJob}.Tell)
	stage.Play("RayJob in HTTPMode", story.Kind{Pods: 3, Manifest: rayJob("submissionMode: HTTPMode", ""), Finish: endRayJob}.Tell)
	stage.Play("RayJob in InteractiveMode", story.Kind{
		Pods:     3,
		Manifest: rayJob("submissionMode: InteractiveMode\n  jobId: typed-by-hand", ""),
		Finish:   endRayJob,
	}.Tell)
	stage.Play("the sample raycluster runs", func(ctx context.Context, s *story.Scene) {
		s.NewTeam(ctx, 16).Create(ctx, s.Sample("raycluster")[0]).ExpectRunning(ctx, 3)
	})
}

var rayHead = story.Template("ray", "cpu: 1, memory: 2Gi")

// rayCluster is the spec of a head and two workers of one CPU each.
func rayCluster(more string) string {
	return fmt.Sprintf(`{headGroupSpec: {template: %s}, workerGroupSpecs: [{groupName: workers, replicas: 2, template: %s}], %s}`,
		rayHead, story.Template("ray", "cpu: 1, memory: 1Gi, nvidia.com/gpu: 1"), more)
}

func rayJob(inJob, inCluster string) string {
	return fmt.Sprintf(`
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: ray, annotations: {sandbox.allot.dev/run-for: forever}}
spec:
  entrypoint: python train.py
  shutdownAfterJobFinishes: true
  rayClusterSpec: %s
  %s`, rayCluster(inCluster), inJob)
}

func endRayJob(ctx context.Context, job *story.Job) {
	job.Annotate(ctx, sandbox.RunFor, "0s")
	job.Eventually(ctx, job.Field("status", "jobDeploymentStatus")).Should(Equal("Complete"))
}

// clusterOf returns the RayCluster that KubeRay has made for a RayJob.
func clusterOf(ctx context.Context, job *story.Job) *story.Job {
	job.Helper()
	name, err := job.Field("status", "rayClusterName")(ctx)
	job.Expect(err).NotTo(HaveOccurred())
	return job.Team.Follow(ctx, "ray.io/v1", "RayCluster", name)
}
