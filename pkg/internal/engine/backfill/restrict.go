package backfill

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// Restrict implements policy.StartRule. A plan that would delay a booking is made again, with other flavors, other
// nodes or fewer pods, or else given up.
func (p *Policy) Restrict(h *plan.Head, search *preempt.Searcher) {
	q := p.members[h.Queue]
	if q == nil || h.Class == nil { // a claimant has been let through before
		return
	}
	if booked := q.nodesBookedAgainst(h); len(booked) > 0 {
		for _, nodes := range booked {
			nodes.CountIn(true, true)
		}
		defer func() {
			for _, nodes := range booked {
				nodes.CountIn(false, false)
			}
		}()
		h.Restricted = true
		p.planner.Assign(h, search)
	}
	if q.allows(h) {
		return
	}

	// Its victims are not known until the plan is made, so these caps count on none. The check after it does.
	p.planner.Flavors.Caps = q.caps(h, nil)
	p.planner.Assign(h, search)
	p.planner.Flavors.Caps = nil
	if !q.allows(h) {
		h.Plan.Mode = flavor.NoFit
		h.Cause = model.BookedForOthers
	}
}

// KeepsClaim implements policy.StartRule. A claim that was allowed is ahead of every booking.
func (*Policy) KeepsClaim(*queues.Claim) bool { return true }

// allows reports whether a head's plan is viable and delays no booking. It marks a head that could have delayed one.
func (q *queue) allows(h *plan.Head) bool {
	if !h.Plan.Viable() {
		return false
	}
	caps := q.caps(h, h.Plan.Victims)
	if len(caps) > 0 {
		h.Restricted = true
	}
	return !slices.ContainsFunc(h.Plan.Use, caps.Forbids)
}

// nodesBookedAgainst returns the room on nodes that a head must leave to the bookings of its own queue.
func (q *queue) nodesBookedAgainst(h *plan.Head) (booked []*topology.Allocation) {
	if !h.Demand.NeedsPlacement() {
		return nil
	}
	for i := range q.bookings {
		if b := &q.bookings[i]; b.nodes != nil && q.couldDelay(h, b) && !q.mayOvertake(h, b) {
			booked = append(booked, b.nodes)
		}
	}
	return booked
}

// latestEnd returns when a head's pods are gone if its plan is carried out.
func (q *queue) latestEnd(h *plan.Head) model.Time {
	if h.Plan.Mode != flavor.Fit || len(q.Spec.Checks) > 0 { // then nobody knows when it would start
		return model.Forever
	}
	return h.Workload.EndFrom(queues.Seconds(q.policy.planner.Now))
}

// couldDelay reports whether a head is behind a booking of its own queue, and may still run when that is due.
func (q *queue) couldDelay(h *plan.Head, b *booking) bool {
	return q.latestEnd(h) > b.at && b.owner.Precedes(&h.Rank)
}

// mayOvertake reports whether the express lane lets a head delay a booking of its own queue.
func (q *queue) mayOvertake(h *plan.Head, b *booking) bool {
	return b.expressOpen && q.latestEnd(h) != model.Forever && q.isExpress(h.Workload) && b.owner.Peer(&h.Rank)
}

// caps returns the most that a head may take without delaying a booking, once some victims have gone.
func (q *queue) caps(h *plan.Head, victims []state.Victim) (caps quota.Use) {
	for i := range q.bookings {
		b := &q.bookings[i]
		if !q.couldDelay(h, b) {
			continue
		}
		overtakes := q.mayOvertake(h, b)
		for _, part := range b.spare {
			if overtakes { // as long as it is no larger
				part.Amount = part.Amount.Max(b.use.Of(part.Column))
			}
			if b.saving { // or nobody would take turns while it saves up, which may be for ever
				part.Amount = part.Amount.Add(endedTurns(victims, part.Column))
			}
			caps = caps.Limit(part.Column, part.Amount)
		}
	}
	return q.capBorrowing(caps, h, victims)
}

// endedTurns returns how much of a column is held by the victims whose time slice has ended.
func endedTurns(victims []state.Victim, column int) (sum quota.Amount) {
	for _, v := range victims {
		if v.Reason == model.TimeSlice {
			sum = sum.Add(v.Use.Of(column))
		}
	}
	return sum
}

// foreignBooking is a booking of another queue in the tree.
type foreignBooking struct {
	*booking
	node *state.Node
}

// foreignBookings returns those that are due before a time, earliest first.
func (q *queue) foreignBookings(before model.Time) (all []foreignBooking) {
	for _, other := range q.tree.backfilling {
		for i := range other.bookings {
			if b := &other.bookings[i]; other != q && b.at < before {
				all = append(all, foreignBooking{b, other.Node})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b foreignBooking) int { return cmp.Compare(a.at, b.at) })
	return all
}

// capBorrowing adds the caps of other queues' bookings. Each holds only its part within its own queue's
// nominal quota, and only against borrowing, so no queue can keep another from what is that one's.
func (q *queue) capBorrowing(caps quota.Use, h *plan.Head, victims []state.Victim) quota.Use {
	bookings := q.foreignBookings(q.latestEnd(h))
	if len(bookings) == 0 {
		return caps
	}
	line := &q.policy.timeline
	line.open(q.tree.running)
	defer line.close()
	for _, v := range victims {
		line.end(v.Holder)
	}

	booked := q.IsFirst(h.Workload)
	for _, b := range bookings {
		// Two booked workloads that both need to borrow would otherwise wait for each other for ever.
		if booked && b.borrows && h.Outranks(&b.owner.Rank) {
			continue
		}
		line.advance(b.at)
		held := slices.Clone(b.use)
		for i, part := range held {
			held[i].Amount = part.Amount.Min(unusedNominal(b.node, part.Column))
		}
		b.node.TryAdd(quota.Planned, held)

		for _, part := range held {
			if !part.Amount.IsZero() {
				left := q.Node.Free(quota.Planned, part.Column)
				caps = caps.Limit(part.Column, left.Max(unusedNominal(q.Node, part.Column)))
			}
		}
	}
	return caps
}
