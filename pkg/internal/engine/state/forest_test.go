package state_test

import (
	"fmt"
	"strings"
	"testing"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

func TestDepthLimit(t *testing.T) {
	c := state.New()
	q := c.Queue("q")
	c.SetQueue(q, &model.ClusterQueue{Name: "q", Cohort: "1"})
	for depth := 2; depth <= state.MaxDepth+1; depth++ {
		c.SetCohort(fmt.Sprint(depth-1), &model.Cohort{Parent: fmt.Sprint(depth)})
		if c.Refresh(); (q.Inactive != nil) != (depth > state.MaxDepth) {
			t.Fatalf("under %d cohorts the queue has the problem %+v", depth, q.Inactive)
		}
	}
	if !strings.Contains(q.Inactive.Message, "more than 32 cohorts") {
		t.Errorf("the message does not state the limit: %s", q.Inactive.Message)
	}
}

func TestOnlyEditedTreesAreRebuilt(t *testing.T) {
	c := state.New()
	a, b := c.Queue("a"), c.Queue("b")
	c.SetQueue(a, &model.ClusterQueue{Name: "a", Cohort: "left"})
	c.SetQueue(b, &model.ClusterQueue{Name: "b", Cohort: "right"})
	c.Refresh()

	c.SetQueue(a, &model.ClusterQueue{Name: "a", Cohort: "left"})
	c.SetFlavor("unlisted", &model.Flavor{})
	if trees := c.Refresh(); len(trees) != 0 {
		t.Errorf("changes that concern no queue rebuilt %d trees", len(trees))
	}
	c.SetQueue(a, &model.ClusterQueue{Name: "a", Cohort: "left", StrictFIFO: true})
	if trees := c.Refresh(); len(trees) != 1 || trees[0] != a.Node.Tree {
		t.Errorf("an edit to one queue rebuilt %d trees", len(trees))
	}
	c.SetCohort("left", &model.Cohort{Parent: "right"})
	if c.Refresh(); a.Node.Tree != b.Node.Tree {
		t.Error("the trees did not merge")
	}
}

func TestFirstProblemIsReported(t *testing.T) {
	c := state.New()
	q := c.Queue("q")
	spec := model.ClusterQueue{
		Cohort: "loop", Terminating: true, Stopped: true, Checks: []string{"inactive", "absent"},
		Groups:   []model.ResourceGroup{{Flavors: []model.FlavorQuota{{Flavor: "f"}}}},
		Unusable: &model.Problem{Reason: "Unknown"},
	}
	c.SetCohort("loop", &model.Cohort{Parent: "loop"})
	c.SetCheck("inactive", &model.Check{})
	for _, step := range []struct {
		reason string
		fix    func()
	}{
		{"Terminating", func() { spec.Terminating = false }},
		{"Stopped", func() { spec.Stopped = false }},
		{"FlavorNotFound", func() { c.SetFlavor("f", &model.Flavor{Topology: "absent"}) }},
		{"AdmissionCheckNotFound", func() { c.SetCheck("absent", &model.Check{Active: true}) }},
		{"AdmissionCheckInactive", func() { c.SetCheck("inactive", &model.Check{Active: true}) }},
		{"TopologyNotFound", func() { c.SetFlavor("f", &model.Flavor{}) }},
		{"CohortCycle", func() { c.SetCohort("loop", nil) }},
		{"Unknown", func() {}},
	} {
		c.SetQueue(q, new(spec))
		if c.Refresh(); q.Inactive == nil || q.Inactive.Reason != step.reason {
			t.Fatalf("the problem is %+v, want %s", q.Inactive, step.reason)
		}
		step.fix()
	}
}
