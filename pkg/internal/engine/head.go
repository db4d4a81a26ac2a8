package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// head is the workload that a queue puts forward in a round, and its plan.
type head struct {
	*workload
	// Rank is the workload's. Most heads fail, and with this copy they do so without a visit to the workload's memory.
	pending.Rank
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

// nominate plans for a head.
func (e *Engine) nominate(h *head, n *notes) {
	h.demand = e.demand(h.queue, n, h.workload)
	finder := e.finder(h)
	e.plan(&h.plan, h.demand, finder)
	h.cause, h.curbed, h.bound = model.InsufficientQuota, false, false
	if h.plan.Viable() && h.Class != nil && len(h.queue.tree.backfilling) > 0 {
		e.respectBookings(h, finder)
	}
	if h.protected = finder.ProtectedUntil; h.plan.Viable() || h.bound {
		return
	}
	if h.plan.NoRoomOnNodes {
		h.cause = model.NoRoomOnNodes
	}
	if h.protected != model.Forever {
		if finder.Now = model.Forever; e.viable(h.demand, finder) {
			h.cause = model.VictimsProtected
		}
	}
	if finder.SkippedExempt {
		finder.Exempt = nil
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
	if p.Mode == flavor.AwaitRelease && !finder.MayClaimStopping(p.Use) { // it can claim nothing, so it makes do with what is free
		e.assigner.Assign(p, d, nil)
	}
}

func (e *Engine) finder(h *head) *preempt.Searcher {
	e.searcher.Preemptor, e.searcher.SkippedExempt = preempt.Preemptor{Rank: &h.Rank, Queue: h.queue.Queue}, false
	e.searcher.Now, e.searcher.ProtectedUntil = e.now, model.Forever
	if e.searcher.MayDisplace() {
		e.searcher.Exempt = h.spared()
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
	if outdated && p.Viable() && h.demand.NeedsPlacement() && (p.Mode != flavor.Fit || !h.demand.PlaceAgain(p)) {
		return false
	}
	switch p.Mode {
	case flavor.Fit:
		switch {
		case e.blocked():
			return e.fail(h, model.OthersNotReady)
		case n.Fits(quota.Round, p.Use) && n.Fits(quota.Held, p.Use), divert && !h.bound && e.assigner.FallBack(p, h.demand):
			e.admit(h.workload, h.queue, h.demand.Assignments(p))
			return false
		}
	case flavor.AwaitRelease:
		switch {
		case e.blocked():
			return e.fail(h, model.OthersNotReady)
		case n.Fits(quota.Round, p.Use):
			e.preempt(h)
			return false
		}
	case flavor.Preempt:
		if (!outdated || e.revise(h)) && fitsWithout(n, quota.Round, p) {
			if e.finder(h).BorrowsOnlyByClaims(p.Victims, p.Contested) {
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
		taken = taken || v.State() == state.Gone || v.State() == state.Stopping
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

func fitsWithout(n *state.Node, l quota.Ledger, p *flavor.Plan) bool {
	defer n.Tree.Undo(n.Tree.Mark())
	for _, v := range p.Victims {
		v.Queue.Node.TrySub(l, v.Use)
	}
	return n.Fits(l, p.Use)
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
