package engine

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// ClaimLife is how long a claim outlives its last victim, if its workload cannot start.
const ClaimLife = model.Minute

// claim is quota kept for a preemptor. In Planned it counts in full, and its victims not at all.
// In Held its victims count, and it counts only with the part that they no longer cover.
type claim struct {
	state.Holder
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
	w.claim.Become(state.Claiming)
	if q.tree != nil {
		q.tree.claims = append(q.tree.claims, w.claim)
	}
	return w.claim
}

// unclaim ends a claim. Its tree's list drops it on the next look.
func (e *Engine) unclaim(c *claim) {
	c.Become(state.Gone)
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
	var evictions []state.Victim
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
	if len(evictions) == 0 && !e.blocked() && !h.demand.NeedsPlacement() && h.queue.Node.Fits(quota.Held, h.plan.Use) {
		e.admit(w, h.queue, podSets)
		return
	}
	// Victims may free more than is claimed, and others may have been refused only because of earlier claims.
	if len(evictions) > 0 && slices.ContainsFunc(t.claims, func(c *claim) bool { return c.State() != state.Gone }) {
		t.again = everybody
	}
	stored := &model.Claim{ClusterQueue: h.queue.Name, Charges: summed(chargesOf(podSets)), Since: e.now}
	e.decide(w, model.Decision{Claim: stored})
	for _, v := range evictions {
		v.Become(state.Stopping)
		e.decide(e.workloads[v.ID], model.Decision{Evict: &model.Eviction{Preemptor: w.ID, ClusterQueue: h.queue.Name, Reason: v.Reason}})
	}
	c := e.addClaim(w, stored)
	c.Spot = e.cache.Nodes.NewAllocation(podSets, topology.Planned)
	c.Spot.Commit(true, true)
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
		v.awaited = v.State() == state.Stopping && v.Queue.Node.Tree == n.Tree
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
		n.Tree.Stopping(func(h *state.Holder) bool {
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
