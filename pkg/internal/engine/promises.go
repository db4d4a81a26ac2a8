package engine

import (
	"fmt"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// A booking's start is a promise only if nothing but a job that is put ahead of its owner can make it later.
// Any other is called an estimate. TestEveryPromisedStartHolds holds this file to that.

// spellBooking words the reason of a booking's owner.
func (e *Engine) spellBooking(r *model.Reason, b *booking, q *clusterQueue) {
	var charges []model.Charge
	for _, p := range b.use {
		if pair := q.tree.Pairs[p.Column]; !p.Amount.IsZero() {
			charges = append(charges, model.Charge{Flavor: pair.Flavor, Resource: pair.Resource, Amount: p.Amount})
		}
	}
	if b.saving {
		r.Message = fmt.Sprintf("ClusterQueue %s is saving up %s for it; "+
			"it cannot say until when, as jobs without a time limit hold that", q.Name, spellCharges(charges))
		return
	}
	doubt := e.doubt(b, q)
	r.Start, r.Estimated = b.start, doubt != ""
	r.Message = fmt.Sprintf("it has booked %s in ClusterQueue %s, and ", spellCharges(charges), q.Name)
	switch {
	case b.start <= e.now:
		r.Message += "starts once the jobs that are stopping have gone"
	case r.Estimated:
		r.Message += fmt.Sprintf("should start by %s, which is an estimate: %s", b.start.Stamp(), doubt)
	default:
		r.Message += fmt.Sprintf("starts by %s, going by the running jobs' time limits, "+
			"unless a job is put ahead of it", b.start.Stamp())
	}
}

// outdates reports whether a booking's owner must be told anew: its start has moved by more than a tenth of the wait
// that was left, or is later than was promised, or is no longer of the same kind.
func (e *Engine) outdates(b *booking, r *model.Reason) bool {
	told := max(r.Start, e.now)
	if max(b.start-told, told-b.start) > (told-e.now)/10 {
		return true
	}
	estimated := e.doubt(b, b.owner.queue()) != ""
	return b.start > e.now && estimated != r.Estimated || b.start > told && !r.Estimated
}

// doubt says what could make a booking's start later, or returns "".
func (e *Engine) doubt(b *booking, q *clusterQueue) string {
	switch {
	case b != &q.bookings[0]:
		return "jobs ahead of it may take that first"
	case b.owner.Account != nil:
		return "the order of the queue follows usage"
	case q.Policy.ExpressLimit > 0 && len(q.Spec.Checks) == 0:
		return "jobs in the express lane may go first"
	case len(q.Spec.Checks) > 0:
		return "its admission checks must pass too"
	case e.options.BlockAdmission:
		return "the pods of all other jobs must be ready first"
	case q.mayBeCrowdedOut(e.demand(q, b.owner.notes(), b.owner)):
		return "other queues of the cohort may take that first"
	case b.preempts:
		return "it must preempt, and wait for its victims to stop"
	case b.spot != nil:
		return "other pods may take its nodes"
	case q.mayBeHeldBack(b.use):
		return "the queue's budget may be spent by then"
	case e.stopsAfter(b, q):
		return "pods that are stopping may take longer"
	}
	return ""
}

// mayBeCrowdedOut reports whether other queues could take what a booking counts on. That is so if its owner may borrow:
// the booking moves to any quota that is free sooner, which its lender may want back. It is also so if one queue may
// borrow what a second does not use, as nothing keeps the second from using it then.
func (q *clusterQueue) mayBeCrowdedOut(d *flavor.Demand) bool {
	others := len(q.tree.queues) - 1
	for column := range q.tree.Pairs {
		if others == 0 || !d.CanUse(quota.Use{{Column: column, Amount: quota.Units(1)}}) {
			continue
		}
		borrows := q.Node.Quota(column).Less(q.Node.Capacity(column))
		lends := func(other *clusterQueue) bool { return other != q && !other.Node.Quota(column).IsZero() }
		if borrows || others > 1 && slices.ContainsFunc(q.tree.queues, lends) {
			return true
		}
	}
	return false
}

func (q *clusterQueue) mayBeHeldBack(use quota.Use) bool {
	return slices.ContainsFunc(q.budgets, func(b budget) bool {
		return b.Hold && slices.ContainsFunc(use, func(p quota.Part) bool {
			pair := q.tree.Pairs[p.Column]
			return !p.Amount.IsZero() && b.Covers(pair.Flavor, pair.Resource)
		})
	})
}

// stopsAfter reports whether pods that the booking counts as gone may hold some of its quota beyond its start.
func (e *Engine) stopsAfter(b *booking, q *clusterQueue) (late bool) {
	q.tree.Stopping(func(h *state.Holder) bool {
		w := e.workloads[h.ID]
		lasts := w.admission.stray || min(h.Ends, e.now.Add(w.spec.Grace)) > b.start
		late = lasts && slices.ContainsFunc(b.use, func(p quota.Part) bool { return !h.Use.Of(p.Column).IsZero() })
		return !late
	})
	return late
}
