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
	height   int
	weight   Amount
	limits   []Limits
	cells    []cell
	// lendable is, by resource, the most that the node's subtree could hold.
	lendable []Amount

	share      Share
	shareKnown bool
}

// cell is a node's state in one pair.
type cell struct {
	// bound is the nearest cell, from this one up, that guards or limits anything, or the root's.
	// Those between have no say in what is free.
	bound *cell
	// subtree is the node's own quota plus what its children lend.
	subtree Amount
	used    [ledgers]Amount
	// guarded is the part of subtree that is not lent.
	guarded Amount
	// ceiling is subtree plus the borrowing limit, if limited.
	ceiling  Amount
	capacity Amount
	limited  bool
	// outer is the parent's bound, or nil.
	outer *cell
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
	t.number(root, map[corev1.ResourceName]int{})
	t.gather(root)
	t.spread(root)
	return t
}

// Column returns the place of a pair in the tree's vectors, if any node is configured with it.
func (t *Tree) Column(p Pair) (int, bool) {
	column, ok := t.columns[p]
	return column, ok
}

func (t *Tree) number(n *Node, resources map[corev1.ResourceName]int) {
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
		t.number(child, resources)
	}
}

// gather passes lent quota from the leaves up.
func (t *Tree) gather(n *Node) {
	n.tree, n.cells = t, make([]cell, len(t.Pairs))
	for _, child := range n.children {
		t.gather(child)
		n.height = max(n.height, child.height+1)
		for i := range n.cells {
			n.cells[i].subtree = n.cells[i].subtree.Add(child.cells[i].subtree.Sub(child.cells[i].guarded))
		}
	}
	for _, l := range n.limits {
		c := &n.cells[t.columns[l.Pair]]
		c.subtree = c.subtree.Add(l.Nominal)
		if l.Lending != nil {
			c.guarded = c.subtree.Above(*l.Lending)
		}
		if l.Borrowing != nil {
			c.limited, c.ceiling = true, c.subtree.Add(*l.Borrowing)
		}
	}
}

// spread passes capacity from the root down.
func (t *Tree) spread(n *Node) {
	for i := range n.cells {
		c := &n.cells[i]
		if c.bound = c; n.parent == nil {
			c.capacity = c.subtree
			continue
		}
		if c.outer = n.parent.cells[i].bound; c.guarded.IsZero() && !c.limited {
			c.bound = c.outer
		}
		c.capacity = c.guarded.Add(n.parent.cells[i].capacity)
		if c.limited {
			c.capacity = c.capacity.Min(c.ceiling)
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
		t.spread(child)
	}
}

// Pool returns the highest node that always has just as much free as n: none between them guards or limits anything.
func (n *Node) Pool() *Node {
	for n.parent != nil && !slices.ContainsFunc(n.cells, func(c cell) bool { return c.bound != c.outer }) {
		n = n.parent
	}
	return n
}

// Quota returns the node's nominal quota plus what its children lend.
func (n *Node) Quota(column int) Amount { return n.cells[column].subtree }

// Capacity returns the most that the node could hold if nothing else ran.
func (n *Node) Capacity(column int) Amount { return n.cells[column].capacity }

// Limit returns Quota plus the borrowing limit, if there is one.
func (n *Node) Limit(column int) (Amount, bool) {
	return n.cells[column].ceiling, n.cells[column].limited
}
