package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// tree is a cohort tree with its unfinished work.
type tree struct {
	*state.Tree
	queues []*clusterQueue
	// active has every queue with a head, and perhaps some without.
	active []*clusterQueue
	claims []*claim
	// unreported lists the queues in which a reason may have changed.
	unreported []*clusterQueue
	// contenders are the heads of the last round. stalled is set if they were all judged at a glance, and nothing has changed since.
	contenders []contender
	stalled    bool
	// brackets is the fair sharing tournament, by node.
	brackets []bracket
	// uses has some of the uses that lines have noted, by their keys.
	uses map[string]*quota.Use
	// backfilling lists the queues that backfill.
	backfilling []*clusterQueue
	// alarm, if not 0, is when a minimum runtime ends that a waiting workload has met.
	alarm model.Time

	// busy, held and places say whether the tree is in the engine's lists of such trees.
	busy, held, places bool
	// woken is set while parked classes are due to return, and claimsDue while claims are due a look.
	woken, claimsDue bool
	// curbed is set while a class is parked because of the rule against loops.
	curbed bool
	// yielded is set while a class is parked because of another queue's booking.
	yielded bool
	// again says who is due a second look, and refused is set if the last round turned down a viable plan.
	again   audience
	refused bool
}

type audience uint8

const (
	nobody audience = iota
	reclaimers
	everybody
)

// refresh takes over the trees that edits have replaced. Everything in them is looked at again.
func (e *Engine) refresh() {
	e.changing++
	for _, built := range e.cache.Refresh() {
		t := &tree{Tree: built, uses: map[string]*quota.Use{}}
		for _, n := range built.Nodes {
			if n.Queue != nil {
				e.plant(t, e.queues[n.Name])
			} else {
				e.out.Cohorts = append(e.out.Cohorts, n.Name)
			}
		}
		e.wake(t)
	}
	e.changing--
}

func (e *Engine) plant(t *tree, q *clusterQueue) {
	t.queues = append(t.queues, q)
	q.tree, q.traits, q.active, q.unreported = t, traitsOf(q), false, false
	for _, h := range q.Claims {
		c := e.workloads[h.ID].claim
		c.podSets, t.claims = nil, append(t.claims, c)
	}
	if q.bookings = nil; q.Policy.Backfill {
		t.backfilling = append(t.backfilling, q)
	}
	if !t.places && e.cache.AnyFlavor(q.Queue, func(f *model.Flavor) bool { return f.Topology != "" }) {
		t.places, e.placing = true, append(slices.DeleteFunc(e.placing, func(t *tree) bool { return t.Stale }), t)
	}
	if !q.parks { // it may just have become so, and then nothing may be parked when its claimants ask for their turn
		q.line.Wake()
	}
	e.outsideChange(q)
	e.touchQueue(q)
	for _, l := range q.locals {
		e.route(l)
		e.touchLocal(l)
	}
	e.reweigh(q)
	q.line.Reorder()
	for i := range q.line.Places() {
		q.line.Places()[i].Use = nil
	}
	q.recauseAll()
}

// stir makes a tree take a turn.
func (e *Engine) stir(t *tree) {
	if t.stalled = false; !t.busy {
		t.busy, e.busy = true, append(e.busy, t)
	}
}

// wake has everything in a tree tried again. It follows any change that could let a failed workload succeed.
func (e *Engine) wake(t *tree) {
	if t != nil {
		t.woken, t.claimsDue = true, true
		e.stir(t)
	}
}

// activate has a queue's head tried, after a change to its line.
func (e *Engine) activate(q *clusterQueue) {
	t := q.tree
	if t == nil {
		return
	}
	if !q.active {
		q.active, t.active = true, append(t.active, q)
	}
	t.claimsDue = t.claimsDue || q.strict() && len(q.Claims) > 0
	if t.yielded { // its bookings may have changed, or it may have a shorter job
		t.yielded, t.again = false, everybody
	}
	q.needsReport()
	e.stir(t)
}

// setAlarm has a tree woken at a time, or before.
func (e *Engine) setAlarm(t *tree, at model.Time) {
	switch {
	case at == model.Forever:
	case t.alarm == 0:
		t.alarm, e.alarmed = at, append(e.alarmed, t)
	default:
		t.alarm = min(t.alarm, at)
	}
}

func (e *Engine) ring() {
	e.alarmed = slices.DeleteFunc(e.alarmed, func(t *tree) bool {
		if !t.Stale && t.alarm <= e.now {
			t.alarm = 0
			e.wake(t)
			for _, q := range t.queues {
				if q.Policy.MinimumRuntime > 0 {
					q.recauseProtected()
				}
			}
		}
		return t.Stale || t.alarm == 0
	})
}

// unpark returns the parked classes to their lines. Their queues join after one round, which belongs to those that were
// never parked: StrictFIFO heads and returning victims. Kueue's decisions depend on this lead, which there lasts a second.
func (t *tree) unpark() {
	t.woken, t.curbed, t.yielded, t.again = false, false, false, nobody
	lead := false
	for _, q := range t.queues {
		q.sitsOut, q.returned = t.wakeQueue(q) && !q.returned, false
		lead = lead || q.sitsOut
	}
	for _, q := range t.backfilling { // they never park, and would borrow what its owner then has to reclaim
		q.sitsOut = lead && q.active
	}
}

func (t *tree) wakeQueue(q *clusterQueue) bool {
	woke := q.line.Wake()
	t.stalled = false
	if !q.active && q.line.Ready() {
		q.active, t.active = true, append(t.active, q)
	}
	return woke
}

// secondLook wakes those that the engine's own decisions may have helped, and reports whether there were any.
// It waits until the rounds have run dry, or a blocked class would cost its queue a turn after every decision.
func (t *tree) secondLook() (woke bool) {
	if t.again == nobody {
		return false
	}
	for _, q := range t.queues {
		if t.again == everybody || q.reclaims {
			woke = t.wakeQueue(q) || woke
		}
	}
	t.claimsDue, t.again = t.again == everybody, nobody
	return woke || t.claimsDue
}
