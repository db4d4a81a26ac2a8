package state

import (
	"encoding/binary"

	"github.com/google/btree"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Victim is a holder that must give way.
type Victim struct {
	*Holder
	Reason model.PreemptionReason
}

// Cheaper is the victim order: lower priority, more recent, then smaller ID.
func Cheaper(a, b *Holder) bool {
	switch {
	case a.Priority != b.Priority:
		return a.Priority < b.Priority
	case a.At != b.At:
		return a.At > b.At
	case a.idStart != b.idStart && a.idStart != 0 && b.idStart != 0:
		return a.idStart < b.idStart
	}
	return a.ID < b.ID
}

const degree = 16

// inVictimOrder returns what runs or claims. Where nobody preempts, nobody asks, and no order is kept.
func (q *Queue) inVictimOrder() *btree.BTreeG[*Holder] {
	if q.sorted == nil {
		q.sorted = btree.NewG(degree, Cheaper)
		for _, h := range q.holders {
			if h.state != Stopping {
				q.sort(h)
			}
		}
	}
	return q.sorted
}

func (q *Queue) sort(h *Holder) {
	var start [8]byte
	copy(start[:], h.ID)
	h.idStart = binary.BigEndian.Uint64(start[:])
	q.sorted.ReplaceOrInsert(h)
}

// Cheapest returns the first in victim order of all that run or claim under the node, or nil.
// It lets a search for victims pass over a whole subtree.
func (n *Node) Cheapest() *Holder {
	if n.firstKnown {
		return n.first
	}
	if n.Queue != nil {
		n.first, _ = n.Queue.inVictimOrder().Min()
	}
	for _, child := range n.Children {
		if h := child.Cheapest(); h != nil && (n.first == nil || Cheaper(h, n.first)) {
			n.first = h
		}
	}
	n.firstKnown = true
	return n.first
}

// InVictimOrder visits what runs or claims in the queue, starting at from, until visit returns false.
func (q *Queue) InVictimOrder(from *Holder, visit func(*Holder) bool) {
	q.inVictimOrder().AscendGreaterOrEqual(from, visit)
}

// Stopping visits what is stopping in the tree in victim order, until visit returns false.
func (t *Tree) Stopping(visit func(*Holder) bool) { t.stopping.Ascend(visit) }
