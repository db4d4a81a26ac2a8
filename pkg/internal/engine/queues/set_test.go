package queues_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
)

var main = model.LocalQueueID{Namespace: "ns", Name: "main"}

// newSet has one queue in each of two trees, and nothing on its agenda.
func newSet() *queues.Set {
	s := queues.New(model.Options{})
	s.Apply(&model.ClusterQueue{Name: "a", Namespaces: labels.Everything()})
	s.Apply(&model.ClusterQueue{Name: "b", Namespaces: labels.Everything()})
	s.Apply(&model.LocalQueue{ID: main, ClusterQueue: "a"})
	busyTrees(s)
	return s
}

// busyTrees empties the agenda, and returns the names of the trees that were on it.
func busyTrees(s *queues.Set) (names string) {
	for s.Refresh(); s.Agenda.HasWork(); {
		if t := s.Agenda.Next(); !t.Stale {
			names += t.Root.Name
			s.Agenda.Rest(t)
		}
	}
	return names
}

func TestAnEventPutsOnlyItsOwnTreeOnTheAgenda(t *testing.T) {
	s, waiting := newSet(), &model.Workload{ID: "w", Queue: main}
	admitted := &model.Workload{ID: "w", Queue: main, Admission: &model.Admission{ClusterQueue: "a"}}
	for _, step := range []struct {
		name  string
		event model.Event
		want  string
	}{
		{"an arrival", waiting, "a"},
		{"the same again", waiting, ""},
		{"an admission", admitted, "a"},
		{"the same again", admitted, ""},
		{"a finish", model.DeleteWorkload("w"), "a"},
		{"an edit", &model.ClusterQueue{Name: "b", Namespaces: labels.Everything(), StrictFIFO: true}, "b"},
	} {
		s.Apply(step.event)
		if got := busyTrees(s); got != step.want {
			t.Errorf("after %s, the agenda has %q and not %q", step.name, got, step.want)
		}
	}
}

func TestAWorkloadIsInLineOnlyWhileItCanBeTried(t *testing.T) {
	s := newSet()
	claim := &model.Claim{ClusterQueue: "a"}
	for _, step := range []struct {
		name   string
		event  model.Event
		inLine bool
	}{
		{"waiting", &model.Workload{ID: "w", Queue: main}, true},
		{"paused", &model.Workload{ID: "w", Queue: main, Paused: true}, false},
		{"with a claim", &model.Workload{ID: "w", Queue: main, Claim: claim}, false},
		{"without it", &model.Workload{ID: "w", Queue: main}, true},
		{"in a stopped queue", &model.LocalQueue{ID: main, ClusterQueue: "a", Stopped: true}, false},
		{"once that is resumed", &model.LocalQueue{ID: main, ClusterQueue: "a"}, true},
		{"admitted", &model.Workload{ID: "w", Queue: main, Admission: &model.Admission{ClusterQueue: "a"}}, false},
	} {
		s.Apply(step.event)
		if got := s.ClusterQueue("a").Line.Ready(); got != step.inLine || !s.Recount() {
			t.Errorf("%s: in line is %v, or the totals are wrong", step.name, got)
		}
	}
}
