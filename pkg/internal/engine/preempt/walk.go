package preempt

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// A walk merges the candidates of many borrowing queues into one victim order. Collecting and sorting them would
// visit every workload of the tree, for a search that mostly takes one or two. So the walk keeps a heap of nodes, each
// under its first holder, and looks into a node only when that holder comes to the top.

// startWalk begins a walk over the candidates that are under outer and not under inner, up to a priority.
func (s *Searcher) startWalk(inner, outer *state.Node, priorityLimit int64) {
	s.frontier = s.frontier[:0]
	if s.Queue.Spec.Preemption.Reclaim == model.Never || priorityLimit == noPriority {
		return
	}

	for ; inner != outer; inner = inner.Parent {
		for _, sibling := range inner.Parent.Children {
			if sibling != inner {
				s.addToWalk(sibling, priorityLimit)
			}
		}
	}
}

// addToWalk adds a node to the frontier, if it borrows and may have a candidate.
func (s *Searcher) addToWalk(n *state.Node, priorityLimit int64) {
	if !n.Borrows(quota.Planned, s.contested) {
		return
	}

	c, _ := s.cursor(n)
	c.priorityLimit = min(c.priorityLimit, priorityLimit)
	c.key = c.unread
	if c.key != nil && int64(c.key.Priority) <= c.priorityLimit {
		s.frontier.Push(c)
	}
}

// nextInWalk returns the walk's next candidate, or nil.
func (s *Searcher) nextInWalk() *state.Holder {
	for len(s.frontier) > 0 {
		c := s.frontier[0]

		// A cohort gives way to its children.
		if c.node.Queue == nil {
			s.frontier.Remove(0)
			for _, child := range c.node.Children {
				s.addToWalk(child, c.priorityLimit)
			}
			continue
		}

		h := s.peek(c)
		if h == nil || !s.stillBorrows(c.node) {
			s.frontier.Remove(0)
			continue
		}

		// A queue may be at the top by a holder that is no candidate, or is already taken. It goes to its true place.
		if h != c.key {
			c.key = h
			s.frontier.Fix(0)
			continue
		}

		c.taken++
		return h
	}
	return nil
}

// stillBorrows keeps the rule that a queue within its quota is never another queue's victim. The queue must borrow,
// and so must each cohort above it that the preemptor is not in. It is asked before each victim, because the
// earlier ones may have ended the borrowing.
func (s *Searcher) stillBorrows(n *state.Node) bool {
	_, theirs := s.sides(n)
	for ; n != theirs.Parent; n = n.Parent {
		if !n.Borrows(quota.Planned, s.contested) {
			return false
		}
	}
	return true
}

// sides returns the two children of the lowest cohort that holds both the preemptor and another queue.
func (s *Searcher) sides(other *state.Node) (ours, theirs *state.Node) {
	for theirs = other; ; theirs = theirs.Parent {
		ours = s.ourSide(theirs.Parent)
		if ours != nil {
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
