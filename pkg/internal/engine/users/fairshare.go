package users

import (
	"maps"
	"math"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Within one priority, the user with the lowest share goes first, and then the oldest job. Three rules amend that.
//
//   - A user's oldest job comes due once the user holds nothing, or once enough has been admitted past it. From then on
//     it stands as if its user held nothing. Otherwise a large job would wait for as long as its user ran anything.
//   - A user with many jobs who has just released all quota goes behind those who waited meanwhile. Otherwise, in a
//     queue that runs one job at a time, all would hold nothing whenever there was a choice, and a sweep would keep
//     every turn.
//   - While a user's oldest job is small, that user's smallest go first. Small jobs fit any gap, so this starts more of
//     them, and makes nobody else wait longer.
//
// When a job came due, and who released last, is not stored. After a restart the counts begin anew.

const (
	// patience is how many times the whole quota is admitted past a job before it comes due, if its user holds just as
	// much as it asks for. It grows in proportion to what the user holds, or a sweep of small jobs would gain by it.
	patience = 8
	// sweep is the most jobs that a user may have waiting, and keep their place in line after a release.
	sweep = 10
	// smallJob is the part of the quota below which a job is small.
	smallJob = 0.02
)

var never = math.Inf(1)

// turn is how long a user's oldest job has waited.
type turn struct {
	job model.WorkloadID
	// passed is the queue's when it became the oldest, and deadline what the queue's must reach for it to come due.
	passed, deadline float64
	due              bool
	// since is where it then stands among those of users who hold nothing.
	since model.Time
}

// Before implements pending.Ordered.
func (u *User) Before(other *User) bool {
	return u.deadline < other.deadline || u.deadline == other.deadline && u.name < other.name
}

// Moved implements pending.Ordered.
func (u *User) Moved(index int) { u.index = index }

// Reserved implements queues.Observer.
func (p *Policy) Reserved(w *queues.Workload) {
	if q := p.queues[w.Admission.Queue]; q != nil {
		q.passed += q.size(w.Spec.PodSets)
	}
}

// size returns the largest part of the queue's quota that a workload asks for, of any resource.
func (q *Queue) size(podSets []model.PodSet) (size float64) {
	for _, r := range q.resources {
		if r.quota > 0 {
			size = max(size, flavor.Total(podSets, r.name).Float()/r.quota)
		}
	}
	return size
}

// Part returns the largest part that a user holds of a resource that the queue is short of. With a workload, it is
// what the user would hold if that started. Quota that is on its way back does not count.
func (q *Queue) Part(u *User, with *queues.Workload) (part float64) {
	for i, r := range q.resources {
		if !r.counts || r.quota <= 0 {
			continue
		}
		amount := u.planned[i]
		if with != nil {
			amount = amount.Add(flavor.Total(with.Spec.PodSets, r.name))
		}
		part = max(part, amount.Float()/r.quota)
	}
	return part
}

// Weighted turns a Part into the user's share.
func (u *User) Weighted(part float64) float64 {
	if u.weight == 0 {
		return math.Inf(1)
	}
	return part / u.weight
}

// findShortResources settles which resources count: those of which the queue's jobs, running and waiting, ask for more
// than its quota; or all, if there is none. Going by what is free would fail just when it matters, after a finish.
func (q *Queue) findShortResources() {
	if len(q.resources) < 2 {
		return
	}
	short := make([]bool, 0, 8)
	for i, asked := range q.askedFor() {
		short = append(short, asked.Float() > q.resources[i].quota)
	}
	noneIsShort := !slices.Contains(short, true)

	same := true
	for i := range q.resources {
		r := &q.resources[i]
		counts := short[i] || noneIsShort
		same = same && r.counts == counts
		r.counts = counts
	}
	if same {
		return
	}
	// Those who hold nothing have a share of 0 either way.
	for _, u := range slices.SortedFunc(maps.Keys(q.holding), byName) {
		q.markChanged(u)
	}
}

// askedFor returns how much of each resource the queue's workloads hold, claim or wait for. One that can never fit asks
// for nothing.
func (q *Queue) askedFor() []quota.Amount {
	sums := make([]quota.Amount, len(q.resources))
	add := func(podSets []model.PodSet, count int32) {
		for i, r := range q.resources {
			sums[i] = sums[i].Add(flavor.Total(podSets, r.name).Times(count))
		}
	}
	for _, usage := range q.Tally.Sums() {
		if i := q.indexOf(usage.Resource); i >= 0 {
			sums[i] = sums[i].Add(usage.Reserved)
		}
	}
	for _, claim := range q.Claims {
		add(q.set.Workload(claim.ID).Spec.PodSets, 1)
	}
	for c := range q.Line.Classes() {
		if demand := q.set.ClassDemand(q.ClusterQueue, c); demand.Inadmissible == "" {
			add(demand.PodSets(), int32(c.Len())) //nolint:gosec // memory runs out first
		}
	}
	return sums
}

// placed is one of a user's groups, with what its standing depends on.
type placed struct {
	*queues.Group
	size float64
	held model.Cause
	// mayStart is true if its first member waits only for its turn and for quota.
	mayStart bool
}

// setStandings places each of a user's groups, and returns the turn that the user's oldest job then has.
func (q *Queue) setStandings(u *User) turn {
	groups := q.scratch[:0]
	for _, g := range u.groups {
		demand := q.set.ClassDemand(q.ClusterQueue, g.Class)
		held := q.overLimit(u, demand.PodSets())
		groups = append(groups, placed{g, q.size(demand.PodSets()), held, held == "" && demand.Inadmissible == ""})
	}
	q.scratch = groups

	if !q.Policy.Users.FairShare {
		for _, g := range groups {
			q.SetStanding(g.Group, pending.Standing{Held: g.held})
		}
		return turn{}
	}

	share := u.Weighted(q.Part(u, nil))
	var since model.Time
	if share == 0 && u.waiting() > sweep {
		since = u.since
	}
	oldest := oldestOf(groups)
	t := q.turnOf(u, oldest, share, since)
	smallest := smallestPeer(groups, oldest)

	for _, g := range groups {
		standing := pending.Standing{Share: share, Since: since, Held: g.held}
		if t.due && g.Group == oldest.Group {
			standing = pending.Standing{Since: t.since}
		} else if g.size > smallest && g.Class.Boosted() == oldest.Class.Boosted() {
			standing.Size = g.size
		}
		q.SetStanding(g.Group, standing)
	}
	return t
}

// oldestOf returns the group with the oldest job that may start, among those of the highest priority; or nil.
func oldestOf(groups []placed) (oldest *placed) {
	for i := range groups {
		switch g := &groups[i]; {
		case !g.mayStart:
		case oldest == nil || g.Class.Boosted() > oldest.Class.Boosted():
			oldest = g
		case g.Class.Boosted() == oldest.Class.Boosted() && g.Older(oldest.Group):
			oldest = g
		}
	}
	return oldest
}

// smallestPeer returns the smallest size among the jobs of the oldest's priority, or +Inf unless the oldest is small.
func smallestPeer(groups []placed, oldest *placed) float64 {
	smallest := math.Inf(1)
	if oldest == nil || oldest.size >= smallJob {
		return smallest
	}
	for _, g := range groups {
		if g.mayStart && g.Class.Boosted() == oldest.Class.Boosted() {
			smallest = min(smallest, g.size)
		}
	}
	return smallest
}

// turnOf brings a user's turn up to date. oldest may be nil.
func (q *Queue) turnOf(u *User, oldest *placed, share float64, since model.Time) turn {
	if oldest == nil {
		return turn{}
	}
	t := u.turn
	if job := oldest.First().ID; t.job != job {
		t = turn{job: job, passed: q.passed}
	}
	if t.due {
		return t
	}

	t.deadline = t.passed
	if oldest.size > 0 {
		t.deadline += patience * share / oldest.size
	}
	t.due = t.deadline <= q.passed
	t.since = since
	return t
}

func (q *Queue) setTurn(u *User, t turn) {
	u.turn = t
	if t.job == "" || t.due {
		q.setDeadline(u, never)
	} else {
		q.setDeadline(u, t.deadline)
	}
}

func (q *Queue) setDeadline(u *User, deadline float64) {
	if u.index >= 0 {
		q.impatient.Remove(u.index)
		u.index = -1
	}
	if deadline != never {
		u.deadline = deadline
		q.impatient.Push(u)
	}
}
