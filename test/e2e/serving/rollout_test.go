//go:build e2e

package serving_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

// roll changes the command in the template at the path.
func roll(ctx context.Context, job *story.Job, path string) {
	job.Helper()
	job.Expect(job.Patch(ctx, fmt.Sprintf(`[{"op": "replace", "path": "%s/spec/containers/0/command", "value": ["new"]}]`, path))).To(Succeed())
}

func beUpdated() OmegaMatcher {
	return HaveField("Spec.Containers", ConsistOf(HaveField("Command", ConsistOf("new"))))
}

func rollouts(stage *story.Stage) {
	surge := func(name, limits string) func(context.Context, *story.Scene) {
		return func(ctx context.Context, s *story.Scene) {
			team := s.NewTeam(ctx, 12)
			job := team.Submit(ctx, leaderWorkerSet(name, "replicas: 4, rolloutStrategy: {type: RollingUpdate, rollingUpdateConfiguration: {"+limits+"}}", "size: 2"))
			expectRunning(ctx, job, 8)
			roll(ctx, job, "/spec/leaderWorkerTemplate/workerTemplate")
			expectRunning(ctx, job, 8, beUpdated())
			s.Eventually(ctx, team.Workloads).Should(HaveLen(4))
			s.Expect(team.WorkloadsEver()).To(ContainElements(ContainSubstring(name+"-4-"), ContainSubstring(name+"-5-")))
		}
	}
	stage.Play("a LeaderWorkerSet with a name of 45 characters gets quota for its surge, and gives it back",
		surge(strings.Repeat("a-long-name", 5)[:45], "maxSurge: 2, maxUnavailable: 2"))
	stage.Play("so does a LeaderWorkerSet that cannot roll out without a surge, given as a percentage", surge("model", `maxSurge: "50%", maxUnavailable: 0`))

	stage.Play("a rollout of a LeaderWorkerSet to fewer groups keeps each one's Workload until its pods are gone", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 4)
		job := team.Submit(ctx, leaderWorkerSet("model", "replicas: 2", "size: 2"))
		expectRunning(ctx, job, 4)
		job.AnnotatePods(ctx, sandbox.StopAfter, sandbox.Forever)
		s.Expect(job.Patch(ctx, `[{"op": "replace", "path": "/spec/replicas", "value": 1}]`)).To(Succeed())
		s.Eventually(ctx, job.Running).ShouldNot(HaveLen(4))
		s.Consistently(ctx, job.Charged).WithTimeout(time.Second).Should(Equal(story.Amounts{"cpu": 4000}))
		job.AnnotatePods(ctx, sandbox.StopAfter, "0s")
		expectRunning(ctx, job, 2)
		s.Eventually(ctx, team.Workloads).Should(HaveLen(1))
	})

	stage.Play("a rollout of a StatefulSet stays within one admission, in a full queue", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 2)
		job := team.Submit(ctx, apps("StatefulSet", 2))
		expectRunning(ctx, job, 2)
		roll(ctx, job, "/spec/template")
		expectRunning(ctx, job, 2, beUpdated())
		s.Expect(team.WorkloadsEver()).To(HaveLen(1))
	})

	stage.Play("a rollout of a Deployment queues its surge", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		job := team.Submit(ctx, apps("Deployment", 2))
		expectRunning(ctx, job, 2)
		roll(ctx, job, "/spec/template")
		expectRunning(ctx, job, 2, beUpdated())
	})
}
