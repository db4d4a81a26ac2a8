package topology

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Repair returns an admission's pod sets with the pending ones placed, and with other nodes for the pods of a
// lost one, if that is not "". No other pod moves. It returns nil if there is no room. The admission must not count.
func (m *Map) Repair(podSets []model.Assignment, lost string) []model.Assignment {
	podSets = slices.Clone(podSets)
	moved := make([]int32, len(podSets))
	var pending []Want
	for i, a := range podSets {
		switch p := a.Placement; {
		case p == nil:
		case m.view(p.Flavor).levels == nil:
			return nil
		case p.Pending:
			pending = append(pending, Want{p.Flavor, p.Pods, a.Count})
		case p.ByHost():
			if at := slices.IndexFunc(p.Domains, func(d model.Domain) bool { return d.Values[0] == lost }); at >= 0 {
				rest := *p
				moved[i], rest.Domains = p.Domains[at].Count, slices.Delete(slices.Clone(p.Domains), at, at+1)
				podSets[i].Placement = &rest
			}
		}
	}
	// The engine may not have heard yet that the node is lost.
	if h := m.byHostname[lost]; h != nil {
		m.shadow(h, true)
		defer m.shadow(h, false)
	}
	for i := range podSets {
		if moved[i] > 0 && !m.beside(podSets, func() bool { return m.reseat(podSets, i, moved[i]) }) {
			return nil
		}
	}
	var placed []*model.Placement
	if !m.beside(podSets, func() bool { placed = m.Place(pending, Now); return placed != nil }) {
		return nil
	}
	for i, a := range podSets {
		if a.Placement != nil && a.Placement.Pending {
			podSets[i].Placement, placed = placed[0], placed[1:]
		}
	}
	return podSets
}

func (m *Map) shadow(h *host, shadowed bool) {
	h.shadowed = shadowed
	m.touch(h)
}

// beside calls f while the pod sets count.
func (m *Map) beside(podSets []model.Assignment, f func() bool) bool {
	spot := m.NewAllocation(podSets, Now)
	spot.CountIn(true, false)
	defer spot.CountIn(false, false)
	return f()
}

// reseat adds pods to the placement of pod set i, within what it asked for.
func (m *Map) reseat(podSets []model.Assignment, i int, count int32) bool {
	p := podSets[i].Placement
	v, staying := m.view(p.Flavor), m.seatsOf(p)
	if len(staying) < len(p.Domains) { // a node that has left the flavor no longer says where the rest belong
		return false
	}
	neighbours := staying
	for _, a := range podSets {
		if other := a.Placement; other != nil && other.ByHost() && other.Flavor == p.Flavor && p.Pods.Group != "" && other.Pods.Group == p.Pods.Group {
			neighbours = slices.Concat(neighbours, m.seatsOf(other))
		}
	}
	var added []seat
	defer func() { m.take(added, Now, -1) }()
	for count > 0 {
		seats := m.seatSome(p, slices.Concat(staying, added), slices.Concat(neighbours, added), count)
		if seats == nil {
			return false
		}
		for _, s := range seats {
			added, count = append(added, s), count-int32(s.count) //nolint:gosec // at most a slice more than count
		}
	}
	podSets[i].Placement = &model.Placement{Flavor: p.Flavor, Pods: p.Pods}
	v.spell(podSets[i].Placement, slices.Concat(staying, added))
	return true
}

// seatSome takes room to make the narrowest broken slice whole or, if none is, for all the pods, as near their neighbours as they ask.
func (m *Map) seatSome(p *model.Placement, own, neighbours []seat, count int32) []seat {
	v, pods, request := m.view(p.Flavor), *p.Pods, Want{Pods: p.Pods}.request()
	pods.Topology = &request
	t := m.newTrial([]Want{{p.Flavor, &pods, count}}, Now)
	switch broken, run, missing := v.brokenRun(own, request.Slices); {
	case missing > 0:
		request.Slices, t.wants[0].Count = request.Slices[run+1:], missing
		t.seatIn(0, t.count(0), broken)
	case request.Level == "" || len(neighbours) == 0:
		t.seatGroup([]int{0})
	default:
		near := v.leaves[neighbours[0].host.index]
		for depth := v.depth(request.Level); depth >= 0; depth-- {
			if t.seatIn(0, t.count(0), v.above(near, depth)) || request.Required {
				break
			}
		}
	}
	return t.seats[0]
}

// seatsOf returns a placement's pods on the nodes that its flavor covers.
func (m *Map) seatsOf(p *model.Placement) (seats []seat) {
	for _, d := range p.Domains {
		if h := m.byHostname[d.Values[0]]; h != nil && m.view(p.Flavor).leaves[h.index] >= 0 {
			seats = append(seats, seat{host: h, count: int64(d.Count)})
		}
	}
	return seats
}

// brokenRun returns the narrowest domain in which the seats are not whole slices, which slices those are, and the pods missing.
func (v *view) brokenRun(seats []seat, runs []model.Slice) (at site, which int, missing int32) {
	for i, run := range slices.Backward(runs) {
		counts := map[site]int64{}
		within := func(s seat) site { return v.above(v.leaves[s.host.index], v.depth(run.Level)) }
		for _, s := range seats {
			counts[within(s)] += s.count
		}
		for _, s := range seats {
			if over := int32(counts[within(s)] % int64(run.Size)); over != 0 { //nolint:gosec // below the size
				return within(s), i, run.Size - over
			}
		}
	}
	return site{}, 0, 0
}
