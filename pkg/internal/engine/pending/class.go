// Package pending keeps waiting workloads in order. Those of one shape and priority form a class,
// so that however many of them are blocked, finding that out costs one check.
package pending

import (
	"allot.dev/allot/pkg/internal/engine/model"
)

// Rank is a workload's place in its ClusterQueue.
type Rank struct {
	// Account is set only in a queue that is ordered by usage.
	Account  *Account
	Priority int32
	QueuedAt model.Time
	ID       model.WorkloadID
}

// Precedes orders by lower usage, higher priority, earlier time, then smaller ID.
func (r *Rank) Precedes(other *Rank) bool {
	if r.usageDiffers(other) {
		return r.Account.usage < other.Account.usage
	}
	return r.Outranks(other)
}

// Compare is Precedes for sorting.
func (r *Rank) Compare(other *Rank) int {
	switch {
	case r == other:
		return 0
	case r.Precedes(other):
		return -1
	}
	return 1
}

// Peer reports whether only time and ID order the two.
func (r *Rank) Peer(other *Rank) bool { return r.Priority == other.Priority && !r.usageDiffers(other) }

func (r *Rank) usageDiffers(other *Rank) bool {
	return r.Account != other.Account && r.Account != nil && other.Account != nil && r.Account.usage != other.Account.usage
}

// Outranks is Precedes without usage, for workloads of different ClusterQueues.
func (r *Rank) Outranks(other *Rank) bool {
	switch {
	case r.Priority != other.Priority:
		return r.Priority > other.Priority
	case r.QueuedAt != other.QueuedAt:
		return r.QueuedAt < other.QueuedAt
	}
	return r.ID < other.ID
}

// Item is a workload in a line. W is the caller's workload, and S its notes on a class.
type Item[W, S any] struct {
	Rank
	// Limit is the workload's time limit, or 0.
	Limit model.Duration
	Owner W
	// Class is nil while the item is in no line.
	Class               *Class[W, S]
	index, limitedIndex int
}

// limited is an Item as ordered by its time limit.
type limited[W, S any] Item[W, S]

// Before implements Ordered.
func (i *limited[W, S]) Before(other *limited[W, S]) bool {
	return i.Limit < other.Limit || i.Limit == other.Limit && i.Outranks(&other.Rank)
}

// Moved implements Ordered.
func (i *limited[W, S]) Moved(index int) { i.limitedIndex = index }

// Member is an Item in its class. With the time beside it, ordering the members visits none of them.
type Member[W, S any] struct {
	*Item[W, S]
	queuedAt model.Time
}

// Before implements Ordered. The members of a class share an account and a priority.
func (m Member[W, S]) Before(other Member[W, S]) bool {
	return m.queuedAt < other.queuedAt || m.queuedAt == other.queuedAt && m.ID < other.ID
}

// Moved implements Ordered.
func (m Member[W, S]) Moved(index int) { m.index = index }

// Class is the items that differ only in time, time limit and ID. If its first does not fit, none does.
type Class[W, S any] struct {
	// first and owner copy the first item's, to spare two cache misses.
	first Rank
	owner W
	Notes S
	items Heap[Member[W, S]]
	// limited has the items with a time limit.
	limited Heap[*limited[W, S]]
	key     classKey
}

type classKey struct {
	shape    string
	priority int32
	account  *Account
}

// Items returns the members, the first in front and the rest in no order.
func (c *Class[W, S]) Items() []Member[W, S] { return c.items }

// First returns the first member's workload.
func (c *Class[W, S]) First() W { return c.owner }

// Shortest returns the workload with the shortest time limit or, if none has one, the first.
func (c *Class[W, S]) Shortest() W {
	if len(c.limited) == 0 {
		return c.owner
	}
	return c.limited[0].Owner
}

// Rank returns the rank of the first member.
func (c *Class[W, S]) Rank() *Rank { return &c.first }
