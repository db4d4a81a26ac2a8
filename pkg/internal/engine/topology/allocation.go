package topology

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// binding is a number of like pods on one node.
type binding struct {
	host *host
	// parts is what one pod takes.
	parts []part
	count int64
}

// take counts bindings in a ledger.
func (m *Map) take(bindings []binding, l Ledger) { m.add(bindings, l, 1) }

// release undoes take.
func (m *Map) release(bindings []binding, l Ledger) { m.add(bindings, l, -1) }

func (m *Map) add(bindings []binding, l Ledger, sign int64) {
	for _, b := range bindings {
		if l == Empty {
			// This ledger has no sums. Only a search takes from it, and gives all back before anyone else looks.
			b.host.allocatable = b.host.allocatable.plus(b.parts, -sign*b.count)
		} else {
			b.host.placed[l] = b.host.placed[l].plus(b.parts, sign*b.count)
		}
		m.logChange(b.host)
	}
}

// Allocation is the room on nodes that one admission, claim or booking takes.
// Nil takes none, and has all the methods.
type Allocation struct {
	m          *Map
	serial     uint64
	placements []*model.Placement
	// foundIn is the ledger in which the placements were found.
	foundIn Ledger
	// bindings are the placements resolved to nodes, as the map was in the epoch.
	bindings []binding
	epoch    uint64
	// counted says in which ledgers it counts.
	counted [Empty]bool
}

// NewAllocation returns the room of the pod sets that have been placed, or nil if none has. It does not count yet.
func (m *Map) NewAllocation(podSets []model.Assignment, foundIn Ledger) *Allocation {
	var placements []*model.Placement
	for _, a := range podSets {
		if a.Placement != nil && !a.Placement.Pending {
			placements = append(placements, a.Placement)
		}
	}
	if placements == nil {
		return nil
	}

	m.lastSerial++
	a := &Allocation{m: m, serial: m.lastSerial, placements: placements, foundIn: foundIn}
	a.resolve()
	return a
}

// resolve finds the nodes that the placements name, once in each epoch. A node that has gone holds nothing.
func (a *Allocation) resolve() {
	m := a.m
	if m.stale || a.epoch == m.epoch {
		return
	}
	a.epoch = m.epoch
	a.bindings = nil

	for _, p := range a.placements {
		parts := m.footprint(p.Pods)
		first := len(a.bindings)
		for _, d := range p.Domains {
			if !p.ByHost() {
				a.bindings = m.guessNodes(a.bindings, p, d, a.foundIn)
			} else if h := m.byHostname[d.Values[0]]; h != nil {
				a.bindings = append(a.bindings, binding{h, parts, int64(d.Count)})
			}
		}

		// The guesses for later pod sets must not count on this one's room.
		m.take(a.bindings[first:], a.foundIn)
	}
	m.release(a.bindings, a.foundIn)
}

// guessNodes appends bindings for the pods of a domain of several nodes, among which the cluster's scheduler chooses.
// Pods for which the domain has no room must still count, so they overcommit its first node.
func (m *Map) guessNodes(bindings []binding, p *model.Placement, d model.Domain, l Ledger) []binding {
	c := m.roomCount(p.Flavor, p.Pods, nil, l)
	at, found := c.find(d.Values)
	if !found {
		return bindings
	}

	fit := min(int64(d.Count), c.room(at))
	if fit > 0 {
		bindings = c.fill(bindings, at, fit)
	}
	if rest := int64(d.Count) - fit; rest > 0 {
		first := c.leaves[c.depths[at.depth][at.index].first]
		bindings = append(bindings, binding{first.host, c.parts, rest})
	}
	return bindings
}

// CountIn says in which of the ledgers Now and Planned the allocation counts from here on.
// It leaves Grew and Shrank alone, so it suits a trial that will be undone.
func (a *Allocation) CountIn(now, planned bool) {
	if a == nil {
		return
	}
	m := a.m
	a.resolve()

	if now || planned {
		m.allocations[a] = true
	} else {
		delete(m.allocations, a)
	}
	a.countIn(Now, now)
	a.countIn(Planned, planned)
}

func (a *Allocation) countIn(l Ledger, counts bool) {
	switch {
	case a.m.stale: // Refresh counts every allocation anew
	case counts && !a.counted[l]:
		a.m.take(a.bindings, l)
	case !counts && a.counted[l]:
		a.m.release(a.bindings, l)
	}
	a.counted[l] = counts
}

// Commit is CountIn for a change that lasts. It sets Grew or Shrank, since waiting workloads must be tried again.
func (a *Allocation) Commit(now, planned bool) {
	if a == nil {
		return
	}

	if a.counted[Now] && !now || a.counted[Planned] && !planned {
		a.m.Grew = true
	}
	if now && !a.counted[Now] {
		a.m.Shrank = true
	}
	a.CountIn(now, planned)
}

// HasRoom reports whether an allocation that counts will have all its room once all that is stopping has stopped.
// It will not if one of its nodes has gone, is unschedulable or is overcommitted.
func (a *Allocation) HasRoom() bool {
	if a == nil {
		return false
	}

	var missing int64
	for _, p := range a.placements {
		missing += p.Size()
	}
	for _, b := range a.bindings {
		overcommitted := func(p part) bool { return b.host.free(p.column, Planned) < 0 }
		if !b.host.Unschedulable && !slices.ContainsFunc(b.parts, overcommitted) {
			missing -= b.count
		}
	}
	return missing == 0
}
