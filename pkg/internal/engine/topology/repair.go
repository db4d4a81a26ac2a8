package topology

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Repair completes the placement of an admission, which must not count in the map meanwhile. It returns the pod sets
// with the pending ones placed and, unless lost is "", with other nodes for the pods of the node of that hostname.
// No other pod moves (site/topology.md, "Lost nodes"). It returns nil if there is no room.
func (m *Map) Repair(podSets []model.Assignment, lost string) []model.Assignment {
	podSets = slices.Clone(podSets)
	displaced := make([]int32, len(podSets))
	var pending []Want
	for i, a := range podSets {
		switch p := a.Placement; {
		case p == nil:
		case m.tree(p.Flavor).levels == nil:
			return nil
		case p.Pending:
			pending = append(pending, Want{p.Flavor, p.Pods, a.Count})
		case p.ByHost():
			podSets[i].Placement, displaced[i] = withoutNode(p, lost)
		}
	}

	// The engine may not have heard yet that the node is lost.
	if h := m.byHostname[lost]; h != nil {
		m.setHidden(h, true)
		defer m.setHidden(h, false)
	}

	for i, count := range displaced {
		if count == 0 {
			continue
		}
		repaired := m.addPods(podSets, podSets[i].Placement, count)
		if repaired == nil {
			return nil
		}
		podSets[i].Placement = repaired
	}

	staying := m.NewAllocation(podSets, Now)
	staying.CountIn(true, false)
	defer staying.CountIn(false, false)
	placed := m.Place(pending, Now)
	if placed == nil {
		return nil
	}
	for i, a := range podSets {
		if a.Placement != nil && a.Placement.Pending {
			podSets[i].Placement = placed[0]
			placed = placed[1:]
		}
	}
	return podSets
}

// withoutNode returns a placement by hostname without one node, and how many pods were on that.
func withoutNode(p *model.Placement, hostname string) (rest *model.Placement, displaced int32) {
	at := slices.IndexFunc(p.Domains, func(d model.Domain) bool { return d.Values[0] == hostname })
	if at < 0 {
		return p, 0
	}
	rest = new(*p)
	rest.Domains = slices.Delete(slices.Clone(p.Domains), at, at+1)
	return rest, p.Domains[at].Count
}

func (m *Map) setHidden(h *host, hidden bool) {
	h.hidden = hidden
	m.logChange(h)
}

// addPods returns the placement of one of the pod sets with count more pods, within what it asked for; or nil.
func (m *Map) addPods(podSets []model.Assignment, p *model.Placement, count int32) *model.Placement {
	all := m.NewAllocation(podSets, Now)
	all.CountIn(true, false)
	defer all.CountIn(false, false)

	// A node that has left the flavor no longer says in which domain the other pods belong.
	staying := m.bindingsOf(p)
	if len(staying) < len(p.Domains) {
		return nil
	}
	neighbours := staying
	for _, a := range podSets {
		if a.Placement != nil && sharesDomain(p, a.Placement) {
			neighbours = slices.Concat(neighbours, m.bindingsOf(a.Placement))
		}
	}

	var added []binding
	defer func() { m.release(added, Now) }()
	for count > 0 {
		bindings := m.takeRoomForSome(p, slices.Concat(staying, added), slices.Concat(neighbours, added), count)
		if bindings == nil {
			return nil
		}
		added = append(added, bindings...)
		for _, b := range bindings {
			count -= int32(b.count) //nolint:gosec // at most a slice more than count
		}
	}
	return m.tree(p.Flavor).placement(p.Flavor, p.Pods, slices.Concat(staying, added))
}

// sharesDomain reports whether another placement names nodes that show in which domain p's group lies.
func sharesDomain(p, other *model.Placement) bool {
	return other.ByHost() && other.Flavor == p.Flavor && p.Pods.Group != "" && other.Pods.Group == p.Pods.Group
}

// takeRoomForSome places the pods that make the narrowest incomplete slice whole. If all slices are whole, it places
// all count pods, as near their neighbours as they ask. The bindings that it returns count in Now, and are nil if
// there is no room.
func (m *Map) takeRoomForSome(p *model.Placement, own, neighbours []binding, count int32) []binding {
	t := m.tree(p.Flavor)
	request := Want{Pods: p.Pods}.request()
	incomplete, which, missing := t.incompleteSlice(own, request.Slices)
	if missing > 0 {
		// Within that slice's domain, only the narrower slices still apply.
		request.Slices = request.Slices[which+1:]
		count = missing
	}

	pods := *p.Pods
	pods.Topology = &request
	s := m.newSearch([]Want{{p.Flavor, &pods, count}}, Now)
	switch {
	case missing > 0:
		s.placeIn(0, incomplete)
	case request.Level == "" || len(neighbours) == 0:
		s.placeGroup([]int{0})
	default:
		for depth := t.depth(request.Level); depth >= 0; depth-- {
			placed := s.placeIn(0, t.domainOf(neighbours[0].host, depth))
			if placed || request.Required {
				break
			}
		}
	}
	return s.bindings[0]
}

// bindingsOf returns the pods of a placement by hostname that are on nodes which its flavor still covers.
func (m *Map) bindingsOf(p *model.Placement) (bindings []binding) {
	for _, d := range p.Domains {
		if h := m.byHostname[d.Values[0]]; h != nil && m.tree(p.Flavor).leafOf[h.index] >= 0 {
			bindings = append(bindings, binding{host: h, count: int64(d.Count)})
		}
	}
	return bindings
}

// incompleteSlice returns the narrowest domain in which the pods do not make whole slices, the index of that kind of
// slice, and how many pods it lacks. If there is none, it lacks 0.
func (t *tree) incompleteSlice(bindings []binding, podSlices []model.Slice) (d domainID, which int, missing int32) {
	for i, slice := range slices.Backward(podSlices) {
		depth := t.depth(slice.Level)
		pods := map[domainID]int64{}
		for _, b := range bindings {
			pods[t.domainOf(b.host, depth)] += b.count
		}

		for _, b := range bindings {
			at := t.domainOf(b.host, depth)
			if over := int32(pods[at] % int64(slice.Size)); over != 0 { //nolint:gosec // below the size
				return at, i, slice.Size - over
			}
		}
	}
	return domainID{}, 0, 0
}
