// Package looprule keeps preemptions from going round in circles.
//
// The rule: a workload never displaces one that has displaced it, directly or through others, unless one of their
// queues has since had an outside change. To displace is to evict, or to take over a claim. Outside changes are
// events, and the first admission or claim of each workload.
//
// Why evictions then stop. Without events, outside changes end. From then on "has displaced" only grows and has no
// cycle. A workload displaces others only on its way to a start, so it does so again only after being displaced
// itself. One that nobody displaces does so at most once, and by induction along the relation every workload does so
// finitely often. The exception is a claim that expires. Its workload then counts as displaced by all that it has
// displaced, which can be news only finitely often.
//
// The queues' preemption policies alone cannot promise this: the order of admission, the order of victims and the
// shares of several resources can each favour a different workload. Nothing here is stored, so a restart is an outside
// change.
package looprule

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Clock puts displacements and outside changes in order. The zero value is ready for use.
type Clock struct{ tick uint64 }

// Queue is what the rule knows of a ClusterQueue.
type Queue struct {
	Name string
	// changedAt is the tick of its last outside change.
	changedAt uint64
}

// Past is the displacements that one workload has taken part in.
type Past struct {
	ID      model.WorkloadID
	deleted bool
	// displacedBy is what it suffered. displaced is what it did, with the roles swapped, ready for ClaimExpired.
	displacedBy, displaced []displacement
}

// displacement records that a workload gave way to another.
type displacement struct {
	by *Past
	// The queues of the two, and when it happened.
	winner, loser *Queue
	tick          uint64
}

func (d displacement) lapsed() bool {
	return d.by.deleted || d.tick < d.winner.changedAt || d.tick < d.loser.changedAt
}

// OutsideChange ends the force of every displacement into or out of a queue.
func (c *Clock) OutsideChange(q *Queue) {
	c.tick++
	q.changedAt = c.tick
}

// Displace records that the loser gave way to the winner.
func (c *Clock) Displace(winner *Past, winnerQueue *Queue, loser *Past, loserQueue *Queue) {
	suffered := displacement{by: winner, winner: winnerQueue, loser: loserQueue, tick: c.tick}
	loser.displacedBy = append(slices.DeleteFunc(loser.displacedBy, displacement.lapsed), suffered)

	swapped := displacement{by: loser, winner: loserQueue, loser: winnerQueue, tick: c.tick}
	winner.displaced = append(slices.DeleteFunc(winner.displaced, displacement.lapsed), swapped)
}

// ClaimExpired makes a workload count as displaced by all that it has displaced.
// Otherwise one that can never start would evict the same victims each time its claim ran out.
func (p *Past) ClaimExpired() {
	p.displacedBy = append(p.displacedBy, p.displaced...)
	p.displaced = nil
}

// Delete ends the force of every displacement by a workload that no longer exists.
func (p *Past) Delete() { *p = Past{ID: p.ID, deleted: true} }

// Untouchable returns the workloads that this one may not displace. A nil Past has none.
func (p *Past) Untouchable() map[model.WorkloadID]bool {
	if p == nil || len(p.displacedBy) == 0 {
		return nil
	}
	ids := map[model.WorkloadID]bool{}
	p.addDisplacers(ids)
	return ids
}

func (p *Past) addDisplacers(ids map[model.WorkloadID]bool) {
	p.displacedBy = slices.DeleteFunc(p.displacedBy, displacement.lapsed)
	for _, d := range p.displacedBy {
		if !ids[d.by.ID] {
			ids[d.by.ID] = true
			d.by.addDisplacers(ids)
		}
	}
}

// Copy gives a workload in another engine, whose clock this is, the displacements of the original that are still in
// force. past and queue find that engine's records; past returns nil for a workload that it lacks.
func (c *Clock) Copy(to, original *Past, past func(model.WorkloadID) *Past, queue func(name string) *Queue) {
	copied := func(all []displacement) (copies []displacement) {
		for _, d := range all {
			if by := past(d.by.ID); by != nil && !d.lapsed() {
				copies = append(copies, displacement{by, queue(d.winner.Name), queue(d.loser.Name), c.tick})
			}
		}
		return copies
	}
	to.displacedBy = copied(original.displacedBy)
	to.displaced = copied(original.displaced)
}
