package topology

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

// view is a flavor's nodes, arranged by its topology. Depth 0 is the whole flavor, then come
// the levels, and last the nodes. Each depth is in the order of label values.
type view struct {
	flavor *model.Flavor
	levels []string
	depths [][]domain
	epoch  uint64
	// members goes with the last depth, and leaves gives a host's place there, or -1.
	members []member
	leaves  []int
}

type member struct {
	*host
	path []string
}

type domain struct {
	parent int
	// first and end are its children.
	first, end int
	value      string
}

// site names a domain.
type site struct{ depth, index int }

func (m *Map) view(flavor string) *view {
	old := cmp.Or(m.views[flavor], &view{})
	if old.epoch == m.epoch {
		return old
	}
	v := &view{epoch: m.epoch, leaves: slices.Repeat([]int{-1}, len(m.hosts))}
	v.flavor, v.levels = m.flavor(flavor)
	m.views[flavor], v.depths = v, make([][]domain, len(v.levels)+2)
	v.depths[0] = []domain{{}}
	v.members = v.merge(old, m.hosts)
	for depth, row := range old.depths {
		v.depths[depth] = slices.Grow(v.depths[depth], len(row))
	}
	for leaf, member := range v.members {
		v.leaves[member.index] = leaf
		for above, value := range member.path {
			at := len(v.depths[above]) - 1
			parent, row := &v.depths[above][at], v.depths[above+1]
			if parent.first == parent.end {
				parent.first = len(row)
			} else if row[len(row)-1].value == value {
				continue
			}
			parent.end, v.depths[above+1] = len(row)+1, append(row, domain{parent: at, value: value})
		}
	}
	return v
}

// merge returns the flavor's nodes in order. Reading all their labels and sorting them would take ten times as long.
func (v *view) merge(old *view, hosts map[string]*host) []member {
	var fresh []member
	for _, h := range hosts {
		if h.since <= old.epoch {
			continue
		}
		if path := v.path(h); path != nil {
			fresh = append(fresh, member{h, path})
		}
	}
	byPath := func(a, b member) int { return slices.Compare(a.path, b.path) }
	slices.SortFunc(fresh, byPath)
	kept := slices.DeleteFunc(old.members, func(m member) bool { return m.since > old.epoch })
	all := make([]member, 0, len(kept)+len(fresh))
	for _, m := range fresh {
		at, _ := slices.BinarySearchFunc(kept, m, byPath)
		all, kept = append(append(all, kept[:at]...), m), kept[at:]
	}
	return append(all, kept...)
}

// path returns a node's value for each level and then its name, or nil if the flavor does not cover it.
func (v *view) path(h *host) []string {
	if v.levels == nil || !hasLabels(h, v.flavor.NodeLabels) {
		return nil
	}
	path := make([]string, 0, len(v.levels)+1)
	for _, level := range v.levels {
		value, has := h.Labels[level]
		if !has {
			return nil
		}
		path = append(path, value)
	}
	return append(path, h.Name)
}

func hasLabels(h *host, labels map[string]string) bool {
	for key, want := range labels {
		if value, has := h.Labels[key]; !has || value != want {
			return false
		}
	}
	return true
}

// depth returns a level's, which is 0 for none.
func (v *view) depth(level string) int { return slices.Index(v.levels, level) + 1 }

func (v *view) leafDepth() int { return len(v.levels) + 1 }

// above returns the domain at a depth that holds a node.
func (v *view) above(leaf, depth int) site {
	at := site{v.leafDepth(), leaf}
	for at.depth > depth {
		at = site{at.depth - 1, v.depths[at.depth][at.index].parent}
	}
	return at
}

// find returns the domain that has a value for each level.
func (v *view) find(values []string) (at site, found bool) {
	if len(values) != len(v.levels) {
		return at, false
	}
	for _, value := range values {
		d := v.depths[at.depth][at.index]
		i, found := slices.BinarySearchFunc(v.depths[at.depth+1][d.first:d.end], value, func(d domain, value string) int { return cmp.Compare(d.value, value) })
		if at = (site{at.depth + 1, d.first + i}); !found {
			return at, false
		}
	}
	return at, true
}

// spell turns seats into a placement's levels and domains.
func (v *view) spell(p *model.Placement, seats []seat) {
	if p.Levels = v.levels; v.levels[len(v.levels)-1] == corev1.LabelHostname {
		p.Levels = v.levels[len(v.levels)-1:]
	}
	slices.SortFunc(seats, func(a, b seat) int { return v.leaves[a.host.index] - v.leaves[b.host.index] })
	for _, s := range seats {
		values := make([]string, len(p.Levels))
		for i, level := range p.Levels {
			values[i] = s.host.Labels[level]
		}
		if n := len(p.Domains); n == 0 || !slices.Equal(p.Domains[n-1].Values, values) {
			p.Domains = append(p.Domains, model.Domain{Values: values})
		}
		p.Domains[len(p.Domains)-1].Count += int32(s.count) //nolint:gosec // at most the pod set's count
	}
}
