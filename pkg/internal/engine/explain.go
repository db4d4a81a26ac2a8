package engine

import (
	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/reason"
)

// Explanation is how a workload would be judged if it were tried now.
type Explanation struct {
	// Known is false if the engine does not have the workload.
	Known bool
	// Reason has the amounts of this moment. It is nil for a workload that holds quota or is paused.
	Reason *model.Reason
	// ClusterQueue is where the workload holds quota or waits. It is empty if its LocalQueue is missing.
	ClusterQueue string
	// User is nil unless that queue's policy tells users apart.
	User *model.UserStatus

	// The rest is set only for a workload that can be tried.

	// Ahead counts the waiting workloads that precede it in its ClusterQueue.
	Ahead int
	// AgedBy is what ageing has added to the priority by which it stands in line.
	AgedBy int32
	// Findings follow the scan of flavors for all its pods, and Excluded lists the flavors that it cannot use.
	Findings []flavor.Finding
	Excluded []flavor.Exclusion
	// Plan is how it would run if its turn came now, or nil. Victims is whom that would displace.
	Plan    []model.Assignment
	Victims []model.WorkloadID
}

// Explain runs the decision code for one workload and leaves no trace.
func (e *Engine) Explain(id model.WorkloadID) Explanation {
	e.queues.Refresh()
	w := e.queues.Workload(id)
	if w == nil {
		return Explanation{}
	}
	x := Explanation{Known: true}
	if q := w.ClusterQueue(); q != nil {
		x.ClusterQueue = q.Name
		e.queues.PreviewOrder(q)
		x.User = e.users.Status(q, w.Spec.User)
	}
	if w.Admission != nil || w.Spec.Paused {
		return x
	}
	q := w.LocalQueue.Route.Into
	if q == nil {
		x.Reason = reason.Barrier(w.LocalQueue)
		return x
	}

	for _, ordered := range q.Tree.Ordered {
		e.queues.PreviewOrder(ordered)
		ordered.Order.BeginRound()
	}
	h := e.planner.NewHead(w, q)
	x.Ahead = countAhead(w, q)
	x.AgedBy = w.Boost
	x.Excluded = h.Demand.Excluded

	if c := w.Claim; c != nil { // it sees what is kept for it as free, and preempts no more
		defer c.Queue.Node.Tree.Undo(c.Queue.Node.Tree.Mark())
		c.TryWithout()
		x.Plan = c.PodSets
		x.Findings = e.planner.Flavors.Findings(h.Demand, nil, false)
		x.Reason = e.reasons.Describe(w, e.reasons.ClaimantCause(c))
		return x
	}

	e.scheduler.evaluate(h, w.Notes())
	if h.Plan.Viable() {
		x.Plan = h.Demand.Assignments(&h.Plan)
		for _, v := range h.Plan.Victims {
			x.Victims = append(x.Victims, v.ID)
		}
	}
	x.Findings = e.planner.Flavors.Findings(h.Demand, e.planner.Search(h), false)
	x.Reason = e.reasons.Describe(w, e.causeOf(h))
	return x
}

// causeOf is the cause that a step would report for a head of a line, if it did not start.
func (e *Engine) causeOf(h *plan.Head) model.Cause {
	w, q := h.Workload, h.Queue
	switch {
	case h.Demand.Inadmissible != "":
		return h.Demand.Inadmissible
	case w.Held() != "":
		return w.Held()
	case q.Strict && !q.Leads(w), q.Order != nil && !q.Order.IsFirst(w):
		return model.BehindOthers
	case q.Order != nil && h.Plan.Viable() && e.queues.AdmissionBlocked():
		return model.OthersNotReady
	case q.Order != nil:
		return q.Order.Cause(w, h.Cause)
	case !h.Plan.Viable():
		return h.Cause
	case h.Class.Notes.Cause != "" && !q.Tree.Busy(): // only a whole round shows what other heads hold
		return h.Class.Notes.Cause
	case e.queues.AdmissionBlocked():
		return model.OthersNotReady
	}
	return model.BehindOthers
}

func countAhead(w *queues.Workload, q *queues.ClusterQueue) (count int) {
	for _, l := range q.LocalQueues {
		for _, other := range l.Waiting {
			inLine := other.Class != nil && other.Held() == ""
			if (inLine || other.Claim != nil) && other.Precedes(&w.Rank) {
				count++
			}
		}
	}
	return count
}
