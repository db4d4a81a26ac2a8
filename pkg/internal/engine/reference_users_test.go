package engine_test

import (
	"cmp"
	"math"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// This file is the reference's fair share, limits, time slices and ageing, for queues with one flavor and no cohort.
// Before each round it works out every workload's standing from scratch.

type amounts [2]int64

// standing is a waiting workload's place among the others, as of the last sorting.
type standing struct {
	boost       int32
	share, size float64
	since       model.Time
	overLimit   bool
	// first is true if it leads its class, and replans while it asks for a claim in place of one that broke.
	first, replans bool
}

// people is what the rules say is remembered of a queue's users.
type people struct {
	passed   float64
	back     model.Time
	released map[string]model.Time
	turns    map[string]userTurn
	// counts says which resources count towards shares.
	counts [2]bool
}

type userTurn struct {
	job    model.WorkloadID
	passed float64
	due    bool
	since  model.Time
}

func (r *reference) policy(n *node) *model.QueuePolicy {
	return cmp.Or(r.policies[n.name], noPolicy)
}

var noPolicy = &model.QueuePolicy{}

func (r *reference) tellsUsersApart(n *node) bool {
	p := r.policy(n)
	limited := func(o model.UserOverride) bool { return len(o.Limits) > 0 }
	return p.Users.FairShare || p.TimeSlice > 0 || len(p.Users.Limits) > 0 || slices.ContainsFunc(p.Users.Overrides, limited)
}

func (r *reference) peopleOf(n *node) *people {
	if r.people[n.name] == nil {
		r.people[n.name] = &people{released: map[string]model.Time{}, turns: map[string]userTurn{}}
	}
	return r.people[n.name]
}

func (r *reference) noteArrival(w *entry) {
	if n := r.door(w); n != nil && w.Claim == nil {
		r.peopleOf(n).back = max(r.peopleOf(n).back, w.QueuedAt)
	}
}

// noteRelease sends the user of a running workload to the back of the line.
func (r *reference) noteRelease(w *entry) {
	if n := r.home(w); n != nil && w.Admission != nil && !w.stopping() {
		p := r.peopleOf(n)
		p.back++
		p.released[w.User] = p.back
	}
}

func asked(w *model.Workload) (a amounts) {
	for _, p := range w.PodSets {
		for _, request := range p.Requests {
			a[slices.Index(resourceNames, request.Resource)] += small(request.Amount) * int64(p.Count)
		}
	}
	return a
}

func covers(n *node, resource int) bool {
	return slices.Contains(n.spec.Groups[0].Resources, resourceNames[resource])
}

// holds sums a user's admissions and claims.
func (r *reference) holds(n *node, user string, withStopping bool) (a amounts) {
	for _, w := range r.entries {
		if r.home(w) == n && w.User == user && (withStopping || !w.stopping()) {
			a[0] += w.amount()[0]
			a[1] += w.amount()[1]
		}
	}
	return a
}

func partOf(n *node, a amounts, counts [2]bool) (part float64) {
	for i := range a {
		if counts[i] && covers(n, i) && n.nominal[i] > 0 {
			part = max(part, float64(a[i])/float64(n.nominal[i]))
		}
	}
	return part
}

func sizeOf(n *node, w *entry) float64 { return partOf(n, asked(&w.Workload), [2]bool{true, true}) }

func (r *reference) part(n *node, user string, with *entry) float64 {
	a := r.holds(n, user, false)
	if with != nil {
		a[0] += asked(&with.Workload)[0]
		a[1] += asked(&with.Workload)[1]
	}
	return partOf(n, a, r.peopleOf(n).counts)
}

func (r *reference) weighted(n *node, user string, part float64) float64 {
	weight := 1.0
	for _, o := range r.policy(n).Users.Overrides {
		if o.Name == user {
			weight = o.Weight.Float() / 1e9
		}
	}
	if weight == 0 {
		return math.Inf(1)
	}
	return part / weight
}

// limitOf returns a user's limit on a resource, or unset.
func limitOf(p *model.QueuePolicy, user string, resource int) int64 {
	limit := int64(unset)
	lists := [][]model.Request{p.Users.Limits}
	for _, o := range p.Users.Overrides {
		if o.Name == user {
			lists = append(lists, o.Limits)
		}
	}
	for _, l := range slices.Concat(lists...) {
		if l.Resource == resourceNames[resource] {
			limit = small(l.Amount)
		}
	}
	return limit
}

// overLimit reports whether a workload would take its user past a limit or, if it has a claim, does.
func (r *reference) overLimit(n *node, w *entry) bool {
	held, wants := r.holds(n, w.User, true), asked(&w.Workload)
	for i := range held {
		total := held[i]
		if w.Claim == nil {
			total += wants[i]
		}
		if limit := limitOf(r.policy(n), w.User, i); limit != unset && covers(n, i) && wants[i] > 0 && total > limit {
			return true
		}
	}
	return false
}

func (r *reference) canEverFit(n *node, w *entry) bool {
	for i, amount := range asked(&w.Workload) {
		if covers(n, i) && amount > n.nominal[i] || !covers(n, i) && amount > 0 && !r.options.IgnoreUndeclared {
			return false
		}
	}
	return true
}

// age gives the workloads in line the boost that they have earned. Where time matters, everything is tried again.
func (r *reference) age() {
	for _, n := range r.nodes {
		if r.policy(n).Ageing.Every > 0 || r.policy(n).TimeSlice > 0 {
			r.wake(n)
		}
	}
	for _, w := range r.entries {
		if r.door(w) != nil && w.Claim == nil && w.boost != r.earned(w) {
			r.join(w)
		}
	}
}

func (r *reference) earned(w *entry) int32 {
	a := r.policy(r.door(w)).Ageing
	if a.Every == 0 {
		return 0
	}
	return min(a.UpTo, a.By*int32(model.Duration(max(0, r.now-w.QueuedAt))/a.Every))
}

func (w *entry) boosted() int32 { return w.Priority + w.boost }

func (w *entry) isClaimant() bool { return w.Claim != nil || w.replans }

// byStanding orders two workloads of one line. Where it returns 0, the older goes first.
func (r *reference) byStanding(a, b *entry) int {
	byPriority := cmp.Compare(b.boosted(), a.boosted())
	if a.isClaimant() || b.isClaimant() {
		byPriority = cmp.Compare(b.Priority, a.Priority)
		if n := r.door(a); byPriority == 0 && n != nil && r.tellsUsersApart(n) {
			return falseFirst(!a.isClaimant(), !b.isClaimant())
		}
		return byPriority
	}
	return cmp.Or(byPriority, cmp.Compare(a.share, b.share), cmp.Compare(a.size, b.size),
		cmp.Compare(max(a.standing.since, a.QueuedAt), max(b.standing.since, b.QueuedAt)))
}

// withAgedHead settles who leads a line in which boosts count among the others, but not against claimants.
// A claimant need only precede the best of the others.
func (r *reference) withAgedHead(line []*entry) []*entry {
	claimants := slices.DeleteFunc(slices.Clone(line), func(w *entry) bool { return !w.isClaimant() })
	others := slices.DeleteFunc(line, (*entry).isClaimant)
	slices.SortFunc(claimants, r.inQueueOrder)
	slices.SortFunc(others, r.inQueueOrder)
	if len(claimants) > 0 && len(others) > 0 && r.inQueueOrder(others[0], claimants[0]) < 0 {
		return slices.Concat(others, claimants)
	}
	return slices.Concat(claimants, others)
}

// sortLines works out the standings in a tree's queues. A class with a new first member is no longer parked.
func (r *reference) sortLines(queues []*node) {
	for _, n := range queues {
		if !r.tellsUsersApart(n) {
			continue
		}
		waiting := slices.DeleteFunc(slices.Clone(r.entries), func(w *entry) bool { return r.door(w) != n || w.Claim != nil })
		r.findShortResources(n, waiting)
		for _, w := range waiting {
			over := r.overLimit(n, w)
			if over != w.overLimit {
				r.lineChanged(n)
			}
			w.standing = standing{boost: w.boost, overLimit: over, first: w.first && !over}
		}
		for _, user := range userNames {
			r.placeUser(n, user, slices.DeleteFunc(slices.Clone(waiting), func(w *entry) bool { return w.User != user }))
		}
		var firsts []*entry
		for _, w := range slices.DeleteFunc(r.line(n), func(w *entry) bool { return w.Claim != nil }) {
			if i := slices.IndexFunc(firsts, func(first *entry) bool { return sameClass(first, w) }); i >= 0 {
				w.parked, w.first = firsts[i].parked, false
			} else {
				w.parked, w.first = w.parked && w.first, true
				firsts = append(firsts, w)
			}
		}
	}
}

func (r *reference) findShortResources(n *node, waiting []*entry) {
	var sum amounts
	for _, w := range r.entries {
		for i := range sum {
			if w.Admission != nil && r.home(w) == n {
				sum[i] += w.amount()[i]
			} else if r.home(w) == n || slices.Contains(waiting, w) && r.canEverFit(n, w) {
				sum[i] += asked(&w.Workload)[i]
			}
		}
	}
	short := [2]bool{sum[0] > n.nominal[0], covers(n, 1) && sum[1] > n.nominal[1]}
	if r.peopleOf(n).counts = short; short == [2]bool{} {
		r.peopleOf(n).counts = [2]bool{true, true}
	}
}

// placeUser gives one user's waiting workloads their standings under fair share.
func (r *reference) placeUser(n *node, user string, waiting []*entry) {
	p := r.peopleOf(n)
	if len(waiting) == 0 && !slices.ContainsFunc(r.entries, func(w *entry) bool { return r.home(w) == n && w.User == user }) {
		delete(p.released, user)
	}
	if !r.policy(n).Users.FairShare {
		return
	}
	share := r.weighted(n, user, r.part(n, user, nil))
	var since model.Time
	if share == 0 && len(waiting) > 10 {
		since = p.released[user]
	}
	for _, w := range waiting {
		w.share, w.standing.since = share, since
	}

	able := slices.DeleteFunc(slices.Clone(waiting), func(w *entry) bool { return w.overLimit || !r.canEverFit(n, w) })
	if len(able) == 0 {
		delete(p.turns, user)
		return
	}
	oldest := slices.MinFunc(able, func(a, b *entry) int { return cmp.Or(cmp.Compare(b.boosted(), a.boosted()), byAge(a, b)) })
	t := p.turns[user]
	if t.job != oldest.ID {
		t = userTurn{job: oldest.ID, passed: p.passed}
	}
	if size := sizeOf(n, oldest); !t.due && (size == 0 || t.passed+8*share/size <= p.passed) {
		t.due, t.since = true, since
	}
	p.turns[user] = t

	smallest := math.Inf(1)
	for _, w := range able {
		if w.boosted() == oldest.boosted() && sizeOf(n, oldest) < 0.02 {
			smallest = min(smallest, sizeOf(n, w))
		}
	}
	for _, w := range waiting {
		if t.due && sameClass(w, oldest) {
			w.share, w.standing.since = 0, t.since
		} else if w.boosted() == oldest.boosted() && sizeOf(n, w) > smallest {
			w.size = sizeOf(n, w)
		}
	}
}

func byAge(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.QueuedAt, b.QueuedAt), cmp.Compare(a.ID, b.ID))
}

// turnIsOver reports whether a workload must give way to one of a priority that waits in a queue.
func (r *reference) turnIsOver(v *entry, n *node, priority int32) bool {
	slice := r.policy(n).TimeSlice
	return slice > 0 && r.home(v) == n && v.Admission != nil && !v.stopping() && !v.Serving && v.Priority == priority &&
		v.Admission.At.Add(slice) <= r.now
}

func (r *reference) justLostTurn(w *entry, n *node) bool {
	return w.LostTurn && r.now < w.QueuedAt.Add(r.policy(n).TimeSlice)
}

// rivals returns those whose turn the preemptor may take, in the order in which they give way.
func (s *search) rivals() (rivals []*entry) {
	n, user := s.queue, s.w.User
	share := func(v *entry) float64 { return s.weighted(n, v.User, s.part(n, v.User, nil)) }
	for _, v := range s.entries {
		if s.justLostTurn(s.w, n) || !s.turnIsOver(v, n, s.w.Priority) || !s.contested.any(func(p int) bool { return v.amount()[p] > 0 }) {
			continue
		}
		after := s.part(n, user, s.w)
		firstJob := s.part(n, user, nil) == 0 && after <= s.part(n, v.User, nil)
		if v.User == user || s.weighted(n, user, after) <= share(v) || firstJob {
			rivals = append(rivals, v)
		}
	}
	slices.SortFunc(rivals, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(share(b), share(a)), cmp.Compare(a.since(), b.since()), cmp.Compare(a.ID, b.ID))
	})
	return rivals
}

// orClassmate returns a head or, if it has no victims, the first of those in its class that are asked and have some.
func (r *reference) orClassmate(h *contender) *contender {
	n := h.queue
	overdue := func(user string) bool {
		return slices.ContainsFunc(r.entries, func(v *entry) bool { return v.User == user && r.turnIsOver(v, n, h.w.Priority) })
	}
	if h.plan.viable() || n.spec.StrictFIFO || !slices.ContainsFunc(userNames, overdue) {
		return h
	}
	var fronts []*entry
	for _, w := range r.alike(h.w) {
		if !slices.ContainsFunc(fronts, func(o *entry) bool { return o.User == w.User }) {
			fronts = append(fronts, w)
		}
	}
	if fronts = slices.DeleteFunc(fronts, func(w *entry) bool { return r.justLostTurn(w, n) }); len(fronts) == 0 {
		return h
	}
	after := func(w *entry) float64 { return r.weighted(n, w.User, r.part(n, w.User, w)) }
	lightest := slices.MinFunc(fronts, func(a, b *entry) int { return cmp.Compare(after(a), after(b)) })
	firstIdle := slices.IndexFunc(fronts, func(w *entry) bool { return r.part(n, w.User, nil) == 0 })
	for i, w := range fronts {
		if w != h.w && (w == lightest || i == firstIdle || overdue(w.User)) {
			if classmate := r.nominate(w, n); classmate.plan.viable() {
				return classmate
			}
		}
	}
	return h
}

var userNames = []string{"", "ann", "bo\n<b>", "cy"}

// userPolicy adds random terms for users to a policy.
func (h *history) userPolicy(p *model.QueuePolicy) {
	limits := func() []model.Request {
		return []model.Request{{Resource: pick(h, resourceNames[0], resourceNames[0], resourceNames[1]), Amount: quota.Units(int64(h.number(6)))}}
	}
	p.Users.FairShare = !h.oneIn(3)
	if h.oneIn(3) {
		p.Users.Limits = limits()
	}
	if h.oneIn(2) {
		p.Users.Overrides = []model.UserOverride{{Name: "ann", Weight: h.weight()}}
		if h.oneIn(3) {
			p.Users.Overrides[0].Limits = limits()
		}
	}
	p.TimeSlice = pick(h, 0, 3*model.Second, 40*model.Second)
	if h.oneIn(3) {
		p.Ageing = model.Ageing{Every: pick(h, 3*model.Second, 40*model.Second), By: pick[int32](h, 1, 2), UpTo: 3}
	}
}
