package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// scratch is memory that is used again and again, so that a round allocates nothing.
type scratch struct {
	// rounds has one for each tree that is between two rounds, and spare the others.
	rounds map[*queues.Tree]*round
	spare  []*round

	// The rest lasts for one round.
	fronts       []queues.Front
	heads        []*plan.Head
	headsInUse   int
	parts        quota.Use
	turns        pending.Heap[*entry]
	tournament   tournament
	claimantPlan flavor.Plan
}

// roundIn returns a tree's round, as its last one left it.
func (s *scheduler) roundIn(t *queues.Tree) *round {
	r := s.scratch.rounds[t]
	if r != nil {
		return r
	}
	if last := len(s.scratch.spare) - 1; last >= 0 {
		r = s.scratch.spare[last]
		s.scratch.spare = s.scratch.spare[:last]
	} else {
		r = &round{scheduler: s}
	}
	r.tree = t
	s.scratch.rounds[t] = r
	return r
}

// endRounds is for a tree that has left the agenda.
func (s *scheduler) endRounds(t *queues.Tree) {
	if r := s.scratch.rounds[t]; r != nil {
		delete(s.scratch.rounds, t)
		r.tree = nil
		r.reusable = false
		s.scratch.spare = append(s.scratch.spare, r)
	}
}

// reset takes back the heads and uses of the last round.
func (s *scratch) reset() {
	s.headsInUse = 0
	s.parts = s.parts[:0]
}

func (s *scratch) newHead() *plan.Head {
	if s.headsInUse == len(s.heads) {
		s.heads = append(s.heads, &plan.Head{})
	}
	s.headsInUse++
	return s.heads[s.headsInUse-1]
}

func (s *scratch) newUse(parts int) quota.Use {
	start := len(s.parts)
	s.parts = slices.Grow(s.parts, parts)[:start+parts]
	return s.parts[start:]
}
