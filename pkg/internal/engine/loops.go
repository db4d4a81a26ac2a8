package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// The rule against loops: a workload never displaces one that has displaced it, directly or through others,
// unless one of their queues has since had an outside change. To displace is to evict, or to take over a claim.
//
// Why evictions then stop. Outside changes are events, and the first admission or claim of each workload, so without
// events they end. From then on "has displaced" only grows and has no cycle. A workload displaces others only on its
// way to a start, so it does so again only after being displaced itself. One that nobody displaces does so at most
// once, and by induction along the relation every workload does so finitely often. The exception is a claim that
// expires. Its workload then counts as displaced by all that it has displaced, which can be news only finitely often.
//
// Policies alone cannot promise this: the order of admission, the order of victims and the shares of several
// resources can each favour a different workload. The record is not stored, so a restart is an outside change.

// displacement records that a workload gave way to another.
type displacement struct {
	by *workload
	// The queues of the two, and when.
	winner, loser *clusterQueue
	tick          uint64
}

// past is a workload's displacements: those that it suffered, and its own, turned round. Most workloads have none.
type past struct{ displacedBy, displaced []displacement }

func (w *workload) ownPast() *past {
	if w.past == nil {
		w.past = &past{}
	}
	return w.past
}

func (d displacement) lapsed() bool {
	return d.by.spec == nil || d.tick < d.winner.changedAt || d.tick < d.loser.changedAt
}

// outsideChange notes that what a queue runs or may run has changed for a cause other than preemption.
func (e *Engine) outsideChange(q *clusterQueue) {
	if q == nil {
		return
	}
	e.tick++
	if q.changedAt = e.tick; q.tree != nil && q.tree.curbed {
		e.wake(q.tree)
	}
}

// serve notes that a workload gets an admission or a claim. Its first is an outside change.
func (e *Engine) serve(w *workload, q *clusterQueue) {
	if !w.served {
		w.served = true
		e.outsideChange(q)
	}
}

func (e *Engine) displace(victim *workload, from *clusterQueue, by *head) {
	loser, winner := victim.ownPast(), by.ownPast()
	loser.displacedBy = append(slices.DeleteFunc(loser.displacedBy, displacement.lapsed),
		displacement{by: by.workload, winner: by.queue, loser: from, tick: e.tick})
	winner.displaced = append(slices.DeleteFunc(winner.displaced, displacement.lapsed),
		displacement{by: victim, winner: from, loser: by.queue, tick: e.tick})
}

// spared returns the workloads that w may not displace.
func (w *workload) spared() map[model.WorkloadID]bool {
	if w.past == nil || len(w.past.displacedBy) == 0 {
		return nil
	}
	spared := map[model.WorkloadID]bool{}
	w.addDisplacers(spared)
	return spared
}

func (w *workload) addDisplacers(to map[model.WorkloadID]bool) {
	p := w.ownPast()
	p.displacedBy = slices.DeleteFunc(p.displacedBy, displacement.lapsed)
	for _, d := range p.displacedBy {
		if !to[d.by.ID] {
			to[d.by.ID] = true
			d.by.addDisplacers(to)
		}
	}
}
