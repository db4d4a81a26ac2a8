//go:build e2e

package story

import (
	"context"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// A Kind is what the story needs to know of one job.
type Kind struct {
	// Manifest needs no namespace or queue label. Its pods must run until they are
	// told to end, and request CPUs: at most 16, with at most 8 GPUs.
	Manifest string
	// Submit, if set, takes the place of Manifest.
	Submit func(context.Context, *Team) *Job
	// Pods is how many run in the end.
	Pods int
	// Ahead is what is charged for pods that do not run yet.
	Ahead corev1.ResourceList
	// Started, if set, is called each time that the pods run.
	Started func(context.Context, *Job)
	// Finish makes the job succeed. Without it the job is deleted as it runs.
	Finish func(context.Context, *Job)
}

// Tell takes a job through its life: held, started, preempted, resumed and ended.
func (kind Kind) Tell(ctx context.Context, s *Scene) {
	team := s.NewTeam(ctx, 16)
	team.requireArch(ctx, new("amd64"))
	urgent := team.Occupy(ctx)
	s.Eventually(ctx, urgent.Running).Should(HaveLen(1))

	s.Log("holding the job while the queue is full")
	var job *Job
	if kind.Submit != nil {
		job = kind.Submit(ctx, team)
	} else {
		job = team.Submit(ctx, kind.Manifest)
	}
	expectHeld(ctx, job)

	s.Log("charging what its pods request")
	urgent.Delete(ctx)
	needArch := HaveField("Spec.NodeSelector", HaveKey(corev1.LabelArchStable))
	s.Expect(kind.expectRunning(ctx, job)).To(HaveEach(needArch))
	team.requireArch(ctx, nil)

	s.Log("keeping its quota, once it is preempted, for as long as its pods take to stop")
	job.AnnotatePods(ctx, sandbox.StopAfter, sandbox.Forever)
	urgent = team.Occupy(ctx)
	s.Eventually(ctx, job.Running).Should(WithTransform(Names, BeEmpty()))
	s.Consistently(ctx, urgent.Charged).WithTimeout(time.Second).Should(BeEmpty())
	s.Expect(job.Charged(ctx)).NotTo(BeEmpty())
	job.AnnotatePods(ctx, sandbox.StopAfter, "0s")
	urgent.ExpectRunning(ctx, 1)
	expectHeld(ctx, job)

	s.Log("resuming it, with nothing left of its first placement")
	urgent.Delete(ctx)
	s.Expect(kind.expectRunning(ctx, job)).NotTo(ContainElement(needArch))
	s.Expect(team.WorkloadsEver()).To(HaveLen(3), "one for the job, one for each urgent Job, and none for a child")

	if kind.Finish != nil {
		s.Log("freeing its quota when it succeeds")
		kind.Finish(ctx, job)
		job.ExpectEnd(ctx, kueue.WorkloadFinishedReasonSucceeded)
		s.Expect(job.Pods(ctx)).To(BeEmpty())
		s.Eventually(ctx, team.Reserved).Should(BeEmpty())
	}
}

func (kind Kind) expectRunning(ctx context.Context, job *Job) []corev1.Pod {
	job.Helper()
	pods := job.ExpectRunning(ctx, kind.Pods, kind.Ahead)
	if kind.Started != nil {
		kind.Started(ctx, job)
	}
	return pods
}

func expectHeld(ctx context.Context, job *Job) {
	job.Helper()
	job.Eventually(ctx, job.Workloads).Should(HaveLen(1))
	job.Eventually(ctx, job.Field("metadata", "annotations", "allot.dev/status")).ShouldNot(BeEmpty())
	job.Consistently(ctx, job.Pods).WithTimeout(time.Second).Should(BeEmpty())
	job.Expect(job.Charged(ctx)).To(BeEmpty())
}
