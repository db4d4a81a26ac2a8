package users

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// User returns someone who holds or waits for quota in the queue, or nil.
func (q *Queue) User(name string) *User { return q.users[name] }

// Holding yields the users who have an admission or a claim, in no order.
func (q *Queue) Holding() iter.Seq[*User] { return maps.Keys(q.holding) }

// Holders yields the user's admissions and claims with their workloads, in no order.
func (u *User) Holders() iter.Seq2[*state.Holder, *queues.Workload] { return maps.All(u.holders) }

// user returns the user of that name, who may be new.
func (q *Queue) user(name string) *User {
	u := q.users[name]
	if u == nil {
		u = &User{name: name, index: -1}
		q.resetUser(u)
		q.users[name] = u
	}
	return u
}

// resetUser gives a user the policy's present terms, and no holdings.
func (q *Queue) resetUser(u *User) {
	weight, limits := q.Policy.Users.Of(u.name)
	u.weight = weight.Float() / model.DefaultWeight().Float()
	u.limits = q.limitsFrom(limits)
	u.planned = make([]quota.Amount, len(q.resources))
	u.held = make([]quota.Amount, len(q.resources))
	u.holders = nil
}

func byName(a, b *User) int { return cmp.Compare(a.name, b.name) }

// waiting returns the number of the user's workloads in line, held or not.
func (u *User) waiting() (count int) {
	for _, g := range u.groups {
		count += g.Len()
	}
	return count
}

func (u *User) idle() bool { return len(u.holders) == 0 && len(u.groups) == 0 }

func (q *Queue) forgetIfIdle(u *User) {
	if u.idle() {
		q.setDeadline(u, never)
		delete(q.users, u.name)
	}
}

func (q *Queue) markChanged(u *User) {
	if u.changed {
		return
	}
	// Only an update forgets users, and a follower makes none. This keeps it from collecting every name for ever.
	if !q.set.Leading() && len(q.changed) == cap(q.changed) {
		for _, other := range q.changed {
			q.forgetIfIdle(other)
		}
		q.changed = slices.DeleteFunc(q.changed, (*User).idle)
		q.changed = slices.Grow(q.changed, len(q.changed))
	}
	u.changed = true
	q.changed = append(q.changed, u)
}

// Add implements state.Index.
func (p *Policy) Add(h *state.Holder) {
	q, w := p.queueOf(h)
	if q == nil {
		return
	}
	u := q.user(w.Spec.User)
	if u.holders == nil {
		u.holders = map[*state.Holder]*queues.Workload{}
	}
	u.holders[h] = w
	q.holding[u] = struct{}{}
	q.count(u, h, quota.Amount.Add)
}

// Remove implements state.Index.
func (p *Policy) Remove(h *state.Holder) {
	q, w := p.queueOf(h)
	if q == nil {
		return
	}
	u := q.user(w.Spec.User)
	delete(u.holders, h)
	if len(u.holders) == 0 {
		delete(q.holding, u)
	}
	q.count(u, h, quota.Amount.Sub)

	if h.State() == state.Running {
		q.back++
		u.since = q.back
	}
}

// queueOf returns a holder's queue and workload, or nils if it is no user's. Stray pods are nobody's.
func (p *Policy) queueOf(h *state.Holder) (*Queue, *queues.Workload) {
	q := p.queues[h.Queue]
	if q == nil {
		return nil, nil
	}
	w := p.planner.Queues.Workload(h.ID)
	if w.Admission != nil && w.Admission.Stray {
		return nil, nil
	}
	return q, w
}

// count adds a holder to a user's sums, or takes it out.
func (q *Queue) count(u *User, h *state.Holder, op func(a, b quota.Amount) quota.Amount) {
	for _, c := range h.Charges {
		i := q.indexOf(c.Resource)
		if i < 0 {
			continue
		}
		u.held[i] = op(u.held[i], c.Amount)
		if h.State() != state.Stopping {
			u.planned[i] = op(u.planned[i], c.Amount)
		}
	}
	q.markChanged(u)
	q.NeedsSorting()
}

// Enqueued implements queues.Observer.
func (p *Policy) Enqueued(w *queues.Workload, cq *queues.ClusterQueue) {
	q := p.queues[cq.Queue]
	if q == nil || w.Group == nil {
		return
	}
	u := q.user(w.Spec.User)
	if w.Group.Len() == 1 {
		u.groups = append(u.groups, w.Group)
	}
	q.back = max(q.back, w.QueuedAt)
	q.markChanged(u)
}

// Dequeued implements queues.Observer.
func (p *Policy) Dequeued(w *queues.Workload, cq *queues.ClusterQueue) {
	q := p.queues[cq.Queue]
	if q == nil || w.Group == nil {
		return
	}
	u := q.user(w.Spec.User)
	if w.Group.Len() == 1 {
		u.groups = slices.DeleteFunc(u.groups, func(g *queues.Group) bool { return g == w.Group })
	}
	q.markChanged(u)
}
