// Package preempt chooses victims. It works on the Planned ledger, in which all that is stopping has
// already gone and a claim stands for its preemptor, so quota that is on its way back always counts first.
package preempt

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Preemptor is the workload for which victims are sought.
type Preemptor struct {
	*pending.Rank
	Queue *state.Queue
	// Exempt lists the workloads that it may not displace, whatever the policy.
	Exempt map[model.WorkloadID]bool
}

// MayDisplace reports whether the preemptor's queue lets it evict anyone, or has a claim that it might take over.
func (p *Preemptor) MayDisplace() bool {
	policy := &p.Queue.Spec.Preemption
	return policy.WithinQueue != model.Never || policy.Reclaim != model.Never || len(p.Queue.Claims) > 0
}

// Protection keeps workloads from being preempted for a time, although the preemptor's policy would allow it.
type Protection interface {
	// Applies reports whether any workload can be protected from the preemptors of a queue. It is asked once a
	// search, so that a queue without protection pays nothing for each candidate.
	Applies(preemptor *state.Queue) bool
	// Until returns the first time at which a preemptor of the queue may evict the candidate. It is asked only where
	// Applies is true, and changes nothing.
	Until(candidate *state.Holder, preemptor *state.Queue) model.Time
}

// Searcher finds victims for its Preemptor. It changes no ledger for longer than a call.
type Searcher struct {
	Options model.Options
	// Protection may be nil.
	Protection Protection
	Preemptor
	// SkippedExempt is set when a search passes over a workload only because it is Exempt.
	SkippedExempt bool
	// Now is when the victims would be evicted. ProtectedUntil is lowered to the end of
	// the protection of each workload that a search passes over only for that.
	Now, ProtectedUntil model.Time

	// The search in progress.
	use             quota.Use
	contested       []int
	claimsOnly      bool
	room            func([]state.Victim) bool
	mayBorrow       bool
	anyAside        bool
	checkProtection bool
	victims         []state.Victim
	// cursors is indexed by node. Those whose stamp is old count as new.
	cursors  []cursor
	stamp    uint64
	frontier pending.Heap[*cursor]
}

// Find returns holders of the contested columns without which use fits, or nil if there are not enough.
// Invariant: with any one of them spared, it would not fit. With claimsOnly, it takes only claims of its own queue.
func (s *Searcher) Find(use quota.Use, contested []int, claimsOnly bool) []state.Victim {
	return s.FindRoom(use, contested, claimsOnly, nil)
}

// FindRoom is Find for a workload that fits only if room, unless nil, says that the nodes hold it without the victims.
func (s *Searcher) FindRoom(use quota.Use, contested []int, claimsOnly bool, room func([]state.Victim) bool) []state.Victim {
	if !s.MayDisplace() || claimsOnly && len(s.Queue.Claims) == 0 {
		return nil
	}
	s.use, s.contested, s.claimsOnly, s.room = use, contested, claimsOnly, room
	s.checkProtection = s.protectionApplies(s.Queue)
	if len(s.Options.FairSharing) > 0 {
		return s.attempt(true, s.fair)
	}
	return s.classic()
}

// attempt lets remove take candidates until it reports a fit, then puts back those not needed.
func (s *Searcher) attempt(mayBorrow bool, remove func() bool) []state.Victim {
	tree := s.Queue.Node.Tree
	defer tree.Undo(tree.Mark())
	s.restart()
	if s.mayBorrow = mayBorrow; !remove() {
		return nil
	}
	for i := len(s.victims) - 2; i >= 0; i-- {
		v, mark := s.victims[i], tree.Mark()
		s.victims = slices.Delete(s.victims, i, i+1)
		if v.Queue.Node.TryAdd(quota.Planned, v.Use); !s.fits() {
			s.victims = slices.Insert(s.victims, i, v)
			tree.Undo(mark)
		}
	}
	return slices.Clone(s.victims)
}

func (s *Searcher) restart() {
	s.stamp++
	s.victims, s.anyAside = s.victims[:0], false
	if nodes := len(s.Queue.Node.Tree.Nodes); len(s.cursors) < nodes {
		s.cursors = make([]cursor, nodes)
	}
}

func (s *Searcher) fits() bool {
	n := s.Queue.Node
	return n.Fits(quota.Planned, s.use) && (s.mayBorrow || n.LowestWithRoom(s.use) == n.Node) && (s.room == nil || s.room(s.victims))
}

func (s *Searcher) take(h *state.Holder, reason model.PreemptionReason) {
	h.Queue.Node.TrySub(quota.Planned, h.Use)
	s.victims = append(s.victims, state.Victim{Holder: h, Reason: reason})
}

// BorrowsOnlyByClaims reports whether a victim's queue is a borrower only if its claims count: what really runs there is
// within its quota. The preemptor then waits for the claimant to start. Evicting another would let timing decide.
func (s *Searcher) BorrowsOnlyByClaims(victims []state.Victim, contested []int) bool {
	tree := s.Queue.Node.Tree
	defer tree.Undo(tree.Mark())
	var lifted []*state.Queue
	for _, v := range victims {
		q := v.Queue
		if q == s.Queue || len(q.Claims) == 0 || v.State() != state.Running {
			continue
		}
		if !slices.Contains(lifted, q) {
			lifted = append(lifted, q)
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

// MayClaimStopping reports whether the preemptor could have evicted one of the stopping workloads whose quota it awaits.
func (s *Searcher) MayClaimStopping(use quota.Use) (entitled bool) {
	n, policy := s.Queue.Node, &s.Queue.Spec.Preemption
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
	n.Tree.Stopping(func(h *state.Holder) bool {
		switch {
		case !h.Use.Touches(short):
		case h.Queue == s.Queue:
			entitled = s.permits(policy.WithinQueue, h)
		default:
			entitled = reclaims && s.permits(policy.Reclaim, h) && h.Queue.Node.Borrows(quota.Held, short)
		}
		return !entitled
	})
	return entitled
}
