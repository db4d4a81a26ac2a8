package queues

import (
	"cmp"
	"reflect"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// Admission is quota that a workload holds. Only an event ever releases it.
type Admission struct {
	state.Holder
	ClusterQueue *ClusterQueue
	PodSets      []model.Assignment
	// Admitted, PodsReady and Stray are as in model.Admission.
	Admitted, PodsReady, Stray bool
	// awaited is true while a claim waits for its release.
	awaited bool
}

// Admit charges the engine's own decision to a waiting workload that has no claim.
func (s *Set) Admit(w *Workload, decided *model.Admission) {
	w.Marks = Marks{}
	s.stopWaiting(w)
	w.Standing = nil
	s.charge(w, decided)
	for _, o := range s.Policies.observersOf(w.Admission.ClusterQueue) {
		o.Reserved(w)
	}
}

// newHolder returns a workload's entry for the ledgers, not yet charged.
func (w *Workload) newHolder(q *ClusterQueue, at model.Time, charges []model.Charge) state.Holder {
	h := state.Holder{
		Rank: w.Rank, At: Seconds(at), Queue: q.Queue, Charges: charges, Started: model.Forever, Ends: model.Forever,
	}
	h.Account = &w.LocalQueue.Account
	return h
}

// charge gives an admission to a workload that neither has one nor waits.
func (s *Set) charge(w *Workload, stored *model.Admission) {
	q := s.clusterQueue(stored.ClusterQueue)
	w.Reason = nil
	w.Admission = &Admission{
		Holder: w.newHolder(q, stored.At, ChargesOf(stored.PodSets)), ClusterQueue: q, PodSets: stored.PodSets,
		Admitted: stored.Admitted || stored.Stray, PodsReady: stored.PodsReady, Stray: stored.Stray,
	}
	w.Admission.Allocation = s.Cache.Nodes.NewAllocation(stored.PodSets, topology.Now)
	w.setTimes(stored)
	s.addToTotals(w)
}

func (s *Set) release(w *Workload) {
	a := w.Admission
	s.takeFromTotals(w)
	a.Become(state.Gone)
	w.Admission = nil
	s.Agenda.Wake(a.ClusterQueue.Tree)
}

// keepsReservation reports whether an event is about the reservation that the workload has, whatever its size now.
func (w *Workload) keepsReservation(spec *model.Workload) bool {
	stored, held := spec.Admission, w.Admission
	return stored != nil && w.ranksTheSame(spec) &&
		stored.ClusterQueue == held.ClusterQueue.Name && Seconds(stored.At) == held.At
}

// updateAdmission takes in the size, times and flags of an admission. It stays the same admission, so a claim that
// waits for it goes on waiting.
func (s *Set) updateAdmission(w *Workload, spec *model.Workload) {
	a, stored := w.Admission, spec.Admission
	q := a.ClusterQueue
	if !a.holdsTheSame(stored) {
		s.resize(w, stored)
	}
	w.Spec = spec
	w.Limit = spec.Limit

	if next := stateOf(stored); next != a.State() {
		a.Become(next)
		s.outsideChange(q)
		s.Agenda.Wake(q.Tree)
	}
	if start := startOf(stored); a.Started != start || a.Ends != w.EndFrom(start) {
		w.setTimes(stored)
		if q.WatchesTimes {
			s.Agenda.Wake(q.Tree)
		}
	}
	if a.Admitted != stored.Admitted && !a.Stray {
		s.setAdmitted(w, stored.Admitted)
	}
	if a.PodsReady != stored.PodsReady {
		s.unready -= a.unready()
		a.PodsReady = stored.PodsReady
		s.unready += a.unready()
	}
}

func (s *Set) setAdmitted(w *Workload, admitted bool) {
	s.takeFromTotals(w)
	w.Admission.Admitted = admitted
	s.addToTotals(w)
	if admitted {
		for _, o := range s.Policies.observersOf(w.Admission.ClusterQueue) {
			o.Admitted(w)
		}
	}
}

func (a *Admission) holdsTheSame(stored *model.Admission) bool {
	rest := a.Charges
	for _, p := range stored.PodSets {
		if len(rest) < len(p.Charges) || !slices.Equal(rest[:len(p.Charges)], p.Charges) {
			return false
		}
		rest = rest[len(p.Charges):]
	}
	return len(rest) == 0 && slices.EqualFunc(a.PodSets, stored.PodSets, samePlacement)
}

func samePlacement(a, b model.Assignment) bool {
	p, q := a.Placement, b.Placement
	if p == q {
		return true
	}
	return p != nil && q != nil &&
		reflect.DeepEqual(p.Domains, q.Domains) && slices.Equal(p.Pods.OnNode(), q.Pods.OnNode())
}

// resize changes what an admission holds.
//
// Only what a running job gives back is an outside change. Pods that turn out larger than their template, or end one
// by one after an eviction, are part of every turn of a preemption loop, which would then never be ended.
func (s *Set) resize(w *Workload, stored *model.Admission) {
	a, charges := w.Admission, ChargesOf(stored.PodSets)
	was := a.State()
	if was == state.Running && !covers(charges, a.Charges) {
		s.outsideChange(a.ClusterQueue)
	}

	s.takeFromTotals(w)
	a.Become(state.Gone)
	a.Charges = charges
	a.PodSets = stored.PodSets
	a.Allocation = s.Cache.Nodes.NewAllocation(stored.PodSets, topology.Now)
	a.Become(was)
	s.addToTotals(w)
	s.Agenda.Wake(a.ClusterQueue.Tree)
}

// setTimes gives an admission the times and the state that are stored.
func (w *Workload) setTimes(stored *model.Admission) {
	a := w.Admission
	a.Become(state.Gone)
	a.Started = startOf(stored)
	a.Ends = w.EndFrom(a.Started)
	a.Limit = w.Limit
	a.Become(stateOf(stored))
}

func startOf(a *model.Admission) model.Time {
	if a.Started == model.Forever {
		return a.Started
	}
	return Seconds(cmp.Or(a.Started, a.At))
}

func stateOf(a *model.Admission) state.State {
	if a.Evicted {
		return state.Stopping
	}
	return state.Running
}

// Seconds rounds a time down to what the API stores, so that a restart changes no decision.
func Seconds(t model.Time) model.Time { return t - t%model.Time(model.Second) }
