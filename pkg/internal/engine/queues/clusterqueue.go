package queues

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/looprule"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// ClusterQueue is a ClusterQueue with its waiting workloads.
type ClusterQueue struct {
	*state.Queue
	Line pending.Line[*Workload, Notes]
	// Tree is nil until the first Refresh.
	Tree *Tree
	Traits
	// observed is false until a policy can concern the queue. Until then, policies do not hear of its workloads.
	observed bool
	// victimReturned is set if a victim has come back to the line since the tree was last woken.
	victimReturned bool
	// skipsRound is set if the queue has no head in the next round.
	skipsRound bool
	// Whether the queue is in the lists of these names, in its Tree and in the Set.
	active, unsorted, unreviewed, touched bool

	// Order is nil unless a policy has replaced the queue's strategy.
	Order Order
	// Grouping is nil unless a policy tells the queue's users apart.
	Grouping    Grouping
	LocalQueues []*LocalQueue
	Review      Review
	loops       looprule.Queue
}

// Traits is what every round asks of every queue. Each Refresh copies it to here, where reading it costs no cache miss.
type Traits struct {
	// QuotaNode is the queue's own. Pool is the node that bounds what it may take, which most queues share.
	QuotaNode, Pool *quota.Node
	// Index is the queue's place in Tree.Queues.
	Index int32
	// Reclaims is true if it may evict in other queues, and PreemptsNobody if it may not even in its own.
	Reclaims, PreemptsNobody bool
	// Strict is true under StrictFIFO: a head that fails stays the head, and blocks those behind it.
	Strict bool
	// Parks is true under BestEffortFIFO: a class that fails is passed over until the tree is woken.
	Parks bool

	// The rest is for policies to set.

	// WatchesTimes is true if it matters when the queue's admissions start and end.
	WatchesTimes bool
	// Reorders is true if the order of its line can change while nobody comes or goes.
	Reorders bool
	// TakesTurns is true if its workloads may preempt others of their own priority, depending on who their users are.
	TakesTurns bool
}

type (
	// Class is the waiting workloads of one shape and priority.
	Class = pending.Class[*Workload, Notes]
	// Group is one user's workloads of a class.
	Group = pending.Group[*Workload, Notes]
	// Place is where a class stands in its line.
	Place = pending.Place[*Workload, Notes]
)

// Notes is what the engine remembers about a class, or about a claimant.
type Notes struct {
	// Cause is why its first workload last failed.
	Cause model.Cause
	// Demand may be nil or out of date. Set.Demand returns one that is neither.
	Demand *flavor.Demand
}

// clusterQueue returns the queue of that name, which starts out missing.
func (s *Set) clusterQueue(name string) *ClusterQueue {
	q := s.clusterQueues[name]
	if q == nil {
		q = &ClusterQueue{Queue: s.Cache.Queue(name), loops: looprule.Queue{Name: name}}
		q.observed = s.Options.AdmissionFairSharing != nil
		s.clusterQueues[name] = q
	}
	return q
}

func (s *Set) setPolicy(q *ClusterQueue, policy model.QueuePolicy) {
	q.observed = true
	s.Cache.SetPolicy(q.Queue, policy)
	for _, o := range s.Policies.Observers {
		o.PolicySet(q, policy)
	}
	if q.Spec == nil { // the policy may have been all that kept it known
		s.touchClusterQueue(q)
	}
}

// Demand returns what a workload asks for, worked out against the queue as it is now. notes are its class's or claim's.
func (s *Set) Demand(q *ClusterQueue, notes *Notes, w *Workload) *flavor.Demand {
	if !notes.holdIn(q) {
		notes.Demand = flavor.NewDemand(s.Cache, q.Queue, w.Spec.PodSets, s.Options.IgnoreUndeclared)
	}
	return notes.Demand
}

// ClassDemand is Demand for any member of a class. Most often it visits none of them.
func (s *Set) ClassDemand(q *ClusterQueue, c *Class) *flavor.Demand {
	if c.Notes.holdIn(q) {
		return c.Notes.Demand
	}
	return s.Demand(q, &c.Notes, c.AnyMember())
}

func (n *Notes) holdIn(q *ClusterQueue) bool {
	return n.Demand != nil && n.Demand.Node == q.Node && !n.Demand.Outdated()
}

// BehindClaimant reports whether a StrictFIFO queue's turn belongs to a workload that waits for its victims.
// The line must be Ready.
func (q *ClusterQueue) BehindClaimant() bool {
	if len(q.Claims) == 0 || !q.Strict {
		return false
	}
	return q.claimantPrecedes(q.Line.Head().Class.Rank())
}

// Leads reports whether nobody in the queue's line, and no claimant, precedes a waiting workload.
func (q *ClusterQueue) Leads(w *Workload) bool {
	if q.Line.Ready() && q.Line.Head().Class.Rank().Precedes(&w.Rank) {
		return false
	}
	return !q.claimantPrecedes(&w.Rank)
}

func (q *ClusterQueue) claimantPrecedes(rank *pending.Rank) bool {
	return slices.ContainsFunc(q.Claims, func(claim *state.Holder) bool { return claim.Precedes(rank) })
}
