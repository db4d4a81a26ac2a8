package preempt

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// This file has what the engine asks before a search, after one, or in place of one.

// CannotFindVictims is a fast path. It reports whether every search for the part of use that does not fit is sure to
// fail. False says nothing. The queue must have no claims, and need not be the Preemptor's.
func (s *Searcher) CannotFindVictims(q *state.Queue, priority int32, use quota.Use) bool {
	n := q.Node
	policy := &q.Spec.Preemption
	mayHaveCandidate := func(n *state.Node, policy model.Policy) bool {
		h := n.Cheapest()
		return h != nil && int64(h.Priority) <= highestAllowed(policy, priority)
	}

	switch {
	case mayHaveCandidate(n, policy.WithinQueue):
		return false
	case !mayHaveCandidate(n.Tree.Root, policy.Reclaim):
		return true
	case policy.WhileBorrowing || len(s.Options.FairSharing) > 0:
		return false
	case s.protectionApplies(q):
		// Even a search that fails has a result then, which is ProtectedUntil.
		return false
	}

	// All that is left is to reclaim, which takes a queue or a cohort below the root whose quota has room.
	for _, p := range use {
		if _, belowRoot := n.BorrowLevel(p); belowRoot && n.Free(quota.Planned, p.Column).Less(p.Amount) {
			return false
		}
	}
	return true
}

// BorrowsOnlyByClaims reports whether a running victim's queue is a borrower only if its claims count, so that what
// really runs there is within its quota. The preemptor must then wait for the claimant to start
// (site/preemption.md, "Claims"). Evicting another workload now would let timing decide who the victim is.
func (s *Searcher) BorrowsOnlyByClaims(victims []state.Victim, contested []int) bool {
	tree := s.Queue.Node.Tree
	defer tree.Undo(tree.Mark())

	var withoutClaims []*state.Queue
	for _, v := range victims {
		q := v.Queue
		if q == s.Queue || len(q.Claims) == 0 || v.State() != state.Running {
			continue
		}

		if !slices.Contains(withoutClaims, q) {
			withoutClaims = append(withoutClaims, q)
			for _, claim := range q.Claims {
				q.Node.TrySub(quota.Planned, claim.Use)
			}
		}

		if !q.Node.Borrows(quota.Planned, contested) {
			return true
		}
		q.Node.TrySub(quota.Planned, v.Use)
	}
	return false
}

// MayClaimStopping is for a preemptor that needs no victim, but only quota that stopping workloads still hold.
// It reports whether the preemptor could have evicted one of them, and so may claim that quota.
func (s *Searcher) MayClaimStopping(use quota.Use) bool {
	n := s.Queue.Node
	policy := &s.Queue.Spec.Preemption
	if policy.WithinQueue == model.Never && policy.Reclaim == model.Never {
		return false
	}

	var short []int
	for _, p := range use {
		if n.Free(quota.Held, p.Column).Less(p.Amount) {
			short = append(short, p.Column)
		}
	}

	reclaims := n.LowestWithRoom(use) == n.Node
	found := false
	n.Tree.Stopping(func(h *state.Holder) bool {
		switch {
		case !h.Use.Touches(short):
		case h.Queue == s.Queue:
			found = s.allows(policy.WithinQueue, h)
		default:
			found = reclaims && s.allows(policy.Reclaim, h) && h.Queue.Node.Borrows(quota.Held, short)
		}
		return !found
	})
	return found
}
