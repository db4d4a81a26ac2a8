package backfill

import (
	"fmt"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/reason"
	"allot.dev/allot/pkg/internal/engine/state"
)

// A booking's start is a promise only if nothing but a job that is put ahead of its owner can make it later.
// Any other is called an estimate. TestEveryPromisedStartHolds holds this file to that.

// Describe implements policy.Describer.
func (p *Policy) Describe(w *queues.Workload, in *queues.ClusterQueue, cause model.Cause) *model.Reason {
	q := p.members[in]
	switch {
	case cause == model.Booked || cause == model.SavingUp:
		return q.describeBooking(q.bookingOf(w), cause)

	case cause == model.BookedForOthers && q != nil && len(q.bookings) > 0 && q.bookings[0].owner != w:
		return reason.Waitf(cause, "the quota that it could use is booked for a job ahead of it in ClusterQueue %s, "+
			"or in the queue that owns it", in.Name)

	case cause == model.BookedForOthers:
		return reason.Waitf(cause, "the quota that ClusterQueue %s could borrow is booked for a job of the queue "+
			"that owns it", in.Name)

	case cause == model.BehindOthers && q != nil && q.backfills:
		advice := ""
		if w.Limit == 0 {
			advice = "; a time limit would let it use more gaps"
		}
		return reason.Waitf(cause, "it is behind other jobs in ClusterQueue %s, "+
			"and may pass them only if it cannot delay the first%s", in.Name, advice)
	}
	return nil
}

func (q *queue) describeBooking(b *booking, cause model.Cause) *model.Reason {
	what := reason.Charges(q.charges(b))
	if b.saving {
		return reason.Waitf(cause, "ClusterQueue %s is saving up %s for it; "+
			"it cannot say until when, as jobs without a time limit hold that", q.Name, what)
	}

	doubt := q.doubt(b)
	var when string
	switch {
	case b.start <= q.policy.planner.Now:
		when = "starts once the jobs that are stopping have gone"
	case doubt != certain:
		when = fmt.Sprintf("should start by %s, which is an estimate: %s", b.start.Stamp(), doubt)
	default:
		when = fmt.Sprintf("starts by %s, going by the running jobs' time limits, unless a job is put ahead of it",
			b.start.Stamp())
	}
	r := reason.Waitf(cause, "it has booked %s in ClusterQueue %s, and %s", what, q.Name, when)
	r.Start = b.start
	r.Estimated = doubt != certain
	return r
}

func (q *queue) charges(b *booking) (charges []model.Charge) {
	for _, part := range b.use {
		if pair := q.Tree.Pairs[part.Column]; !part.Amount.IsZero() {
			charges = append(charges, model.Charge{Flavor: pair.Flavor, Resource: pair.Resource, Amount: part.Amount})
		}
	}
	return charges
}

// outdates reports whether a booking's owner must be told anew: its start has moved by more than a tenth of the wait
// that was left, or is later than was promised, or is no longer of the same kind. Each telling costs a write.
func (q *queue) outdates(b *booking, told *model.Reason) bool {
	now := q.policy.planner.Now
	start := max(told.Start, now)
	switch {
	case max(b.start-start, start-b.start) > (start-now)/10:
		return true
	case b.start > start && !told.Estimated:
		return true
	}
	return b.start > now && told.Estimated != (q.doubt(b) != certain)
}

// doubt is what could make a booking's start later, in the words of a message.
type doubt string

const certain doubt = ""

func (q *queue) doubt(b *booking) doubt {
	set := q.policy.planner.Queues
	switch {
	case b != &q.bookings[0]:
		return "jobs ahead of it may take that first"
	case b.owner.Account != nil:
		return "the order of the queue follows usage"
	case q.Reorders:
		return "the order of the queue can change"
	case q.Policy.ExpressLimit > 0 && len(q.Spec.Checks) == 0:
		return "jobs in the express lane may go first"
	case len(q.Spec.Checks) > 0:
		return "its admission checks must pass too"
	case set.Options.BlockAdmission:
		return "the pods of all other jobs must be ready first"
	case q.othersMayTake(set.Demand(q.ClusterQueue, b.owner.Notes(), b.owner)):
		return "other queues of the cohort may take that first"
	case b.preempts:
		return "it must preempt, and wait for its victims to stop"
	case b.nodes != nil:
		return "other pods may take its nodes"
	case q.policy.budgets.MayWithhold(q.ClusterQueue, q.charges(b)):
		return "the queue's budget may be spent by then"
	case q.stopsAfter(b):
		return "pods that are stopping may take longer"
	}
	return certain
}

// othersMayTake reports whether other queues could take what a booking counts on. That is so if its owner may borrow:
// the booking moves to any quota that is free sooner, which its lender may want back. It is also so if one queue may
// borrow what a second does not use, as nothing keeps the second from using it then.
func (q *queue) othersMayTake(d *flavor.Demand) bool {
	others := len(q.Tree.Queues) - 1
	if others == 0 {
		return false
	}
	for column := range q.Tree.Pairs {
		if !d.CanUse(quota.Use{{Column: column, Amount: quota.Units(1)}}) {
			continue
		}
		borrows := q.Node.Quota(column).Less(q.Node.Capacity(column))
		lends := func(other *queues.ClusterQueue) bool {
			return other != q.ClusterQueue && !other.Node.Quota(column).IsZero()
		}
		if borrows || others > 1 && slices.ContainsFunc(q.Tree.Queues, lends) {
			return true
		}
	}
	return false
}

// stopsAfter reports whether pods that the booking counts as gone may hold some of its quota beyond its start.
func (q *queue) stopsAfter(b *booking) (late bool) {
	planner := q.policy.planner
	q.Tree.Stopping(func(h *state.Holder) bool {
		w := planner.Queues.Workload(h.ID)
		lasts := w.Admission.Stray || min(h.Ends, planner.Now.Add(w.Spec.Grace)) > b.start
		holds := func(part quota.Part) bool { return !h.Use.Of(part.Column).IsZero() }
		late = lasts && slices.ContainsFunc(b.use, holds)
		return !late
	})
	return late
}
