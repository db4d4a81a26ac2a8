package engine

import (
	"iter"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// entry is a head as the order of a round sees it. Entries lie side by side, as a round may have thousands.
type entry struct {
	// level is how far up the tree it would borrow; 0 for not at all.
	level int
	// priority and queuedAt are the rank's, which is then needed only for ties.
	priority int32
	// viable is true if it could start when the round began, and processed once it has tried to.
	viable, processed bool
	queuedAt          model.Time
	queue             *queues.ClusterQueue
	use               *quota.Use
	// One that was entered by a quick check has a class, and no head before its turn.
	class *queues.Class
	head  *plan.Head
}

// Before is the order without fair sharing: lower borrow level, higher priority, earlier time, then smaller ID.
func (e *entry) Before(other *entry) bool {
	return e.level < other.level || e.level == other.level && e.outranks(other)
}

// Moved implements pending.Ordered.
func (*entry) Moved(int) {}

func (e *entry) outranks(other *entry) bool {
	if e.queuedAt == other.queuedAt {
		return e.rank().Outranks(other.rank())
	}
	return e.priority > other.priority || e.priority == other.priority && e.queuedAt < other.queuedAt
}

func (e *entry) rank() *pending.Rank {
	if e.head != nil {
		return &e.head.Rank
	}
	return e.class.Rank()
}

// inOrder yields entries in the order in which they are processed.
func (r *round) inOrder(entries pending.Heap[*entry]) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		switch {
		case len(entries) == 0:
		case len(entries) > 1 && len(r.queues.Options.FairSharing) > 0:
			r.scratch.tournament.play(r.tree, entries, yield)
		default:
			r.byLevel(entries, yield)
		}
	}
}

// byLevel sorts no more than it must, since a round often ends with its first entry.
func (r *round) byLevel(entries pending.Heap[*entry], yield func(*entry) bool) {
	first := 0
	for i, e := range entries {
		if e.Before(entries[first]) {
			first = i
		}
	}
	if !yield(entries[first]) {
		return
	}

	rest := &r.scratch.turns
	*rest = slices.Delete(entries, first, first+1)
	rest.Init()
	for len(*rest) > 0 && yield((*rest)[0]) {
		rest.Remove(0)
	}
}
