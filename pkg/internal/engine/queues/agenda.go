package queues

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// Agenda is the trees that have work to do, and those that wait for something outside themselves.
// Its lists may still have trees that are Stale.
type Agenda struct {
	// busy is in turn order.
	busy []*Tree
	// alarmed waits for a time, and awaitingPods for blockAdmission to allow a reservation.
	alarmed, awaitingPods []*Tree
	// placing lists the trees with a flavor that has a topology. nodesVersion is what they last heard of the nodes.
	placing      []*Tree
	nodesVersion uint64
}

// HasWork reports whether a tree waits for its turn.
func (a *Agenda) HasWork() bool { return len(a.busy) > 0 }

// Next takes the tree whose turn it is. Unless that is Stale, the caller gives it back with Continue or Rest.
func (a *Agenda) Next() *Tree {
	t := a.busy[0]
	a.busy[0] = nil
	a.busy = a.busy[1:]
	return t
}

// Continue gives a tree another turn after the others, so that a large one cannot hold them up.
func (a *Agenda) Continue(t *Tree) { a.busy = append(a.busy, t) }

// Rest notes that a tree has nothing more to do.
func (a *Agenda) Rest(t *Tree) { t.busy = false }

func (a *Agenda) add(t *Tree) {
	t.Version++
	if !t.busy {
		t.busy = true
		a.busy = append(a.busy, t)
	}
}

// Wake has everything in a tree, which may be nil, tried again. It follows any change that could let a workload succeed
// that has failed. Working out who exactly might gain would be cheaper, but one oversight would strand a job for good.
func (a *Agenda) Wake(t *Tree) {
	if t != nil {
		t.woken = true
		t.ClaimsDue = true
		a.add(t)
	}
}

// activate has a queue's head tried, after a change to its line.
func (a *Agenda) activate(q *ClusterQueue) {
	t := q.Tree
	if t == nil {
		return
	}
	t.addActive(q)
	if q.Strict && len(q.Claims) > 0 { // a claimant may have its turn now
		t.ClaimsDue = true
	}
	if t.ParkedByPolicy { // the policy may have held it back for a workload that has left, or a shorter one has come
		t.ParkedByPolicy = false
		t.RetryLater(RetryAll)
	}
	q.NeedsReview()
	a.add(t)
}

// WakeAt has a tree woken at a time, or before. Forever is never.
func (a *Agenda) WakeAt(t *Tree, at model.Time) {
	switch {
	case at == model.Forever:
	case t.alarm == 0:
		t.alarm = at
		a.alarmed = append(a.alarmed, t)
	default:
		t.alarm = min(t.alarm, at)
	}
}

// NextAlarm returns the earliest time given to WakeAt that is still to come, or Forever.
func (a *Agenda) NextAlarm() model.Time {
	next := model.Forever
	for _, t := range a.alarmed {
		next = min(next, t.alarm)
	}
	return next
}

// WakeDue wakes the trees whose time has come.
func (a *Agenda) WakeDue(now model.Time) {
	for _, t := range a.alarmed {
		if t.Stale || t.alarm > now {
			continue
		}
		t.alarm = 0
		a.Wake(t)
		for _, q := range t.Queues {
			q.reviewProtected()
		}
	}
	a.alarmed = slices.DeleteFunc(a.alarmed, func(t *Tree) bool { return t.Stale || t.alarm == 0 })
}

// WakeWhenPodsReady has a tree woken once blockAdmission allows a reservation again.
func (a *Agenda) WakeWhenPodsReady(t *Tree) {
	if !t.awaitingPods {
		t.awaitingPods = true
		a.awaitingPods = append(a.awaitingPods, t)
	}
}

// PodsReady wakes the trees that were given to WakeWhenPodsReady.
func (a *Agenda) PodsReady() {
	for _, t := range a.awaitingPods {
		t.awaitingPods = false
		a.Wake(t)
	}
	a.awaitingPods = nil
}

// SortByRank gives the first turn to the tree with the best waiting workload.
func (a *Agenda) SortByRank() {
	best := map[*Tree]*pending.Rank{}
	for _, t := range a.busy {
		if !t.Stale {
			best[t] = t.bestRank()
		}
	}
	slices.SortStableFunc(a.busy, func(one, other *Tree) int {
		switch x, y := best[one], best[other]; {
		case x == y:
			return 0
		case y == nil || x != nil && x.Outranks(y):
			return -1
		}
		return 1
	})
}

// bestRank returns the best rank of the tree's claimants and lines, or nil.
func (t *Tree) bestRank() (best *pending.Rank) {
	consider := func(r *pending.Rank) {
		if best == nil || r.Outranks(best) {
			best = r
		}
	}
	for _, c := range t.Claims {
		consider(&c.Rank)
	}
	for _, q := range t.Queues {
		for _, p := range q.Line.Places() {
			consider(p.Class.Rank())
		}
	}
	return best
}

func (a *Agenda) shareNodes(t *Tree) {
	t.Places = true
	a.placing = append(a.Placing(), t)
}

// Placing returns the trees that place pods on nodes.
func (a *Agenda) Placing() []*Tree {
	a.placing = slices.DeleteFunc(a.placing, isStale)
	return a.placing
}

// FollowNodes has the trees that place pods try again if the room on nodes has changed.
// Unlike quota, nodes are shared among trees, so a decision in one may concern another.
func (a *Agenda) FollowNodes(nodes *topology.Map) {
	if !nodes.Grew && !nodes.Shrank {
		return
	}
	for _, t := range a.Placing() {
		if nodes.Grew {
			a.Wake(t)
		} else { // less room can move another's plan, or an early pod set, out of somebody's way
			t.RetryLater(RetryAll)
			a.add(t)
		}
		if nodes.Version != a.nodesVersion { // who can never fit may have changed
			for _, q := range t.Queues {
				q.reviewAll()
			}
		}
	}
	nodes.Grew = false
	nodes.Shrank = false
	a.nodesVersion = nodes.Version
}

func isStale(t *Tree) bool { return t.Stale }
