package backfill

import (
	"cmp"

	"github.com/google/btree"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

const btreeDegree = 16

// running is a state.Index of all that runs or claims in a tree. Bookings are made anew in every round, and sorting
// what runs each time would cost far more than they do.
type running struct {
	tree  *state.Tree
	byEnd *btree.BTreeG[*state.Holder]
	// express has, for each queue with an express lane, the jobs within its limit, by rank.
	express map[*state.Queue]*btree.BTreeG[*state.Holder]
}

func watchRunning(t *state.Tree) *running {
	r := &running{
		tree:    t,
		byEnd:   btree.NewG(btreeDegree, endsBefore),
		express: map[*state.Queue]*btree.BTreeG[*state.Holder]{},
	}
	for _, n := range t.Nodes {
		if q := n.Queue; q != nil && q.Policy.Backfill && q.Policy.ExpressLimit > 0 {
			r.express[q] = btree.NewG(btreeDegree, func(a, b *state.Holder) bool { return a.Outranks(&b.Rank) })
		}
	}
	t.AddIndex(r)
	return r
}

// endsBefore puts holders without an end last, and of those the oldest first.
func endsBefore(a, b *state.Holder) bool {
	if a.Ends != b.Ends {
		return a.Ends < b.Ends
	}
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) < 0
}

// Add implements state.Index.
func (r *running) Add(h *state.Holder) {
	if h.State() == state.Stopping { // plans already count it as gone
		return
	}
	r.byEnd.ReplaceOrInsert(h)
	if lane := r.express[h.Queue]; lane != nil && h.Ends != model.Forever && h.Limit <= h.Queue.Policy.ExpressLimit {
		lane.ReplaceOrInsert(h)
	}
}

// Remove implements state.Index.
func (r *running) Remove(h *state.Holder) {
	if h.State() == state.Stopping {
		return
	}
	r.byEnd.Delete(h)
	if lane := r.express[h.Queue]; lane != nil {
		lane.Delete(h)
	}
}

// wentAhead visits the express jobs of a queue that run although they are behind a waiting one of their priority.
func (r *running) wentAhead(q *state.Queue, waiting pending.Rank, visit func(*state.Holder)) {
	r.express[q].AscendGreaterOrEqual(&state.Holder{Rank: waiting}, func(h *state.Holder) bool {
		if h.Priority != waiting.Priority {
			return false
		}
		visit(h)
		return true
	})
}

// timeline makes a tree's Planned ledger show a later time, by which some holders have ended.
type timeline struct {
	running *running
	mark    quota.Mark
	ended   []*state.Holder
	// next is where advance resumes.
	next *state.Holder
}

// open starts at the present.
func (l *timeline) open(r *running) {
	l.running = r
	l.mark = r.tree.Mark()
	l.next, _ = r.byEnd.Min()
}

// close returns to the present, and undoes every trial since open.
func (l *timeline) close() {
	l.running.tree.Undo(l.mark)
	for _, h := range l.ended {
		h.Ended = false
		h.RestoreAllocation()
	}
	clear(l.ended)
	l.ended = l.ended[:0]
}

// end takes a holder out, whatever its limit.
func (l *timeline) end(h *state.Holder) {
	if h.Ended {
		return
	}
	h.Ended = true
	l.ended = append(l.ended, h)
	h.Queue.Node.TrySub(quota.Planned, h.Use)
	h.Allocation.CountIn(true, false)
}

// advance takes out all that limits end by a time, and returns the holder that is next to end, or nil.
func (l *timeline) advance(to model.Time) *state.Holder {
	from := l.next
	if from == nil {
		return nil
	}
	l.next = nil
	l.running.byEnd.AscendGreaterOrEqual(from, func(h *state.Holder) bool {
		if h.Ends > to && !h.Ended {
			l.next = h
			return false
		}
		l.end(h)
		return true
	})
	return l.next
}
