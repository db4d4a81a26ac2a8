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
	// ending has all that runs or claims, by its latest end. It is nil unless a queue backfills.
	ending *btree.BTreeG[*Holder]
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

	first      *Holder
	firstKnown bool
	// express has the jobs that run within a queue's express limit, by rank. It is nil without one.
	express *btree.BTreeG[*Holder]
}

// family is the members of one tree, each sorted by name.
type family struct {
	cohorts []string
	queues  []*Queue
}

// Refresh returns new trees in place of those that edits have made stale.
func (c *Cache) Refresh() []*Tree {
	if c.Nodes.Refresh(); !c.edited {
		return nil
	}
	c.edited = false
	var changed []*family
	for _, f := range c.families() {
		var old []*Node
		for _, name := range f.cohorts {
			old = append(old, c.planted[name])
		}
		for _, q := range f.queues {
			old = append(old, q.Node)
		}
		if !slices.ContainsFunc(old, func(n *Node) bool { return n == nil || n.Tree.Stale }) {
			continue
		}
		changed = append(changed, f)
		for _, n := range old {
			if n != nil {
				n.Tree.Stale = true
			}
		}
	}
	maps.DeleteFunc(c.planted, func(_ string, n *Node) bool { return n.Tree.Stale })
	trees := make([]*Tree, len(changed))
	for i, f := range changed {
		trees[i] = c.build(f)
	}
	return trees
}

// families sorts cohorts and queues into trees, and settles which queues are active.
// A queue whose ancestry is broken is a tree of its own.
func (c *Cache) families() []*family {
	var all []*family
	byRoot, placed := map[string]*family{}, map[string]*family{}
	place := func(cohort string) (*family, *model.Problem) {
		if f := placed[cohort]; f != nil || cohort == "" {
			return f, nil
		}
		path, problem := c.ancestry(cohort)
		if problem != nil {
			return nil, problem
		}
		root := path[len(path)-1]
		if byRoot[root] == nil {
			byRoot[root] = &family{}
			all = append(all, byRoot[root])
		}
		f := byRoot[root]
		for _, name := range path {
			if placed[name] == nil {
				placed[name], f.cohorts = f, append(f.cohorts, name)
			}
		}
		return f, nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.cohorts)) {
		place(name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.queues)) {
		q := c.queues[name]
		var f *family
		var problem *model.Problem
		if q.Spec != nil {
			f, problem = place(q.Spec.Cohort)
			problem = c.diagnose(q.Spec, problem)
		}
		if !reflect.DeepEqual(problem, q.Inactive) && q.Node != nil {
			q.Node.Tree.Stale = true
		}
		q.Inactive = problem
		if f == nil {
			f = &family{}
			all = append(all, f)
		}
		f.queues = append(f.queues, q)
	}
	for _, f := range all {
		slices.Sort(f.cohorts)
	}
	return all
}

// ancestry returns the cohorts from this one up to its root.
func (c *Cache) ancestry(cohort string) ([]string, *model.Problem) {
	var path []string
	for name := cohort; name != ""; name = c.parent(name) {
		if i := slices.Index(path, name); i >= 0 {
			cycle := strings.Join(append(path[i:], name), " -> ")
			return nil, &model.Problem{Reason: "CohortCycle",
				Message: fmt.Sprintf("its cohorts form the cycle %s; change the parentName of one of them", cycle)}
		}
		if len(path) == MaxDepth {
			return nil, &model.Problem{Reason: "Unknown",
				Message: fmt.Sprintf("it has more than %d cohorts above it, starting with %s; make the tree shallower", MaxDepth, cohort)}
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

func (c *Cache) build(f *family) *Tree {
	t := &Tree{stopping: btree.NewG(degree, Cheaper)}
	for _, name := range f.cohorts {
		c.buildCohort(t, name)
	}
	for _, q := range f.queues {
		spec := cmp.Or(q.Spec, &model.ClusterQueue{})
		q.Node = t.add(q.Name, c.planted[spec.Cohort], spec.Weight, spec.Groups)
		if q.Node.Queue = q; q.Policy.Backfill && t.ending == nil {
			t.ending = btree.NewG(degree, endsBefore)
		}
		if q.Policy.Backfill && q.Policy.ExpressLimit > 0 {
			q.Node.express = btree.NewG(degree, func(a, b *Holder) bool { return a.Outranks(&b.Rank) })
		}
	}
	t.Tree = quota.NewTree(t.Root.Node)
	for _, q := range f.queues {
		for _, h := range q.holders {
			h.charge()
		}
	}
	return t
}

func (c *Cache) buildCohort(t *Tree, name string) *Node {
	if name == "" || c.planted[name] != nil {
		return c.planted[name]
	}
	spec := c.cohorts[name]
	if spec == nil {
		spec = &model.Cohort{Weight: model.DefaultWeight()}
	}
	c.planted[name] = t.add(name, c.buildCohort(t, spec.Parent), spec.Weight, spec.Groups)
	return c.planted[name]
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
		t.Root, n.Node = n, quota.NewNode(nil, weight, limits)
		return n
	}
	parent.Children, n.Node = append(parent.Children, n), quota.NewNode(parent.Node, weight, limits)
	return n
}
