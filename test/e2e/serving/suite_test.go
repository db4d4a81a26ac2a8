//go:build e2e

// Package serving_test proves the kinds that are held by gating pods against the
// StatefulSet, Deployment and LeaderWorkerSet controllers.
package serving_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

func TestMain(m *testing.M) { story.Main(m) }

func TestGatedPods(t *testing.T) {
	stage := story.NewStage(t, sandbox.LWS)
	rollouts(stage)
	scaling(stage)
	sidecars(stage)
	kinds(stage)
	leftovers(stage)
	stage.Play("the samples run", samples)
}

// template returns, as one line of YAML, the template of a pod that serves.
func template(limits string) string {
	return fmt.Sprintf(`{metadata: {labels: {app: served}}, spec: {containers: [{name: main, image: none, command: [old], resources: {limits: {%s}}}]}}`, limits)
}

// apps returns a Deployment or a StatefulSet of pods that ask for one CPU.
func apps(kind string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: served}, spec: {replicas: %d, selector: {matchLabels: {app: served}}, template: %s}}`,
		kind, replicas, template("cpu: 1, memory: 1Gi"))
}

// leaderWorkerSet takes more fields of the spec and of its leaderWorkerTemplate. Its workers ask for one CPU.
func leaderWorkerSet(name, spec, group string) string {
	return fmt.Sprintf(`{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: %s},
spec: {%s, leaderWorkerTemplate: {%s, workerTemplate: %s}}}`, name, spec, group, template("cpu: 1"))
}

// ungated returns a reader of those of the job's pods that may take a node.
func ungated(job *story.Job) func(context.Context) ([]corev1.Pod, error) {
	return func(ctx context.Context) ([]corev1.Pod, error) {
		pods, err := job.Pods(ctx)
		return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return len(pod.Spec.SchedulingGates) > 0 }), err
	}
}

// expectRunning waits until just so many pods run, on their flavor's nodes, and the queue is charged just what they request.
func expectRunning(ctx context.Context, job *story.Job, count int, each ...OmegaMatcher) (pods []corev1.Pod) {
	job.Helper()
	job.Eventually(ctx, func(g Gomega) {
		var err error
		pods, err = job.Running(ctx)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pods).To(And(HaveLen(count), HaveEach(And(each...))))
		g.Expect(job.Team.Reserved(ctx)).To(Equal(story.Requests(pods...)))
	}).Should(Succeed())
	job.Expect(pods).To(HaveEach(HaveField("Spec.NodeSelector", HaveKeyWithValue(sandbox.PoolLabel, "gpu"))))
	return pods
}
