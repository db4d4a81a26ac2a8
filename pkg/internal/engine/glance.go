package engine

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// This file is a short cut that changes no result, as TestGlancingChangesNothing shows.
//
// After a finish, every class of the tree has its turn as a head. Most have one way to run, lacked quota the last time,
// and now either fit or can do nothing about it. Planning for them would be a chain of cache misses each, so they are
// judged at a glance, from their place in line, and get a plan only when their turn to start has come.

// maxSharedUses bounds a tree's table of uses. Sharing them only keeps them in the processor's cache.
const maxSharedUses = 1024

// noteUse keeps the invariant that a place has a Use only while its class is blamed for InsufficientQuota.
func (q *clusterQueue) noteUse(c *class, cause model.Cause) {
	t, p := q.tree, q.line.Place(c)
	switch {
	case cause != model.InsufficientQuota || len(t.backfilling) > 0 || c.Notes.demand == nil || !c.Notes.demand.Fixed():
		p.Use = nil
	case p.Use == nil:
		if len(t.uses) == maxSharedUses {
			clear(t.uses)
		}
		use := c.Notes.demand.Use()
		key := use.Key()
		if t.uses[key] == nil {
			t.uses[key] = &use
		}
		p.Use = t.uses[key]
	}
}

// glance reports whether a queue's head fits, and whether that is all there is to know.
func (e *Engine) glance(q *clusterQueue, p *place) (fits, known bool) {
	switch {
	case p.Use == nil || e.thorough || len(q.tree.claims) > 0 && len(q.Claims) > 0:
		return false, false
	case q.pool.Fits(quota.Planned, *p.Use):
		return true, q.pool.Fits(quota.Held, *p.Use)
	}
	return false, q.meek || e.searcher.CannotFindVictims(q.Queue, p.Priority, *p.Use)
}

// carryOver keeps the contenders that fitted and never had their turn, if nothing has changed. It returns how many.
func (t *tree) carryOver() int {
	standing := t.contenders[:0]
	for i := 0; t.stalled && i < len(t.contenders); i++ {
		if c := &t.contenders[i]; c.viable {
			c.queue.stands, standing = true, append(standing, *c)
		}
	}
	t.contenders, t.stalled = standing, false
	return len(standing)
}

// findLevel finds the level of a head that was judged at a glance. It reports whether the head takes a turn in the round.
func (e *Engine) findLevel(c *contender) bool {
	n := c.queue.ledger
	for _, p := range *c.use {
		level, belowRoot := n.BorrowLevel(p)
		if !c.viable && !belowRoot && n.Quota(p.Column).Less(p.Amount) &&
			n.Free(quota.Planned, p.Column).Less(p.Amount) && !e.assigner.PreemptsToBorrow(c.queue.Spec) {
			return false
		}
		c.level = max(c.level, level)
	}
	return true
}

// planned returns the contender's head, with the plan that it had when the round began.
func (c *contender) planned() *head {
	if c.head == nil {
		h := &c.queue.head
		*h = head{workload: c.class.First(), Rank: *c.class.Rank(), queue: c.queue, class: c.class, demand: c.class.Notes.demand, plan: h.plan, protected: model.Forever}
		h.plan.AssignFixed(h.demand, *c.use)
		c.head = h
	}
	return c.head
}

// stillFits reports whether a head that fitted at a glance could start on its turn, and refuses it if not.
func (c *contender) stillFits() bool {
	if c.viable && !c.queue.pool.Fits(quota.Round, *c.use) {
		c.queue.tree.refused = true
		return false
	}
	return c.viable
}
