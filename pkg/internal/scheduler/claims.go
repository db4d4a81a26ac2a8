package scheduler

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/cache"
	"allot.dev/allot/pkg/internal/cache/nodes"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/quota"
	"allot.dev/allot/pkg/internal/scheduler/flavor"
)

// ClaimLife is how long a claim outlives its last victim, if its workload cannot start.
const ClaimLife = model.Minute

// claim is quota kept for a preemptor. In Planned it counts in full, and its victims not at all.
// In Held its victims count, and it counts only with the part that they no longer cover.
type claim struct {
	cache.Holder
	owner *workload
	queue *clusterQueue
	notes notes
	// podSets is the plan it was made for, and victims those that have yet to release.
	// Neither is stored: a claim that came in an event has no plan, and adopts victims.
	podSets []model.Assignment
	victims []*admission
	adopted bool
	// expires is 0 until nothing is left to wait for.
	expires model.Time
}

// setClaim makes a waiting workload's claim what an event says.
func (e *Engine) setClaim(w *workload, stored *model.Claim) {
	if c := w.claim; c != nil {
		if stored != nil && stored.ClusterQueue == c.queue.Name && slices.Equal(stored.Charges, c.Charges) {
			return
		}
		e.unclaim(c)
		e.enqueue(w)
		e.wake(c.queue.tree)
	}
	if stored != nil {
		e.wake(e.addClaim(w, stored).queue.tree)
	}
}

func (e *Engine) addClaim(w *workload, stored *model.Claim) *claim {
	q := e.clusterQueue(stored.ClusterQueue)
	e.dequeue(w)
	w.claim = &claim{Holder: w.holder(q, stored.Since, stored.Charges), owner: w, queue: q}
	w.claim.Become(cache.Claiming)
	if q.tree != nil {
		q.tree.claims = append(q.tree.claims, w.claim)
	}
	return w.claim
}

// unclaim ends a claim. Its tree's list drops it on the next look.
func (e *Engine) unclaim(c *claim) {
	c.Become(cache.Gone)
	c.owner.claim = nil
	for _, v := range c.victims {
		v.awaited = false
	}
	e.activate(c.queue)
	if c.queue.Spec == nil {
		e.touchQueue(c.queue)
	}
}

// dropClaim ends a claim by the engine's own decision, and returns its workload to the line.
func (e *Engine) dropClaim(c *claim) {
	e.unclaim(c)
	e.decide(c.owner, model.Decision{DropClaim: true})
	e.enqueue(c.owner)
	e.wake(c.queue.tree)
}

// preempt carries out a plan that must wait for quota: it claims it, and displaces the plan's victims.
func (e *Engine) preempt(h *head) {
	w, t, podSets := h.workload, h.queue.tree, h.demand.Assignments(&h.plan)
	e.serve(w, h.queue)
	var awaited []*admission
	var evictions []cache.Victim
	for _, v := range h.plan.Victims {
		victim := e.workloads[v.ID]
		e.displace(victim, e.queues[v.Queue.Name], h)
		if c := victim.claim; c != nil {
			awaited = append(awaited, c.victims...)
			e.dropClaim(c)
		} else {
			awaited, evictions = append(awaited, victim.admission), append(evictions, v)
		}
	}
	if len(evictions) == 0 && !e.blocked() && !h.demand.Places() && h.queue.Node.Fits(quota.Held, h.plan.Use) {
		e.admit(w, h.queue, podSets)
		return
	}
	// Victims may free more than is claimed, and others may have been refused only because of earlier claims.
	if len(evictions) > 0 && slices.ContainsFunc(t.claims, func(c *claim) bool { return c.State() != cache.Gone }) {
		t.again = everybody
	}
	stored := &model.Claim{ClusterQueue: h.queue.Name, Charges: summed(chargesOf(podSets)), Since: e.now}
	e.decide(w, model.Decision{Claim: stored})
	for _, v := range evictions {
		v.Become(cache.Stopping)
		e.decide(e.workloads[v.ID], model.Decision{Evict: &model.Eviction{Preemptor: w.ID, ClusterQueue: h.queue.Name, Reason: v.Reason}})
	}
	c := e.addClaim(w, stored)
	c.Spot = e.cache.Nodes.Spot(podSets, nodes.Planned)
	c.Spot.Become(true, true)
	c.podSets, c.victims, c.notes.demand, c.adopted = podSets, awaited, h.demand, len(evictions) > 0
	e.await(c)
}

// summed adds up charges by pair, in the order of a stored claim.
func summed(charges []model.Charge) []model.Charge {
	var sums []model.Charge
	for _, c := range charges {
		i, found := slices.BinarySearchFunc(sums, c, func(a, b model.Charge) int {
			return cmp.Or(cmp.Compare(a.Flavor, b.Flavor), cmp.Compare(a.Resource, b.Resource))
		})
		if found {
			sums[i].Amount = sums[i].Amount.Add(c.Amount)
		} else {
			sums = slices.Insert(sums, i, c)
		}
	}
	return sums
}

// keep sets aside, of what is free now, the part of the claim that its victims will not bring.
func (c *claim) keep() {
	n := c.queue.Node
	c.Keep(nil)
	c.victims = slices.DeleteFunc(c.victims, func(v *admission) bool {
		v.awaited = v.State() == cache.Stopping && v.Queue.Node.Tree == n.Tree
		return !v.awaited
	})
	var kept quota.Use
	for _, p := range c.Use {
		if p.Amount = c.uncovered(p).Min(n.Free(quota.Held, p.Column)); !p.Amount.IsZero() {
			kept = append(kept, p)
		}
	}
	c.Keep(kept)
}

func (c *claim) uncovered(p quota.Part) quota.Amount {
	for _, v := range c.victims {
		p.Amount = p.Amount.Above(v.Use.Of(p.Column))
	}
	return p.Amount
}

// adopt takes as victims enough stopping workloads to cover a claim that evicted none that the engine knows of.
func (e *Engine) adopt(c *claim) {
	c.Keep(nil)
	c.adopted = true
	n := c.queue.Node
	for _, p := range c.Use {
		n.Tree.Stopping(func(h *cache.Holder) bool {
			if !n.Free(quota.Held, p.Column).Less(c.uncovered(p)) {
				return false
			}
			if a := e.workloads[h.ID].admission; !a.awaited && !h.Use.Of(p.Column).IsZero() && !slices.Contains(c.victims, a) {
				c.victims = append(c.victims, a)
			}
			return true
		})
	}
}

// serveClaims starts the claimants that can start, and mends or drops the claims that no longer hold.
// It returns how many it looked at.
func (e *Engine) serveClaims(t *tree) int {
	claims := slices.DeleteFunc(t.claims, func(c *claim) bool { return c.State() == cache.Gone })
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
		if c.State() == cache.Claiming && !e.start(c) {
			e.await(c)
		}
	}
	return len(claims)
}

// overdrawn returns the claims that would not fit even once all that is stopping has stopped, the oldest being
// served first. Quota was lowered, or a crash came between storing a claim and storing its evictions.
func overdrawn(claims []*claim) (broken []*claim) {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return c.State() == cache.Gone })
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
	if h.plan.Viable() && c.hasTurn() && !e.finder(h).Premature(h.plan.Victims, h.plan.Contested) {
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
	return !slices.ContainsFunc(q.Claims, func(h *cache.Holder) bool { return h.Precedes(&w.Rank) })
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
			e.assigner.AssignWhole(plan, demand)
		}
	})

	podSets := c.podSets
	switch {
	case plan.Mode == flavor.Fit:
		podSets = demand.Assignments(plan)
	case demand.Places() && e.keepRoom(c, demand), !demand.Places() && !free:
		return false
	case podSets == nil || demand.Places():
		e.dropClaim(c)
		return true
	}
	e.unclaim(c)
	e.admit(w, q, podSets)
	e.wake(q.tree)
	return true
}

// await updates what is kept for a claim that goes on waiting, and starts its last minute once all of it is.
func (e *Engine) await(c *claim) {
	if !c.adopted {
		e.adopt(c)
	}
	c.keep()
	if c.expires == 0 && len(c.victims) == 0 && slices.Equal(c.Kept(), c.Use) {
		c.expires, e.expiring = e.now.Add(ClaimLife), append(e.expiring, c)
	}
}

func (e *Engine) expire() {
	for _, c := range e.expiring {
		if c.State() == cache.Claiming && c.expires <= e.now {
			if p := c.owner.ownPast(); !e.blocked() { // pods that get ready are news, and no sign of a loop
				p.displacedBy, p.displaced = append(p.displacedBy, p.displaced...), nil
			}
			e.dropClaim(c)
		}
	}
}
