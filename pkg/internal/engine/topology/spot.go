package topology

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// seat is a number of like pods on one node.
type seat struct {
	host  *host
	parts []part
	count int64
}

func (m *Map) take(seats []seat, l Ledger, sign int64) {
	for _, s := range seats {
		if l == Empty { // which has no sums of its own, as only a trial takes from it
			s.host.allocatable = s.host.allocatable.plus(s.parts, -sign*s.count)
		} else {
			s.host.placed[l] = s.host.placed[l].plus(s.parts, sign*s.count)
		}
		m.touch(s.host)
	}
}

// Allocation is the room that one admission, claim or booking takes. Nil takes none.
type Allocation struct {
	m          *Map
	serial     uint64
	placements []*model.Placement
	// in is the ledger in which it was found.
	in Ledger
	// seats are as of the map's epoch.
	seats   []seat
	epoch   uint64
	counted [Empty]bool
}

// NewAllocation returns the room of the pod sets that have a placement, not yet counted, or nil.
func (m *Map) NewAllocation(podSets []model.Assignment, in Ledger) *Allocation {
	var placements []*model.Placement
	for _, a := range podSets {
		if a.Placement != nil && !a.Placement.Pending {
			placements = append(placements, a.Placement)
		}
	}
	if placements == nil {
		return nil
	}
	m.made++
	s := &Allocation{m: m, serial: m.made, placements: placements, in: in}
	s.locate()
	return s
}

// locate finds the nodes that the placements name. One that has gone holds nothing.
func (s *Allocation) locate() {
	m := s.m
	if m.stale || s.epoch == m.epoch {
		return
	}
	s.seats, s.epoch = nil, m.epoch
	for _, p := range s.placements {
		parts, earlier := m.footprint(p.Pods), len(s.seats)
		for _, d := range p.Domains {
			if !p.ByHost() {
				s.seats = m.guess(s.seats, p, d, s.in)
			} else if h := m.byHostname[d.Values[0]]; h != nil {
				s.seats = append(s.seats, seat{h, parts, int64(d.Count)})
			}
		}
		m.take(s.seats[earlier:], s.in, 1)
	}
	m.take(s.seats, s.in, -1)
}

// guess seats the pods of a domain of several nodes, among which the cluster's scheduler chooses.
func (m *Map) guess(seats []seat, p *model.Placement, d model.Domain, l Ledger) []seat {
	c := m.census(p.Flavor, p.Pods, nil, l)
	at, found := c.find(d.Values)
	if !found {
		return seats
	}
	fit := min(int64(d.Count), c.room(at))
	if fit > 0 {
		seats = c.fill(seats, at, fit)
	}
	if rest := int64(d.Count) - fit; rest > 0 {
		seats = append(seats, seat{c.members[c.depths[at.depth][at.index].first].host, c.parts, rest})
	}
	return seats
}

// CountIn says in which ledgers the spot counts from now on.
func (s *Allocation) CountIn(now, planned bool) {
	if s == nil {
		return
	}
	m := s.m
	if s.locate(); now || planned {
		m.spots[s] = true
	} else {
		delete(m.spots, s)
	}
	for l, counts := range [Empty]bool{Now: now, Planned: planned} {
		switch {
		case m.stale || counts == s.counted[l]:
		case counts:
			m.take(s.seats, Ledger(l), 1) //nolint:gosec // 0 or 1
		default:
			m.take(s.seats, Ledger(l), -1) //nolint:gosec // 0 or 1
		}
		s.counted[l] = counts
	}
}

// Commit is CountIn for a change that lasts, which others may be waiting for.
func (s *Allocation) Commit(now, planned bool) {
	if s != nil {
		s.m.Grew = s.m.Grew || s.counted[Now] && !now || s.counted[Planned] && !planned
		s.m.Shrank = s.m.Shrank || now && !s.counted[Now]
		s.CountIn(now, planned)
	}
}

// HasRoom reports whether a spot that counts will have its room once all that is stopping has stopped.
func (s *Allocation) HasRoom() bool {
	if s == nil {
		return false
	}
	var missing int64
	for _, p := range s.placements {
		for _, d := range p.Domains {
			missing += int64(d.Count)
		}
	}
	for _, seat := range s.seats {
		if !seat.host.Unschedulable && !slices.ContainsFunc(seat.parts, func(p part) bool { return seat.host.free(p.column, Planned) < 0 }) {
			missing -= seat.count
		}
	}
	return missing == 0
}
