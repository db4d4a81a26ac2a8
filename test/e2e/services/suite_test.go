//go:build e2e

// Package services_test proves RayService and TrainJob against KubeRay and Kubeflow Trainer.
package services_test

import (
	"testing"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

func TestMain(m *testing.M) { story.Main(m) }

func TestRayServiceAndTrainJob(t *testing.T) {
	stage := story.NewStage(t, sandbox.KubeRay, sandbox.JobSet, sandbox.Trainer)
	rayServices(stage)
	trainJobs(stage)
}
