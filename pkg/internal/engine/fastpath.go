package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// After a finish, every class of the tree has its turn as a head, and nearly all fail again. This file makes that
// cheap. Nothing in it changes a decision or a reason: TestFastPathsChangeNothing turns off each path, and compares.

// fastPath is a set of short cuts.
type fastPath uint8

const (
	// quickCheck judges a head without a plan.
	quickCheck fastPath = 1 << iota
	// noContest leaves out the order and the holds of a round in which nobody can start.
	noContest
	// earlyEnd ends a round once no remaining head fits.
	earlyEnd
	// carryOver keeps a round's heads for the next, if nothing has changed for them.
	carryOver
)

// maxSharedUses bounds the table of uses. Sharing them only keeps them in the processor's cache.
const maxSharedUses = 1024

// fastPaths is what the short cuts keep between rounds.
type fastPaths struct {
	// off is empty except in tests.
	off fastPath
	// uses has some of the uses that places have noted, by their keys.
	uses map[string]*quota.Use
}

func (f *fastPaths) on(path fastPath) bool { return f.off&path == 0 }

// shortCuts is what they keep in one tree.
type shortCuts struct {
	// allQuick is true if every head of the round was entered by a quick check, and nothing but quota matters to them.
	allQuick bool
	// open is the entries from the first that may still fit.
	open []entry
	// reusable is true if the round's entries hold for the next, as long as the tree is still at this version.
	reusable bool
	version  uint64
	carried  []bool
}

// setCause notes why the first workload of a class did not start, and with it what a quick check needs.
// Invariant: a place has a Use only while its class has one way to run, and last failed for lack of quota.
func (r *round) setCause(q *queues.ClusterQueue, c *queues.Class, cause model.Cause) {
	place, demand := q.Line.Place(c), c.Notes.Demand
	switch {
	case cause != model.InsufficientQuota || r.tree.HasStartRules || q.Order != nil || demand == nil || !demand.Fixed():
		place.Use = nil
	case place.Use == nil:
		place.Use = r.fast.share(demand.Use())
	}
	q.SetCause(c, cause)
}

func (f *fastPaths) share(use quota.Use) *quota.Use {
	if len(f.uses) == maxSharedUses {
		clear(f.uses)
	}
	key := use.Key()
	if f.uses[key] == nil {
		f.uses[key] = &use
	}
	return f.uses[key]
}

// checkQuickly is nominate for a head that either fits or plainly can do nothing about it, and reports whether this is
// one. A plan would cost a chain of cache misses, so the head is judged by its place in line, and gets a plan only when
// its turn to start has come.
func (r *round) checkQuickly(q *queues.ClusterQueue, first *queues.Place) (judged bool) {
	if first.Use == nil || !r.fast.on(quickCheck) || len(r.tree.Claims) > 0 && len(q.Claims) > 0 {
		return false
	}
	fits := q.Pool.Fits(quota.Planned, *first.Use)
	if fits {
		judged = q.Pool.Fits(quota.Held, *first.Use)
	} else if !q.TakesTurns {
		judged = q.PreemptsNobody || r.planner.Victims.CannotFindVictims(q.Queue, first.Priority, *first.Use)
	}
	if !judged {
		return false
	}

	// Filling the entry in place spares a copy, which took a tenth of a round.
	r.entries = append(r.entries, entry{})
	e := &r.entries[len(r.entries)-1]
	e.queue = q
	e.class = first.Class
	e.use = first.Use
	e.viable = fits
	e.priority = first.Priority
	e.queuedAt = first.QueuedAt

	if !fits && q.Parks {
		q.Line.Park(first)
		r.changed = true
	}
	return true
}

// headOf returns an entry's head, with the plan that it had when the round began.
func (r *round) headOf(e *entry) *plan.Head {
	if e.head == nil {
		e.head = r.scratch.newHead()
		e.head.ResetToFirst(e.class, e.queue)
		e.head.Demand = e.class.Notes.Demand
		e.head.Plan.AssignFixed(e.head.Demand, *e.use)
	}
	return e.head
}

// carryOver empties the round, except for the entries that fitted and never had their turn, if those still hold.
func (r *round) carryOver() {
	kept := r.entries[:0]
	if r.reusable && r.version == r.tree.Version && r.fast.on(carryOver) {
		for i := range r.entries {
			if e := &r.entries[i]; e.viable && !e.processed {
				kept = append(kept, *e)
			}
		}
	}
	r.entries = kept
	r.reusable = false
}

// carriedQueues marks, by their Index, the queues whose entries were carried over. It is empty if there are none.
func (r *round) carriedQueues() []bool {
	if len(r.entries) == 0 {
		return nil
	}
	r.carried = append(r.carried[:0], make([]bool, len(r.tree.Queues))...)
	for i := range r.entries {
		r.carried[r.entries[i].queue.Index] = true
	}
	return r.carried
}

// nobodyCanStart reports whether neither the order of the round nor what its heads hold can matter.
func (r *round) nobodyCanStart() bool {
	return r.fast.on(noContest) && !slices.ContainsFunc(r.entries, func(e entry) bool { return e.viable })
}

// failAll ends a round in which nobody can start.
func (r *round) failAll() {
	for i := range r.entries {
		if h := r.entries[i].head; h != nil { // a quick check has already recorded its failure
			r.fail(h, h.Cause)
		}
	}
}

// contestants returns the entries, without those that a quick check entered and a plan would not have.
// The first few were carried over, and have been checked.
func (r *round) contestants(carried int) pending.Heap[*entry] {
	turns := r.scratch.turns[:0]
	allQuick := !r.fallBack && !r.queues.Options.BlockAdmission
	for i := range r.entries {
		e := &r.entries[i]
		allQuick = allQuick && e.head == nil
		if i < carried || e.head != nil || r.findLevel(e) {
			turns = append(turns, e)
		}
	}
	r.scratch.turns = turns

	r.allQuick = allQuick
	r.open = r.entries
	r.reusable = allQuick && len(r.tree.Claims) == 0
	r.version = r.tree.Version
	return turns
}

// findLevel works out the borrow level that a quick check left out. It returns false for a head whose plan would have
// been NoFit: the queue may not even preempt for so much, and so holds nothing for it.
func (r *round) findLevel(e *entry) bool {
	n := e.queue.QuotaNode
	for _, part := range *e.use {
		level, belowRoot := n.BorrowLevel(part)
		if !e.viable && !belowRoot && n.Quota(part.Column).Less(part.Amount) &&
			n.Free(quota.Planned, part.Column).Less(part.Amount) && !r.planner.Flavors.PreemptsToBorrow(e.queue.Spec) {
			return false
		}
		e.level = max(e.level, level)
	}
	return true
}

// restCannotFit reports whether the round may end here. Where heads only take quota, one that no longer fits never
// will. Each that is passed over counts as skipped, as it would have been on its turn.
func (r *round) restCannotFit() bool {
	if !r.allQuick || !r.fast.on(earlyEnd) {
		return false
	}
	for ; len(r.open) > 0; r.open = r.open[1:] {
		e := &r.open[0]
		if !e.viable || e.processed {
			continue
		}
		if e.queue.Pool.Fits(quota.Round, *e.use) {
			return false
		}
		r.skipped = true
	}
	return true
}
