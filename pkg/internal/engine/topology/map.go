package topology

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Ledger says what counts as taking room.
type Ledger uint8

// The ledgers. Empty comes last, and has no sums of its own, so an array of length Empty is indexed by the others.
const (
	// Now counts all that runs, stops or claims.
	Now Ledger = iota
	// Planned leaves out what is stopping.
	Planned
	// Empty counts nothing, not even the pods that Allot did not place.
	Empty
)

// Map is the nodes and what is placed on them.
type Map struct {
	// flavor returns a flavor and its topology's levels, or nils.
	flavor     func(name string) (*model.Flavor, []string)
	hosts      map[string]*host
	byHostname map[string]*host
	// columns gives each resource its place in a vector.
	columns map[corev1.ResourceName]int
	// allocations has those that count in some ledger, and lastSerial numbers them as they are made.
	allocations map[*Allocation]bool
	lastSerial  uint64

	// stale is true from a change to how the nodes are arranged until Refresh. epoch counts those refreshes.
	stale bool
	epoch uint64
	// trees is keyed by flavor, and counts by flavor, ledger and shape of pod. Both are made on demand.
	trees  map[string]*tree
	counts map[string]*roomCount
	// changed logs the hosts whose room has changed, so that a roomCount can catch up without a visit to the others.
	// dropped is how many entries have been cut from its start.
	changed []*host
	dropped int

	// Version changes with what the nodes could hold if they were empty.
	Version uint64
	// Grew is set when room may have come free, and Shrank when some was taken. Their reader clears them.
	Grew, Shrank bool
}

// New returns an empty map. It calls flavor for a flavor and its topology's levels, which are nil if it has none.
func New(flavor func(name string) (*model.Flavor, []string)) *Map {
	return &Map{
		flavor:      flavor,
		hosts:       map[string]*host{},
		columns:     map[corev1.ResourceName]int{},
		allocations: map[*Allocation]bool{},
		trees:       map[string]*tree{},
		stale:       true,
	}
}

// Set sets a node, or with nil deletes it.
//
// Most updates change only what other pods use, so it tells three kinds apart: a change of labels has the trees made
// anew, one of capacity raises Version, and one of use is only logged.
func (m *Map) Set(name string, node *model.Node) {
	h := m.hosts[name]
	switch {
	case node == nil && h == nil:
		return
	case node == nil:
		delete(m.hosts, name)
		m.rearranged(h)
		return
	case h == nil:
		h = &host{}
		m.hosts[name] = h
		m.rearranged(h)
	case !maps.Equal(h.Labels, node.Labels):
		m.rearranged(h)
	case !sameCapacity(h.Node, node):
		m.capacityChanged()
	case slices.Equal(h.Used, node.Used):
		return
	}

	used := vector{}.plus(m.parts(node.Used), 1)
	for column, before := range h.used {
		m.Grew = m.Grew || used.at(column) < before
	}
	m.Shrank = true

	h.Node = node
	h.hostname = node.Labels[corev1.LabelHostname]
	h.used = used
	h.allocatable = vector{}.plus(m.parts(node.Allocatable), 1)
	m.logChange(h)
}

func sameCapacity(a, b *model.Node) bool {
	return a.Unschedulable == b.Unschedulable &&
		slices.Equal(a.Allocatable, b.Allocatable) &&
		reflect.DeepEqual(a.Taints, b.Taints)
}

// Events returns the nodes, in no order.
func (m *Map) Events() (events []model.Event) {
	for _, h := range m.hosts {
		events = append(events, h.Node)
	}
	return events
}

// Invalidate must be called when a flavor or a topology has changed how it arranges the nodes.
func (m *Map) Invalidate() {
	clear(m.trees)
	m.stale = true
	m.capacityChanged()
}

// rearranged notes that a node has come, has gone or has other labels.
func (m *Map) rearranged(h *host) {
	h.since = m.epoch + 1
	m.stale = true
	m.capacityChanged()
}

func (m *Map) capacityChanged() {
	m.Version++
	m.Grew = true
}

// logChange notes that a host's room has changed.
func (m *Map) logChange(h *host) {
	// With a log this long, counting afresh costs less than catching up.
	if len(m.changed) > 2*len(m.hosts) {
		m.dropped += len(m.changed)
		m.changed = m.changed[:0]
	}
	m.changed = append(m.changed, h)
}

// Refresh recounts everything if the map is stale. It must come between edits and questions.
func (m *Map) Refresh() {
	if !m.stale {
		return
	}
	m.stale = false
	m.epoch++
	m.counts = map[string]*roomCount{}

	m.byHostname = make(map[string]*host, len(m.hosts))
	index := 0
	for _, h := range m.hosts {
		h.index = index
		index++
		h.placed = [Empty]vector{}
		h.hidden = false
		m.registerHostname(h)
	}

	// Where an allocation names no nodes, its pods are put where the earlier ones left room, so order matters.
	bySerial := func(a, b *Allocation) int { return cmp.Compare(a.serial, b.serial) }
	for _, a := range slices.SortedFunc(maps.Keys(m.allocations), bySerial) {
		counted := a.counted
		a.counted = [Empty]bool{}
		a.CountIn(counted[Now], counted[Planned])
	}
}

// registerHostname enters a host in byHostname. A placement names nodes only by that label, so of the nodes that
// share one, all but the first by name are hidden.
func (m *Map) registerHostname(h *host) {
	if h.hostname == "" {
		return
	}
	if other := m.byHostname[h.hostname]; other != nil {
		if other.Name < h.Name {
			h.hidden = true
			return
		}
		other.hidden = true
	}
	m.byHostname[h.hostname] = h
}
