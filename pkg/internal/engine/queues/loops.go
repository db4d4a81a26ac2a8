package queues

import (
	"allot.dev/allot/pkg/internal/engine/looprule"
	"allot.dev/allot/pkg/internal/engine/model"
)

// This file tells package looprule what happens to workloads and queues.

// outsideChange notes that what a queue runs or may run has changed, for a cause other than preemption.
func (s *Set) outsideChange(q *ClusterQueue) {
	if q == nil {
		return
	}
	s.loops.OutsideChange(&q.loops)
	if q.Tree != nil && q.Tree.ParkedByLoopRule {
		s.Agenda.Wake(q.Tree)
	}
}

// NoteServed notes that a workload gets an admission or a claim. Its first is an outside change.
func (s *Set) NoteServed(w *Workload, q *ClusterQueue) {
	if !w.served {
		w.served = true
		s.outsideChange(q)
	}
}

// NoteDisplaced notes that a victim gives up what it holds in one queue, for a preemptor in the same or another.
func (s *Set) NoteDisplaced(victim *Workload, from *ClusterQueue, preemptor *Workload, to *ClusterQueue) {
	s.loops.Displace(preemptor.ownPast(), &to.loops, victim.ownPast(), &from.loops)
}

// NoteClaimExpired notes that the workload has displaced others for nothing.
func (w *Workload) NoteClaimExpired() { w.ownPast().ClaimExpired() }

// Untouchable returns the workloads that the loop rule forbids this one to displace.
func (w *Workload) Untouchable() map[model.WorkloadID]bool { return w.past.Untouchable() }

func (w *Workload) ownPast() *looprule.Past {
	if w.past == nil {
		w.past = &looprule.Past{ID: w.ID}
	}
	return w.past
}
