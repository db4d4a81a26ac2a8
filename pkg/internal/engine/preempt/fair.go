package preempt

import (
	"cmp"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// phase says which of the configured preemption strategies a fair search is applying.
type phase uint8

const (
	firstStrategy phase = iota + 1
	secondStrategy
)

// takeByShare takes victims from the queue with the highest share, for as long as a strategy justifies it and the
// preemptor does not fit. It reports whether it fits (site/fair-sharing.md, "Between ClusterQueues").
func (s *Searcher) takeByShare() bool {
	n := s.Queue.Node
	root := n.Tree.Root

	// Shares are compared as they would be with the preemptor running. Otherwise it could take so much that its
	// victims had the right to take it back.
	n.Add(quota.Planned, s.use)
	defer n.Sub(quota.Planned, s.use)
	fits := func() bool {
		n.Sub(quota.Planned, s.use)
		defer n.Add(quota.Planned, s.use)
		return s.fits()
	}

	// A preemptor that stays within its queue's quota takes back what is its own, and needs no strategy.
	reclaims := !n.Borrows(quota.Planned, s.contested)

	// The target is chosen anew after each victim, which has changed the shares.
	for c := s.target(root, firstStrategy, reclaims); c != nil; c = s.target(root, firstStrategy, reclaims) {
		took := s.takeFirstJustified(c, reclaims)
		if took && fits() {
			return true
		}
	}

	// The second strategy reconsiders what the first turned down, and takes at most one victim from each queue.
	if len(s.Options.FairSharing) < 2 || !s.anySetAside {
		return false
	}
	for c := s.target(root, secondStrategy, false); c != nil; c = s.target(root, secondStrategy, false) {
		h := s.candidateOf(c, secondStrategy)
		c.doneIn = secondStrategy
		if !s.justifies(model.LessThanInitialShare, h) {
			continue
		}
		s.take(h, model.InCohortFairSharing)
		if fits() {
			return true
		}
	}
	return false
}

// takeFirstJustified takes the first candidate of a queue that the first strategy allows, and reports whether there
// was one. Shares have no say within the preemptor's own queue.
func (s *Searcher) takeFirstJustified(c *cursor, reclaims bool) bool {
	for h := s.peek(c); h != nil; h = s.peek(c) {
		c.taken++
		switch {
		case h.Queue == s.Queue:
			s.take(h, c.reasonWithinQueue())
		case reclaims:
			s.take(h, model.InCohortReclamation)
		case s.justifies(s.Options.FairSharing[0], h):
			s.take(h, model.InCohortFairSharing)
		default:
			c.setAside = cmp.Or(c.setAside, h)
			s.anySetAside = true
			continue
		}
		return true
	}
	return false
}

// justifies reports whether a strategy allows evicting a holder of another queue. The shares that it compares are
// those of the two children of the lowest cohort that holds both queues.
func (s *Searcher) justifies(strategy model.FairStrategy, h *state.Holder) bool {
	n := h.Queue.Node
	ours, theirs := s.sides(n)
	ourShare := ours.PlannedShare()
	if strategy == model.LessThanInitialShare {
		return ourShare.Compare(theirs.PlannedShare()) < 0
	}

	// LessThanOrEqualToFinalShare compares with their share once the victim has gone.
	n.Sub(quota.Planned, h.Use)
	defer n.Add(quota.Planned, h.Use)
	return ourShare.Compare(theirs.PlannedShare()) <= 0
}

// candidateOf returns a queue's next candidate in a phase, or nil.
func (s *Searcher) candidateOf(c *cursor, p phase) *state.Holder {
	if p == secondStrategy && c.setAside != nil {
		return c.setAside
	}
	return s.peek(c)
}

// target descends from n through the highest shares to a queue that has a candidate. It returns nil if none is left.
func (s *Searcher) target(n *state.Node, p phase, reclaims bool) *cursor {
	c := s.fairCursor(n)
	if n.Queue != nil && c.doneIn != p && s.candidateOf(c, p) != nil {
		return c
	}

	// A share below our side's would come up only once ours could fall no further, and then no strategy would
	// allow taking from it. So those need not be looked at.
	ours := s.ourSide(n)
	floor := &quota.Share{}
	if ours != nil && !reclaims {
		floor = ours.PlannedShare()
	}

	for n.Queue == nil {
		child := s.childWithHighestShare(n, ours, floor, p)
		if child == nil {
			break
		}
		if found := s.target(child, p, reclaims); found != nil {
			return found
		}
	}
	c.doneIn = p
	return nil
}

// childWithHighestShare chooses among our side and the children that borrow, leaving out shares below floor and
// children that the phase has finished with. It returns nil if none is left.
func (s *Searcher) childWithHighestShare(n, ours *state.Node, floor *quota.Share, p phase) *state.Node {
	var best *cursor
	highest := floor
	for _, child := range n.Children {
		if child != ours && s.Queue.Spec.Preemption.Reclaim == model.Never {
			continue
		}
		share := child.PlannedShare()
		if share.IsZero() && child != ours {
			continue
		}
		order := share.Compare(highest)
		if order < 0 {
			continue
		}

		c := s.fairCursor(child)
		if c.doneIn == p || child.Queue != nil && s.candidateOf(c, p) == nil {
			continue
		}
		if best == nil || order > 0 || s.winsTie(c, best, p) {
			best = c
			highest = share
		}
	}

	if best == nil {
		return nil
	}
	return best.node
}

// winsTie decides between equal shares: a cohort goes before a queue, another queue before our own, and then the
// earlier candidate in victim order. Cohorts tie by name. They come first among children, so if c is one, so is best.
func (s *Searcher) winsTie(c, best *cursor, p phase) bool {
	switch {
	case c.node.Queue == nil:
		return c.node.Name < best.node.Name
	case best.node.Queue == nil || c.node.Queue == s.Queue:
		return false
	case best.node.Queue == s.Queue:
		return true
	}
	return state.Cheaper(s.candidateOf(c, p), s.candidateOf(best, p))
}

// fairCursor is cursor, but another queue has candidates only if it borrowed a contested column before it lost any.
// Its share alone would not do, as that may come from a resource that the preemptor does not lack.
func (s *Searcher) fairCursor(n *state.Node) *cursor {
	c, isNew := s.cursor(n)
	if isNew && n.Queue != nil && n.Queue != s.Queue && !n.Borrows(quota.Planned, s.contested) {
		c.unread = nil
	}
	return c
}
