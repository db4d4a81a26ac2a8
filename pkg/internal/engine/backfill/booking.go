package backfill

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// booking is the quota that a queue keeps for a workload that is first in line.
type booking struct {
	owner *queues.Workload
	use   quota.Use
	// nodes is nil unless its flavor has a topology.
	nodes *topology.Allocation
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
	// expressOpen is true while express jobs may go ahead.
	expressOpen bool
}

// bookingOf returns a workload's booking, or nil.
func (q *queue) bookingOf(w *queues.Workload) *booking {
	for i := range q.bookings {
		if q.bookings[i].owner == w {
			return &q.bookings[i]
		}
	}
	return nil
}

// book makes a booking for the first workload, and for each later one that can do without what earlier bookings wait
// for. With only one, a job that waits for GPUs would leave a large job on CPUs to starve. The classes are in order.
func (q *queue) book(classes []*queues.Class) {
	defer q.Tree.Undo(q.Tree.Mark())
	flavors := &q.policy.planner.Flavors
	q.bookings = q.bookings[:0]

	var awaited []int
	for _, c := range classes {
		if !c.Notes.Demand.CanAvoid(awaited) {
			continue
		}
		for _, column := range awaited {
			flavors.Caps = flavors.Caps.Limit(column, quota.Amount{})
		}
		b, found := q.bookFirst(c)
		flavors.Caps = nil
		if !found {
			continue
		}

		q.bookings = append(q.bookings, b)
		if len(b.short) == 0 { // it starts now, and the next round looks further
			return
		}
		awaited = append(awaited, b.short...)
		q.Node.TryAdd(quota.Planned, b.use)
	}
}

// bookFirst makes the booking of a class's first workload, unless no ending job would ever let it start.
func (q *queue) bookFirst(c *queues.Class) (b booking, found bool) {
	p := q.policy
	h, line, now := &p.head, &p.timeline, p.planner.Now
	h.ResetToFirst(c, q.ClusterQueue)
	h.Demand = c.Notes.Demand
	b.owner = h.Workload

	// When could it start, had no express job gone ahead?
	line.open(q.tree.running)
	overtaken := q.endExpressJobs(b.owner)
	b.start = p.earliest(h, now)
	if h.Plan.Viable() && h.Demand.NeedsPlacement() {
		b.nodes = p.planner.Queues.Cache.Nodes.NewAllocation(h.Demand.Assignments(&h.Plan), topology.Planned)
	}
	line.close()
	if !h.Plan.Viable() {
		return b, false
	}

	b.use = slices.Clone(h.Plan.Use)
	b.borrows = h.Plan.Level > 0
	b.preempts = len(h.Plan.Victims) > 0
	b.saving = b.start == model.Forever
	b.at = b.start
	if b.saving {
		b.at = now
	}
	// Once its time has come, it waits only for express jobs. New ones may join them for one express limit at most.
	b.expressOpen = b.start > now || !b.owner.Marks.SavedUp && now < q.firstSince(b.owner).Add(q.Policy.ExpressLimit)
	for _, part := range b.use {
		if q.Node.Available(part.Column).Less(part.Amount) {
			b.short = append(b.short, part.Column)
		}
	}

	// What does it leave for others then, and are the express jobs gone by then?
	line.open(q.tree.running)
	reclaims := false
	if !b.saving {
		line.advance(b.at)
		for _, v := range h.Plan.Victims {
			line.end(v.Holder)
			reclaims = reclaims || v.Queue != q.Queue
		}
	}
	b.findSpare(q.Node, reclaims)
	late := overtaken && !b.saving && !q.Node.Fits(quota.Planned, b.use)
	line.close()

	if late {
		line.open(q.tree.running)
		b.start = p.earliest(h, b.at)
		line.close()
	}
	return b, true
}

// earliest moves the open timeline on until the head's plan is viable, and returns that time. It returns Forever if
// jobs without limits must end too. Those go oldest first, so later jobs never move the savings to another flavor.
func (p *Policy) earliest(h *plan.Head, at model.Time) model.Time {
	certain := true
	for {
		next := p.timeline.advance(at)
		search := p.planner.Search(h)
		search.Now = at
		p.planner.Flavors.Assign(&h.Plan, h.Demand, search)

		switch {
		case h.Plan.Viable() && certain:
			return at
		case h.Plan.Viable() || next == nil:
			return model.Forever
		case min(next.Ends, search.ProtectedUntil) == model.Forever:
			p.timeline.end(next)
			certain = false
		default:
			at = min(next.Ends, search.ProtectedUntil)
		}
	}
}

// findSpare measures what the booking leaves in the state that the ledger shows. Where it has room within the nominal
// quota and depends on that, others get no more than the rest of it: what can be borrowed is promised to nobody.
func (b *booking) findSpare(n *state.Node, reclaims bool) {
	for _, part := range b.use {
		if part.Amount.IsZero() {
			continue
		}
		room := n.Free(quota.Planned, part.Column)
		own := unusedNominal(n, part.Column)
		if !own.Less(part.Amount) && (reclaims || slices.Contains(b.short, part.Column)) {
			room = room.Min(own)
		}
		b.spare = append(b.spare, quota.Part{Column: part.Column, Amount: room.Above(part.Amount)})
	}
}

// unusedNominal returns how much of its nominal quota a queue does not use.
func unusedNominal(n *state.Node, column int) quota.Amount {
	return n.Quota(column).Above(n.Used(quota.Planned, column))
}

// endExpressJobs takes the express jobs that went ahead of w out of the timeline, and reports whether it found any.
func (q *queue) endExpressJobs(w *queues.Workload) (found bool) {
	if q.Policy.ExpressLimit <= 0 {
		return false
	}
	q.tree.running.wentAhead(q.Queue, w.Rank, func(h *state.Holder) {
		q.policy.timeline.end(h)
		found = true
	})
	return found
}

// firstSince returns since when w has been first among its peers. It returns an earlier time if the one before it has
// ended, or if that was longer ago than the express limit.
func (q *queue) firstSince(w *queues.Workload) model.Time {
	since := w.QueuedAt
	if q.Policy.ExpressLimit <= 0 {
		return since
	}
	newest := state.Holder{At: model.Forever}
	newest.Priority = w.Priority
	q.InVictimOrder(&newest, func(h *state.Holder) bool {
		if h.Priority != w.Priority {
			return false
		}
		if h.Outranks(&w.Rank) {
			since = max(since, h.At)
		}
		return h.At > since && q.policy.planner.Now < h.At.Add(q.Policy.ExpressLimit)
	})
	return since
}
