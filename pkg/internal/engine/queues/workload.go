package queues

import (
	"bytes"

	"allot.dev/allot/pkg/internal/engine/looprule"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Workload is a job that holds an admission or waits for one.
type Workload struct {
	pending.Item[*Workload, Notes]
	// Spec is the last event, or nil once the workload is deleted. The fields below supersede its Admission and Claim.
	Spec       *model.Workload
	LocalQueue *LocalQueue
	// slot is its index in LocalQueue.Waiting.
	slot int

	Admission *Admission
	Claim     *Claim
	// Reason is the last one reported.
	Reason *model.Reason

	// past is nil until it displaces or is displaced, which most workloads never do.
	past *looprule.Past
	// served is set once it has had an admission or a claim.
	served bool
	// isolated is true while it has a class of its own.
	isolated bool
	Marks    Marks
}

// Marks is what policies remember about a workload until the engine admits it.
type Marks struct {
	// SavedUp is set once backfill has saved up quota for it.
	SavedUp bool
}

// ClusterQueue returns the queue in which the workload holds quota or waits, or nil.
func (w *Workload) ClusterQueue() *ClusterQueue {
	if w.Admission != nil {
		return w.Admission.ClusterQueue
	}
	return w.LocalQueue.ClusterQueue
}

// Held returns why a policy keeps the workload out of its line, or "".
func (w *Workload) Held() model.Cause {
	if w.Group == nil {
		return ""
	}
	return w.Group.Held
}

// Notes returns those of its claim or of its class. It must have one or the other.
func (w *Workload) Notes() *Notes {
	if w.Claim != nil {
		return &w.Claim.Notes
	}
	return &w.Class.Notes
}

// Holder returns the ledgers' entry for its admission or claim, or nil.
func (w *Workload) Holder() *state.Holder {
	switch {
	case w.Admission != nil:
		return &w.Admission.Holder
	case w.Claim != nil:
		return &w.Claim.Holder
	}
	return nil
}

// EndFrom returns when the workload's pods are gone at the latest, if it starts at a given time.
func (w *Workload) EndFrom(start model.Time) model.Time {
	if w.Limit <= 0 {
		return model.Forever
	}
	return start.Add(w.Limit).Add(w.Spec.Grace)
}

// setWorkload changes as little as the event requires. Most events only echo a decision, and must wake nobody.
func (s *Set) setWorkload(spec *model.Workload) {
	w := s.workloads[spec.ID]
	switch {
	case w == nil:
		w = &Workload{served: spec.Admission != nil}
		w.Owner = w
		s.workloads[spec.ID] = w
		s.enter(w, spec)

	case w.Admission != nil && w.keepsReservation(spec):
		s.updateAdmission(w, spec)

	case w.Admission == nil && s.waitsTheSame(w, spec):
		w.Spec = spec
		s.setClaim(w, spec.Claim)

	default:
		// The release of a victim is the engine's own doing. Anything else is news to the loop rule.
		if a := w.Admission; a != nil && a.State() == state.Stopping && spec.Admission == nil {
			a.ClusterQueue.victimReturned = true
		} else {
			s.outsideChange(w.ClusterQueue())
		}
		s.withdraw(w)
		s.enter(w, spec)
	}
}

func (s *Set) deleteWorkload(id model.WorkloadID) {
	w := s.workloads[id]
	if w == nil {
		return
	}
	if w.Admission != nil {
		s.outsideChange(w.Admission.ClusterQueue)
	} else if q := w.LocalQueue.Route.Into; q != nil && q.Strict { // it may have cost a claimant its turn
		s.outsideChange(q)
	}

	s.withdraw(w)
	if w.past != nil {
		w.past.Delete()
	}
	w.Spec = nil
	delete(s.workloads, id)
}

func (w *Workload) ranksTheSame(spec *model.Workload) bool {
	return w.Spec.Queue == spec.Queue && w.Priority == spec.Priority && w.QueuedAt == spec.QueuedAt &&
		w.Spec.User == spec.User && w.Spec.Serving == spec.Serving
}

// waitsTheSame reports whether an event leaves a waiting workload in its class, and at its place there.
func (s *Set) waitsTheSame(w *Workload, spec *model.Workload) bool {
	if spec.Admission != nil || !w.ranksTheSame(spec) {
		return false
	}
	if w.Spec.Paused != spec.Paused || w.Limit != spec.Limit || w.Spec.Grace != spec.Grace {
		return false
	}
	if w.Spec.LostTurn != spec.LostTurn || w.Spec.PreemptionGated != spec.PreemptionGated {
		return false
	}
	s.shape = pending.AppendShape(s.shape[:0], w.Spec.PodSets)
	old := len(s.shape)
	s.shape = pending.AppendShape(s.shape, spec.PodSets)
	return bytes.Equal(s.shape[:old], s.shape[old:])
}

// enter makes a workload that is nowhere hold or wait for what its event says.
func (s *Set) enter(w *Workload, spec *model.Workload) {
	w.Spec = spec
	w.LocalQueue = s.localQueue(spec.Queue)
	w.Rank = pending.Rank{Priority: spec.Priority, QueuedAt: spec.QueuedAt, ID: spec.ID}
	w.Limit = spec.Limit

	if spec.Admission != nil {
		s.charge(w, spec.Admission)
		s.Agenda.Wake(w.Admission.ClusterQueue.Tree)
		return
	}
	s.startWaiting(w)
	s.setClaim(w, spec.Claim)
}

// withdraw takes back all that a workload holds, claims or waits for.
func (s *Set) withdraw(w *Workload) {
	if w.Admission != nil {
		s.release(w)
		return
	}
	if c := w.Claim; c != nil { // it does not rejoin the line, which would unpark its class
		s.EndClaim(c)
		s.Agenda.Wake(c.ClusterQueue.Tree)
	}
	s.stopWaiting(w)
}

func (s *Set) startWaiting(w *Workload) {
	l := w.LocalQueue
	w.slot = len(l.Waiting)
	l.Waiting = append(l.Waiting, w)
	s.touchWithClusterQueue(l)
	s.Enqueue(w)
}

func (s *Set) stopWaiting(w *Workload) {
	s.dequeue(w)

	l := w.LocalQueue
	last := len(l.Waiting) - 1
	moved := l.Waiting[last]
	moved.slot = w.slot
	l.Waiting[w.slot] = moved
	l.Waiting[last] = nil
	l.Waiting = l.Waiting[:last]
	s.touchWithClusterQueue(l)
}
