package state

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/btree"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// MaxDepth is the most cohorts that a queue may have above it.
const MaxDepth = 32

// Tree is the queues that share quota. Decisions in one tree depend on another only through nodes.
type Tree struct {
	*quota.Tree
	Root *Node
	// Nodes is indexed by Node.Index.
	Nodes []*Node
	// Stale is set once the tree is out of date. The next Refresh replaces it.
	Stale    bool
	stopping *btree.BTreeG[*Holder]
	indexes  []Index
}

// Index is a policy's own view of a tree's holders. A holder does not change, not even its State, while it is in one.
type Index interface {
	Add(h *Holder)
	Remove(h *Holder)
}

// AddIndex fills an index, and keeps it up to date for as long as the tree lasts.
func (t *Tree) AddIndex(index Index) {
	t.indexes = append(t.indexes, index)
	for _, n := range t.Nodes {
		if n.Queue == nil {
			continue
		}
		for _, h := range n.Queue.holders {
			index.Add(h)
		}
	}
}

// Node is a queue's or a cohort's place in a tree.
type Node struct {
	*quota.Node
	Name     string
	Tree     *Tree
	Parent   *Node
	Children []*Node
	// Queue is nil for a cohort.
	Queue *Queue
	Index int

	// first is what Cheapest returns, if that is known.
	first      *Holder
	firstKnown bool
}

// members is the cohorts and queues of one tree, each sorted by name.
type members struct {
	cohorts []string
	queues  []*Queue
}

// Refresh returns new trees in place of those that edits have made stale.
func (c *Cache) Refresh() []*Tree {
	c.Nodes.Refresh()
	if !c.edited {
		return nil
	}
	c.edited = false
	var changed []*members
	for _, m := range c.sortIntoTrees() {
		var old []*Node
		for _, name := range m.cohorts {
			old = append(old, c.cohortNodes[name])
		}
		for _, q := range m.queues {
			old = append(old, q.Node)
		}
		if !slices.ContainsFunc(old, func(n *Node) bool { return n == nil || n.Tree.Stale }) {
			continue
		}
		changed = append(changed, m)
		for _, n := range old {
			if n != nil {
				n.Tree.Stale = true
			}
		}
	}
	maps.DeleteFunc(c.cohortNodes, func(_ string, n *Node) bool { return n.Tree.Stale })
	trees := make([]*Tree, len(changed))
	for i, m := range changed {
		trees[i] = c.build(m)
	}
	return trees
}

// sortIntoTrees returns the members of each tree, and settles which queues are active.
// A queue whose ancestry is broken is a tree of its own.
func (c *Cache) sortIntoTrees() []*members {
	var all []*members
	byRoot, placed := map[string]*members{}, map[string]*members{}
	place := func(cohort string) (*members, *model.Problem) {
		if m := placed[cohort]; m != nil || cohort == "" {
			return m, nil
		}
		path, problem := c.ancestry(cohort)
		if problem != nil {
			return nil, problem
		}
		root := path[len(path)-1]
		if byRoot[root] == nil {
			byRoot[root] = &members{}
			all = append(all, byRoot[root])
		}
		m := byRoot[root]
		for _, name := range path {
			if placed[name] == nil {
				placed[name] = m
				m.cohorts = append(m.cohorts, name)
			}
		}
		return m, nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.cohorts)) {
		place(name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.queues)) {
		q := c.queues[name]
		var m *members
		var problem *model.Problem
		if q.Spec != nil {
			m, problem = place(q.Spec.Cohort)
			problem = c.diagnose(q.Spec, problem)
		}
		if !reflect.DeepEqual(problem, q.Inactive) && q.Node != nil {
			q.Node.Tree.Stale = true
		}
		q.Inactive = problem
		if m == nil {
			m = &members{}
			all = append(all, m)
		}
		m.queues = append(m.queues, q)
	}
	for _, m := range all {
		slices.Sort(m.cohorts)
	}
	return all
}

// ancestry returns the cohorts from this one up to its root.
func (c *Cache) ancestry(cohort string) ([]string, *model.Problem) {
	var path []string
	for name := cohort; name != ""; name = c.parent(name) {
		if i := slices.Index(path, name); i >= 0 {
			cycle := strings.Join(append(path[i:], name), " -> ")
			message := fmt.Sprintf("its cohorts form the cycle %s; change the parentName of one of them", cycle)
			return nil, &model.Problem{Reason: "CohortCycle", Message: message}
		}
		if len(path) == MaxDepth {
			message := fmt.Sprintf("it has more than %d cohorts above it, starting with %s; make the tree shallower",
				MaxDepth, cohort)
			return nil, &model.Problem{Reason: "Unknown", Message: message}
		}
		path = append(path, name)
	}
	return path, nil
}

func (c *Cache) parent(cohort string) string {
	if spec := c.cohorts[cohort]; spec != nil {
		return spec.Parent
	}
	return ""
}

func (c *Cache) build(m *members) *Tree {
	t := &Tree{stopping: btree.NewG(degree, Cheaper)}
	for _, name := range m.cohorts {
		c.buildCohort(t, name)
	}
	for _, q := range m.queues {
		spec := cmp.Or(q.Spec, &model.ClusterQueue{})
		q.Node = t.add(q.Name, c.cohortNodes[spec.Cohort], spec.Weight, spec.Groups)
		q.Node.Queue = q
	}
	t.Tree = quota.NewTree(t.Root.Node)
	for _, q := range m.queues {
		for _, h := range q.holders {
			h.charge()
		}
	}
	return t
}

func (c *Cache) buildCohort(t *Tree, name string) *Node {
	if name == "" || c.cohortNodes[name] != nil {
		return c.cohortNodes[name]
	}
	spec := c.cohorts[name]
	if spec == nil {
		spec = &model.Cohort{Weight: model.DefaultWeight()}
	}
	c.cohortNodes[name] = t.add(name, c.buildCohort(t, spec.Parent), spec.Weight, spec.Groups)
	return c.cohortNodes[name]
}

func (t *Tree) add(name string, parent *Node, weight model.Weight, groups []model.ResourceGroup) *Node {
	var limits []quota.Limits
	for _, g := range groups {
		for _, f := range g.Flavors {
			for i, q := range f.Quotas {
				limits = append(limits, quota.Limits{
					Pair:    quota.Pair{Flavor: f.Flavor, Resource: g.Resources[i]},
					Nominal: q.Nominal, Borrowing: q.BorrowingLimit, Lending: q.LendingLimit,
				})
			}
		}
	}
	n := &Node{Name: name, Tree: t, Parent: parent, Index: len(t.Nodes)}
	t.Nodes = append(t.Nodes, n)
	if parent == nil {
		n.Node = quota.NewNode(nil, weight, limits)
		t.Root = n
		return n
	}
	n.Node = quota.NewNode(parent.Node, weight, limits)
	parent.Children = append(parent.Children, n)
	return n
}
