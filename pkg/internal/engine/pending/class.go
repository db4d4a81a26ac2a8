package pending

import (
	"allot.dev/allot/pkg/internal/engine/model"
)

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
