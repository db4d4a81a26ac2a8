package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// This file decides whose reason is reported. Rounds note only a class's cause; a message is
// composed when a tree comes to rest, once for a class, and only if some workload's cause has changed.

func (q *clusterQueue) needsReport() {
	if !q.unreported {
		q.unreported, q.tree.unreported = true, append(q.tree.unreported, q)
	}
}

func (q *clusterQueue) recauseAll() {
	q.recaused = q.recaused[:0]
	for _, p := range q.line.Places() {
		q.recaused = append(q.recaused, p.Class)
	}
	q.needsReport()
}

// recauseProtected has those looked at that were told when they can preempt, which other jobs may have changed since.
func (q *clusterQueue) recauseProtected() {
	for _, p := range q.line.Places() {
		if p.Class.Notes.cause == model.VictimsProtected {
			q.recaused = append(q.recaused, p.Class)
			q.needsReport()
		}
	}
}

// blame notes why the first workload of a class did not start.
func (q *clusterQueue) blame(c *class, cause model.Cause) {
	q.noteUse(c, cause)
	if c.Notes.cause != cause {
		c.Notes.cause, q.recaused = cause, append(q.recaused, c)
		q.needsReport()
	}
}

// report gives reasons in a tree that has come to rest.
func (e *Engine) report(t *tree) {
	for _, c := range t.claims {
		if c.State() == state.Claiming {
			e.tell(c.owner, e.claimantCause(c), nil)
		}
	}
	for _, q := range t.backfilling {
		q.needsReport()
	}
	newcomers := 0
	for _, q := range t.unreported {
		newcomers += len(q.newcomers)
	}
	e.out.Reasons = slices.Grow(e.out.Reasons, newcomers)
	for _, q := range t.unreported {
		q.unreported = false
		e.reportQueue(q)
	}
	t.unreported = t.unreported[:0]
}

func (e *Engine) reportQueue(q *clusterQueue) {
	first := q.first()
	if q.Policy.Backfill || !slices.Equal(first, q.reportedFirst) {
		q.newcomers, q.reportedFirst = slices.Concat(q.newcomers, q.reportedFirst, first), first
	}
	if len(q.newcomers)+len(q.recaused) == 0 {
		return
	}
	composed := map[composition]*model.Reason{}
	look := func(w *workload) {
		if w.Class == nil || w.local.path.into != q {
			return
		}
		cause := e.demand(q, &w.Class.Notes, w).Inadmissible
		if cause == "" {
			cause = w.Class.Notes.cause
			if cause == "" || !q.parks && !slices.Contains(first, w) {
				cause = model.BehindOthers
			}
		}
		if b := q.booking(w); b != nil {
			e.tellBooked(b, cause)
		} else {
			e.tell(w, cause, composed)
		}
	}
	for _, c := range q.recaused {
		for _, item := range c.Items() {
			look(item.Owner)
		}
	}
	for _, w := range q.newcomers {
		look(w)
	}
	q.newcomers, q.recaused = nil, nil
}

// first returns the workloads that are first in line in a queue that keeps the others behind them.
func (q *clusterQueue) first() (first []*workload) {
	if q.strict() && q.line.Ready() && !q.behindClaimant() {
		first = append(first, q.line.Head().Class.First())
	}
	for i := range q.bookings {
		first = append(first, q.bookings[i].owner)
	}
	return first
}

// tellBooked also reports a start that has changed enough.
func (e *Engine) tellBooked(b *booking, cause model.Cause) {
	w := b.owner
	w.saved = w.saved || b.saving
	if r := w.reason; r != nil && r.Cause == model.Booked && e.outdates(b, r) {
		w.reason = nil
	}
	e.tell(w, b.cause(cause), nil)
}

func (e *Engine) claimantCause(c *claim) model.Cause {
	switch {
	case len(c.victims) > 0:
		return model.VictimsStopping
	case !c.hasTurn():
		return model.BehindOthers
	case e.blocked():
		return model.OthersNotReady
	}
	return model.VictimsStopping
}

// composition identifies the workloads that can share a message.
type composition struct {
	class   *class
	cause   model.Cause
	limited bool
}

// tell reports a workload's reason if its cause, or the time that it names, is new.
// composed, if set, has the messages made so far.
func (e *Engine) tell(w *workload, cause model.Cause, composed map[composition]*model.Reason) {
	told := w.reason
	repeated := told != nil && told.Cause == cause
	if repeated && cause != model.VictimsProtected {
		return
	}
	key := composition{w.Class, cause, w.Limit > 0}
	if w.reason = composed[key]; w.reason == nil {
		w.reason = e.compose(w, cause)
	}
	if composed != nil {
		composed[key] = w.reason
	}
	if repeated && told.Start == w.reason.Start {
		return
	}
	e.out.Reasons = append(e.out.Reasons, model.Waiting{Workload: w.ID, Reason: w.reason})
}

// reportUnrouted gives reasons to the workloads whose LocalQueue leads nowhere.
// These hold no amounts, so a different message is a different mistake, and is reported too.
func (e *Engine) reportUnrouted() {
	for _, w := range e.unrouted {
		p := w.local.path
		if w.spec != nil && !w.spec.Paused && w.admission == nil && p.into == nil && (w.reason == nil || *w.reason != p.barrier) {
			barrier := p.barrier
			w.reason = &barrier
			e.out.Reasons = append(e.out.Reasons, model.Waiting{Workload: w.ID, Reason: w.reason})
		}
	}
	e.unrouted = nil
}
