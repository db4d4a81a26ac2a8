package state

import (
	"cmp"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// endsBefore puts holders without an end last, and of those the oldest first.
func endsBefore(a, b *Holder) bool {
	if a.Ends != b.Ends {
		return a.Ends < b.Ends
	}
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) < 0
}

// Timeline shows the Planned ledger of a tree that backfills as it will be once some holders have ended.
type Timeline struct {
	tree  *Tree
	mark  quota.Mark
	ended []*Holder
	// next is where Advance resumes.
	next *Holder
}

// Open starts at the present.
func (l *Timeline) Open(t *Tree) {
	l.tree, l.mark = t, t.Mark()
	l.next, _ = t.ending.Min()
}

// Close returns to the present, and undoes every trial since Open.
func (l *Timeline) Close() {
	l.tree.Undo(l.mark)
	for _, h := range l.ended {
		h.Ended = false
		h.CountSpot()
	}
	clear(l.ended)
	l.ended = l.ended[:0]
}

// End takes a holder out, whatever its limit.
func (l *Timeline) End(h *Holder) {
	if !h.Ended {
		h.Ended, l.ended = true, append(l.ended, h)
		h.Queue.Node.TrySub(quota.Planned, h.Use)
		h.Spot.CountIn(true, false)
	}
}

// Advance takes out all that limits end by a time, and returns the holder that is next to end, or nil.
func (l *Timeline) Advance(to model.Time) *Holder {
	from := l.next
	if l.next = nil; from != nil {
		l.tree.ending.AscendGreaterOrEqual(from, func(h *Holder) bool {
			if h.Ends > to && !h.Ended {
				l.next = h
				return false
			}
			l.End(h)
			return true
		})
	}
	return l.next
}
