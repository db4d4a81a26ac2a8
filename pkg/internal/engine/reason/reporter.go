package reason

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// Reporter gives waiting workloads their reasons.
type Reporter struct {
	set      *queues.Set
	planner  *plan.Planner
	policies []policy.Describer
	// changed is what the next Take returns.
	changed []model.Waiting
}

// NewReporter returns a reporter that asks the policies first how to word a cause.
func NewReporter(planner *plan.Planner, policies []policy.Describer) *Reporter {
	return &Reporter{set: planner.Queues, planner: planner, policies: policies}
}

// Take ends a step. It returns the reasons that have changed in it.
func (r *Reporter) Take() []model.Waiting {
	r.reportUnrouted()
	changed := r.changed
	r.changed = nil
	return changed
}

// Report gives reasons in a tree that has come to rest.
func (r *Reporter) Report(t *queues.Tree) {
	for _, c := range t.Claims {
		if !c.Ended() {
			r.tell(c.Claimant, r.ClaimantCause(c), nil)
		}
	}
	for _, q := range t.Ordered { // what a policy says can change while the line does not
		q.NeedsReview()
	}

	unreviewed := t.TakeUnreviewed()
	newcomers := 0
	for _, q := range unreviewed {
		newcomers += len(q.Review.Workloads)
	}
	r.changed = slices.Grow(r.changed, newcomers)
	for _, q := range unreviewed {
		r.review(q)
	}
}

// ClaimantCause returns why a workload that has a claim still waits.
func (r *Reporter) ClaimantCause(c *queues.Claim) model.Cause {
	switch {
	case len(c.Victims) > 0:
		return model.VictimsStopping
	case !c.HasTurn():
		return model.BehindOthers
	case r.set.AdmissionBlocked():
		return model.OthersNotReady
	}
	return model.VictimsStopping
}

func (r *Reporter) review(q *queues.ClusterQueue) {
	due := &q.Review
	if first := firstInLine(q); q.Order != nil || !slices.Equal(first, due.First) {
		due.Workloads = slices.Concat(due.Workloads, due.First, first)
		due.First = first
	}
	if len(due.Workloads)+len(due.Classes)+len(due.Groups) == 0 {
		return
	}

	shared := map[audience]*model.Reason{}
	for _, c := range due.Classes {
		for w := range c.Workloads() {
			r.reviewWorkload(w, q, shared)
		}
	}
	for _, g := range due.Groups {
		if g.Told == g.Held { // it was let go and held again, as at each finish of a user who is at the limit
			continue
		}
		g.Told = g.Held
		for _, member := range g.Members() {
			r.reviewWorkload(member.Owner, q, shared)
		}
	}
	for _, w := range due.Workloads {
		r.reviewWorkload(w, q, shared)
	}
	due.Workloads = nil
	due.Classes = nil
	due.Groups = nil
}

// firstInLine returns the workloads behind which a queue keeps the others. A queue that parks has none.
func firstInLine(q *queues.ClusterQueue) []*queues.Workload {
	switch {
	case q.Order != nil:
		return q.Order.AtRest()
	case q.Strict && q.Line.Ready() && !q.BehindClaimant():
		return []*queues.Workload{q.Line.Head().Class.First()}
	}
	return nil
}

func (r *Reporter) reviewWorkload(w *queues.Workload, q *queues.ClusterQueue, shared map[audience]*model.Reason) {
	if w.Class == nil || w.LocalQueue.Route.Into != q { // it has left the line since
		return
	}
	first := slices.Contains(q.Review.First, w)
	cause := cmp.Or(r.set.Demand(q, &w.Class.Notes, w).Inadmissible, w.Held())
	if cause == "" && (q.Parks || first) {
		cause = w.Class.Notes.Cause
	}
	if cause == "" {
		cause = model.BehindOthers
	}

	if first && q.Order != nil {
		r.tell(w, q.Order.Cause(w, cause), nil)
	} else {
		r.tell(w, cause, shared)
	}
}

// audience identifies the workloads that can share a message.
type audience struct {
	class *queues.Class
	// held is nil unless the message is about their user.
	held     *queues.Group
	cause    model.Cause
	hasLimit bool
}

// tell reports a workload's reason if its cause, or the time that it names, is new. Amounts alone change with every
// admission, and are no news. shared, unless nil, has the messages made so far.
func (r *Reporter) tell(w *queues.Workload, cause model.Cause, shared map[audience]*model.Reason) {
	told := w.Reason
	sameCause := told != nil && told.Cause == cause
	if sameCause && cause != model.VictimsProtected {
		return
	}

	key := audience{class: w.Class, cause: cause, hasLimit: w.Limit > 0}
	if w.Held() != "" {
		key.held = w.Group
	}
	reason := shared[key]
	if reason == nil {
		reason = r.Describe(w, cause)
	}
	if shared != nil {
		shared[key] = reason
	}
	w.Reason = reason
	if !sameCause || told.Start != reason.Start {
		r.changed = append(r.changed, model.Waiting{Workload: w.ID, Reason: reason})
	}
}

// reportUnrouted gives reasons to the workloads whose LocalQueue leads nowhere.
// These hold no amounts, so a different message is a different mistake, and is reported too.
func (r *Reporter) reportUnrouted() {
	for _, w := range r.set.TakeUnrouted() {
		if w.Spec == nil || w.Spec.Paused || w.Admission != nil || w.LocalQueue.Route.Into != nil {
			continue
		}
		if reason := Barrier(w.LocalQueue); w.Reason == nil || *w.Reason != *reason {
			w.Reason = reason
			r.changed = append(r.changed, model.Waiting{Workload: w.ID, Reason: reason})
		}
	}
}

// Current returns the reason last reported for a workload, with its amounts as they are now, or nil.
func (r *Reporter) Current(w *queues.Workload) *model.Reason {
	switch {
	case w.Reason == nil || w.Admission != nil || w.Spec.Paused:
		return nil
	case w.LocalQueue.Route.Into == nil:
		return Barrier(w.LocalQueue)
	case w.Claim != nil || w.ClusterQueue().Tree.Busy(): // the cause may be about to change
		return w.Reason
	case w.Reason.Cause == model.Booked || w.Reason.Cause == model.SavingUp: // reported anew when they change
		return w.Reason
	}
	r.set.BeginChange()
	reason := r.Describe(w, w.Reason.Cause)
	r.set.EndChange()
	return reason
}
