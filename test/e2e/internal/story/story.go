//go:build e2e

package story

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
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
func Tell(ctx context.Context, cluster *sandbox.Sandbox, kind Kind) {
	team := NewTeam(ctx, cluster, 16)
	urgent := team.Occupy(ctx)
	Eventually(ctx, urgent.Running).Should(HaveLen(1))

	By("holding the job while the queue is full")
	var job *Job
	if kind.Submit != nil {
		job = kind.Submit(ctx, team)
	} else {
		job = team.Submit(ctx, kind.Manifest)
	}
	expectHeld(ctx, job)

	By("charging what its pods request")
	urgent.Delete(ctx)
	kind.expectRunning(ctx, job)

	By("keeping its quota, once it is preempted, for as long as its pods take to stop")
	job.AnnotatePods(ctx, sandbox.StopAfter, sandbox.Forever)
	urgent = team.Occupy(ctx)
	Eventually(ctx, job.Running).Should(WithTransform(Names, BeEmpty()))
	Consistently(ctx, urgent.Charged).WithTimeout(time.Second).Should(BeEmpty())
	Expect(job.Charged(ctx)).NotTo(BeEmpty())
	job.AnnotatePods(ctx, sandbox.StopAfter, "0s")
	urgent.ExpectRunning(ctx, 1)
	expectHeld(ctx, job)

	By("resuming it")
	urgent.Delete(ctx)
	kind.expectRunning(ctx, job)
	Expect(team.WorkloadsEver()).To(HaveLen(3), "one for the job, one for each urgent Job, and none for a child")

	if kind.Finish != nil {
		By("freeing its quota when it succeeds")
		kind.Finish(ctx, job)
		job.ExpectEnd(ctx, kueue.WorkloadFinishedReasonSucceeded)
		Expect(job.Pods(ctx)).To(BeEmpty())
		Eventually(ctx, team.Reserved).Should(BeEmpty())
	}
}

func (kind Kind) expectRunning(ctx context.Context, job *Job) {
	GinkgoHelper()
	job.ExpectRunning(ctx, kind.Pods, kind.Ahead)
	if kind.Started != nil {
		kind.Started(ctx, job)
	}
}

func expectHeld(ctx context.Context, job *Job) {
	GinkgoHelper()
	Eventually(ctx, job.Workloads).Should(HaveLen(1))
	Eventually(ctx, job.Field("metadata", "annotations", "allot.dev/status")).ShouldNot(BeEmpty())
	Consistently(ctx, job.Pods).WithTimeout(time.Second).Should(BeEmpty())
	Expect(job.Charged(ctx)).To(BeEmpty())
}
