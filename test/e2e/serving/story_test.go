//go:build e2e

package serving_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

type kind struct {
	manifests []string
	// pods is how many run in the end, under so many workloads.
	pods, workloads int
	// plain pods finish, and nothing replaces them when they are stopped.
	plain bool
}

func plainPod(name, limits, annotations string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s: %s, %s}},
spec: {restartPolicy: Never, containers: [{name: main, image: none, resources: {limits: {%s}}}]}}`, name, sandbox.RunFor, sandbox.Forever, annotations, limits)
}

const inGroupOfTwo = kueue.PodGroupNameAnnotation + ": pair, " + kueue.PodGroupTotalCountAnnotation + `: "2"`

func kinds(stage *story.Stage) {
	stage.Play("a pod", kind{manifests: []string{plainPod("alone", "cpu: 1, nvidia.com/gpu: 1", "")}, pods: 1, workloads: 1, plain: true}.Tell)
	stage.Play("a pod group", kind{
		manifests: []string{plainPod("driver", "cpu: 1", inGroupOfTwo), plainPod("executor", "cpu: 2, nvidia.com/gpu: 1", inGroupOfTwo)},
		pods:      2, workloads: 1, plain: true,
	}.Tell)
	stage.Play("a Deployment", kind{manifests: []string{apps("Deployment", 2)}, pods: 2, workloads: 2}.Tell)
	stage.Play("a StatefulSet", kind{manifests: []string{apps("StatefulSet", 2)}, pods: 2, workloads: 1}.Tell)
	stage.Play("a LeaderWorkerSet with subgroups", kind{
		manifests: []string{leaderWorkerSet("model", "replicas: 1", "size: 4, subGroupPolicy: {subGroupSize: 2}")}, pods: 4, workloads: 1,
	}.Tell)
	stage.Play("a LeaderWorkerSet whose workers wait for their leader", kind{
		manifests: []string{leaderWorkerSet("model", "replicas: 2, startupPolicy: LeaderReady", "size: 2, leaderTemplate: "+template("cpu: 2, nvidia.com/gpu: 1"))},
		pods:      4, workloads: 2,
	}.Tell)
}

// Tell is story.Kind.Tell for jobs whose pods exist while they are held.
func (k kind) Tell(ctx context.Context, s *story.Scene) {
	team := s.NewTeam(ctx, 8)
	submit := func() (job *story.Job) {
		for _, manifest := range k.manifests {
			job = team.Submit(ctx, manifest)
		}
		return job
	}
	urgent := team.Occupy(ctx)
	s.Eventually(ctx, urgent.Running).Should(HaveLen(1))

	s.Log("holding the pods while the queue is full")
	job := submit()
	expectHeld(ctx, job)
	s.Consistently(ctx, ungated(job)).WithTimeout(time.Second).Should(BeEmpty())

	s.Log("charging what they request")
	urgent.Delete(ctx)
	expectRunning(ctx, job, k.pods)
	s.Eventually(ctx, team.Workloads).Should(And(HaveLen(k.workloads), HaveEach(is(kueue.WorkloadPodsReady))))
	s.Expect(team.Workloads(ctx)).To(HaveEach(HaveField("Annotations", HaveKeyWithValue("allot.dev/user", "admin"))))

	s.Log("keeping the quota, once they are preempted, for as long as they take to stop")
	job.AnnotatePods(ctx, sandbox.StopAfter, sandbox.Forever)
	urgent = team.Occupy(ctx)
	s.Eventually(ctx, job.Running).Should(BeEmpty())
	s.Consistently(ctx, urgent.Charged).WithTimeout(time.Second).Should(BeEmpty())
	job.AnnotatePods(ctx, sandbox.StopAfter, "0s")
	urgent.ExpectRunning(ctx, 1)

	s.Log("resuming the job")
	if k.plain {
		s.Eventually(ctx, team.Pods).Should(HaveLen(1))
		job = submit()
	}
	expectHeld(ctx, job)
	urgent.Delete(ctx)
	expectRunning(ctx, job, k.pods)

	if k.plain {
		s.Log("freeing the quota when it succeeds")
		story.EndPods(ctx, job)
		s.Eventually(ctx, team.Workloads).Should(ConsistOf(And(HaveField("Finalizers", BeEmpty()),
			HaveField("Status.Conditions", ContainElement(HaveField("Reason", kueue.WorkloadFinishedReasonSucceeded))))))
		s.Eventually(ctx, team.Pods).Should(HaveEach(HaveField("Finalizers", BeEmpty())))
		s.Eventually(ctx, team.Reserved).Should(BeEmpty())
	}
}

func is(condition string) OmegaMatcher {
	return Satisfy(func(wl kueue.Workload) bool { return story.Is(wl, condition) })
}

// expectHeld waits until the job has pods, all of which are gated and say why.
func expectHeld(ctx context.Context, job *story.Job) {
	job.Helper()
	job.Eventually(ctx, job.Pods).Should(And(Not(BeEmpty()), HaveEach(And(
		HaveField("Spec.SchedulingGates", Not(BeEmpty())), HaveField("Annotations", HaveKey("allot.dev/status"))))))
}

func samples(ctx context.Context, s *story.Scene) {
	s.Expect(s.Cluster.ApplyFile(ctx, "config/samples/1-queues.yaml")).To(Succeed())
	for _, name := range []string{"pod", "pod-group", "deployment", "statefulset", "leaderworkerset", "cronjob"} {
		s.Expect(s.Cluster.ApplyFile(ctx, "config/samples/kinds/"+name+".yaml")).To(Succeed())
	}
	s.Eventually(ctx, func() ([]corev1.Pod, error) {
		var pods corev1.PodList
		err := s.Cluster.Client.List(ctx, &pods, client.InNamespace("team-a"))
		return pods.Items, err
	}).Should(And(HaveLen(1+2+2+2+3), HaveEach(And(
		HaveField("Status.Phase", BeElementOf(corev1.PodRunning, corev1.PodSucceeded)), HaveField("Annotations", HaveKey(kueue.WorkloadAnnotation))))))
}
