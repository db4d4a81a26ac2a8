package quota

import "slices"

// Ledger is one way of counting usage. A tree keeps all of them, so that no question needs a snapshot.
type Ledger uint8

// The ledgers. A workload may start only if it fits in both Held and Planned. A preemptor and its
// victims are never in the same one in full, which is how their quota is not counted twice.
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

// Invariant: a cohort's usage is the sum of what its children use beyond their guarded quota.
func (n *Node) shift(l Ledger, column int, by Amount) {
	for ; n != nil && !by.IsZero(); n = n.parent {
		c := &n.cells[column]
		before := c.used[l]
		c.used[l] = before.Add(by)
		by = c.used[l].Above(c.guarded).Sub(before.Above(c.guarded))
		n.shareKnown = n.shareKnown && l != Planned
	}
}

// trial is an entry of the undo log.
type trial struct {
	node   *Node
	use    Use
	ledger Ledger
	added  bool
}

// Mark is a place in the undo log.
type Mark int

// Mark returns the place to which Undo can return.
func (t *Tree) Mark() Mark { return Mark(len(t.undo)) }

// TryAdd is Add until Undo. The caller leaves u alone until then.
func (n *Node) TryAdd(l Ledger, u Use) {
	n.Add(l, u)
	n.tree.undo = append(n.tree.undo, trial{n, u, l, true})
}

// TrySub is Sub until Undo. The caller leaves u alone until then.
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
	return n.cells[column].bound.balance(l).Above(Amount{})
}

// Available returns how much the node may take both now and once every preemptor has started.
func (n *Node) Available(column int) Amount { return n.Free(Held, column).Min(n.Free(Planned, column)) }

// balance is Free, but negative when overdrawn, so that a cohort's debt eats into its children's guarded quota.
func (c *cell) balance(l Ledger) Amount {
	if c.outer == nil {
		return c.subtree.Sub(c.used[l])
	}
	free := c.guarded.Above(c.used[l]).Add(c.outer.balance(l))
	if c.limited {
		return free.Min(c.ceiling.Sub(c.used[l]))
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
		if c := &n.cells[column]; c.subtree.Less(c.used[l]) {
			return true
		}
	}
	return false
}

// LowestWithRoom returns the lowest node, from n up, whose own quota has room in Planned for all of u; or nil.
func (n *Node) LowestWithRoom(u Use) *Node {
	for home := n; home != nil; home = home.parent {
		if n.housed(home, u) {
			return home
		}
	}
	return nil
}

func (n *Node) housed(home *Node, u Use) bool {
	for _, p := range u {
		for below := n; below != home; below = below.parent {
			c := &below.cells[p.Column]
			p.Amount = p.Amount.Above(c.guarded.Above(c.used[Planned]))
		}
		if c := &home.cells[p.Column]; c.subtree.Less(c.used[Planned].Add(p.Amount)) {
			return false
		}
	}
	return true
}

// BorrowLevel says from how far up an amount would be borrowed: 0 for not at all, else the height of
// the cohort that has room for it, or of the root. It also reports whether that is below the root.
func (n *Node) BorrowLevel(p Part) (level int, belowRoot bool) {
	for ; n.parent != nil; n = n.parent {
		c := &n.cells[p.Column]
		if !c.subtree.Less(c.used[Planned].Add(p.Amount)) {
			return n.height, true
		}
		p.Amount = p.Amount.Above(c.guarded.Above(c.used[Planned]))
	}
	return n.height, false
}
