package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// advance does a tree's next piece of work. It returns the number of heads tried, and whether there is more.
func (e *Engine) advance(t *tree) (tried int, more bool) {
	if t.claimsDue {
		tried = e.serveClaims(t)
	}
	if t.woken {
		t.unpark()
	}
	heads, progress := e.round(t, false)
	if !progress && t.refused {
		_, progress = e.round(t, true)
	}
	return tried + heads, progress || t.woken || t.claimsDue || t.secondLook()
}

// round tries one head of each queue. It reports whether it changed anything, without which
// the next round would be the same. With divert, a head that others' holds keep from its flavors may take others.
func (e *Engine) round(t *tree, divert bool) (tried int, progress bool) {
	e.book(t)
	standing := t.carryOver()
	fronts, progress := t.callHeads(e.fronts[:0])
	for _, f := range fronts {
		progress = e.putForward(f.queue, f.place) || progress
	}
	e.fronts, t.refused, tried = fronts, false, standing+len(fronts)
	if slices.ContainsFunc(t.contenders, func(c contender) bool { return c.viable }) {
		return tried, e.contest(t, standing, divert) || progress
	}
	for i := range t.contenders { // neither order nor holds matter
		if h := t.contenders[i].head; h != nil {
			progress = e.fail(h, h.cause) || progress
		}
	}
	return tried, progress
}

// front is a queue with the place of its head.
type front struct {
	queue *clusterQueue
	place *place
}

// callHeads appends the queues that put a new head forward in this round, and reports whether any sits it out.
// In a loop this short, the processor fetches the lines of many queues at once.
func (t *tree) callHeads(fronts []front) (_ []front, satOut bool) {
	active := t.active[:0]
	for _, q := range t.active {
		if q.active = q.line.Ready() && (len(t.claims) == 0 || !q.behindClaimant()); q.active {
			active = append(active, q)
		}
		if q.active && !q.sitsOut && !q.stands {
			fronts = append(fronts, front{q, q.line.Head()})
		}
		satOut, q.sitsOut, q.stands = satOut || q.active && q.sitsOut, false, false
	}
	t.active = active
	return fronts, satOut
}

// putForward enters a queue's head in the round, unless it can neither start nor hold. It reports whether it parked a class.
func (e *Engine) putForward(q *clusterQueue, p *place) (parked bool) {
	t, c, h := q.tree, p.Class, &q.head
	if fits, known := e.glance(q, p); known {
		t.contenders = append(t.contenders, contender{priority: p.Priority, queuedAt: p.QueuedAt, queue: q, class: c, use: p.Use, viable: fits})
		if parked = !fits && q.parks; parked {
			q.line.Park(p)
		}
		return parked
	}
	if q.Policy.Backfill {
		if !e.backfill(q) {
			return false
		}
	} else {
		h.workload, h.Rank, h.queue, h.class = c.First(), *c.Rank(), q, c
		if e.nominate(h, &c.Notes); h.cause == model.BookedForOthers && q.parks { // a classmate may end in time
			h.workload, h.Rank = c.Shortest(), c.Shortest().Rank
			e.nominate(h, &c.Notes)
		}
		if h.plan.Mode == flavor.NoFit {
			return e.fail(h, h.cause)
		}
	}
	t.contenders = append(t.contenders, contender{
		level: h.plan.Level, priority: h.Priority, queuedAt: h.QueuedAt,
		queue: q, head: h, use: &h.plan.Use, viable: h.plan.Viable(),
	})
	return false
}

// contest carries out a round's heads in order, and reports whether that changed anything. The first few are standing ones.
func (e *Engine) contest(t *tree, standing int, divert bool) (progress bool) {
	defer t.Undo(t.Mark())
	decided := len(e.out.Decisions)
	// Where heads only take quota, one that no longer fits never will, and once none fits the order of the rest is moot.
	onlyTake, open := !divert && !e.options.BlockAdmission, t.contenders
	e.turns = e.turns[:0]
	for i := range t.contenders {
		c := &t.contenders[i]
		if onlyTake = onlyTake && c.head == nil; i < standing || c.head != nil || e.findLevel(c) {
			e.turns = append(e.turns, c)
		}
	}
	t.stalled = onlyTake && len(t.claims) == 0
	for c := range e.inOrder(t) {
		if !c.viable {
			c.holdForRound()
		}
		if c.viable || c.head != nil {
			progress = e.carryOut(c.planned(), len(e.out.Decisions) > decided, divert) || progress
		}
		for c.viable = false; onlyTake && len(open) > 0 && !open[0].stillFits(); {
			open = open[1:]
		}
		if len(open) == 0 {
			break
		}
	}
	return progress || len(e.out.Decisions) > decided
}

// holdForRound keeps later heads of the round off quota that this one could not take back from them.
func (c *contender) holdForRound() {
	q := c.queue
	if q.reclaims && q.Spec.Preemption.Reclaim == model.Any {
		return
	}
	n := q.ledger
	q.held = q.held[:0]
	for _, p := range *c.use {
		bound, bounded := n.Limit(p.Column)
		if c.level == 0 {
			bound, bounded = n.Quota(p.Column), true
		}
		if bounded {
			p.Amount = p.Amount.Min(bound.Above(n.Used(quota.Round, p.Column)))
		}
		q.held = append(q.held, p)
	}
	n.TryAdd(quota.Round, q.held)
}
