// Package plan works out how one waiting workload could run: in which flavors, with how many pods, and at whose
// expense. It joins package flavor, which chooses flavors, to package preempt, which chooses victims.
//
// A plan is only a proposal, so nothing here changes a ledger for longer than a call. The round, the policies, the
// reasons and Explain all plan through this package, and so cannot disagree.
package plan

import (
	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// Head is the workload that a queue puts forward, with its plan.
type Head struct {
	Workload *queues.Workload
	// Rank and Class are the workload's. Most heads fail, and with these copies they do so without a cache miss.
	// Class is nil for a workload that is in no line.
	pending.Rank
	Class  *queues.Class
	Queue  *queues.ClusterQueue
	Demand *flavor.Demand
	Plan   flavor.Plan

	// Cause is why the plan is not viable.
	Cause model.Cause
	// ProtectedUntil is when the first protection ends of those that kept a victim from it, or Forever.
	ProtectedUntil model.Time
	// HeldByLoopRule is true if the plan would be viable but for the loop rule.
	HeldByLoopRule bool
	// Restricted is true if a policy has limited what the plan may take.
	Restricted bool
}

// Reset makes a workload the head. It keeps the memory of the last plan, for the next.
func (h *Head) Reset(w *queues.Workload, q *queues.ClusterQueue) { h.reset(w, &w.Rank, w.Class, q) }

// ResetToFirst is Reset for the first workload of a class.
func (h *Head) ResetToFirst(c *queues.Class, q *queues.ClusterQueue) {
	h.reset(c.First(), c.Rank(), c, q)
}

func (h *Head) reset(w *queues.Workload, rank *pending.Rank, c *queues.Class, q *queues.ClusterQueue) {
	h.Workload = w
	h.Rank = *rank
	h.Class = c
	h.Queue = q
	h.Cause = model.InsufficientQuota
	h.ProtectedUntil = model.Forever
	h.HeldByLoopRule = false
	h.Restricted = false
}

// RefusedByPolicy reports whether the head cannot start only because a policy limits it.
func (h *Head) RefusedByPolicy() bool { return h.Restricted && !h.Plan.Viable() }

// Planner makes plans. It has one search for victims, so each call of Search ends the use of the last.
type Planner struct {
	Queues *queues.Set
	// Now is the time of the current or last step.
	Now     model.Time
	Flavors flavor.Assigner
	Victims preempt.Searcher
}

// NewPlanner returns a planner for which no workload is protected.
func NewPlanner(set *queues.Set) *Planner {
	return &Planner{
		Queues:  set,
		Flavors: flavor.Assigner{FairSharing: len(set.Options.FairSharing) > 0},
		Victims: preempt.Searcher{Options: set.Options},
	}
}

// NewHead returns a head, without a plan, for a workload that is in a line or has a claim.
func (p *Planner) NewHead(w *queues.Workload, q *queues.ClusterQueue) *Head {
	h := &Head{Demand: p.Queues.Demand(q, w.Notes(), w)}
	h.Reset(w, q)
	return h
}

// Search prepares the search for a head's victims.
func (p *Planner) Search(h *Head) *preempt.Searcher {
	s := &p.Victims
	s.Preemptor = preempt.Preemptor{Rank: &h.Rank, Queue: h.Queue.Queue, TakesTurns: h.Queue.TakesTurns}
	if s.MayDisplace() {
		s.Exempt = h.Workload.Untouchable()
	}
	s.SkippedExempt = false
	s.Now = p.Now
	s.ProtectedUntil = model.Forever
	return s
}

// Assign gives a head the best plan for its Demand.
func (p *Planner) Assign(h *Head, search *preempt.Searcher) { p.assign(&h.Plan, h.Demand, search) }

// PreferFree gives a head the best plan that takes only free quota, if there is one, in place of its own.
func (p *Planner) PreferFree(h *Head) {
	var free flavor.Plan
	p.Flavors.Assign(&free, h.Demand, nil)
	if free.Viable() {
		h.Plan = free
	}
}

// WouldBeViable reports whether Assign would find a viable plan, and leaves the head's own alone.
func (p *Planner) WouldBeViable(h *Head, search *preempt.Searcher) bool {
	var trial flavor.Plan
	p.assign(&trial, h.Demand, search)
	return trial.Viable()
}

// assign lets a workload wait for quota that is being released only if it could have evicted the holder itself.
// Any other could claim what was freed for someone else, so it makes do with what is free now.
func (p *Planner) assign(into *flavor.Plan, d *flavor.Demand, search *preempt.Searcher) {
	p.Flavors.Assign(into, d, search)
	if into.Mode == flavor.AwaitRelease && !search.MayClaimStopping(into.Use) {
		p.Flavors.Assign(into, d, nil)
	}
}

// Diagnose finds out why a head's plan, which this search has just served, is not viable. It spoils the search.
func (p *Planner) Diagnose(h *Head, search *preempt.Searcher) {
	if h.Plan.NoRoomOnNodes {
		h.Cause = model.NoRoomOnNodes
	}
	if h.ProtectedUntil != model.Forever {
		search.Now = model.Forever
		if p.WouldBeViable(h, search) {
			h.Cause = model.VictimsProtected
		}
	}
	if search.SkippedExempt {
		search.Exempt = nil
		h.HeldByLoopRule = p.WouldBeViable(h, search)
	}
}
