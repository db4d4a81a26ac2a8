package engine

import (
	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Explanation is how a workload would be judged if it were tried now.
type Explanation struct {
	// Known is false if the engine does not have the workload.
	Known bool
	// Reason has the amounts of this moment. It is nil for a workload that holds quota or is paused.
	Reason *model.Reason
	// ClusterQueue is where the workload holds quota or waits. It is empty if its LocalQueue is missing.
	ClusterQueue string

	// The rest is set only for a workload that can be tried.

	// Ahead counts the waiting workloads that precede it in its ClusterQueue.
	Ahead int
	// Findings follow the scan of flavors for all its pods, and Excluded lists the flavors that it cannot use.
	Findings []flavor.Finding
	Excluded []flavor.Exclusion
	// Plan is how it would run if its turn came now, or nil. Victims is whom that would displace.
	Plan    []model.Assignment
	Victims []model.WorkloadID
}

// Explain runs the decision code for one workload and leaves no trace.
func (e *Engine) Explain(id model.WorkloadID) Explanation {
	e.refresh()
	w := e.workloads[id]
	if w == nil {
		return Explanation{}
	}
	x := Explanation{Known: true}
	if q := w.queue(); q != nil {
		x.ClusterQueue = q.Name
	}
	q := w.local.path.into
	switch {
	case w.admission != nil || w.spec.Paused:
		return x
	case q == nil:
		barrier := w.local.path.barrier
		x.Reason = &barrier
		return x
	}
	e.book(q.tree)
	if c := w.claim; c != nil {
		n := c.queue.Node
		defer n.Tree.Undo(n.Tree.Mark())
		n.TrySub(quota.Planned, c.Use)
		n.TrySub(quota.Held, c.Kept())
	}
	h := newHead(w, q)
	if w.claim != nil {
		h.demand = e.demand(q, w.notes(), w)
		x.Plan = w.claim.podSets
	} else if e.nominate(h, w.notes()); h.plan.Viable() {
		x.Plan = h.demand.Assignments(&h.plan)
		for _, v := range h.plan.Victims {
			x.Victims = append(x.Victims, v.ID)
		}
	}
	var finder flavor.Finder
	if w.claim == nil {
		finder = e.finder(h)
	}
	x.Findings, x.Excluded = e.assigner.Findings(h.demand, finder, false), h.demand.Excluded
	x.Ahead, x.Reason = q.ahead(w), e.compose(w, e.causeOf(h))
	return x
}

// causeOf is the cause that a step would report for a head, if it did not start.
func (e *Engine) causeOf(h *head) model.Cause {
	switch booked := h.queue.booking(h.workload); {
	case h.claim != nil:
		return e.claimantCause(h.claim)
	case h.demand.Inadmissible != "":
		return h.demand.Inadmissible
	case h.queue.strict() && !h.queue.leads(h.workload), h.queue.Policy.Backfill && booked == nil:
		return model.BehindOthers
	case booked != nil && h.plan.Viable() && e.blocked():
		return model.OthersNotReady
	case booked != nil:
		return booked.cause(h.cause)
	case !h.plan.Viable():
		return h.cause
	case h.Class.Notes.cause != "" && !h.queue.tree.busy:
		return h.Class.Notes.cause
	case e.blocked():
		return model.OthersNotReady
	}
	return model.BehindOthers
}

func (q *clusterQueue) ahead(w *workload) (count int) {
	for _, l := range q.locals {
		for _, other := range l.waiting {
			if (other.Class != nil || other.claim != nil) && other.Precedes(&w.Rank) {
				count++
			}
		}
	}
	return count
}
