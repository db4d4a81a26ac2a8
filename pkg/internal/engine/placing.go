package engine

import (
	"reflect"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// followNodes wakes every tree that places pods once room may have come free: unlike quota, nodes are shared among trees.
func (e *Engine) followNodes() {
	m := e.cache.Nodes
	if !m.Grew && !m.Shrank {
		return
	}
	e.placing = slices.DeleteFunc(e.placing, func(t *tree) bool { return t.Stale })
	for _, t := range e.placing {
		if m.Grew {
			e.wake(t)
		} else { // less room can move a booking, or an early pod set, out of somebody's way
			t.again = everybody
			e.stir(t)
		}
		if m.Version != e.nodesVersion { // who can never fit may have changed
			for _, q := range t.queues {
				q.recauseAll()
			}
		}
	}
	m.Grew, m.Shrank, e.nodesVersion = false, false, m.Version
}

// Mend returns an admission's pod sets with the pending ones placed, and with other nodes for the pods
// of a lost one, if that is not "". It returns nil if there is no room. Nothing is taken until an event says so.
func (e *Engine) Mend(id model.WorkloadID, podSets []model.Assignment, lost string) []model.Assignment {
	e.refresh()
	e.changing++
	if w := e.workloads[id]; w != nil && w.admission != nil {
		w.admission.Spot.CountIn(false, false)
		defer w.admission.CountSpot()
	}
	mended := e.cache.Nodes.Repair(podSets, lost)
	e.changing--
	return mended
}

func samePlacements(a, b []model.Assignment) bool {
	return slices.EqualFunc(a, b, func(a, b model.Assignment) bool {
		p, q := a.Placement, b.Placement
		return p == q || p != nil && q != nil && reflect.DeepEqual(p.Domains, q.Domains) && slices.Equal(p.Pods.OnNode(), q.Pods.OnNode())
	})
}

// keepRoom makes sure that a claimant that cannot start yet has its nodes, and reports whether it can have any.
// They are not stored with the claim, and may fail.
func (e *Engine) keepRoom(c *claim, d *flavor.Demand) bool {
	if c.Spot.HasRoom() {
		return true
	}
	var plan flavor.Plan
	e.asClaimant(c, true, func() { e.assigner.Assign(&plan, d, flavor.NoPreemption{}) })
	if plan.Viable() {
		c.Spot.CountIn(false, false)
		c.Spot = e.cache.Nodes.NewAllocation(d.Assignments(&plan), topology.Planned)
		c.CountSpot()
	}
	return plan.Viable()
}

// asClaimant calls f with what is kept for a claimant free and, if confined, with no more than that to be had.
func (e *Engine) asClaimant(c *claim, confined bool, f func()) {
	n := c.queue.Node
	defer n.Tree.Undo(n.Tree.Mark())
	n.TrySub(quota.Planned, c.Use)
	n.TrySub(quota.Held, c.Kept())
	c.Spot.CountIn(false, false)
	defer c.CountSpot()
	for column := 0; confined && column < len(n.Tree.Pairs); column++ {
		e.assigner.Caps = e.assigner.Caps.Limit(column, c.Use.Of(column))
	}
	f()
	e.assigner.Caps = nil
}

// avoidBookedNodes remakes a head's plan away from the nodes of the bookings that it could delay. The result ends that.
func (e *Engine) avoidBookedNodes(h *head, finder *preempt.Searcher) (done func()) {
	var spots []*topology.Allocation
	for i := range h.queue.bookings {
		b := &h.queue.bookings[i]
		if delays, passes := e.meets(h, b); b.spot != nil && delays && !passes {
			b.spot.CountIn(true, true)
			spots = append(spots, b.spot)
		}
	}
	if len(spots) > 0 {
		h.bound = true
		e.plan(&h.plan, h.demand, finder)
	}
	return func() {
		for _, s := range spots {
			s.CountIn(false, false)
		}
	}
}

// crowding words why the nodes have no room for a workload.
func (e *Engine) crowding(w *workload, q *clusterQueue) string {
	var plan flavor.Plan
	d := e.demand(q, w.notes(), w)
	if e.assigner.Assign(&plan, d, nil); !plan.NoRoomOnNodes || plan.Viable() {
		return "the nodes have no room for it"
	}
	return "the nodes have no room for it: " + d.Shortfall(&plan).String()
}
