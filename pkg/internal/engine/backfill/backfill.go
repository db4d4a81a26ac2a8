package backfill

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// Policy meets the round at Changes, Order, MayStart and Reasons.
type Policy struct {
	queues.IgnoreChanges
	planner *plan.Planner
	budgets Budgets
	// members has every queue of each tree in which one backfills, since the others must respect its bookings too.
	members map[*queues.ClusterQueue]*queue

	// Scratch space.
	head     plan.Head
	timeline timeline
	classes  []*queues.Class
}

// Budgets is what a promise must know of budgets.
type Budgets interface {
	// MayWithhold reports whether a queue has a budget that, once spent, would keep it from one of these charges.
	MayWithhold(q *queues.ClusterQueue, charges []model.Charge) bool
}

// queue is a ClusterQueue with its bookings. One that backfills is its own queues.Order.
type queue struct {
	*queues.ClusterQueue
	policy *Policy
	tree   *tree
	// backfills is false for one that only shares its tree with such a queue.
	backfills bool
	// bookings and candidates are in order, and as of the last round.
	bookings   []booking
	offers     []offer
	candidates []*queues.Workload
}

// tree is a cohort tree in which some queue backfills.
type tree struct {
	backfilling []*queue
	running     *running
}

// New returns the policy.
func New(planner *plan.Planner, budgets Budgets) *Policy {
	return &Policy{planner: planner, budgets: budgets, members: map[*queues.ClusterQueue]*queue{}}
}

// TreeBuilt implements queues.Observer.
func (p *Policy) TreeBuilt(t *queues.Tree) {
	if !slices.ContainsFunc(t.Queues, func(q *queues.ClusterQueue) bool { return q.Policy.Backfill }) {
		for _, q := range t.Queues {
			delete(p.members, q)
		}
		return
	}

	t.HasStartRules = true
	shared := &tree{running: watchRunning(t.Tree)}
	for _, q := range t.Queues {
		q.WatchesTimes = true // any job's end may move a booking
		member := &queue{ClusterQueue: q, policy: p, tree: shared, backfills: q.Policy.Backfill}
		p.members[q] = member
		if member.backfills {
			shared.backfilling = append(shared.backfilling, member)
		}
	}
}

// ClusterQueueForgotten implements queues.Observer.
func (p *Policy) ClusterQueueForgotten(q *queues.ClusterQueue) { delete(p.members, q) }

// OrderOf implements queues.Strategy.
func (p *Policy) OrderOf(q *queues.ClusterQueue) queues.Order {
	if member := p.members[q]; member != nil && member.backfills {
		return member
	}
	return nil
}

// BeginRound implements queues.Order.
func (q *queue) BeginRound() {
	p := q.policy
	p.classes = p.classes[:0]
	for _, place := range q.Line.Places() {
		c := place.Class
		if p.planner.Queues.Demand(q.ClusterQueue, &c.Notes, c.First()).Inadmissible == "" {
			p.classes = append(p.classes, c)
		}
	}
	q.book(p.classes)
	q.chooseCandidates(p.classes)
}

// Candidates implements queues.Order.
func (q *queue) Candidates() []*queues.Workload { return q.candidates }

// IsFirst implements queues.Order.
func (q *queue) IsFirst(w *queues.Workload) bool { return q.bookingOf(w) != nil }

// Cause implements queues.Order. Only the lack of quota or room is what the booking is for; any other cause stands.
func (q *queue) Cause(w *queues.Workload, failed model.Cause) model.Cause {
	switch {
	case failed != model.InsufficientQuota && failed != model.NoRoomOnNodes && failed != model.BehindOthers:
		return failed
	case q.bookingOf(w).saving:
		return model.SavingUp
	}
	return model.Booked
}

// AtRest implements queues.Order.
func (q *queue) AtRest() (owners []*queues.Workload) {
	for i := range q.bookings {
		b := &q.bookings[i]
		if b.saving {
			b.owner.Marks.SavedUp = true
		}
		if told := b.owner.Reason; told != nil && told.Cause == model.Booked && q.outdates(b, told) {
			b.owner.Reason = nil
		}
		owners = append(owners, b.owner)
	}
	return owners
}
