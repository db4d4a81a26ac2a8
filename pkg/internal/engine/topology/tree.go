package topology

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

// tree is a flavor's nodes, arranged by its topology. Depth 0 is the whole flavor, then come the levels, and last the
// nodes, which are the leaves.
type tree struct {
	flavor *model.Flavor
	// levels is nil if the flavor has no usable topology.
	levels []string
	// depths has the domains of each depth in the order of label values, so a domain's children are side by side.
	depths [][]domain
	// epoch is the map's when the tree was built.
	epoch uint64
	// leaves goes with the last depth. leafOf is indexed by host.index, and gives the host's place there, or -1.
	leaves []leaf
	leafOf []int
}

type leaf struct {
	*host
	// path is the node's value for each level, and then its name.
	path []string
}

// domain is the nodes that have the same values for the levels down to its depth.
type domain struct {
	// parent is an index into the depth above.
	parent int
	// first and end bound its children in the depth below.
	first, end int
	value      string
}

// domainID names a domain of a tree. The zero value is the whole flavor.
type domainID struct{ depth, index int }

// tree returns a flavor's tree, which it builds anew once in each epoch.
func (m *Map) tree(flavor string) *tree {
	old := cmp.Or(m.trees[flavor], &tree{})
	if old.epoch == m.epoch {
		return old
	}

	t := &tree{epoch: m.epoch, leafOf: slices.Repeat([]int{-1}, len(m.hosts))}
	t.flavor, t.levels = m.flavor(flavor)
	t.leaves = t.mergeLeaves(old, m.hosts)

	t.depths = make([][]domain, len(t.levels)+2)
	t.depths[0] = []domain{{}}
	for depth, row := range old.depths {
		t.depths[depth] = slices.Grow(t.depths[depth], len(row))
	}
	for i, l := range t.leaves {
		t.leafOf[l.index] = i
		t.addDomains(l.path)
	}

	m.trees[flavor] = t
	return t
}

// addDomains adds those domains on a path that the tree lacks. Paths come in order, so at each depth the path either
// shares the last domain, or starts a new one.
func (t *tree) addDomains(path []string) {
	for above, value := range path {
		last := len(t.depths[above]) - 1
		parent := &t.depths[above][last]
		row := t.depths[above+1]

		if parent.first == parent.end { // it has no children yet
			parent.first = len(row)
		} else if row[len(row)-1].value == value {
			continue
		}
		parent.end = len(row) + 1
		t.depths[above+1] = append(row, domain{parent: last, value: value})
	}
}

// mergeLeaves returns the flavor's nodes in order, by merging the nodes that have changed into the old tree's leaves,
// which it uses up. Reading the labels of all nodes and sorting them would take ten times as long.
func (t *tree) mergeLeaves(old *tree, hosts map[string]*host) []leaf {
	var changed []leaf
	for _, h := range hosts {
		if h.since <= old.epoch {
			continue
		}
		if path := t.path(h); path != nil {
			changed = append(changed, leaf{h, path})
		}
	}
	byPath := func(a, b leaf) int { return slices.Compare(a.path, b.path) }
	slices.SortFunc(changed, byPath)

	kept := slices.DeleteFunc(old.leaves, func(l leaf) bool { return l.since > old.epoch })
	all := make([]leaf, 0, len(kept)+len(changed))
	for _, l := range changed {
		at, _ := slices.BinarySearchFunc(kept, l, byPath)
		all = append(all, kept[:at]...)
		all = append(all, l)
		kept = kept[at:]
	}
	return append(all, kept...)
}

// path returns a node's path, or nil if the flavor does not cover it.
// A flavor covers the nodes that have its labels, and a label for every level.
func (t *tree) path(h *host) []string {
	if t.levels == nil || !h.hasLabels(t.flavor.NodeLabels) {
		return nil
	}

	path := make([]string, 0, len(t.levels)+1)
	for _, level := range t.levels {
		value, has := h.Labels[level]
		if !has {
			return nil
		}
		path = append(path, value)
	}
	return append(path, h.Name)
}

// depth returns the depth of a level, or 0 for "".
func (t *tree) depth(level string) int { return slices.Index(t.levels, level) + 1 }

func (t *tree) leafDepth() int { return len(t.levels) + 1 }

func (t *tree) parent(d domainID) domainID {
	return domainID{d.depth - 1, t.depths[d.depth][d.index].parent}
}

// domainOf returns the domain at a depth that holds a node of the tree.
func (t *tree) domainOf(h *host, depth int) domainID {
	d := domainID{t.leafDepth(), t.leafOf[h.index]}
	for d.depth > depth {
		d = t.parent(d)
	}
	return d
}

// find returns the domain of the narrowest level that has these values for the levels.
func (t *tree) find(values []string) (domainID, bool) {
	if len(values) != len(t.levels) {
		return domainID{}, false
	}

	byValue := func(d domain, value string) int { return cmp.Compare(d.value, value) }
	var at domainID
	for _, value := range values {
		d := t.depths[at.depth][at.index]
		i, found := slices.BinarySearchFunc(t.depths[at.depth+1][d.first:d.end], value, byValue)
		if !found {
			return domainID{}, false
		}
		at = domainID{at.depth + 1, d.first + i}
	}
	return at, true
}

// placement turns bindings, which it sorts, into the form that is stored.
// If the last level is the hostname, that form names no other level.
func (t *tree) placement(flavor string, pods *model.PodSet, bindings []binding) *model.Placement {
	p := &model.Placement{Flavor: flavor, Pods: pods, Levels: t.levels}
	if last := len(t.levels) - 1; t.levels[last] == corev1.LabelHostname {
		p.Levels = t.levels[last:]
	}

	slices.SortFunc(bindings, func(a, b binding) int { return t.leafOf[a.host.index] - t.leafOf[b.host.index] })
	for _, b := range bindings {
		values := make([]string, len(p.Levels))
		for i, level := range p.Levels {
			values[i] = b.host.Labels[level]
		}
		if n := len(p.Domains); n == 0 || !slices.Equal(p.Domains[n-1].Values, values) {
			p.Domains = append(p.Domains, model.Domain{Values: values})
		}
		p.Domains[len(p.Domains)-1].Count += int32(b.count) //nolint:gosec // at most the pod set's count
	}
	return p
}
