package quota

import "slices"

// Ledger is one way of counting usage. A tree keeps all of them, so that no question needs a snapshot.
type Ledger uint8

// The ledgers. A workload may start only if it fits in both Held and Planned.
//
// One ledger would not do while a preemption is under way. The victims still hold their quota, and the preemptor must
// be sure of it, so counting both would count it twice. Hence victims count only in Held, and the preemptor in Planned.
const (
	// Held is the present: every reservation, and the quota already freed for preemptors.
	Held Ledger = iota
	// Planned is the state once all that is stopping has stopped and every preemptor has started.
	Planned
	// Round is Planned plus what blocked heads hold until the end of a round.
	Round
	ledgers
)

// Add charges u to the node.
func (n *Node) Add(l Ledger, u Use) {
	for _, p := range u {
		n.shift(l, p.Column, p.Amount)
	}
}

// Sub undoes Add.
func (n *Node) Sub(l Ledger, u Use) {
	for _, p := range u {
		n.shift(l, p.Column, Amount{}.Sub(p.Amount))
	}
}

// shift changes the usage of a column, at the node and above. It keeps the rule that a cohort's usage is the sum of
// what its children use above their unlent quota.
func (n *Node) shift(l Ledger, column int, by Amount) {
	for ; n != nil && !by.IsZero(); n = n.parent {
		c := &n.cells[column]
		before := c.used[l]
		c.used[l] = before.Add(by)
		by = c.used[l].Above(c.unlent).Sub(before.Above(c.unlent))
		if l == Planned {
			n.shareKnown = false
		}
	}
}

// trial is an entry of the undo log: a TryAdd, or else a TrySub.
type trial struct {
	node   *Node
	use    Use
	ledger Ledger
	added  bool
}

// Mark is a place in the undo log.
type Mark int

// Mark returns the place to which Undo can return. A trial begins with "defer tree.Undo(tree.Mark())".
func (t *Tree) Mark() Mark { return Mark(len(t.undo)) }

// TryAdd is Add until Undo. The caller must not change u until then.
func (n *Node) TryAdd(l Ledger, u Use) {
	n.Add(l, u)
	n.tree.undo = append(n.tree.undo, trial{n, u, l, true})
}

// TrySub is Sub until Undo. The caller must not change u until then.
func (n *Node) TrySub(l Ledger, u Use) {
	n.Sub(l, u)
	n.tree.undo = append(n.tree.undo, trial{n, u, l, false})
}

// Undo takes back every TryAdd and TrySub since the mark. Add and Sub stand.
func (t *Tree) Undo(to Mark) {
	for i := len(t.undo) - 1; i >= int(to); i-- {
		if e := t.undo[i]; e.added {
			e.node.Sub(e.ledger, e.use)
		} else {
			e.node.Add(e.ledger, e.use)
		}
	}
	t.undo = t.undo[:to]
}

// Used returns the node's usage.
func (n *Node) Used(l Ledger, column int) Amount { return n.cells[column].used[l] }

// Idle reports whether every ledger shows nothing, at the node and all under it.
func (n *Node) Idle() bool {
	return !slices.ContainsFunc(n.cells, func(c cell) bool { return c.used != [ledgers]Amount{} }) &&
		!slices.ContainsFunc(n.children, func(child *Node) bool { return !child.Idle() })
}

// Free returns how much more the node may take, borrowing included.
func (n *Node) Free(l Ledger, column int) Amount {
	return n.cells[column].governing.balance(l).Above(Amount{})
}

// Available returns how much the node may take both now and once every preemptor has started.
func (n *Node) Available(column int) Amount { return n.Free(Held, column).Min(n.Free(Planned, column)) }

// balance is Free, but negative for a node that holds more than it may, as after a quota was lowered.
// Stopping at 0 on each level would let a queue use its unlent quota while its cohort is overdrawn.
func (c *cell) balance(l Ledger) Amount {
	if c.above == nil {
		return c.quota.Sub(c.used[l])
	}
	free := c.unlent.Above(c.used[l]).Add(c.above.balance(l))
	if c.limited {
		return free.Min(c.limit.Sub(c.used[l]))
	}
	return free
}

// Fits reports whether the node may take u, borrowing if need be.
func (n *Node) Fits(l Ledger, u Use) bool {
	for _, p := range u {
		if n.Free(l, p.Column).Less(p.Amount) {
			return false
		}
	}
	return true
}

// Borrows reports whether the node uses more than its quota in one of the columns.
func (n *Node) Borrows(l Ledger, columns []int) bool {
	for _, column := range columns {
		if c := &n.cells[column]; c.quota.Less(c.used[l]) {
			return true
		}
	}
	return false
}

// LowestWithRoom returns the lowest node, from n up, whose own quota would have room in Planned if n took all of u.
// That is n itself if it would borrow nothing, and nil if not even the root has room.
func (n *Node) LowestWithRoom(u Use) *Node {
	for ancestor := n; ancestor != nil; ancestor = ancestor.parent {
		if n.fitsQuotaOf(ancestor, u) {
			return ancestor
		}
	}
	return nil
}

// fitsQuotaOf reports whether an ancestor would stay within its quota if n took u.
// What the unlent quota on the way up can hold never reaches the ancestor.
func (n *Node) fitsQuotaOf(ancestor *Node, u Use) bool {
	for _, p := range u {
		for below := n; below != ancestor; below = below.parent {
			c := &below.cells[p.Column]
			p.Amount = p.Amount.Above(c.unlent.Above(c.used[Planned]))
		}
		if c := &ancestor.cells[p.Column]; c.quota.Less(c.used[Planned].Add(p.Amount)) {
			return false
		}
	}
	return true
}

// BorrowLevel says from how far up an amount would be borrowed, in Planned. It is 0 if the queue's own quota has room,
// and otherwise the height of the lowest cohort whose quota has, or of the root. It also reports whether that node is
// below the root. Workloads with a lower level go first (site/borrowing.md, "Who goes first").
func (n *Node) BorrowLevel(p Part) (level int, belowRoot bool) {
	for ; n.parent != nil; n = n.parent {
		c := &n.cells[p.Column]
		if !c.quota.Less(c.used[Planned].Add(p.Amount)) {
			return n.height, true
		}
		p.Amount = p.Amount.Above(c.unlent.Above(c.used[Planned]))
	}
	return n.height, false
}
