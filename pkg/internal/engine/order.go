package engine

import (
	"iter"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// contender is a head as the order of a round sees it. They lie side by side, as a round may have thousands.
type contender struct {
	level int
	// priority and queuedAt are the rank's, which is then needed only for ties.
	priority int32
	// viable is true if it could start when the round began, and has not had its turn.
	viable   bool
	queuedAt model.Time
	queue    *clusterQueue
	use      *quota.Use
	// One that was judged at a glance has a class, and no head before its turn.
	class *class
	head  *head
}

// Before implements pending.Ordered. It is the order without fair sharing.
func (c *contender) Before(other *contender) bool {
	return c.level < other.level || c.level == other.level && c.outranks(other)
}

func (c *contender) rank() *pending.Rank {
	if c.head != nil {
		return &c.head.Rank
	}
	return c.class.Rank()
}

func (c *contender) outranks(other *contender) bool {
	if c.queuedAt == other.queuedAt {
		return c.rank().Outranks(other.rank())
	}
	return c.priority > other.priority || c.priority == other.priority && c.queuedAt < other.queuedAt
}

// Moved implements pending.Ordered.
func (*contender) Moved(int) {}

// inOrder yields e.turns in the order in which they are carried out. Often only the first is asked for.
func (e *Engine) inOrder(t *tree) iter.Seq[*contender] {
	return func(yield func(*contender) bool) {
		if len(e.options.FairSharing) > 0 && len(e.turns) > 1 {
			t.tournament(e.turns, yield)
			return
		}
		first := 0
		for i, c := range e.turns {
			if c.Before(e.turns[first]) {
				first = i
			}
		}
		if !yield(e.turns[first]) {
			return
		}
		e.turns = slices.Delete(e.turns, first, first+1)
		for e.turns.Init(); len(e.turns) > 0 && yield(e.turns[0]); {
			e.turns.Remove(0)
		}
	}
}

// bracket is a node's place in the tournament: the head that it puts forward, judged by the node.
type bracket struct {
	// head is nil when the node has none left.
	head *contender
	// borrows and share are the node's, with the head's request added.
	borrows bool
	share   quota.Share
	index   int
	// entrants are the children that have a head.
	entrants pending.Heap[*bracket]
}

// Before implements pending.Ordered.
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

// tournament lets each cohort pick among its children's heads, and yields the root's pick until none is left.
// Carrying out a head changes shares only above its own queue and its victims', so only those are replayed.
func (t *tree) tournament(heads []*contender, yield func(*contender) bool) {
	if t.brackets == nil {
		t.brackets = make([]bracket, len(t.Nodes))
	}
	for _, c := range heads {
		t.field(c.queue.Node, c)
		t.replay(c.queue.Node, false)
	}
	root := &t.brackets[t.Root.Index]
	defer root.clear()
	for len(root.entrants) > 0 {
		c := root.entrants[0].head
		if !yield(c) {
			return
		}
		t.field(c.queue.Node, nil)
		if t.replay(c.queue.Node, true); c.head == nil {
			continue
		}
		for _, v := range c.head.plan.Victims {
			t.field(v.Queue.Node, t.brackets[v.Queue.Node.Index].head)
			t.replay(v.Queue.Node, true)
		}
	}
}

func (b *bracket) clear() {
	for _, entrant := range b.entrants {
		entrant.clear()
	}
	b.head, b.entrants = nil, b.entrants[:0]
}

// replay has the cohorts above a node pick again. Unless usage has changed, it stops where a pick stands.
func (t *tree) replay(n *state.Node, usageChanged bool) {
	for n = n.Parent; n.Parent != nil; n = n.Parent {
		b := &t.brackets[n.Index]
		var pick *contender
		if len(b.entrants) > 0 {
			pick = b.entrants[0].head
		}
		if pick == b.head && !usageChanged {
			return
		}
		t.field(n, pick)
	}
}

// field makes h, or nobody, the head that a node puts forward.
func (t *tree) field(n *state.Node, h *contender) {
	b, entrants := &t.brackets[n.Index], &t.brackets[n.Parent.Index].entrants
	if b.head != nil {
		entrants.Remove(b.index)
	}
	if b.head = h; h == nil {
		return
	}
	h.queue.ledger.Add(quota.Round, *h.use)
	b.share = n.Share(quota.Round)
	b.borrows = slices.ContainsFunc(*h.use, func(p quota.Part) bool {
		return n.Quota(p.Column).Less(n.Used(quota.Round, p.Column))
	})
	h.queue.ledger.Sub(quota.Round, *h.use)
	entrants.Push(b)
}
