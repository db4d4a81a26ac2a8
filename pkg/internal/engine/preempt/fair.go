package preempt

import (
	"cmp"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// pass is one walk over the targets of a fair search.
type pass uint8

const (
	firstPass pass = iota + 1
	secondPass
)

// fair takes victims from whoever has the highest share, for as long as a strategy justifies it.
// The request counts towards the preemptor's shares throughout.
func (s *Searcher) fair() bool {
	n := s.Queue.Node
	n.Add(quota.Planned, s.use)
	defer n.Sub(quota.Planned, s.use)
	fits := func() bool {
		n.Sub(quota.Planned, s.use)
		defer n.Add(quota.Planned, s.use)
		return s.fits()
	}
	entitled := !n.Borrows(quota.Planned, s.contested)
	for c := s.target(n.Tree.Root, firstPass, entitled); c != nil; c = s.target(n.Tree.Root, firstPass, entitled) {
		if s.takeFirstFair(c, entitled) && fits() {
			return true
		}
	}
	if len(s.Options.FairSharing) < 2 || !s.anyAside {
		return false
	}
	for c := s.target(n.Tree.Root, secondPass, false); c != nil; c = s.target(n.Tree.Root, secondPass, false) {
		h := s.offer(c, secondPass)
		c.exhausted = secondPass
		if !s.justified(model.LessThanInitialShare, h) {
			continue
		}
		if s.take(h, model.InCohortFairSharing); fits() {
			return true
		}
	}
	return false
}

// takeFirstFair takes the first candidate of a queue that the first strategy allows, if any.
func (s *Searcher) takeFirstFair(c *cursor, entitled bool) bool {
	for h := s.peek(c); h != nil; h = s.peek(c) {
		c.taken++
		switch {
		case h.Queue == s.Queue:
			s.take(h, model.InClusterQueue)
		case entitled:
			s.take(h, model.InCohortReclamation)
		case s.justified(s.Options.FairSharing[0], h):
			s.take(h, model.InCohortFairSharing)
		default:
			c.setAside, s.anyAside = cmp.Or(c.setAside, h), true
			continue
		}
		return true
	}
	return false
}

func (s *Searcher) justified(strategy model.FairStrategy, h *state.Holder) bool {
	n := h.Queue.Node
	ours, theirs := s.sides(n)
	share := ours.PlannedShare()
	if strategy == model.LessThanInitialShare {
		return share.Compare(theirs.PlannedShare()) < 0
	}
	n.Sub(quota.Planned, h.Use)
	defer n.Add(quota.Planned, h.Use)
	return share.Compare(theirs.PlannedShare()) <= 0
}

// offer returns the candidate that a queue puts forward in a pass, or nil.
func (s *Searcher) offer(c *cursor, p pass) *state.Holder {
	if p == secondPass && c.setAside != nil {
		return c.setAside
	}
	return s.peek(c)
}

// target descends from n through the highest shares to a queue that has a candidate. It returns nil if none is left.
func (s *Searcher) target(n *state.Node, p pass, entitled bool) *cursor {
	c := s.fairCursor(n)
	if n.Queue != nil && c.exhausted != p && s.offer(c, p) != nil {
		return c
	}
	ours := s.ourSide(n)
	// A share below our side's would come up only once ours was final, and then no strategy lets us take from it.
	floor := &quota.Share{}
	if ours != nil && !entitled {
		floor = ours.PlannedShare()
	}
	for n.Queue == nil {
		best := s.richest(n, ours, floor, p)
		if best == nil {
			break
		}
		if found := s.target(best, p, entitled); found != nil {
			return found
		}
	}
	c.exhausted = p
	return nil
}

// richest returns the child with the highest share, of at least floor, among ours and those that borrow; or nil.
func (s *Searcher) richest(n, ours *state.Node, floor *quota.Share, p pass) *state.Node {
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
		if c.exhausted == p || child.Queue != nil && s.offer(c, p) == nil {
			continue
		}
		if best == nil || order > 0 || s.winsTie(c, best, p) {
			best, highest = c, share
		}
	}
	if best == nil {
		return nil
	}
	return best.node
}

// winsTie prefers a cohort to a queue, another queue to our own, then the cheaper candidate.
// Cohorts come first among children, and tie by name.
func (s *Searcher) winsTie(c, best *cursor, p pass) bool {
	switch {
	case c.node.Queue == nil:
		return c.node.Name < best.node.Name
	case best.node.Queue == nil || c.node.Queue == s.Queue:
		return false
	case best.node.Queue == s.Queue:
		return true
	}
	return state.Cheaper(s.offer(c, p), s.offer(best, p))
}

// fairCursor is cursor, but another queue has candidates only if it borrowed a contested pair before losing any.
func (s *Searcher) fairCursor(n *state.Node) *cursor {
	c, isNew := s.cursor(n)
	if isNew && n.Queue != nil && n.Queue != s.Queue && !n.Borrows(quota.Planned, s.contested) {
		c.unread = nil
	}
	return c
}
