package engine

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// offer is a workload that a backfilling queue may put forward.
type offer struct {
	*workload
	turn turn
}

// turn orders the offers of one priority.
type turn uint8

const (
	expressTurn turn = iota
	bookedTurn
	laterTurn
)

// makeOffers lists the first and the shortest of each class: if neither can start, no other could.
func (q *clusterQueue) makeOffers(classes []*class) {
	q.offers = q.offers[:0]
	add := func(w *workload) {
		o := offer{w, laterTurn}
		if q.express(w) && !passesSmaller(w, classes) {
			o.turn = expressTurn
		} else if q.booking(w) != nil {
			o.turn = bookedTurn
		}
		q.offers = append(q.offers, o)
	}
	for _, c := range classes {
		if add(c.First()); c.Shortest() != c.First() {
			add(c.Shortest())
		}
	}
	slices.SortFunc(q.offers, func(a, b offer) int {
		byRank := a.Compare(&b.Rank)
		if !a.Peer(&b.Rank) {
			return byRank
		}
		return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(cmp.Or(a.Limit, unlimited), cmp.Or(b.Limit, unlimited)), byRank)
	})
}

const unlimited = model.Duration(model.Forever)

// express reports whether a workload may use the express lane. Behind admission checks, nothing is sure to be brief.
func (q *clusterQueue) express(w *workload) bool {
	return w.Limit > 0 && w.Limit <= q.Policy.ExpressLimit && len(q.Spec.Checks) == 0
}

// passesSmaller reports whether an older peer of w is smaller. The classes are in order.
func passesSmaller(w *workload, classes []*class) bool {
	for _, c := range classes {
		if !c.Rank().Precedes(&w.Rank) {
			break
		}
		if c.Rank().Peer(&w.Rank) && !w.Class.Notes.demand.NoLargerThan(c.Notes.demand) {
			return true
		}
	}
	return false
}

// backfill makes the queue's head the first offer with a viable plan, and reports whether there is one.
func (e *Engine) backfill(q *clusterQueue) bool {
	h := &q.head
	for _, o := range q.offers {
		h.workload, h.Rank, h.queue, h.class = o.workload, o.Rank, q, o.Class
		if e.nominate(h, &o.Class.Notes); h.plan.Viable() {
			return true
		}
		q.tree.curbed = q.tree.curbed || h.curbed
		if e.setAlarm(q.tree, h.protected); q.booking(o.workload) != nil {
			h.class.Notes.cause = h.cause
		}
	}
	return false
}

// respectBookings remakes a viable plan that would delay a booking, with other flavors or fewer pods, or gives it up.
func (e *Engine) respectBookings(h *head, finder *preempt.Searcher) {
	allowed := func() bool {
		caps := e.caps(h, true)
		h.bound = h.bound || len(caps) > 0
		return !slices.ContainsFunc(h.plan.Use, caps.Forbids)
	}
	if h.demand.NeedsPlacement() {
		defer e.avoidBookedNodes(h, finder)()
	}
	if h.plan.Viable() && allowed() {
		return
	}
	e.assigner.Caps = e.caps(h, false)
	e.plan(&h.plan, h.demand, finder)
	if e.assigner.Caps = nil; !h.plan.Viable() || !allowed() {
		h.plan.Mode, h.cause = flavor.NoFit, model.BookedForOthers
	}
}

// latestEnd returns when a head's pods are gone if its plan is carried out.
func (e *Engine) latestEnd(h *head) model.Time {
	if h.plan.Mode != flavor.Fit || len(h.queue.Spec.Checks) > 0 { // then nobody knows when it would start
		return model.Forever
	}
	return h.endFrom(seconds(e.now))
}

// meets reports whether a head could delay a booking of its own queue, and whether the express lane lets it.
func (e *Engine) meets(h *head, b *booking) (delays, passes bool) {
	end := e.latestEnd(h)
	return end > b.at && b.owner.Precedes(&h.Rank), b.open && end != model.Forever && h.queue.express(h.workload) && b.owner.Peer(&h.Rank)
}

// caps returns the most that a head may take without delaying a booking. With freed, its plan's victims have gone.
func (e *Engine) caps(h *head, freed bool) (caps quota.Use) {
	for i := range h.queue.bookings {
		b := &h.queue.bookings[i]
		delays, passes := e.meets(h, b)
		if !delays {
			continue
		}
		for _, p := range b.spare {
			if passes { // as long as it is no larger
				p.Amount = p.Amount.Max(b.use.Of(p.Column))
			}
			caps = caps.Limit(p.Column, p.Amount)
		}
	}
	if h.demand.Node.Parent == nil {
		return caps
	}
	return e.capBorrowing(caps, h, e.latestEnd(h), freed)
}

// capBorrowing adds the caps of other queues' bookings. Each holds only its part within its own queue's
// nominal quota, and only against borrowing, so no queue can keep another from what is that one's.
func (e *Engine) capBorrowing(caps quota.Use, h *head, end model.Time, freed bool) quota.Use {
	type foreign struct {
		*booking
		queue *clusterQueue
	}
	var all []foreign
	for _, q := range h.queue.tree.backfilling {
		for i := range q.bookings {
			if b := &q.bookings[i]; q != h.queue && b.at < end {
				all = append(all, foreign{b, q})
			}
		}
	}
	if len(all) == 0 {
		return caps
	}
	slices.SortStableFunc(all, func(a, b foreign) int { return cmp.Compare(a.at, b.at) })

	n, line := h.queue.Node, &e.timeline
	line.Open(n.Tree)
	defer line.Close()
	for _, v := range h.plan.Victims {
		if freed {
			line.End(v.Holder)
		}
	}
	booked := h.queue.booking(h.workload) != nil
	for _, b := range all {
		// Two booked workloads that both need to borrow would otherwise wait for each other for ever.
		if booked && b.borrows && h.Outranks(&b.owner.Rank) {
			continue
		}
		line.Advance(b.at)
		held := slices.Clone(b.use)
		for i, p := range held {
			held[i].Amount = p.Amount.Min(ownRoom(b.queue.Node, p.Column))
		}
		b.queue.Node.TryAdd(quota.Planned, held)
		for _, p := range held {
			if !p.Amount.IsZero() {
				caps = caps.Limit(p.Column, n.Free(quota.Planned, p.Column).Max(ownRoom(n, p.Column)))
			}
		}
	}
	return caps
}
