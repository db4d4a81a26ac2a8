package engine

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// serveClaims starts the claimants that can start, and mends or drops the claims that no longer hold.
// It returns how many it looked at.
func (e *Engine) serveClaims(t *tree) int {
	claims := slices.DeleteFunc(t.claims, func(c *claim) bool { return c.State() == state.Gone })
	slices.SortFunc(claims, func(a, b *claim) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.QueuedAt, b.QueuedAt), cmp.Compare(a.ID, b.ID))
	})
	t.claims, t.claimsDue = claims, false
	for _, c := range claims {
		if c.owner.spec.Paused || c.owner.local.path.into != c.queue {
			e.dropClaim(c)
		}
	}
	broken := overdrawn(claims)
	for _, c := range broken {
		e.unclaim(c)
	}
	for _, c := range broken {
		e.mend(c)
	}
	for _, c := range claims {
		if c.State() == state.Claiming && !e.start(c) {
			e.await(c)
		}
	}
	return len(claims)
}

// overdrawn returns the claims that would not fit even once all that is stopping has stopped, the oldest being
// served first. Quota was lowered, or a crash came between storing a claim and storing its evictions.
func overdrawn(claims []*claim) (broken []*claim) {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return c.State() == state.Gone })
	if len(claims) == 0 {
		return nil
	}
	tree := claims[0].queue.tree
	defer tree.Undo(tree.Mark())
	for _, c := range claims {
		c.queue.Node.TrySub(quota.Planned, c.Use)
	}
	for _, c := range claims {
		if n := c.queue.Node; n.Fits(quota.Planned, c.Use) {
			n.TryAdd(quota.Planned, c.Use)
		} else {
			broken = append(broken, c)
		}
	}
	return broken
}

// mend plans anew for the workload of a claim that has just ended, before anyone else can take what was freed for it.
func (e *Engine) mend(c *claim) {
	h := newHead(c.owner, c.queue)
	e.wake(c.queue.tree)
	e.nominate(h, &c.notes)
	if h.plan.Viable() && c.hasTurn() && !e.finder(h).BorrowsOnlyByClaims(h.plan.Victims, h.plan.Contested) {
		e.preempt(h)
		return
	}
	e.decide(c.owner, model.Decision{DropClaim: true})
	e.enqueue(c.owner)
}

// hasTurn reports whether the order of its queue lets a claimant start.
func (c *claim) hasTurn() bool { return !c.queue.strict() || c.queue.leads(c.owner) }

// leads reports whether nobody in the queue's line, and no claimant, precedes a waiting workload.
func (q *clusterQueue) leads(w *workload) bool {
	if q.line.Ready() && q.line.Head().Class.Rank().Precedes(&w.Rank) {
		return false
	}
	return !slices.ContainsFunc(q.Claims, func(h *state.Holder) bool { return h.Precedes(&w.Rank) })
}

// start admits a claimant if it can start, or drops a claim that is free but of no use. It reports whether it did either.
// The claimant never preempts again, and takes fewer than all its pods only once the whole claim is free.
func (e *Engine) start(c *claim) bool {
	if e.blocked() {
		e.holdUntilReady(c.queue.tree)
		return false
	}
	if !c.hasTurn() {
		return false
	}
	w, q := c.owner, c.queue
	demand, plan := e.demand(q, &c.notes, w), &q.head.plan
	var free bool
	e.asClaimant(c, len(q.tree.backfilling) > 0, func() { // there, what it has not claimed may be booked
		if free = q.Node.Fits(quota.Held, c.Use); free {
			e.assigner.Assign(plan, demand, nil)
		} else {
			e.assigner.AssignFromFree(plan, demand)
		}
	})

	podSets := c.podSets
	switch {
	case plan.Mode == flavor.Fit:
		podSets = demand.Assignments(plan)
	case demand.NeedsPlacement() && e.keepRoom(c, demand), !demand.NeedsPlacement() && !free:
		return false
	case podSets == nil || demand.NeedsPlacement():
		e.dropClaim(c)
		return true
	}
	e.unclaim(c)
	e.admit(w, q, podSets)
	e.wake(q.tree)
	return true
}

func (e *Engine) expire() {
	for _, c := range e.expiring {
		if c.State() == state.Claiming && c.expires <= e.now {
			if p := c.owner.ownPast(); !e.blocked() { // pods that get ready are news, and no sign of a loop
				p.displacedBy, p.displaced = append(p.displacedBy, p.displaced...), nil
			}
			e.dropClaim(c)
		}
	}
}
