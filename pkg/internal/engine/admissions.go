package engine

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// admission is quota that a workload holds.
type admission struct {
	state.Holder
	queue           *clusterQueue
	podSets         []model.Assignment
	admitted, ready bool
	stray           bool
	// awaited is true while a claim waits for its release.
	awaited bool
}

// keepsReservation reports whether an event is about the reservation that the workload has, whatever its size now.
func (w *workload) keepsReservation(spec *model.Workload) bool {
	a := spec.Admission
	return a != nil && w.ranksTheSame(spec) && a.ClusterQueue == w.admission.queue.Name && seconds(a.At) == w.admission.At
}

func (a *admission) holdsTheSame(stored *model.Admission) bool {
	rest := a.Charges
	for _, p := range stored.PodSets {
		if len(rest) < len(p.Charges) || !slices.Equal(rest[:len(p.Charges)], p.Charges) {
			return false
		}
		rest = rest[len(p.Charges):]
	}
	return len(rest) == 0 && samePlacements(a.podSets, stored.PodSets)
}

// resize changes what an admission holds. It stays the same admission, so a claim goes on waiting for it.
//
// Only what a running job gives back is an outside change. Pods that turn out larger than their template, or end one
// by one after an eviction, are part of every turn of a preemption loop, which would then never be ended.
func (e *Engine) resize(w *workload, stored *model.Admission) {
	a, charges := w.admission, chargesOf(stored.PodSets)
	was := a.State()
	if was == state.Running && !covers(charges, a.Charges) {
		e.outsideChange(a.queue)
	}
	e.count(w, (*state.Tally).Sub, -1)
	a.Become(state.Gone)
	a.Charges, a.podSets, a.Spot = charges, stored.PodSets, e.cache.Nodes.NewAllocation(stored.PodSets, topology.Now)
	a.Become(was)
	e.count(w, (*state.Tally).Add, 1)
	e.wake(a.queue.tree)
}

// covers reports whether some charges are at least the others in every pair.
func covers(charges, others []model.Charge) bool {
	var tally state.Tally
	tally.Add(charges, false)
	return !slices.ContainsFunc(summed(others), func(c model.Charge) bool {
		return tally.Of(c.Flavor, c.Resource).Reserved.Less(c.Amount)
	})
}

// holder returns a workload's entry for the ledgers, not yet charged.
func (w *workload) holder(q *clusterQueue, at model.Time, charges []model.Charge) state.Holder {
	h := state.Holder{Rank: w.Rank, At: seconds(at), Queue: q.Queue, Charges: charges, Started: model.Forever, Ends: model.Forever}
	h.Account = &w.local.account
	return h
}

// hold charges an admission to a workload that does not wait.
func (e *Engine) hold(w *workload, stored *model.Admission) {
	q := e.clusterQueue(stored.ClusterQueue)
	w.reason, w.admission = nil, &admission{
		Holder: w.holder(q, stored.At, chargesOf(stored.PodSets)), queue: q, podSets: stored.PodSets,
		admitted: stored.Admitted || stored.Stray, ready: stored.PodsReady, stray: stored.Stray,
	}
	w.admission.Spot = e.cache.Nodes.NewAllocation(stored.PodSets, topology.Now)
	w.setTimes(stored)
	e.count(w, (*state.Tally).Add, 1)
}

// setTimes gives an admission the times and the state that are stored.
func (w *workload) setTimes(stored *model.Admission) {
	a := w.admission
	a.Become(state.Gone)
	a.Started, a.Ends, a.Limit = started(stored), w.endFrom(started(stored)), w.Limit
	a.Become(stateOf(stored))
}

func started(a *model.Admission) model.Time {
	if a.Started == model.Forever {
		return a.Started
	}
	return seconds(cmp.Or(a.Started, a.At))
}

// endFrom returns when the workload's pods are gone at the latest, if it starts then.
func (w *workload) endFrom(start model.Time) model.Time {
	if w.Limit <= 0 {
		return model.Forever
	}
	return start.Add(w.Limit).Add(w.spec.Grace)
}

func chargesOf(podSets []model.Assignment) []model.Charge {
	if len(podSets) == 1 {
		return podSets[0].Charges
	}
	var charges []model.Charge
	for _, p := range podSets {
		charges = append(charges, p.Charges...)
	}
	return charges
}

func stateOf(a *model.Admission) state.State {
	if a.Evicted {
		return state.Stopping
	}
	return state.Running
}

// setProgress takes in the flags and times of an admission.
func (e *Engine) setProgress(w *workload, stored *model.Admission) {
	a := w.admission
	if next := stateOf(stored); next != a.State() {
		a.Become(next)
		e.outsideChange(a.queue)
		e.wake(a.queue.tree)
	}
	if start := started(stored); a.Started != start || a.Ends != w.endFrom(start) {
		if w.setTimes(stored); a.queue.Policy.MinimumRuntime > 0 || a.queue.tree != nil && len(a.queue.tree.backfilling) > 0 {
			e.wake(a.queue.tree)
		}
	}
	if a.admitted != stored.Admitted && !a.stray {
		e.count(w, (*state.Tally).Sub, -1)
		a.admitted = stored.Admitted
		if e.count(w, (*state.Tally).Add, 1); a.admitted {
			e.enter(w.local, a.Charges)
		}
	}
	if a.ready != stored.PodsReady {
		if a.ready = stored.PodsReady; a.ready {
			e.unready--
		} else {
			e.unready++
		}
	}
}

// count adds an admission to everything that sums admissions, or takes it out.
func (e *Engine) count(w *workload, op func(*state.Tally, []model.Charge, bool), sign int32) {
	a := w.admission
	op(&a.queue.Tally, a.Charges, a.admitted)
	op(&w.local.tally, a.Charges, a.admitted)
	if a.stray {
		a.queue.Tally.Strays += sign
		w.local.tally.Strays += sign
	}
	if !a.ready {
		e.unready += int(sign)
	}
	e.weigh(w.local)
	e.touchLocal(w.local)
	e.touchQueue(a.queue)
}
