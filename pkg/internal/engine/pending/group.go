package pending

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Group is one user's members of a class, in a line that tells users apart.
//
// A class for each user would be simpler, but then every finish would try each user's jobs in turn. Like this a
// blocked shape still costs one check, and a change to one user's standing moves only that user's groups.
type Group[W, S any] struct {
	// Standing changes only through Line.SetStanding.
	Standing
	// Told is the caller's note of the Held that the members last heard of.
	Told  model.Cause
	Class *Class[W, S]

	members[W, S]
	user string
	// Its places in Class.groups and Class.limitedGroups, or -1.
	index, limitedIndex int
}

// Len returns the number of members.
func (g *Group[W, S]) Len() int { return len(g.byTime) }

// First returns the oldest member. There must be one.
func (g *Group[W, S]) First() *Item[W, S] { return g.byTime[0].Item }

// Members returns the members, the first in front and the rest in no order.
func (g *Group[W, S]) Members() []Member[W, S] { return g.byTime }

// Before implements Ordered. The groups of a class share an account and a priority.
func (g *Group[W, S]) Before(other *Group[W, S]) bool {
	first, otherFirst := g.byTime[0], other.byTime[0]
	if order := g.compare(first.queuedAt, &other.Standing, otherFirst.queuedAt); order != 0 {
		return order < 0
	}
	return first.Before(otherFirst)
}

// Moved implements Ordered.
func (g *Group[W, S]) Moved(index int) { g.index = index }

// limitedGroup is a Group as ordered by its shortest time limit.
type limitedGroup[W, S any] Group[W, S]

// Before implements Ordered.
func (g *limitedGroup[W, S]) Before(other *limitedGroup[W, S]) bool {
	shortest, otherShortest := g.byLimit[0], other.byLimit[0]
	if shortest.Limit != otherShortest.Limit {
		return shortest.Limit < otherShortest.Limit
	}
	return shortest.Precedes(&otherShortest.Rank)
}

// Moved implements Ordered.
func (g *limitedGroup[W, S]) Moved(index int) { g.limitedIndex = index }

// change takes a group out of its class's heaps, lets edit change it, and puts it back unless it is held or empty.
func (g *Group[W, S]) change(edit func()) {
	c := g.Class
	if g.index >= 0 {
		c.groups.Remove(g.index)
	}
	if g.limitedIndex >= 0 {
		c.limitedGroups.Remove(g.limitedIndex)
	}
	g.index = -1
	g.limitedIndex = -1

	edit()

	if g.Held != "" || g.Len() == 0 {
		return
	}
	c.groups.Push(g)
	if len(g.byLimit) > 0 {
		c.limitedGroups.Push((*limitedGroup[W, S])(g))
	}
}

// AddToGroup is Add for a line that tells users apart. A new group has the zero Standing.
// The line is out of order until Sort.
func (l *Line[W, S]) AddToGroup(item *Item[W, S], shape []byte, user string) {
	c := l.class(item, shape, true)
	g := c.byUser[user]
	if g == nil {
		g = &Group[W, S]{Class: c, user: user, index: -1, limitedIndex: -1}
		c.byUser[user] = g
	}
	c.size++
	item.Class = c
	item.Group = g
	item.Standing = &g.Standing
	g.change(func() { g.add(item) })
	l.markUnsorted(c)
}

func (l *Line[W, S]) removeFromGroup(item *Item[W, S]) {
	g, c := item.Group, item.Class
	g.change(func() { g.remove(item) })
	c.size--
	item.Class = nil
	item.Group = nil
	item.Standing = nil

	if g.Len() == 0 {
		delete(c.byUser, g.user)
	}
	if len(c.byUser) == 0 {
		delete(l.classes, c.key)
	}
	if len(c.groups) == 0 && c.placed { // at once, so that no place is ever without a member
		l.detach(c)
		c.placed = false
	}
	l.markUnsorted(c)
}

// SetStanding moves a group within its class, or out of the line if it is Held. The line is out of order until Sort.
func (l *Line[W, S]) SetStanding(g *Group[W, S], standing Standing) {
	if g.Standing != standing {
		g.change(func() { g.Standing = standing })
		l.markUnsorted(g.Class)
	}
}

func (l *Line[W, S]) markUnsorted(c *Class[W, S]) {
	if len(c.byUser) == 0 { // an engine that never sorts must not keep it
		l.unsorted = slices.DeleteFunc(l.unsorted, func(other *Class[W, S]) bool { return other == c })
		return
	}
	if !c.unsorted {
		c.unsorted = true
		l.unsorted = append(l.unsorted, c)
	}
}

// Sort gives each class whose groups have changed its place, and reports whether there were any.
//
// Such a class is unparked if it has another first member, who may have other victims. Many changes cost one sort,
// where moving each class by itself would be quadratic for a user with many shapes.
func (l *Line[W, S]) Sort() (changed bool) {
	if len(l.unsorted) == 0 {
		return false
	}
	for _, c := range l.unsorted {
		if !c.placed && len(c.groups) > 0 {
			c.placed = true
			l.places = append(l.places, Place[W, S]{Class: c})
		}
	}

	places := l.places[:0]
	l.parked = 0
	for _, p := range l.places {
		if p.Class.unsorted && !p.followGroups() {
			continue
		}
		if l.isParked(&p) {
			l.parked++
		}
		places = append(places, p)
	}
	clear(l.places[len(places):])
	l.places = places

	for _, c := range l.unsorted {
		c.unsorted = false
	}
	clear(l.unsorted)
	l.unsorted = l.unsorted[:0]
	l.Reorder()
	return true
}

// followGroups makes a place that of its class's first group. It returns false if all are held.
func (p *Place[W, S]) followGroups() bool {
	c := p.Class
	if len(c.groups) == 0 {
		c.placed = false
		return false
	}
	first := c.groups[0].First()
	if first.ID != c.first.ID {
		p.until = 0
	}
	p.setFirst(first)
	return true
}
