// Package queue keeps waiting workloads in order. Those of one shape and priority form a class,
// so that however many of them are blocked, finding that out costs one check.
package queue

import (
	"iter"

	"allot.dev/allot/pkg/internal/model"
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

// Before implements Ordered. The items of a class share an account.
func (i *Item[W, S]) Before(other *Item[W, S]) bool { return i.Outranks(&other.Rank) }

// Moved implements Ordered.
func (i *Item[W, S]) Moved(index int) { i.index = index }

// Class is the items that differ only in time, time limit and ID. If its first does not fit, none does.
type Class[W, S any] struct {
	// first and owner copy the first item's, to spare two cache misses.
	first  Rank
	owner  W
	index  int
	parked bool
	Notes  S
	items  Heap[*Item[W, S]]
	// limited has the items with a time limit.
	limited Heap[*limited[W, S]]
	key     classKey
}

type classKey struct {
	shape    string
	priority int32
	account  *Account
}

// Before implements Ordered.
func (c *Class[W, S]) Before(other *Class[W, S]) bool { return c.first.Precedes(&other.first) }

// Moved implements Ordered.
func (c *Class[W, S]) Moved(index int) { c.index = index }

// Items returns the members, the first in front and the rest in no order.
func (c *Class[W, S]) Items() []*Item[W, S] { return c.items }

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

// Line is the waiting workloads of one ClusterQueue. The zero value is empty.
type Line[W, S any] struct {
	ready   Heap[*Class[W, S]]
	parked  []*Class[W, S]
	classes map[classKey]*Class[W, S]
}

// Add puts an item, whose rank is set, in line. Its class stays parked, unless the item
// is its new first: an older workload may have victims that a newer one has not.
func (l *Line[W, S]) Add(item *Item[W, S], shape []byte) {
	c := l.classes[classKey{string(shape), item.Priority, item.Account}]
	if c == nil {
		if l.classes == nil {
			l.classes = map[classKey]*Class[W, S]{}
		}
		c = &Class[W, S]{first: item.Rank, key: classKey{string(shape), item.Priority, item.Account}}
		l.classes[c.key] = c
		l.ready.Push(c)
	}
	item.Class = c
	if c.items.Push(item); item.Limit > 0 {
		c.limited.Push((*limited[W, S])(item))
	}
	if item.index == 0 {
		l.detach(c)
		c.first, c.owner, c.parked = item.Rank, item.Owner, false
		l.ready.Push(c)
	}
}

// Remove takes an item out of line.
func (l *Line[W, S]) Remove(item *Item[W, S]) {
	c := item.Class
	item.Class = nil
	if c.items.Remove(item.index); item.Limit > 0 {
		c.limited.Remove(item.limitedIndex)
	}
	if len(c.items) == 0 {
		l.detach(c)
		delete(l.classes, c.key)
		return
	}
	if c.first, c.owner = c.items[0].Rank, c.items[0].Owner; !c.parked {
		l.ready.Fix(c.index)
	}
}

func (l *Line[W, S]) detach(c *Class[W, S]) {
	if !c.parked {
		l.ready.Remove(c.index)
		return
	}
	last := len(l.parked) - 1
	l.parked[c.index] = l.parked[last]
	l.parked[c.index].index = c.index
	l.parked[last] = nil
	l.parked = l.parked[:last]
}

// Head returns the first class that is not parked, or nil.
func (l *Line[W, S]) Head() *Class[W, S] {
	if len(l.ready) == 0 {
		return nil
	}
	return l.ready[0]
}

// Empty reports whether nobody is in line.
func (l *Line[W, S]) Empty() bool { return len(l.classes) == 0 }

// Park passes over a class until Wake.
func (l *Line[W, S]) Park(c *Class[W, S]) {
	l.detach(c)
	c.parked, c.index = true, len(l.parked)
	l.parked = append(l.parked, c)
}

// Wake returns the parked classes to their places, and reports whether there were any.
func (l *Line[W, S]) Wake() bool {
	woke := len(l.parked) > 0
	for _, c := range l.parked {
		c.parked = false
		l.ready.Push(c)
	}
	clear(l.parked)
	l.parked = l.parked[:0]
	return woke
}

// Reorder must follow any change to the usage of an account in the line.
func (l *Line[W, S]) Reorder() { l.ready.Init() }

// Classes yields every class, parked or not.
func (l *Line[W, S]) Classes() iter.Seq[*Class[W, S]] {
	return func(yield func(*Class[W, S]) bool) {
		for _, classes := range [][]*Class[W, S]{l.ready, l.parked} {
			for _, c := range classes {
				if !yield(c) {
					return
				}
			}
		}
	}
}
