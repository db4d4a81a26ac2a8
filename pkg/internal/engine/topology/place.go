package topology

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Want is a number of a pod set's pods, to be placed in a flavor that has the levels they ask for.
type Want struct {
	Flavor string
	Pods   *model.PodSet
	Count  int32
}

func (w Want) request() model.TopologyRequest {
	return *cmp.Or(w.Pods.Topology, &model.TopologyRequest{})
}

// pods is Count in whole slices: some of a slice may have done their work.
func (w Want) pods() int64 {
	pods := int64(w.Count)
	if runs := w.request().Slices; len(runs) > 0 {
		size := int64(runs[0].Size)
		return (pods + size - 1) / size * size
	}
	return pods
}

// trial is a search for seats. Those found so far count in its ledger until undo.
type trial struct {
	*Map
	ledger Ledger
	wants  []Want
	seats  [][]seat
}

func (m *Map) newTrial(wants []Want, l Ledger) *trial {
	return &trial{m, l, wants, make([][]seat, len(wants))}
}

// Fits reports whether Place would succeed.
func (m *Map) Fits(wants []Want, l Ledger) bool { return m.newTrial(wants, l).run() }

// Place returns a placement for each want, or nil. For one want it finds one if any exists. It takes no room.
func (m *Map) Place(wants []Want, l Ledger) []*model.Placement {
	t := m.newTrial(wants, l)
	if !t.run() {
		return nil
	}
	placements := make([]*model.Placement, len(wants))
	for i, w := range wants {
		placements[i] = &model.Placement{Flavor: w.Flavor, Pods: w.Pods}
		m.view(w.Flavor).spell(placements[i], t.seats[i])
	}
	return placements
}

func (t *trial) run() bool {
	var groups [][]int
	for i, w := range t.wants {
		at := slices.IndexFunc(groups, func(g []int) bool { return w.Pods.Group != "" && t.wants[g[0]].Pods.Group == w.Pods.Group })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], i)
	}
	found := eitherWay(groups, t.seatGroup, func(group []int) {
		for _, i := range group {
			t.unseat(i)
		}
	})
	for _, seats := range t.seats {
		t.take(seats, t.ledger, -1)
	}
	return found
}

// eitherWay does all items in their order or, failing that, backwards: an early pod set may take what only a later one needs.
func eitherWay[T any](items []T, do func(T) bool, undo func(T)) bool {
	for range min(2, len(items)) {
		failed := slices.IndexFunc(items, func(item T) bool { return !do(item) })
		if failed < 0 {
			return true
		}
		for _, item := range items[:failed] {
			undo(item)
		}
		items = slices.Clone(items)
		slices.Reverse(items)
	}
	return len(items) == 0
}

func (t *trial) count(i int) *census {
	w := t.wants[i]
	return t.census(w.Flavor, w.Pods, w.request().Slices, t.ledger)
}

func (t *trial) seat(i int, seats []seat) {
	t.seats[i] = seats
	t.take(seats, t.ledger, 1)
}

func (t *trial) unseat(i int) {
	t.take(t.seats[i], t.ledger, -1)
	t.seats[i] = nil
}

// seatGroup seats pod sets that share a domain. The largest chooses it.
func (t *trial) seatGroup(group []int) bool {
	largest := slices.MaxFunc(group, func(a, b int) int { return cmp.Compare(t.wants[a].Count, t.wants[b].Count) })
	w, c := t.wants[largest], t.count(largest)
	request := w.request()
	if request.Level == "" {
		return eitherWay(group, t.seatAnywhere, t.unseat)
	}
	for depth := c.depth(request.Level); depth >= 0; depth-- {
		for _, at := range t.count(largest).holding(depth, 0, len(c.sums[depth]), w.pods()) {
			if eitherWay(group, func(i int) bool { return t.seatIn(i, t.count(i), at) }, t.unseat) {
				return true
			}
		}
		if request.Required {
			break
		}
	}
	return false
}

func (t *trial) seatIn(i int, c *census, at site) bool {
	pods := t.wants[i].pods()
	if c.room(at) < pods {
		return false
	}
	t.seat(i, c.fill(nil, at, pods))
	return true
}

func (t *trial) seatAnywhere(i int) bool {
	w, c := t.wants[i], t.count(i)
	depth := len(c.levels)
	if runs := w.request().Slices; len(runs) > 0 {
		depth = c.depth(runs[0].Level)
	}
	if c.room(site{}) < w.pods() {
		return false
	}
	t.seat(i, c.scatter(depth, w.pods()))
	return true
}
