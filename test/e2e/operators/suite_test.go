//go:build e2e

// Package operators_test proves each kind of job against the operator that makes its pods.
package operators_test

import (
	"context"
	"testing"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

func TestMain(m *testing.M) { story.Main(m) }

func TestRayTrainingAndJobSet(t *testing.T) {
	stage := story.NewStage(t, sandbox.KubeRay, sandbox.TrainingOperator, sandbox.JobSet)
	rayKinds(stage)
	trainingKinds(stage)
	batchKinds(stage)
	leftovers(stage)
	children(stage)
	elastic(stage)
	samples(stage, "rayjob", "jobset", "pytorchjob", "tfjob", "xgboostjob", "paddlejob", "jaxjob", "mpijob-v1")
}

func TestMPIOperator(t *testing.T) {
	stage := story.NewStage(t, sandbox.MPIOperator)
	mpiKinds(stage)
	samples(stage, "mpijob")
}

func samples(stage *story.Stage, names ...string) {
	for _, name := range names {
		stage.Play("the sample "+name+" succeeds", func(ctx context.Context, s *story.Scene) {
			s.NewTeam(ctx, 16).Create(ctx, s.Sample(name)[0]).ExpectEnd(ctx, kueue.WorkloadFinishedReasonSucceeded)
		})
	}
}
