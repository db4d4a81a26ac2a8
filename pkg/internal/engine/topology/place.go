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

// request returns what the pods ask for. Pods that ask for nothing are unconstrained.
func (w Want) request() model.TopologyRequest {
	return *cmp.Or(w.Pods.Topology, &model.TopologyRequest{})
}

// pods returns Count rounded up to whole slices. It is not whole already if some pods of a slice have done their work.
func (w Want) pods() int64 {
	pods := int64(w.Count)
	if podSlices := w.request().Slices; len(podSlices) > 0 {
		size := int64(podSlices[0].Size)
		return (pods + size - 1) / size * size
	}
	return pods
}

// Place returns a placement for each want, or nil if they do not all fit. It takes no room.
func (m *Map) Place(wants []Want, l Ledger) []*model.Placement {
	s := m.newSearch(wants, l)
	if !s.run() {
		return nil
	}

	placements := make([]*model.Placement, len(wants))
	for i, w := range wants {
		placements[i] = m.tree(w.Flavor).placement(w.Flavor, w.Pods, s.bindings[i])
	}
	return placements
}

// Fits reports whether Place would succeed.
func (m *Map) Fits(wants []Want, l Ledger) bool { return m.newSearch(wants, l).run() }

// search is a search for nodes. The pods that it has placed so far count in its ledger, so later ones avoid them.
type search struct {
	m      *Map
	ledger Ledger
	wants  []Want
	// bindings has the result for each want, or nil.
	bindings [][]binding
}

func (m *Map) newSearch(wants []Want, l Ledger) *search {
	return &search{m: m, ledger: l, wants: wants, bindings: make([][]binding, len(wants))}
}

// run places every want, and reports whether it could. It keeps the bindings, but gives their room back.
func (s *search) run() bool {
	found := placeAll(s.groups(), s.placeGroup, s.unplaceGroup)
	for _, bindings := range s.bindings {
		s.m.release(bindings, s.ledger)
	}
	return found
}

// groups returns the indexes of the wants, with those of one podSetGroupName together.
func (s *search) groups() (groups [][]int) {
	for i, w := range s.wants {
		at := slices.IndexFunc(groups, func(g []int) bool {
			return w.Pods.Group != "" && s.wants[g[0]].Pods.Group == w.Pods.Group
		})
		if at < 0 {
			at = len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], i)
	}
	return groups
}

// placeAll places all items or none, and reports which. It tries them in their order and then backwards, because an
// early pod set may take the only room that a later one can use.
func placeAll[T any](items []T, place func(T) bool, unplace func(T)) bool {
	if placeInOrder(items, place, unplace) {
		return true
	}
	if len(items) == 1 {
		return false
	}

	backwards := slices.Clone(items)
	slices.Reverse(backwards)
	return placeInOrder(backwards, place, unplace)
}

func placeInOrder[T any](items []T, place func(T) bool, unplace func(T)) bool {
	for i, item := range items {
		if !place(item) {
			for _, placed := range items[:i] {
				unplace(placed)
			}
			return false
		}
	}
	return true
}

// placeGroup places pod sets that must share a domain, in the tightest one that holds them all.
// If their level is only preferred, it goes on to each wider level, and last to the whole flavor
// (site/topology.md, "Asking for a placement").
func (s *search) placeGroup(group []int) bool {
	largest := slices.MaxFunc(group, func(a, b int) int { return cmp.Compare(s.wants[a].Count, s.wants[b].Count) })
	w := s.wants[largest]
	request := w.request()
	if request.Level == "" {
		return placeAll(group, s.placeAnywhere, s.unplace)
	}

	// Only a domain that holds the largest pod set is worth a try, and its room orders them.
	for depth := s.m.tree(w.Flavor).depth(request.Level); depth >= 0; depth-- {
		c := s.roomCount(largest)
		for _, d := range c.withRoom(depth, 0, len(c.sums[depth]), w.pods()) {
			if placeAll(group, func(i int) bool { return s.placeIn(i, d) }, s.unplace) {
				return true
			}
		}
		if request.Required {
			break
		}
	}
	return false
}

// placeIn places want i within a domain, and reports whether that had room.
func (s *search) placeIn(i int, d domainID) bool {
	c := s.roomCount(i)
	pods := s.wants[i].pods()
	if c.room(d) < pods {
		return false
	}
	s.place(i, c.fill(nil, d, pods))
	return true
}

// placeAnywhere places want i, which is unconstrained but for its slices, and reports whether the flavor had room.
func (s *search) placeAnywhere(i int) bool {
	w := s.wants[i]
	c := s.roomCount(i)
	if c.room(domainID{}) < w.pods() {
		return false
	}

	depth := len(c.levels)
	if podSlices := w.request().Slices; len(podSlices) > 0 {
		depth = c.depth(podSlices[0].Level)
	}
	s.place(i, c.fillGaps(depth, w.pods()))
	return true
}

// roomCount returns the count for want i. It must be asked for again after any pods have been placed or unplaced.
func (s *search) roomCount(i int) *roomCount {
	w := s.wants[i]
	return s.m.roomCount(w.Flavor, w.Pods, w.request().Slices, s.ledger)
}

func (s *search) place(i int, bindings []binding) {
	s.bindings[i] = bindings
	s.m.take(bindings, s.ledger)
}

func (s *search) unplace(i int) {
	s.m.release(s.bindings[i], s.ledger)
	s.bindings[i] = nil
}

func (s *search) unplaceGroup(group []int) {
	for _, i := range group {
		s.unplace(i)
	}
}
