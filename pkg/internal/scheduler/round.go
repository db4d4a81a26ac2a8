package scheduler

import (
	"slices"

	"allot.dev/allot/pkg/internal/cache"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/queue"
	"allot.dev/allot/pkg/internal/quota"
	"allot.dev/allot/pkg/internal/scheduler/flavor"
	"allot.dev/allot/pkg/internal/scheduler/preempt"
)

// head is the workload that a queue puts forward in a round, and its plan.
type head struct {
	*workload
	// Rank is the workload's. Most heads fail, and with this copy they do so without a visit to the workload's memory.
	queue.Rank
	queue  *clusterQueue
	class  *class
	demand *flavor.Demand
	plan   flavor.Plan
	// curbed is true if the plan would be viable but for the rule against loops.
	curbed bool
	// cause is why the plan is not viable, and protected when a minimum runtime that it met ends.
	cause     model.Cause
	protected model.Time
	// bound is true if the plan has to leave room for a booking.
	bound bool
}

func newHead(w *workload, q *clusterQueue) *head { return &head{workload: w, Rank: w.Rank, queue: q} }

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

// behindClaimant reports whether a StrictFIFO queue's turn belongs to a workload that waits for its victims.
func (q *clusterQueue) behindClaimant() bool {
	return len(q.Claims) > 0 && q.strict() &&
		slices.ContainsFunc(q.Claims, func(h *cache.Holder) bool { return h.Precedes(q.line.Head().Class.Rank()) })
}

// nominate plans for a head.
func (e *Engine) nominate(h *head, n *notes) {
	h.demand = e.demand(h.queue, n, h.workload)
	finder := e.finder(h)
	e.plan(&h.plan, h.demand, finder)
	h.cause, h.curbed, h.bound = model.InsufficientQuota, false, false
	if h.plan.Viable() && h.Class != nil && len(h.queue.tree.backfilling) > 0 {
		e.respectBookings(h, finder)
	}
	if h.protected = finder.Protected; h.plan.Viable() || h.bound {
		return
	}
	if h.plan.Crowded {
		h.cause = model.NoRoomOnNodes
	}
	if h.protected != model.Forever {
		if finder.Now = model.Forever; e.viable(h.demand, finder) {
			h.cause = model.VictimsProtected
		}
	}
	if finder.Curbed {
		finder.Spared = nil
		h.curbed = e.viable(h.demand, finder)
	}
}

func (e *Engine) viable(d *flavor.Demand, finder *preempt.Searcher) bool {
	var p flavor.Plan
	e.plan(&p, d, finder)
	return p.Viable()
}

func (e *Engine) plan(p *flavor.Plan, d *flavor.Demand, finder *preempt.Searcher) {
	e.assigner.Assign(p, d, finder)
	if p.Mode == flavor.Await && !finder.Entitled(p.Use) { // it can claim nothing, so it makes do with what is free
		e.assigner.Assign(p, d, nil)
	}
}

func (e *Engine) finder(h *head) *preempt.Searcher {
	e.searcher.Preemptor, e.searcher.Curbed = preempt.Preemptor{Rank: &h.Rank, Queue: h.queue.Queue}, false
	e.searcher.Now, e.searcher.Protected = e.now, model.Forever
	if e.searcher.MayDisplace() {
		e.searcher.Spared = h.spared()
	}
	return &e.searcher
}

// carryOut acts on a head's plan if it still holds. Otherwise the head keeps its place for the next round.
// outdated says whether anything has been decided since the plan was made. The result is true if a class was parked.
func (e *Engine) carryOut(h *head, outdated, divert bool) bool {
	p, n := &h.plan, h.queue.Node
	if h.bound && outdated { // the room beside the bookings may have gone
		return false
	}
	if outdated && p.Viable() && h.demand.Places() && (p.Mode != flavor.Fit || !h.demand.Replace(p)) {
		return false
	}
	switch p.Mode {
	case flavor.Fit:
		switch {
		case e.blocked():
			return e.fail(h, model.OthersNotReady)
		case n.Fits(quota.Round, p.Use) && n.Fits(quota.Held, p.Use), divert && !h.bound && e.assigner.Divert(p, h.demand):
			e.admit(h.workload, h.queue, h.demand.Assignments(p))
			return false
		}
	case flavor.Await:
		switch {
		case e.blocked():
			return e.fail(h, model.OthersNotReady)
		case n.Fits(quota.Round, p.Use):
			e.preempt(h)
			return false
		}
	case flavor.Preempt:
		if (!outdated || e.revise(h)) && fitsWithout(n, quota.Round, p) {
			if e.finder(h).Premature(p.Victims, p.Contested) {
				return e.fail(h, model.InsufficientQuota)
			}
			if e.blocked() && !e.unblocks(p.Victims) {
				return e.fail(h, model.OthersNotReady)
			}
			e.preempt(h)
			return false
		}
	default:
		return e.fail(h, h.cause)
	}
	h.queue.blame(h.class, model.InsufficientQuota)
	h.queue.tree.refused = true
	return false
}

// revise finds a plan's victims again after other decisions, so that each is still needed and still a borrower.
// If an earlier head took them, it takes the next ones now: waiting a round for each would make a burst quadratic.
func (e *Engine) revise(h *head) bool {
	p, n := &h.plan, h.queue.Node
	taken := false
	for _, v := range p.Victims {
		taken = taken || v.State() == cache.Gone || v.State() == cache.Stopping
	}
	if !taken && !fitsWithout(n, quota.Planned, p) {
		return false
	}
	for _, part := range p.Use {
		if n.Free(quota.Planned, part.Column).Less(part.Amount) != slices.Contains(p.Contested, part.Column) {
			return false
		}
	}
	p.Victims = e.finder(h).Find(p.Use, p.Contested, p.ClaimsOnly)
	return p.Victims != nil
}

func fitsWithout(n *cache.Node, l quota.Ledger, p *flavor.Plan) bool {
	defer n.Tree.Undo(n.Tree.Mark())
	for _, v := range p.Victims {
		v.Queue.Node.TrySub(l, v.Use)
	}
	return n.Fits(l, p.Use)
}

// unblocks reports whether a victim's pods are not ready. Under blockAdmission, evicting others would only idle their nodes.
func (e *Engine) unblocks(victims []cache.Victim) bool {
	for _, v := range victims {
		if a := e.workloads[v.ID].admission; a != nil && !a.ready {
			return true
		}
	}
	return false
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

// fail records why a head cannot start and, in a BestEffortFIFO queue, parks its class. It reports whether it did.
func (e *Engine) fail(h *head, cause model.Cause) bool {
	q := h.queue
	if cause == model.OthersNotReady {
		e.holdUntilReady(q.tree)
	}
	if h.curbed && q.parks { // its classmates are not bound by its history
		q.line.Remove(&h.Item)
		q.line.Add(&h.Item, []byte("\x01"+h.ID))
		q.recaused, h.class = append(q.recaused, h.Class), h.Class
	}
	q.tree.curbed = q.tree.curbed || h.curbed
	e.setAlarm(q.tree, h.protected)
	if q.blame(h.class, cause); !q.parks {
		return false
	}
	q.tree.yielded = q.tree.yielded || cause == model.BookedForOthers
	q.line.Park(q.line.Place(h.class))
	return true
}

// admit reserves quota for a waiting workload that has no claim.
func (e *Engine) admit(w *workload, q *clusterQueue, podSets []model.Assignment) {
	stored := &model.Admission{ClusterQueue: q.Name, PodSets: podSets, At: e.now}
	if len(q.Spec.Checks) > 0 {
		stored.Started = model.Forever
	}
	w.saved = false
	e.serve(w, q)
	e.stopWaiting(w)
	e.hold(w, stored)
	e.decide(w, model.Decision{Admit: stored})
	// More usage can mean more candidates: a queue has become a borrower, or another resource is now contested.
	q.tree.again = max(q.tree.again, reclaimers)
}
