//go:build e2e

// Package e2e_test runs Jobs to completion under the real Job controller and scheduler.
package e2e_test

import (
	"testing"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

func TestE2E(t *testing.T) { story.Run(t, "End to end") }

// cluster belongs to the ordered container whose specs are running.
var cluster *sandbox.Sandbox
