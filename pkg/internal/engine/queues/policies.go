package queues

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
)

// Policies is the points at which a Set calls on policies. Package policy has the others, and the overview.
type Policies struct {
	Observers  []Observer
	Rankers    []Ranker
	Boosters   []Booster
	Groupers   []Grouper
	Strategies []Strategy
}

// Observer hears of changes, so that a policy can keep its own state up to date. Embed IgnoreChanges to hear of fewer.
type Observer interface {
	// TreeBuilt follows any edit to a tree's configuration, before anything in it is tried. The old Tree is dead,
	// so this is where a policy sets Tree.HasStartRules, and the Traits that are its to set.
	TreeBuilt(t *Tree)
	// PolicySet passes on a QueuePolicy as it came, which is the zero value if it was deleted.
	PolicySet(q *ClusterQueue, policy model.QueuePolicy)
	// LocalQueueSet follows each event about a LocalQueue. old is nil if it was missing before.
	LocalQueueSet(l *LocalQueue, old *model.LocalQueue)
	// UsageChanged follows each change to the Tally of a workload's LocalQueue.
	UsageChanged(w *Workload)
	// Enqueued follows a workload's joining a line. Dequeued comes just before it leaves.
	Enqueued(w *Workload, q *ClusterQueue)
	Dequeued(w *Workload, q *ClusterQueue)
	// Reserved follows the engine's own decision to admit a workload.
	Reserved(w *Workload)
	// Admitted follows the news that a workload's admission checks have passed.
	Admitted(w *Workload)
	// ClusterQueueForgotten and LocalQueueForgotten are the last that is heard of a queue.
	ClusterQueueForgotten(q *ClusterQueue)
	LocalQueueForgotten(l *LocalQueue)
}

// Ranker puts some of a ClusterQueue's workloads ahead of others, whatever their priority.
type Ranker interface {
	// Account returns the account by whose usage the waiting workloads of a LocalQueue are ordered, or nil.
	// The ranker calls Set.Reorder whenever it changes that usage.
	Account(l *LocalQueue) *pending.Account
}

// Booster moves workloads up their line, as if they had a higher priority.
type Booster interface {
	// Boost is asked when a workload joins a line. The booster calls Set.Requeue whenever its answer changes.
	Boost(w *Workload, q *ClusterQueue) int32
}

// Grouper tells the users of a ClusterQueue apart.
type Grouper interface {
	// GroupingOf follows TreeBuilt. It returns nil to leave the queue's classes without groups.
	GroupingOf(q *ClusterQueue) Grouping
}

// Grouping gives the groups of one ClusterQueue their standings.
type Grouping interface {
	// Update calls SetStanding for each group whose standing is out of date. It is called before a round, if the line
	// has changed or the policy has called NeedsSorting. A preview is for a question between steps, and must leave the
	// policy's memory alone.
	Update(preview bool)
}

// Strategy takes the place of StrictFIFO and BestEffortFIFO.
type Strategy interface {
	// OrderOf follows TreeBuilt. It returns nil to leave the queue to its own strategy.
	OrderOf(q *ClusterQueue) Order
}

// Order chooses the heads of one ClusterQueue. Such a queue never parks a class, as every round asks anew.
type Order interface {
	// BeginRound works out the answers to the calls below from the present state. It leaves the ledgers as they were.
	BeginRound()
	// Candidates returns workloads of the line. The first that has a viable plan becomes the head.
	Candidates() []*Workload
	// IsFirst reports whether a workload is first in line. The others are told that they are behind it.
	IsFirst(w *Workload) bool
	// Cause returns why a workload that IsFirst waits, given why its last try failed.
	Cause(w *Workload, failed model.Cause) model.Cause
	// AtRest is called before reasons are given, and returns the workloads that are first in line.
	// It sets the Reason of one to nil to have it told again.
	AtRest() []*Workload
}

// IgnoreChanges is an Observer that does nothing.
type IgnoreChanges struct{}

func (IgnoreChanges) TreeBuilt(*Tree)                              {}
func (IgnoreChanges) PolicySet(*ClusterQueue, model.QueuePolicy)   {}
func (IgnoreChanges) LocalQueueSet(*LocalQueue, *model.LocalQueue) {}
func (IgnoreChanges) UsageChanged(*Workload)                       {}
func (IgnoreChanges) Enqueued(*Workload, *ClusterQueue)            {}
func (IgnoreChanges) Dequeued(*Workload, *ClusterQueue)            {}
func (IgnoreChanges) Reserved(*Workload)                           {}
func (IgnoreChanges) Admitted(*Workload)                           {}
func (IgnoreChanges) ClusterQueueForgotten(*ClusterQueue)          {}
func (IgnoreChanges) LocalQueueForgotten(*LocalQueue)              {}

// observersOf returns those that hear of a queue's workloads. Most queues have none, and so pay nothing for policies.
func (p *Policies) observersOf(q *ClusterQueue) []Observer {
	if !q.observed {
		return nil
	}
	return p.Observers
}

func (p *Policies) account(l *LocalQueue) *pending.Account {
	for _, ranker := range p.Rankers {
		if account := ranker.Account(l); account != nil {
			return account
		}
	}
	return nil
}

func (p *Policies) boost(w *Workload, q *ClusterQueue) (sum int32) {
	if !q.observed {
		return 0
	}
	for _, booster := range p.Boosters {
		sum += booster.Boost(w, q)
	}
	return sum
}

func (p *Policies) groupingOf(q *ClusterQueue) Grouping {
	for _, grouper := range p.Groupers {
		if grouping := grouper.GroupingOf(q); grouping != nil {
			return grouping
		}
	}
	return nil
}

func (p *Policies) orderOf(q *ClusterQueue) Order {
	for _, strategy := range p.Strategies {
		if order := strategy.OrderOf(q); order != nil {
			return order
		}
	}
	return nil
}
