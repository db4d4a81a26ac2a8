// Package topology knows how much room the cluster's nodes have, and finds pods a place among them.
//
// Use is counted on nodes, never on a flavor's domains, so flavors that overlap cannot count room twice.
package topology

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Ledger says what counts as taking room.
type Ledger uint8

// The ledgers.
const (
	// Now counts all that runs, stops or claims.
	Now Ledger = iota
	// Planned leaves out what is stopping.
	Planned
	// Empty counts nothing, not even other pods.
	Empty
)

// Map is the nodes and what is placed on them.
type Map struct {
	// flavor returns a flavor and its topology's levels, or nils.
	flavor     func(name string) (*model.Flavor, []string)
	hosts      map[string]*host
	byHostname map[string]*host
	columns    map[corev1.ResourceName]int
	spots      map[*Allocation]bool
	made       uint64

	// The rest is derived, and is made anew once stale. epoch counts the times.
	stale    bool
	epoch    uint64
	views    map[string]*view
	censuses map[string]*census
	// changed lists the hosts whose room has changed, but for the first forgotten ones. A census catches up from it.
	changed   []*host
	forgotten int

	// Version changes with what the nodes could hold if they were empty.
	Version uint64
	// Grew is set when room may have come free, and Shrank when some was taken. Their reader clears them.
	Grew, Shrank bool
}

type host struct {
	*model.Node
	index int
	// since is the first epoch in which it has its labels, or is gone.
	since             uint64
	hostname          string
	allocatable, used vector
	placed            [Empty]vector
	// shadowed is true if another node has its hostname, which is all that a placement names.
	shadowed bool
}

// vector has an amount for each column, and leaves out zeros at its end.
type vector []int64

func (v vector) at(column int) int64 {
	if column < len(v) {
		return v[column]
	}
	return 0
}

func (v vector) plus(parts []part, times int64) vector {
	for _, p := range parts {
		if missing := p.column + 1 - len(v); missing > 0 {
			v = append(v, make(vector, missing)...)
		}
		v[p.column] += p.amount * times
	}
	return v
}

type part struct {
	column int
	amount int64
}

// New returns an empty map.
func New(flavor func(name string) (*model.Flavor, []string)) *Map {
	return &Map{
		flavor: flavor, hosts: map[string]*host{}, columns: map[corev1.ResourceName]int{}, spots: map[*Allocation]bool{},
		views: map[string]*view{}, stale: true,
	}
}

// maxAmount is more than any node has of anything, and small enough to add up over a cluster.
const maxAmount = 1 << 46

func (m *Map) parts(requests []model.Request) []part {
	parts := make([]part, 0, len(requests)+1)
	for _, r := range requests {
		column, known := m.columns[r.Resource]
		if !known {
			column = len(m.columns)
			m.columns[r.Resource] = column
		}
		if amount, _ := r.Amount.Min(quota.Units(maxAmount)).Int64(); amount > 0 {
			parts = append(parts, part{column, amount})
		}
	}
	return parts
}

// footprint returns what one pod takes of a node.
func (m *Map) footprint(p *model.PodSet) []part {
	return m.parts(append(slices.Clip(p.OnNode()), model.Request{Resource: corev1.ResourcePods, Amount: quota.Units(1)}))
}

// Set sets a node, or with nil deletes it.
func (m *Map) Set(name string, node *model.Node) {
	h := m.hosts[name]
	switch {
	case node == nil && h == nil:
		return
	case node == nil:
		delete(m.hosts, name)
		m.rearrange(h)
		return
	case h == nil:
		h = &host{}
		m.hosts[name] = h
		m.rearrange(h)
	case !maps.Equal(h.Labels, node.Labels):
		m.rearrange(h)
	case h.Unschedulable != node.Unschedulable || !slices.Equal(h.Allocatable, node.Allocatable) || !reflect.DeepEqual(h.Taints, node.Taints):
		m.Version, m.Grew = m.Version+1, true
	case slices.Equal(h.Used, node.Used):
		return
	}
	used := vector{}.plus(m.parts(node.Used), 1)
	for column, before := range h.used {
		m.Grew = m.Grew || used.at(column) < before
	}
	h.Node, h.used, h.allocatable = node, used, vector{}.plus(m.parts(node.Allocatable), 1)
	h.hostname, m.Shrank = node.Labels[corev1.LabelHostname], true
	m.touch(h)
}

// Events returns the nodes, in no order.
func (m *Map) Events() (events []model.Event) {
	for _, h := range m.hosts {
		events = append(events, h.Node)
	}
	return events
}

// Invalidate is for a change to how flavors arrange the nodes.
func (m *Map) Invalidate() {
	clear(m.views)
	m.stale, m.Version, m.Grew = true, m.Version+1, true
}

// rearrange is for a node that has come, has gone or has other labels.
func (m *Map) rearrange(h *host) {
	h.since = m.epoch + 1
	m.stale, m.Version, m.Grew = true, m.Version+1, true
}

func (m *Map) touch(h *host) {
	if len(m.changed) > 2*len(m.hosts) { // then counting afresh costs less than catching up
		m.changed, m.forgotten = m.changed[:0], m.forgotten+len(m.changed)
	}
	m.changed = append(m.changed, h)
}

// Refresh recounts everything if the map is stale. It must come between edits and questions.
func (m *Map) Refresh() {
	if !m.stale {
		return
	}
	m.stale, m.epoch = false, m.epoch+1
	m.censuses, m.byHostname = map[string]*census{}, make(map[string]*host, len(m.hosts))
	index := 0
	for _, h := range m.hosts {
		h.index, h.placed, h.shadowed, index = index, [Empty]vector{}, false, index+1
		switch twin := m.byHostname[h.hostname]; {
		case h.hostname == "":
		case twin == nil:
			m.byHostname[h.hostname] = h
		case twin.Name < h.Name:
			h.shadowed = true
		default:
			twin.shadowed, m.byHostname[h.hostname] = true, h
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(m.spots), func(a, b *Allocation) int { return cmp.Compare(a.serial, b.serial) }) {
		counted := s.counted
		s.counted = [Empty]bool{}
		s.CountIn(counted[Now], counted[Planned])
	}
}

// room returns how many times the parts fit on the host.
func (h *host) room(parts []part, l Ledger) int64 {
	room := int64(maxAmount)
	for _, p := range parts {
		room = min(room, h.free(p.column, l)/p.amount)
	}
	return max(0, room)
}

func (h *host) free(column int, l Ledger) int64 {
	if l == Empty {
		return h.allocatable.at(column)
	}
	return h.allocatable.at(column) - h.used.at(column) - h.placed[l].at(column)
}
