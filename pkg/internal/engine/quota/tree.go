package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Limits is what a queue or cohort is configured with in one pair. A nil limit is no limit.
type Limits struct {
	Pair
	Nominal            Amount
	Borrowing, Lending *Amount
}

// Tree is a cohort tree, or a queue on its own. Its shape and quotas never change: an edit builds a new tree.
type Tree struct {
	// Pairs lists, by column, every pair that some node is configured with.
	Pairs   []Pair
	columns map[Pair]int
	// resources lists the columns of each resource, over all flavors.
	resources [][]int
	undo      []trial
}

// Node is a queue or a cohort.
type Node struct {
	parent   *Node
	children []*Node
	tree     *Tree
	// height is 0 for a queue, and 1 for a cohort that holds only queues.
	height int
	weight Amount
	limits []Limits
	// cells is indexed by column.
	cells []cell
	// lendable is, by resource, the most that the node's subtree could hold.
	lendable []Amount

	// share is the last PlannedShare, and shareKnown is true while that holds.
	share      Share
	shareKnown bool
}

// cell is a node's state in one column. doc.go has the formulas.
type cell struct {
	// governing is the nearest cell, from this one up, that has unlent quota or a borrowing limit; or the root's.
	// The cells below that have just as much free as it has, so Free skips them.
	governing *cell
	// quota is the node's nominal quota plus what its children lend.
	quota Amount
	used  [ledgers]Amount
	// unlent is the part of quota that the lending limit keeps for the node itself.
	unlent Amount
	// limit is quota plus the borrowing limit, if limited is true.
	limit    Amount
	capacity Amount
	limited  bool
	// above is the parent's governing cell, or nil at the root.
	above *cell
}

// NewNode adds a node under parent, which is nil for a root. It is usable once NewTree has seen the root.
func NewNode(parent *Node, weight Amount, limits []Limits) *Node {
	n := &Node{parent: parent, weight: weight, limits: limits}
	if parent != nil {
		parent.children = append(parent.children, n)
	}
	return n
}

// NewTree works out the quotas of root and all under it. Nothing is in use.
func NewTree(root *Node) *Tree {
	t := &Tree{columns: map[Pair]int{}}
	t.numberColumns(root, map[corev1.ResourceName]int{})
	t.sumQuotas(root)
	t.deriveCapacities(root)
	return t
}

// Column returns the place of a pair in the tree's vectors, if any node is configured with it.
func (t *Tree) Column(p Pair) (int, bool) {
	column, ok := t.columns[p]
	return column, ok
}

// numberColumns gives a column to each pair of n and all under it. resources has each resource's index so far.
func (t *Tree) numberColumns(n *Node, resources map[corev1.ResourceName]int) {
	for _, l := range n.limits {
		if _, ok := t.columns[l.Pair]; ok {
			continue
		}
		r, ok := resources[l.Resource]
		if !ok {
			r = len(t.resources)
			resources[l.Resource] = r
			t.resources = append(t.resources, nil)
		}
		t.resources[r] = append(t.resources[r], len(t.Pairs))
		t.columns[l.Pair] = len(t.Pairs)
		t.Pairs = append(t.Pairs, l.Pair)
	}
	for _, child := range n.children {
		t.numberColumns(child, resources)
	}
}

// sumQuotas works out each node's quota, from the leaves up.
func (t *Tree) sumQuotas(n *Node) {
	n.tree = t
	n.cells = make([]cell, len(t.Pairs))
	for _, child := range n.children {
		t.sumQuotas(child)
		n.height = max(n.height, child.height+1)
		for i := range n.cells {
			lent := child.cells[i].quota.Sub(child.cells[i].unlent)
			n.cells[i].quota = n.cells[i].quota.Add(lent)
		}
	}

	for _, l := range n.limits {
		c := &n.cells[t.columns[l.Pair]]
		c.quota = c.quota.Add(l.Nominal)
		if l.Lending != nil {
			c.unlent = c.quota.Above(*l.Lending)
		}
		if l.Borrowing != nil {
			c.limited = true
			c.limit = c.quota.Add(*l.Borrowing)
		}
	}
}

// deriveCapacities works out each node's capacity and governing cells, from the root down.
func (t *Tree) deriveCapacities(n *Node) {
	for i := range n.cells {
		c := &n.cells[i]
		c.governing = c
		if n.parent == nil {
			c.capacity = c.quota
			continue
		}

		c.above = n.parent.cells[i].governing
		if c.unlent.IsZero() && !c.limited {
			c.governing = c.above
		}
		c.capacity = c.unlent.Add(n.parent.cells[i].capacity)
		if c.limited {
			c.capacity = c.capacity.Min(c.limit)
		}
	}
	if len(n.children) == 0 {
		return
	}

	n.lendable = make([]Amount, len(t.resources))
	for r, columns := range t.resources {
		for _, column := range columns {
			n.lendable[r] = n.lendable[r].Add(n.cells[column].capacity)
		}
	}
	for _, child := range n.children {
		t.deriveCapacities(child)
	}
}

// Pool returns the highest node that always has just as much free as n, because no node below it on the way up has
// unlent quota or a borrowing limit.
func (n *Node) Pool() *Node {
	governsItself := func(c cell) bool { return c.governing != c.above }
	for n.parent != nil && !slices.ContainsFunc(n.cells, governsItself) {
		n = n.parent
	}
	return n
}

// Quota returns the node's nominal quota plus what its children lend.
func (n *Node) Quota(column int) Amount { return n.cells[column].quota }

// Capacity returns the most that the node could hold if nothing else ran.
func (n *Node) Capacity(column int) Amount { return n.cells[column].capacity }

// Limit returns Quota plus the borrowing limit, if there is one.
func (n *Node) Limit(column int) (Amount, bool) {
	return n.cells[column].limit, n.cells[column].limited
}
