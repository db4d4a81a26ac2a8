package preempt

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// classic finds victims without fair sharing (site/preemption.md, "Who is evicted").
//
// It makes up to two attempts: one after which the preemptor may borrow, and one after which it must be within its
// queue's quota. The second kind asks for more room, but may take it from more borrowers.
func (s *Searcher) classic() []state.Victim {
	n := s.Queue.Node
	whileBorrowing := s.Queue.Spec.Preemption.WhileBorrowing
	owner := s.quotaOwner()
	try := func(mayBorrow bool) []state.Victim {
		return s.attempt(mayBorrow, func() bool { return s.takeInOrder(owner) })
	}

	// One attempt is enough for a queue that has used up its quota and may not preempt in order to borrow,
	// and where no other queue has a candidate.
	if !whileBorrowing && !s.belowNominal() {
		return try(true)
	}
	anyOutside := s.anyCandidate(owner, n.Tree.Root)
	if !anyOutside && !s.anyCandidate(n, owner) {
		return try(true)
	}

	// Borrowing goes first if other queues can supply victims for it. Otherwise it would evict in the preemptor's own
	// queue, while borrowers keep quota that belongs to that queue.
	borrowFirst := whileBorrowing || anyOutside
	if victims := try(borrowFirst); victims != nil {
		return victims
	}
	return try(!borrowFirst)
}

// quotaOwner returns the lowest node, from the preemptor's queue up, whose own quota has room for the whole request;
// or else the root. The preemptor is entitled to that quota against every borrower outside the node.
func (s *Searcher) quotaOwner() *state.Node {
	owner := s.Queue.Node
	withRoom := owner.LowestWithRoom(s.use)
	for owner.Parent != nil && owner.Node != withRoom {
		owner = owner.Parent
	}
	return owner
}

// belowNominal reports whether the preemptor's queue uses less than its quota in every contested column.
func (s *Searcher) belowNominal() bool {
	n := s.Queue.Node
	for _, column := range s.contested {
		if !n.Used(quota.Planned, column).Less(n.Quota(column)) {
			return false
		}
	}
	return true
}

// takeInOrder takes candidates from three groups in turn, until the preemptor fits. It reports whether it does.
func (s *Searcher) takeInOrder(owner *state.Node) bool {
	n := s.Queue.Node

	// First come the borrowers outside the quota's owner, from which it is simply taken back.
	s.startWalk(owner, n.Tree.Root, anyPriority)
	for h := s.nextInWalk(); h != nil; h = s.nextInWalk() {
		s.take(h, model.InCohortReclamation)
		if s.fits() {
			return true
		}
	}

	// Next come the borrowers inside it, which have as good a right to its quota as the preemptor. So a preemptor
	// that will itself borrow may evict only those that borrowWithinCohort allows.
	borrowingLimit := s.highestAllowedWhileBorrowing()
	limit := anyPriority
	if s.mayBorrow {
		limit = borrowingLimit
	}
	s.startWalk(n, owner, limit)
	for h := s.nextInWalk(); h != nil; h = s.nextInWalk() {
		reason := model.InCohortReclamation
		if int64(h.Priority) <= borrowingLimit {
			reason = model.InCohortReclaimWhileBorrowing
		}
		s.take(h, reason)
		if s.fits() {
			return true
		}
	}

	// The preemptor's own queue comes last.
	own, _ := s.cursor(n)
	for h := s.peek(own); h != nil; h = s.peek(own) {
		own.taken++
		s.take(h, own.reasonWithinQueue())
		if s.fits() {
			return true
		}
	}
	return false
}

// highestAllowedWhileBorrowing returns the highest priority that borrowWithinCohort allows in a victim.
func (s *Searcher) highestAllowedWhileBorrowing() int64 {
	policy := &s.Queue.Spec.Preemption
	if !policy.WhileBorrowing {
		return noPriority
	}
	lower := int64(s.Priority) - 1
	if policy.MaxPriorityThreshold != nil {
		return min(lower, int64(*policy.MaxPriorityThreshold))
	}
	return lower
}

// anyCandidate reports whether a borrower under outer, but not under inner, has a candidate.
func (s *Searcher) anyCandidate(inner, outer *state.Node) bool {
	s.restart()
	s.startWalk(inner, outer, anyPriority)
	return s.nextInWalk() != nil
}
