package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// tournament is the order of a round under fair sharing. Each cohort picks one of the heads that its children put
// forward, and the root's pick goes first. Then shares have changed, so the cohorts pick again.
//
// One sort would not do: two heads are compared by the shares of the two children of the cohort at which they meet.
type tournament struct {
	// brackets is indexed by node. Between rounds, none has a head.
	brackets []bracket
}

// bracket is a queue's or cohort's place in the tournament.
type bracket struct {
	// head is the one that it puts forward, or nil when it has none left.
	head *entry
	// borrows and share are the node's, with that head's request added.
	borrows bool
	share   quota.Share
	// index is its place among its parent's entrants, which are the children that have a head.
	index    int
	entrants pending.Heap[*bracket]
}

// Before prefers a child that does not borrow, then the lower share, then the better rank.
func (b *bracket) Before(other *bracket) bool {
	if b.borrows != other.borrows {
		return other.borrows
	}
	if order := b.share.Compare(&other.share); order != 0 {
		return order < 0
	}
	return b.head.outranks(other.head)
}

// Moved implements pending.Ordered.
func (b *bracket) Moved(index int) { b.index = index }

// play yields the root's pick until none is left.
func (t *tournament) play(tree *queues.Tree, entries []*entry, yield func(*entry) bool) {
	if len(t.brackets) < len(tree.Nodes) {
		t.brackets = make([]bracket, len(tree.Nodes))
	}
	for _, e := range entries {
		t.putForward(e.queue.Node, e)
		t.pickAgain(e.queue.Node, false)
	}
	root := &t.brackets[tree.Root.Index]
	defer root.clear()

	for len(root.entrants) > 0 {
		winner := root.entrants[0].head
		if !yield(winner) {
			return
		}
		// Shares have changed only above the winner's queue and its victims'.
		t.putForward(winner.queue.Node, nil)
		t.pickAgain(winner.queue.Node, true)
		if winner.head == nil {
			continue
		}
		for _, v := range winner.head.Plan.Victims {
			n := v.Queue.Node
			t.putForward(n, t.brackets[n.Index].head)
			t.pickAgain(n, true)
		}
	}
}

func (b *bracket) clear() {
	for _, entrant := range b.entrants {
		entrant.clear()
	}
	b.head = nil
	b.entrants = b.entrants[:0]
}

// pickAgain has the cohorts above a node pick again. Unless usage has changed, it stops where a pick stands.
func (t *tournament) pickAgain(n *state.Node, usageChanged bool) {
	for n = n.Parent; n.Parent != nil; n = n.Parent {
		b := &t.brackets[n.Index]
		var pick *entry
		if len(b.entrants) > 0 {
			pick = b.entrants[0].head
		}
		if pick == b.head && !usageChanged {
			return
		}
		t.putForward(n, pick)
	}
}

// putForward makes an entry, or with nil nobody, the head of a node.
func (t *tournament) putForward(n *state.Node, e *entry) {
	b, entrants := &t.brackets[n.Index], &t.brackets[n.Parent.Index].entrants
	if b.head != nil {
		entrants.Remove(b.index)
	}
	b.head = e
	if e == nil {
		return
	}

	e.queue.QuotaNode.Add(quota.Round, *e.use)
	b.share = n.Share(quota.Round)
	b.borrows = slices.ContainsFunc(*e.use, func(part quota.Part) bool {
		return n.Quota(part.Column).Less(n.Used(quota.Round, part.Column))
	})
	e.queue.QuotaNode.Sub(quota.Round, *e.use)
	entrants.Push(b)
}
