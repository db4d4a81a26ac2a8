package scheduler

import (
	"iter"
	"slices"

	"allot.dev/allot/pkg/internal/cache"
	"allot.dev/allot/pkg/internal/queue"
	"allot.dev/allot/pkg/internal/quota"
)

// inOrder yields the heads of a round in the order in which they are carried out.
func (e *Engine) inOrder(t *tree, heads []*head) iter.Seq[*head] {
	if len(e.options.FairSharing) > 0 && len(heads) > 1 {
		return t.tournament(heads)
	}
	slices.SortFunc(heads, func(a, b *head) int {
		if a.plan.Level != b.plan.Level {
			return a.plan.Level - b.plan.Level
		}
		return compare(a.Outranks(&b.Rank), a != b)
	})
	return slices.Values(heads)
}

// bracket is a node's place in the tournament: the head that it puts forward, judged by the node.
type bracket struct {
	// head is nil when the node has none left.
	head *head
	// borrows and share are the node's, with the head's request added.
	borrows bool
	share   quota.Share
	index   int
	// entrants are the children that have a head.
	entrants queue.Heap[*bracket]
}

// Before implements queue.Ordered.
func (b *bracket) Before(other *bracket) bool {
	if b.borrows != other.borrows {
		return other.borrows
	}
	if order := b.share.Compare(other.share); order != 0 {
		return order < 0
	}
	return b.head.Outranks(&other.head.Rank)
}

// Moved implements queue.Ordered.
func (b *bracket) Moved(index int) { b.index = index }

// tournament lets each cohort pick among its children's heads, and yields the root's pick until none is left.
// Carrying out a head changes shares only above its own queue and its victims', so only those are replayed.
func (t *tree) tournament(heads []*head) iter.Seq[*head] {
	if t.brackets == nil {
		t.brackets = make([]bracket, len(t.Nodes))
	}
	for _, h := range heads {
		t.field(h.queue.Node, h)
		t.replay(h.queue.Node, false)
	}
	return func(yield func(*head) bool) {
		for root := &t.brackets[t.Root.Index]; len(root.entrants) > 0; {
			h := root.entrants[0].head
			yield(h)
			t.field(h.queue.Node, nil)
			t.replay(h.queue.Node, true)
			for _, v := range h.plan.Victims {
				t.field(v.Queue.Node, t.brackets[v.Queue.Node.Index].head)
				t.replay(v.Queue.Node, true)
			}
		}
	}
}

// replay has the cohorts above a node pick again. Unless usage has changed, it stops where a pick stands.
func (t *tree) replay(n *cache.Node, usageChanged bool) {
	for n = n.Parent; n.Parent != nil; n = n.Parent {
		b := &t.brackets[n.Index]
		var pick *head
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
func (t *tree) field(n *cache.Node, h *head) {
	b, entrants := &t.brackets[n.Index], &t.brackets[n.Parent.Index].entrants
	if b.head != nil {
		entrants.Remove(b.index)
	}
	if b.head = h; h == nil {
		return
	}
	h.queue.Node.Add(quota.Round, h.plan.Use)
	b.share = n.Share(quota.Round)
	b.borrows = slices.ContainsFunc(h.plan.Use, func(p quota.Part) bool {
		return n.Quota(p.Column).Less(n.Used(quota.Round, p.Column))
	})
	h.queue.Node.Sub(quota.Round, h.plan.Use)
	entrants.Push(b)
}
