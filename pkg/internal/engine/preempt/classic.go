package preempt

import (
	"math"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// classic takes victims in three groups. The preemptor's home is the lowest node whose own quota has room for it.
// First come borrowers outside home, whose quota it is entitled to; then those inside; then its own queue.
func (s *Searcher) classic() []state.Victim {
	n, policy := s.Queue.Node, &s.Queue.Spec.Preemption
	home, at := n, n.LowestWithRoom(s.use)
	for home.Parent != nil && home.Node != at {
		home = home.Parent
	}
	try := func(mayBorrow bool) []state.Victim {
		return s.attempt(mayBorrow, func() bool { return s.takeInOrder(home) })
	}
	if !policy.WhileBorrowing && !s.belowNominal() {
		return try(true)
	}
	outside := s.anyCandidate(home, n.Tree.Root)
	if !outside && !s.anyCandidate(n, home) {
		return try(true)
	}
	borrowFirst := policy.WhileBorrowing || outside
	if victims := try(borrowFirst); victims != nil {
		return victims
	}
	return try(!borrowFirst)
}

func (s *Searcher) belowNominal() bool {
	n := s.Queue.Node
	for _, column := range s.contested {
		if !n.Used(quota.Planned, column).Less(n.Quota(column)) {
			return false
		}
	}
	return true
}

func (s *Searcher) takeInOrder(home *state.Node) bool {
	n := s.Queue.Node
	s.open(home, n.Tree.Root, math.MaxInt64)
	for h := s.next(); h != nil; h = s.next() {
		if s.take(h, model.InCohortReclamation); s.fits() {
			return true
		}
	}
	// Inside home, a preemptor that will borrow may evict only what borrowWithinCohort allows.
	threshold, ceiling := s.threshold(), int64(math.MaxInt64)
	if s.mayBorrow {
		ceiling = threshold
	}
	s.open(n, home, ceiling)
	for h := s.next(); h != nil; h = s.next() {
		reason := model.InCohortReclamation
		if int64(h.Priority) <= threshold {
			reason = model.InCohortReclaimWhileBorrowing
		}
		if s.take(h, reason); s.fits() {
			return true
		}
	}
	own, _ := s.cursor(n)
	for ; s.peek(own) != nil; own.taken++ {
		if s.take(s.peek(own), model.InClusterQueue); s.fits() {
			return true
		}
	}
	return false
}

// threshold returns the highest priority that borrowWithinCohort allows in a victim.
func (s *Searcher) threshold() int64 {
	switch policy := &s.Queue.Spec.Preemption; {
	case !policy.WhileBorrowing:
		return math.MinInt64
	case policy.MaxPriorityThreshold != nil:
		return min(int64(s.Priority)-1, int64(*policy.MaxPriorityThreshold))
	}
	return int64(s.Priority) - 1
}

func (s *Searcher) anyCandidate(inner, outer *state.Node) bool {
	s.restart()
	s.open(inner, outer, math.MaxInt64)
	return s.next() != nil
}

// open starts a walk, in victim order, over the candidates under outer that are not under inner.
func (s *Searcher) open(inner, outer *state.Node, ceiling int64) {
	s.frontier = s.frontier[:0]
	if s.Queue.Spec.Preemption.Reclaim == model.Never || ceiling == math.MinInt64 {
		return
	}
	for ; inner != outer; inner = inner.Parent {
		for _, sibling := range inner.Parent.Children {
			if sibling != inner {
				s.reach(sibling, ceiling)
			}
		}
	}
}

func (s *Searcher) reach(n *state.Node, ceiling int64) {
	if !n.Borrows(quota.Planned, s.contested) {
		return
	}
	c, _ := s.cursor(n)
	c.ceiling, c.bound = min(c.ceiling, ceiling), c.unread
	if c.bound != nil && int64(c.bound.Priority) <= c.ceiling {
		s.frontier.Push(c)
	}
}

// next returns the walk's next candidate, or nil. A subtree is opened only when its cheapest holder comes up.
func (s *Searcher) next() *state.Holder {
	for len(s.frontier) > 0 {
		c := s.frontier[0]
		if c.node.Queue == nil {
			s.frontier.Remove(0)
			for _, child := range c.node.Children {
				s.reach(child, c.ceiling)
			}
			continue
		}
		h := s.peek(c)
		if h == nil || !s.overdrawn(c.node) {
			s.frontier.Remove(0)
			continue
		}
		if h == c.bound {
			c.taken++
			return h
		}
		c.bound = h
		s.frontier.Fix(0)
	}
	return nil
}

// overdrawn reports whether a queue still borrows, and so does each cohort above it that the preemptor is not in.
func (s *Searcher) overdrawn(n *state.Node) bool {
	_, branch := s.sides(n)
	for ; n != branch.Parent; n = n.Parent {
		if !n.Borrows(quota.Planned, s.contested) {
			return false
		}
	}
	return true
}

// sides returns the two children of the lowest cohort that holds both the preemptor and another queue.
func (s *Searcher) sides(other *state.Node) (ours, theirs *state.Node) {
	for theirs = other; ; theirs = theirs.Parent {
		if ours = s.ourSide(theirs.Parent); ours != nil {
			return ours, theirs
		}
	}
}

// ourSide returns the child of a cohort that is or holds the preemptor's queue, or nil.
func (s *Searcher) ourSide(cohort *state.Node) *state.Node {
	n := s.Queue.Node
	for n != nil && n.Parent != cohort {
		n = n.Parent
	}
	return n
}
