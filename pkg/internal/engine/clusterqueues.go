package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// clusterQueue is a ClusterQueue with its waiting workloads.
type clusterQueue struct {
	*state.Queue
	line pending.Line[*workload, notes]
	// tree is nil until the first refresh.
	tree *tree
	traits
	// returned is set if a victim has come back since the last wake, and sitsOut if the queue skips the next round.
	returned, sitsOut bool
	// stands is set if its head of the last round is in the next.
	stands bool
	// Whether the queue is in the lists of these names.
	active, unreported, touched bool

	head head
	// held is what its head holds until the end of the round.
	held    quota.Use
	locals  []*localQueue
	budgets []budget
	// weights says what each resource counts for in its LocalQueues' usage, as of the last refresh.
	weights pending.Totals
	// bookings and offers are in order, and as of the last round.
	bookings []booking
	offers   []offer
	// changedAt is the tick of the last outside change.
	changedAt uint64

	// What may need a new reason, and who was first in line when reasons were last given.
	newcomers     []*workload
	recaused      []*class
	reportedFirst []*workload
}

// traits is what every round asks of every queue, copied at each refresh to where that costs no cache miss.
type traits struct {
	// pool is the ledger's, which most queues share.
	ledger, pool *quota.Node
	// reclaims is true if it may evict in other queues, and meek if it may evict nobody.
	reclaims, meek bool
	// parks is true if a class that fails is passed over until the tree is woken.
	parks bool
}

func traitsOf(q *clusterQueue) traits {
	var p model.Preemption
	if q.Spec != nil {
		p = q.Spec.Preemption
	}
	return traits{
		ledger: q.Node.Node, pool: q.Node.Pool(),
		reclaims: p.Reclaim != model.Never, meek: p == model.Preemption{}, parks: !q.strict() && !q.Policy.Backfill,
	}
}

type (
	class = pending.Class[*workload, notes]
	place = pending.Place[*workload, notes]
)

// notes is what the engine remembers about a class.
type notes struct {
	// cause is why its first workload last failed.
	cause  model.Cause
	demand *flavor.Demand
}

func (e *Engine) clusterQueue(name string) *clusterQueue {
	q := e.queues[name]
	if q == nil {
		q = &clusterQueue{Queue: e.cache.Queue(name)}
		e.queues[name] = q
	}
	return q
}

func (q *clusterQueue) strict() bool { return q.Spec != nil && q.Spec.StrictFIFO && !q.Policy.Backfill }

// demand returns the class's shape worked out against the queue as it is now.
func (e *Engine) demand(q *clusterQueue, n *notes, w *workload) *flavor.Demand {
	if n.demand == nil || n.demand.Node != q.Node || n.demand.Outdated() {
		n.demand = flavor.NewDemand(e.cache, q.Queue, w.spec.PodSets, e.options.IgnoreUndeclared)
	}
	return n.demand
}

// behindClaimant reports whether a StrictFIFO queue's turn belongs to a workload that waits for its victims.
func (q *clusterQueue) behindClaimant() bool {
	return len(q.Claims) > 0 && q.strict() &&
		slices.ContainsFunc(q.Claims, func(h *state.Holder) bool { return h.Precedes(q.line.Head().Class.Rank()) })
}
