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
	// Exempt lists the workloads that the loop rule keeps it from displacing, whatever its queue's policy.
	Exempt map[model.WorkloadID]bool
	// TakesTurns is true if the Searcher's Turns may offer it victims.
	TakesTurns bool
}

// MayDisplace reports whether the preemptor's queue lets it evict anyone, or has a claim that it might take over.
func (p *Preemptor) MayDisplace() bool {
	policy := &p.Queue.Spec.Preemption
	return policy.WithinQueue != model.Never || policy.Reclaim != model.Never || len(p.Queue.Claims) > 0 || p.TakesTurns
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

// Searcher finds victims for its Preemptor. It is reused, so that a search allocates little but its result.
//
// The caller sets Preemptor and Now, and resets SkippedExempt and ProtectedUntil. Those two add up over all the
// searches that one flavor assignment makes, and afterwards say why it may have failed.
type Searcher struct {
	Options model.Options
	// Protection may be nil.
	Protection Protection
	Turns      Turns
	Preemptor
	// SkippedExempt is set when a search skips a workload only because it is Exempt.
	SkippedExempt bool
	// Now is when the victims would be evicted.
	Now model.Time
	// ProtectedUntil is lowered to the end of the protection of each workload that a search skips only for that.
	ProtectedUntil model.Time

	// The arguments of the search in progress, which FindRoom describes.
	use        quota.Use
	contested  []int
	claimsOnly bool
	room       func([]state.Victim) bool

	// mayBorrow is false while the preemptor must end up within its own queue's quota.
	mayBorrow bool
	// anySetAside is true once a candidate has failed the first fair sharing strategy.
	anySetAside bool
	// checkProtection is what Protection.Applies said of the preemptor's queue.
	checkProtection bool
	// victims are in the order taken.
	victims []state.Victim

	// cursors is indexed by node. Raising generation resets them all, without a visit to any.
	cursors    []cursor
	generation uint64
	// frontier has the nodes that the walk in progress has yet to finish.
	frontier pending.Heap[*cursor]
}

// Find is FindRoom for a workload that needs only quota.
func (s *Searcher) Find(use quota.Use, contested []int, claimsOnly bool) []state.Victim {
	return s.FindRoom(use, contested, claimsOnly, nil)
}

// FindRoom returns holders of the contested columns without which use fits, or nil if there are not enough.
// With any one of them spared, use would not fit.
//
// With claimsOnly the queue's preemption policy does not apply: it takes only claims and turns in that queue.
// If room is not nil, the preemptor fits only when room says that the nodes hold it without the victims.
func (s *Searcher) FindRoom(
	use quota.Use, contested []int, claimsOnly bool, room func([]state.Victim) bool,
) []state.Victim {
	if !s.MayDisplace() || claimsOnly && len(s.Queue.Claims) == 0 && !s.TakesTurns {
		return nil
	}

	s.use = use
	s.contested = contested
	s.claimsOnly = claimsOnly
	s.room = room
	s.checkProtection = s.protectionApplies(s.Queue)

	if len(s.Options.FairSharing) > 0 {
		return s.attempt(true, s.takeByShare)
	}
	return s.classic()
}

// attempt has takeUntilFit take candidates in its order, and returns those of them that are needed.
// It returns nil if the preemptor does not fit even with all of them gone.
func (s *Searcher) attempt(mayBorrow bool, takeUntilFit func() bool) []state.Victim {
	tree := s.Queue.Node.Tree
	defer tree.Undo(tree.Mark())

	s.restart()
	s.mayBorrow = mayBorrow
	if !takeUntilFit() {
		return nil
	}

	s.putBackUnneeded()
	return slices.Clone(s.victims)
}

// putBackUnneeded keeps the rule that no victim could be spared. Taking in order is not enough for that: a large
// victim that comes late can make the small ones before it needless.
//
// The last victim is always needed, as the preemptor did not fit before it. Going backwards from there gives the
// first chance to stay to the victims that the order values most.
func (s *Searcher) putBackUnneeded() {
	tree := s.Queue.Node.Tree
	for i := len(s.victims) - 2; i >= 0; i-- {
		victim := s.victims[i]
		without := tree.Mark()

		s.victims = slices.Delete(s.victims, i, i+1)
		victim.Queue.Node.TryAdd(quota.Planned, victim.Use)
		if !s.fits() {
			s.victims = slices.Insert(s.victims, i, victim)
			tree.Undo(without)
		}
	}
}

// restart forgets the victims and the candidates that have been read.
func (s *Searcher) restart() {
	s.generation++
	s.victims = s.victims[:0]
	s.anySetAside = false
	if nodes := len(s.Queue.Node.Tree.Nodes); len(s.cursors) < nodes {
		s.cursors = make([]cursor, nodes)
	}
}

// fits reports whether the preemptor fits with the victims so far gone.
func (s *Searcher) fits() bool {
	n := s.Queue.Node
	if !n.Fits(quota.Planned, s.use) {
		return false
	}
	if !s.mayBorrow && n.LowestWithRoom(s.use) != n.Node {
		return false
	}
	return s.room == nil || s.room(s.victims)
}

// take makes a candidate a victim, and frees its quota until the attempt ends.
func (s *Searcher) take(h *state.Holder, reason model.PreemptionReason) {
	h.Queue.Node.TrySub(quota.Planned, h.Use)
	s.victims = append(s.victims, state.Victim{Holder: h, Reason: reason})
}
