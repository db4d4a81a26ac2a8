// Package timeslice is the policy that has the workloads of one queue and priority take turns.
//
// A workload that has run for the queue's time slice may be preempted by one that waits, if that one's user would then
// hold no more than the victim's user does. So a turn never leaves the users further apart than they were. A user's own
// jobs always take turns with each other. Serving workloads never give way.
//
// A workload that has lost its turn waits for a slice before it takes another's. Otherwise one arrival would evict
// every job whose turn is over, each victim displacing the next.
//
// Invariant: nobody is evicted for a turn before having run a whole slice, and nobody unless that starts another.
// The policy keeps no state: when a turn began is stored, and package users knows who holds what.
package timeslice

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/reason"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/users"
)

// Policy meets the round at Changes, TakeTurns and Reasons.
type Policy struct {
	queues.IgnoreChanges
	planner *plan.Planner
	users   *users.Policy

	// Scratch space.
	over   []rival
	rivals []preempt.Rival
}

// rival is a workload whose turn is over, with its user's share.
type rival struct {
	preempt.Rival
	share float64
}

// New returns the policy.
func New(planner *plan.Planner, users *users.Policy) *Policy {
	return &Policy{planner: planner, users: users}
}

// TreeBuilt implements queues.Observer.
func (*Policy) TreeBuilt(t *queues.Tree) {
	for _, q := range t.Queues {
		if q.Spec != nil && q.Policy.TimeSlice > 0 {
			q.TakesTurns = true
			q.WatchesTimes = true
			q.Reorders = true
		}
	}
}

// Enqueued implements queues.Observer. A parked class has failed for each user's first, and may not for a new one.
func (p *Policy) Enqueued(w *queues.Workload, q *queues.ClusterQueue) {
	if q.TakesTurns && w.Group != nil && w.Group.First().Owner == w {
		p.planner.Queues.Agenda.Wake(q.Tree)
	}
}

// Dequeued implements queues.Observer. The user's next workload may not have to wait as this one did.
func (*Policy) Dequeued(w *queues.Workload, q *queues.ClusterQueue) {
	if q.TakesTurns && w.Spec.LostTurn && w.Group != nil && w.Group.Len() > 1 {
		q.Tree.RetryLater(queues.RetryReclaimers)
	}
}

// turnEnds returns when a holder must give way to a waiting workload of a priority, or Forever.
func turnEnds(h *state.Holder, w *queues.Workload, priority int32) model.Time {
	if h.State() != state.Running || h.Priority != priority || w.Spec.Serving {
		return model.Forever
	}
	return h.Started.Add(h.Queue.Policy.TimeSlice)
}

// mayTakeFrom returns when a waiting workload may first take another's turn.
func mayTakeFrom(w *queues.Workload, slice model.Duration) model.Time {
	if w.Spec.LostTurn {
		return w.QueuedAt.Add(slice)
	}
	return 0
}

// Rivals implements preempt.Turns. The user with the highest share gives way first, with the job that has run longest.
func (p *Policy) Rivals(preemptor *preempt.Preemptor, now model.Time) []preempt.Rival {
	q, w := p.users.In(preemptor.Queue), p.planner.Queues.Workload(preemptor.ID)
	own := q.User(w.Spec.User)
	earliest := mayTakeFrom(w, q.Policy.TimeSlice)
	before, after := q.Part(own, nil), q.Part(own, w)

	p.over = p.over[:0]
	p.rivals = p.rivals[:0]
	for u := range q.Holding() {
		part := q.Part(u, nil)
		// Weights say who gets more of the queue, not who gets none. So they do not count against a user's first job.
		mayTake := u == own || own.Weighted(after) <= u.Weighted(part) || before == 0 && after <= part
		if !mayTake {
			continue
		}
		for h, running := range u.Holders() {
			switch r := (preempt.Rival{Holder: h, TurnEnds: turnEnds(h, running, w.Priority)}); {
			case r.TurnEnds == model.Forever:
			case max(r.TurnEnds, earliest) <= now:
				p.over = append(p.over, rival{r, u.Weighted(part)})
			default:
				r.TurnEnds = max(r.TurnEnds, earliest)
				p.rivals = append(p.rivals, r)
			}
		}
	}

	slices.SortFunc(p.over, func(a, b rival) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.TurnEnds, b.TurnEnds), cmp.Compare(a.ID, b.ID))
	})
	for _, r := range p.over {
		p.rivals = append(p.rivals, r.Rival)
	}
	return p.rivals
}

// Classmates implements policy.TurnRule. Trying every user would cost a search each. But whoever has no job whose turn
// is over can only take from others, and then the user who would hold least can take all that any of them could.
func (p *Policy) Classmates(h *plan.Head) (classmates []*queues.Workload) {
	q := p.users.In(h.Queue.Queue)
	overdue, nextEnd := p.overdueUsers(q, h.Priority)
	p.planner.Queues.Agenda.WakeAt(h.Queue.Tree, nextEnd)
	if len(overdue) == 0 {
		return nil
	}

	// Of those who hold nothing, and of all by their weights.
	var firstIdle, lightest *queues.Workload
	var lightestShare float64
	for g := range h.Class.Groups() {
		w := g.First().Owner
		if from := mayTakeFrom(w, q.Policy.TimeSlice); from > p.planner.Now {
			p.planner.Queues.Agenda.WakeAt(h.Queue.Tree, from)
			continue
		}
		u := q.User(w.Spec.User)
		if overdue[u] {
			classmates = append(classmates, w)
		}
		if q.Part(u, nil) == 0 && (firstIdle == nil || w.Precedes(&firstIdle.Rank)) {
			firstIdle = w
		}
		share := u.Weighted(q.Part(u, w))
		if lightest == nil || share < lightestShare || share == lightestShare && w.Precedes(&lightest.Rank) {
			lightest = w
			lightestShare = share
		}
	}

	classmates = append(classmates, firstIdle, lightest)
	classmates = slices.DeleteFunc(classmates, func(w *queues.Workload) bool { return w == nil || w == h.Workload })
	slices.SortFunc(classmates, func(a, b *queues.Workload) int { return a.Compare(&b.Rank) })
	return slices.Compact(classmates)
}

// overdueUsers returns who has a job of a priority whose turn is over, and when the next such turn ends.
func (p *Policy) overdueUsers(q *users.Queue, priority int32) (overdue map[*users.User]bool, nextEnd model.Time) {
	overdue, nextEnd = map[*users.User]bool{}, model.Forever
	for u := range q.Holding() {
		for h, w := range u.Holders() {
			if end := turnEnds(h, w, priority); end <= p.planner.Now {
				overdue[u] = true
			} else {
				nextEnd = min(nextEnd, end)
			}
		}
	}
	return overdue, nextEnd
}

// Describe implements policy.Describer. It names no time, which would change for every waiting job at every turn.
func (*Policy) Describe(_ *queues.Workload, q *queues.ClusterQueue, cause model.Cause) *model.Reason {
	if cause != model.VictimsProtected || !q.TakesTurns {
		return nil
	}
	alsoMinimum := ""
	if q.Policy.MinimumRuntime > 0 {
		alsoMinimum = " and their minimum runtime"
	}
	return reason.Waitf(cause, "it waits for its turn in ClusterQueue %s, where the jobs in its way give way once "+
		"they have had their time slice of %s%s", q.Name, q.Policy.TimeSlice.Text(), alsoMinimum)
}
