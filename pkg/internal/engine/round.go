package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// round is Kueue's scheduling cycle, in one cohort tree. Each call of play is one cycle.
type round struct {
	*scheduler
	tree *queues.Tree
	// entries are the heads that take part.
	entries []entry
	// fallBack is true if a head may leave its flavors for others, when what it planned on is held for a blocked head.
	fallBack bool

	// firstDecision is the number of decisions before the round.
	firstDecision int
	// changed is set if a class was parked, or a queue had to wait for the next round.
	changed bool
	// skipped is set if a head with a viable plan had to keep its place for the next round.
	skipped bool

	shortCuts
}

// advance does a tree's next piece of work. It returns the number of heads and claims tried, and whether there is more.
func (s *scheduler) advance(t *queues.Tree) (tried int, more bool) {
	if t.ClaimsDue {
		tried = s.serveClaims(t)
	}
	t.Unpark()

	r := s.roundIn(t)
	r.fallBack = false
	tried += r.play()

	// A blocked head holds quota for one round, but does so in every round. If that is all that is left, the heads that
	// it keeps out would wait for ever beside another flavor that is free.
	if !r.madeProgress() && r.skipped {
		r.fallBack = true
		r.play()
	}
	if r.madeProgress() {
		return tried, true
	}
	return tried, t.FindWork()
}

// play runs one round, and returns the number of heads.
func (r *round) play() int {
	r.firstDecision = len(r.decisions)
	r.changed = false
	r.skipped = false
	r.scratch.reset()
	r.queues.SortLines(r.tree)
	for _, q := range r.tree.Ordered {
		q.Order.BeginRound()
	}

	// 1. Take one head from each queue.
	r.carryOver() // fast path
	carried := len(r.entries)
	fronts := r.takeHeads()

	// 2. Evaluate every head against the same state.
	for _, front := range fronts {
		r.nominate(front.Queue, front.Place)
	}
	if r.nobodyCanStart() { // fast path
		r.failAll()
		return carried + len(fronts)
	}

	// 3. Put them in order. 4. Process each against the state that those before it have left.
	defer r.tree.Undo(r.tree.Mark()) // what blocked heads hold ends with the round
	for e := range r.inOrder(r.contestants(carried)) {
		r.process(e)
		if r.restCannotFit() { // fast path
			break
		}
	}
	return carried + len(fronts)
}

// takeHeads returns the queues that put forward a new head.
func (r *round) takeHeads() []queues.Front {
	fronts, deferred := r.tree.Fronts(r.scratch.fronts[:0], r.carriedQueues())
	r.scratch.fronts = fronts
	if deferred {
		r.changed = true
	}
	return fronts
}

func (r *round) hasDecided() bool { return len(r.decisions) > r.firstDecision }

// madeProgress reports whether the next round could end differently from the last.
func (r *round) madeProgress() bool { return r.changed || r.hasDecided() }

// nominate evaluates a queue's head, and enters it in the round unless it can neither start nor hold quota.
func (r *round) nominate(q *queues.ClusterQueue, first *queues.Place) {
	if r.checkQuickly(q, first) { // fast path
		return
	}
	h := r.scratch.newHead()
	if q.Order != nil {
		r.nominateByPolicy(h, q)
		return
	}

	class := first.Class
	h.ResetToFirst(class, q)
	r.evaluate(h, &class.Notes)
	// Classmates differ in their time limits, which only a policy looks at. So a shorter one may be allowed.
	if h.RefusedByPolicy() && q.Parks {
		h.Reset(class.Shortest(), q)
		r.evaluate(h, &class.Notes)
	}

	if q.Parks {
		h = r.orClassmate(h)
	}

	if h.Plan.Mode == flavor.NoFit {
		r.fail(h, h.Cause)
	} else {
		r.enter(h)
	}
}

// nominateByPolicy enters the first of a policy's candidates that has a viable plan. The others hold nothing.
func (r *round) nominateByPolicy(h *plan.Head, q *queues.ClusterQueue) {
	for _, w := range q.Order.Candidates() {
		h.Reset(w, q)
		r.evaluate(h, &w.Class.Notes)
		if best := r.orClassmate(h); best.Plan.Viable() {
			r.enter(best)
			return
		}
		r.watchObstacles(h)
		if q.Order.IsFirst(w) {
			h.Class.Notes.Cause = h.Cause
		}
	}
}

// orClassmate returns a head, or one of its class that has victims although the head has none.
// Only where users take turns do classmates differ in that.
func (r *round) orClassmate(h *plan.Head) *plan.Head {
	if !h.Queue.TakesTurns || h.Plan.Viable() {
		return h
	}
	classmate := r.scratch.newHead()
	for _, w := range r.turnRule.Classmates(h) {
		classmate.Reset(w, h.Queue)
		r.evaluate(classmate, &w.Class.Notes)
		if classmate.Plan.Viable() {
			return classmate
		}
		r.watchObstacles(classmate)
	}
	return h
}

func (r *round) enter(h *plan.Head) {
	r.entries = append(r.entries, entry{
		queue: h.Queue, head: h, use: &h.Plan.Use, viable: h.Plan.Viable(),
		level: h.Plan.Level, priority: h.Priority, queuedAt: h.QueuedAt,
	})
}

// process gives an entry its turn. A head that cannot act now, although its plan was viable, is skipped: it keeps its
// place, and is evaluated afresh in the next round.
func (r *round) process(e *entry) {
	// It needs to preempt, and has no victims.
	if !e.viable {
		r.holdQuota(e)
		if e.head != nil { // a quick check has already recorded its failure
			r.fail(e.head, e.head.Cause)
		}
		return
	}

	e.processed = true
	h := r.headOf(e)
	if r.hasDecided() && !stillPossible(h) {
		return
	}
	switch h.Plan.Mode {
	case flavor.Fit:
		r.admitIfItFits(h)
	case flavor.AwaitRelease:
		r.claimIfItFits(h)
	default:
		r.preemptIfItFits(h)
	}
}

// stillPossible checks, after other decisions, what the quota ledgers cannot show. It may move the head to other nodes.
func stillPossible(h *plan.Head) bool {
	if h.Restricted { // the room that a policy left it may have gone
		return false
	}
	if h.Demand.NeedsPlacement() {
		return h.Plan.Mode == flavor.Fit && h.Demand.PlaceAgain(&h.Plan)
	}
	return true
}

// admitIfItFits is for a head whose quota was free.
func (r *round) admitIfItFits(h *plan.Head) {
	if r.queues.AdmissionBlocked() {
		r.fail(h, model.OthersNotReady)
		return
	}
	n := h.Queue.Node
	fits := n.Fits(quota.Round, h.Plan.Use) && n.Fits(quota.Held, h.Plan.Use)
	if !fits && r.fallBack && !h.Restricted {
		fits = r.planner.Flavors.FallBack(&h.Plan, h.Demand)
	}
	if !fits {
		r.skip(h)
		return
	}
	r.admit(h.Workload, h.Queue, h.Demand.Assignments(&h.Plan))
}

// claimIfItFits is for a head whose quota will be free once workloads that are already stopping have gone.
func (r *round) claimIfItFits(h *plan.Head) {
	switch {
	case r.queues.AdmissionBlocked():
		r.fail(h, model.OthersNotReady)
	case !h.Queue.Node.Fits(quota.Round, h.Plan.Use):
		r.skip(h)
	default:
		r.preempt(h)
	}
}

// preemptIfItFits is for a head that has victims. Nobody is evicted unless that really lets it start.
func (r *round) preemptIfItFits(h *plan.Head) {
	if r.hasDecided() {
		r.findVictimsAgain(h)
	}
	switch {
	case h.Plan.Victims == nil || !fitsWithoutVictims(h, quota.Round):
		r.skip(h)
	case r.mustWaitForClaimants(h):
		r.fail(h, model.InsufficientQuota)
	case r.queues.AdmissionBlocked() && !r.evictsUnready(h): // it would only idle the victims' nodes
		r.fail(h, model.OthersNotReady)
	default:
		r.preempt(h)
	}
}

// findVictimsAgain follows other decisions, so that each victim is still needed and still a borrower. If an earlier
// head took them, it takes the next ones now: waiting a round for each would make a burst of preemptors quadratic.
// It leaves the plan without victims if the head should rather be evaluated afresh.
func (r *round) findVictimsAgain(h *plan.Head) {
	p, n := &h.Plan, h.Queue.Node
	taken := slices.ContainsFunc(p.Victims, func(v state.Victim) bool {
		return v.State() == state.Gone || v.State() == state.Stopping
	})
	contestedDiffers := slices.ContainsFunc(p.Use, func(part quota.Part) bool {
		short := n.Free(quota.Planned, part.Column).Less(part.Amount)
		return short != slices.Contains(p.Contested, part.Column)
	})
	if contestedDiffers || !taken && !fitsWithoutVictims(h, quota.Planned) {
		p.Victims = nil
		return
	}
	p.Victims = r.planner.Search(h).Find(p.Use, p.Contested, p.ClaimsOnly)
}

func fitsWithoutVictims(h *plan.Head, ledger quota.Ledger) bool {
	n := h.Queue.Node
	defer n.Tree.Undo(n.Tree.Mark())
	for _, v := range h.Plan.Victims {
		v.Queue.Node.TrySub(ledger, v.Use)
	}
	return n.Fits(ledger, h.Plan.Use)
}

// evictsUnready reports whether one of a head's victims is what blocks admission.
func (r *round) evictsUnready(h *plan.Head) bool {
	return slices.ContainsFunc(h.Plan.Victims, func(v state.Victim) bool {
		a := r.queues.Workload(v.ID).Admission
		return a != nil && !a.PodsReady
	})
}

// holdQuota keeps the later heads of the round off what a blocked head waits for, unless it could take that back from
// them. Otherwise small jobs of other queues would borrow its quota as fast as it came free.
// The hold counts only in the Round ledger.
func (r *round) holdQuota(e *entry) {
	q := e.queue
	if q.Reclaims && q.Spec.Preemption.Reclaim == model.Any {
		return
	}
	n := q.QuotaNode
	held := r.scratch.newUse(len(*e.use))
	for i, part := range *e.use {
		// One that would not borrow holds up to its nominal quota, and one that would up to its borrowing limit.
		bound, bounded := n.Quota(part.Column), true
		if e.level > 0 {
			bound, bounded = n.Limit(part.Column)
		}
		if bounded {
			part.Amount = part.Amount.Min(bound.Above(n.Used(quota.Round, part.Column)))
		}
		held[i] = part
	}
	n.TryAdd(quota.Round, held)
}

// skip leaves a head in its place for the next round.
func (r *round) skip(h *plan.Head) {
	r.setCause(h.Queue, h.Class, model.InsufficientQuota)
	r.skipped = true
}

// fail records why a head cannot start. Under BestEffortFIFO its class is then parked until the tree is woken, so that
// those behind it get their turn. Under StrictFIFO it stays the head, and blocks them.
func (r *round) fail(h *plan.Head, cause model.Cause) {
	q := h.Queue
	if cause == model.OthersNotReady {
		r.queues.Agenda.WakeWhenPodsReady(r.tree)
	}
	r.watchObstacles(h)
	if h.HeldByLoopRule && q.Parks { // its classmates are not bound by its past
		h.Class = r.queues.Isolate(h.Workload, q)
	}
	r.setCause(q, h.Class, cause)
	if !q.Parks {
		return
	}

	if h.RefusedByPolicy() {
		r.tree.ParkedByPolicy = true
	}
	q.Line.Park(q.Line.Place(h.Class))
	r.changed = true
}

// watchObstacles has the tree woken when something ends that held a head back, although it frees no quota.
func (r *round) watchObstacles(h *plan.Head) {
	if h.HeldByLoopRule {
		r.tree.ParkedByLoopRule = true
	}
	r.queues.Agenda.WakeAt(r.tree, h.ProtectedUntil)
}
