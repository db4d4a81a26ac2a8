package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// booking is the quota that a backfilling queue keeps for the workload that is first in line.
// Every round derives it anew from what runs and what waits, so none can be stale, and none is stored.
type booking struct {
	owner *workload
	use   quota.Use
	spot  *topology.Allocation
	// at is from when the quota is the owner's. It leaves out express jobs that went ahead, or each would make
	// room for more backfill and then for the next express job, without end. start counts them.
	at, start model.Time
	// saving is true if jobs without limits leave no such time. Then at is now.
	saving bool
	// borrows is true if the queue's nominal quota will not be enough.
	borrows bool
	// preempts is true if it counts on victims.
	preempts bool
	// short lists the columns in which it waits. spare is what others may hold beyond at, in the columns of use.
	short []int
	spare quota.Use
	// open is true while express jobs may go ahead.
	open bool
}

func (q *clusterQueue) booking(w *workload) *booking {
	if i := slices.IndexFunc(q.bookings, func(b booking) bool { return b.owner == w }); i >= 0 {
		return &q.bookings[i]
	}
	return nil
}

// cause returns why the owner waits, given why its last try failed.
func (b *booking) cause(failed model.Cause) model.Cause {
	switch {
	case failed != model.InsufficientQuota && failed != model.NoRoomOnNodes && failed != model.BehindOthers:
		return failed
	case b.saving:
		return model.SavingUp
	}
	return model.Booked
}

// book makes the bookings and the offers of each queue in a tree that backfills.
func (e *Engine) book(t *tree) {
	for _, q := range t.backfilling {
		e.classes = e.classes[:0]
		for _, p := range q.line.Places() {
			if c := p.Class; e.demand(q, &c.Notes, c.First()).Inadmissible == "" {
				e.classes = append(e.classes, c)
			}
		}
		e.bookQueue(q, e.classes)
		q.makeOffers(e.classes)
	}
}

// bookQueue books for the first workload, and for each later one that can do without what earlier bookings wait for.
func (e *Engine) bookQueue(q *clusterQueue, classes []*class) {
	defer q.tree.Undo(q.tree.Mark())
	q.bookings = q.bookings[:0]
	var awaited []int
	for _, c := range classes {
		if !c.Notes.demand.CanAvoid(awaited) {
			continue
		}
		for _, column := range awaited {
			e.assigner.Caps = e.assigner.Caps.Limit(column, quota.Amount{})
		}
		b, found := e.bookFor(c.First(), q, c.Notes.demand)
		if e.assigner.Caps = nil; !found {
			continue
		}
		if q.bookings = append(q.bookings, b); len(b.short) == 0 { // it starts now, and the next round looks further
			return
		}
		awaited = append(awaited, b.short...)
		q.Node.TryAdd(quota.Planned, b.use)
	}
}

func (e *Engine) bookFor(w *workload, q *clusterQueue, d *flavor.Demand) (b booking, found bool) {
	h, n, line := &q.head, q.Node, &e.timeline
	h.workload, h.Rank, h.queue, h.demand = w, w.Rank, q, d

	line.Open(n.Tree)
	passed, firstSince := e.endExpress(w, q)
	at := e.earliest(h, e.now)
	var spot *topology.Allocation
	if h.plan.Viable() && d.NeedsPlacement() {
		spot = e.cache.Nodes.NewAllocation(d.Assignments(&h.plan), topology.Planned)
	}
	if line.Close(); !h.plan.Viable() {
		return b, false
	}
	b = booking{owner: w, spot: spot, use: slices.Clone(h.plan.Use), at: at, start: at, borrows: h.plan.Level > 0}
	b.preempts = len(h.plan.Victims) > 0
	b.open = at > e.now || !w.saved && e.now < firstSince.Add(q.Policy.ExpressLimit)
	for _, p := range b.use {
		if n.Available(p.Column).Less(p.Amount) {
			b.short = append(b.short, p.Column)
		}
	}

	line.Open(n.Tree)
	reclaims := false
	if b.saving = at == model.Forever; b.saving {
		b.at = e.now
	} else {
		line.Advance(at)
		for _, v := range h.plan.Victims {
			line.End(v.Holder)
			reclaims = reclaims || v.Queue != q.Queue
		}
	}
	b.findSpare(n, reclaims)
	late := passed && !b.saving && !n.Fits(quota.Planned, b.use)
	if line.Close(); late {
		line.Open(n.Tree)
		b.start = e.earliest(h, at)
		line.Close()
	}
	return b, true
}

// findSpare measures what the booking leaves in the state that the ledger shows. Where it has room within the
// nominal quota and depends on that, others get no more than the rest of it: what can be borrowed is promised to nobody.
func (b *booking) findSpare(n *state.Node, reclaims bool) {
	for _, p := range b.use {
		if p.Amount.IsZero() {
			continue
		}
		room := n.Free(quota.Planned, p.Column)
		if own := ownRoom(n, p.Column); !own.Less(p.Amount) && (reclaims || slices.Contains(b.short, p.Column)) {
			room = room.Min(own)
		}
		b.spare = append(b.spare, quota.Part{Column: p.Column, Amount: room.Above(p.Amount)})
	}
}

// ownRoom returns how much of its nominal quota a queue does not use.
func ownRoom(n *state.Node, column int) quota.Amount {
	return n.Quota(column).Above(n.Used(quota.Planned, column))
}

// endExpress takes the express jobs that went ahead of w out of the timeline, and reports whether there are any.
// It also returns since when w has been first among its peers, or an earlier time if the one before it has ended
// or that was longer ago than the express limit.
func (e *Engine) endExpress(w *workload, q *clusterQueue) (passed bool, firstSince model.Time) {
	if firstSince = w.QueuedAt; q.Policy.ExpressLimit <= 0 {
		return false, firstSince
	}
	q.Passers(w.Rank, func(h *state.Holder) {
		e.timeline.End(h)
		passed = true
	})
	newest := state.Holder{At: model.Forever}
	newest.Priority = w.Priority
	q.Standing(&newest, func(h *state.Holder) bool {
		if h.Priority == w.Priority && h.Outranks(&w.Rank) {
			firstSince = max(firstSince, h.At)
		}
		return h.Priority == w.Priority && h.At > firstSince && e.now < h.At.Add(q.Policy.ExpressLimit)
	})
	return passed, firstSince
}

// earliest moves the open timeline on until the head's plan is viable, and returns that time. It returns Forever if
// jobs without limits must end too. Those go oldest first, so later jobs never move the savings to another flavor.
func (e *Engine) earliest(h *head, at model.Time) model.Time {
	for certain := true; ; {
		next, finder := e.timeline.Advance(at), e.finder(h)
		finder.Now = at
		e.assigner.Assign(&h.plan, h.demand, finder)
		switch {
		case h.plan.Viable() && certain:
			return at
		case h.plan.Viable() || next == nil:
			return model.Forever
		case min(next.Ends, finder.ProtectedUntil) == model.Forever:
			e.timeline.End(next)
			certain = false
		default:
			at = min(next.Ends, finder.ProtectedUntil)
		}
	}
}
