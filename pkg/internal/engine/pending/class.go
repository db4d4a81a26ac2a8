package pending

import (
	"iter"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Item is a workload in a line. W is the caller's workload, and S its notes on a class.
type Item[W, S any] struct {
	Rank
	// Limit is the workload's time limit, or 0.
	Limit model.Duration
	Owner W
	// Class is nil while the item is in no line, and Group also if the line does not tell users apart.
	Class               *Class[W, S]
	Group               *Group[W, S]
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

// members is a set of items, by age and by time limit.
type members[W, S any] struct {
	byTime Heap[Member[W, S]]
	// byLimit has only those with a time limit.
	byLimit Heap[*limited[W, S]]
}

func (m *members[W, S]) add(item *Item[W, S]) {
	m.byTime.Push(Member[W, S]{item, item.QueuedAt})
	if item.Limit > 0 {
		m.byLimit.Push((*limited[W, S])(item))
	}
}

func (m *members[W, S]) remove(item *Item[W, S]) {
	m.byTime.Remove(item.index)
	if item.Limit > 0 {
		m.byLimit.Remove(item.limitedIndex)
	}
}

// Class is the items that differ only in time, time limit, user and ID. If its first does not fit, none does.
type Class[W, S any] struct {
	// first and owner copy the first item's, to spare two cache misses.
	first Rank
	owner W
	Notes S
	// members is empty if the class has groups.
	members[W, S]
	key classKey

	// byUser has all groups, and size counts their members. The heaps have those that are not held.
	byUser        map[string]*Group[W, S]
	groups        Heap[rankedGroup[W, S]]
	limitedGroups Heap[*limitedGroup[W, S]]
	size          int
	// Whether a class with groups is in Line.places and Line.unsorted.
	placed, unsorted bool
}

type classKey struct {
	shape           string
	priority, boost int32
	account         *Account
	grouped         bool
}

// Len returns the number of members, held or not.
func (c *Class[W, S]) Len() int { return len(c.byTime) + c.size }

// AnyMember returns a workload of the class's shape. Unlike First, it needs no place in line.
func (c *Class[W, S]) AnyMember() W {
	for _, g := range c.byUser {
		return g.First().Owner
	}
	return c.owner
}

// Workloads yields the members that are not held, in no order that means anything.
func (c *Class[W, S]) Workloads() iter.Seq[W] {
	return func(yield func(W) bool) {
		for _, m := range c.byTime {
			if !yield(m.Owner) {
				return
			}
		}
		for g := range c.Groups() {
			for _, m := range g.byTime {
				if !yield(m.Owner) {
					return
				}
			}
		}
	}
}

// Groups yields the groups that are not held, in no order that means anything.
func (c *Class[W, S]) Groups() iter.Seq[*Group[W, S]] {
	return func(yield func(*Group[W, S]) bool) {
		for _, r := range c.groups {
			if !yield(r.group) {
				return
			}
		}
	}
}

// Boosted returns the priority by which the members stand in line.
func (c *Class[W, S]) Boosted() int64 { return int64(c.key.priority) + int64(c.key.boost) }

// First returns the first member's workload.
func (c *Class[W, S]) First() W { return c.owner }

// Shortest returns the workload with the shortest time limit or, if none has one, the first.
func (c *Class[W, S]) Shortest() W {
	switch {
	case len(c.byLimit) > 0:
		return c.byLimit[0].Owner
	case len(c.limitedGroups) > 0:
		return c.limitedGroups[0].byLimit[0].Owner
	}
	return c.owner
}

// Rank returns the rank of the first member.
func (c *Class[W, S]) Rank() *Rank { return &c.first }
