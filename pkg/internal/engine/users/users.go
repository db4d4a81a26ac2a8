package users

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Policy meets the round at Changes, Group, MayStart and Reasons.
type Policy struct {
	queues.IgnoreChanges
	planner *plan.Planner
	// queues has each ClusterQueue whose policy tells users apart.
	queues map[*state.Queue]*Queue
}

// Queue is the users of one ClusterQueue. It is that queue's queues.Grouping.
type Queue struct {
	*queues.ClusterQueue
	set *queues.Set
	// resources are those that it covers, by name. A user's amounts are in the same order.
	resources []resource
	users     map[string]*User
	// holding has the users with an admission or a claim.
	holding map[*User]struct{}
	// changed lists the users whose standings are out of date.
	changed []*User

	// passed sums the sizes of all that the queue has admitted, and impatient has the users who wait for it to reach
	// their deadline.
	passed    float64
	impatient pending.Heap[*User]
	// back is a time behind every workload that has been in the line.
	back model.Time

	scratch []placed
}

// resource is one that a queue covers.
type resource struct {
	name corev1.ResourceName
	// quota is the nominal quota over all flavors or, if the queue can only borrow, the most that it could hold.
	quota float64
	// counts is true if it counts towards shares.
	counts bool
}

// User is someone who holds or waits for quota in a queue.
type User struct {
	name string
	// weight is 1 by default.
	weight float64
	limits []limit
	// planned sums the admissions that are not stopping, and the claims. held adds those that are stopping.
	planned, held []quota.Amount
	holders       map[*state.Holder]*queues.Workload
	groups        []*queues.Group
	// changed is true while the user is in Queue.changed.
	changed bool

	turn turn
	// since is the back of the line when the user last released quota.
	since model.Time
	// deadline orders Queue.impatient, and index is the user's place there, or -1.
	deadline float64
	index    int
}

// New returns the policy.
func New(planner *plan.Planner) *Policy {
	return &Policy{planner: planner, queues: map[*state.Queue]*Queue{}}
}

// In returns the users of a ClusterQueue, or nil if its policy does not tell them apart.
func (p *Policy) In(q *state.Queue) *Queue { return p.queues[q] }

// TreeBuilt implements queues.Observer. It works out all sums anew, and keeps only who has waited for how long.
func (p *Policy) TreeBuilt(t *queues.Tree) {
	needed := false
	for _, cq := range t.Queues {
		terms := &cq.Policy
		if cq.Spec == nil || !terms.Users.FairShare && !hasLimits(&terms.Users) && terms.TimeSlice <= 0 {
			delete(p.queues, cq.Queue)
			continue
		}

		needed = true
		cq.Reorders = cq.Reorders || terms.Users.FairShare || hasLimits(&terms.Users)
		t.HasStartRules = t.HasStartRules || hasLimits(&terms.Users)
		if p.queues[cq.Queue] == nil {
			p.queues[cq.Queue] = &Queue{
				ClusterQueue: cq, set: p.planner.Queues, users: map[string]*User{}, holding: map[*User]struct{}{},
			}
		}
		p.queues[cq.Queue].restart()
	}
	if needed {
		t.AddIndex(p)
	}
}

func (q *Queue) restart() {
	q.resources = nil
	totals := q.TotalQuota()
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		q.resources = append(q.resources, resource{name: name, quota: totals[name].Float(), counts: true})
	}

	clear(q.holding)
	for _, u := range slices.SortedFunc(maps.Values(q.users), byName) {
		q.resetUser(u)
		q.markChanged(u)
	}
}

// indexOf returns a resource's place among the queue's, or -1.
func (q *Queue) indexOf(name corev1.ResourceName) int {
	return slices.IndexFunc(q.resources, func(r resource) bool { return r.name == name })
}

// GroupingOf implements queues.Grouper.
func (p *Policy) GroupingOf(cq *queues.ClusterQueue) queues.Grouping {
	if q := p.queues[cq.Queue]; q != nil {
		return q
	}
	return nil
}

// ClusterQueueForgotten implements queues.Observer.
func (p *Policy) ClusterQueueForgotten(cq *queues.ClusterQueue) { delete(p.queues, cq.Queue) }

// Update implements queues.Grouping.
func (q *Queue) Update(preview bool) {
	q.findShortResources()
	for len(q.impatient) > 0 && q.impatient[0].deadline <= q.passed {
		u := q.impatient[0]
		q.setDeadline(u, never)
		q.markChanged(u)
	}

	for _, u := range q.changed {
		turn := q.setStandings(u)
		if !preview {
			u.changed = false
			q.setTurn(u, turn)
			q.forgetIfIdle(u)
		}
	}
	if !preview {
		clear(q.changed)
		q.changed = q.changed[:0]
	}
}

// Statuses returns the users of a ClusterQueue, which may be nil, by name.
func (p *Policy) Statuses(cq *queues.ClusterQueue) (statuses []model.UserStatus) {
	if cq == nil || p.queues[cq.Queue] == nil {
		return nil
	}
	p.planner.Queues.PreviewOrder(cq)
	for _, name := range slices.Sorted(maps.Keys(p.queues[cq.Queue].users)) {
		if status := p.Status(cq, name); status != nil {
			statuses = append(statuses, *status)
		}
	}
	return statuses
}

// Status returns one user's standing as of the last update, or nil.
func (p *Policy) Status(cq *queues.ClusterQueue, name string) *model.UserStatus {
	q := p.queues[cq.Queue]
	if q == nil || q.users[name] == nil || q.users[name].idle() {
		return nil
	}
	u := q.users[name]
	status := &model.UserStatus{Name: name, Share: u.Weighted(q.Part(u, nil))}
	status.Weight, status.Limits = q.Policy.Users.Of(name)
	for i, r := range q.resources {
		if !u.held[i].IsZero() {
			status.Held = append(status.Held, model.Request{Resource: r.name, Amount: u.held[i]})
		}
	}
	for h := range u.holders {
		if h.State() == state.Claiming {
			status.Waiting++
		} else {
			status.Running++
		}
	}
	status.Waiting += u.waiting()
	return status
}
