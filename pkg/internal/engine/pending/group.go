package pending

import (
	"slices"
	"sort"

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
	// queuedAt copies that of the first member.
	queuedAt model.Time
	user     string
	// Its places in Class.groups and Class.limitedGroups, or -1. The first is allocated apart, among those of other
	// groups, so that a move in that heap visits none of the groups that it passes.
	index        *int32
	limitedIndex int
}

// Len returns the number of members.
func (g *Group[W, S]) Len() int { return len(g.byTime) }

// First returns the oldest member. There must be one.
func (g *Group[W, S]) First() *Item[W, S] { return g.byTime[0].Item }

// Members returns the members, the first in front and the rest in no order.
func (g *Group[W, S]) Members() []Member[W, S] { return g.byTime }

// Older reports whether the group's first member is older than another's.
func (g *Group[W, S]) Older(other *Group[W, S]) bool {
	if g.queuedAt != other.queuedAt {
		return g.queuedAt < other.queuedAt
	}
	return g.First().ID < other.First().ID
}

// rankedGroup is a Group in its class. With the keys beside it, ordering thousands of groups visits none of them.
type rankedGroup[W, S any] struct {
	share, size float64
	since       model.Time
	group       *Group[W, S]
	index       *int32
}

func (g *Group[W, S]) ranked() rankedGroup[W, S] {
	return rankedGroup[W, S]{g.Share, g.Size, max(g.Since, g.queuedAt), g, g.index}
}

// Before implements Ordered. It is Rank.Precedes for groups that share an account and a priority.
func (r rankedGroup[W, S]) Before(other rankedGroup[W, S]) bool {
	switch {
	case r.share != other.share:
		return r.share < other.share
	case r.size != other.size:
		return r.size < other.size
	case r.since != other.since:
		return r.since < other.since
	}
	return r.group.Older(other.group)
}

// Moved implements Ordered.
func (r rankedGroup[W, S]) Moved(index int) { *r.index = int32(index) } //nolint:gosec // memory runs out first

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

// reposition follows each change to a group. It is in its class's heaps unless it is held or empty.
func (g *Group[W, S]) reposition() {
	c := g.Class
	inLine := g.Held == "" && g.Len() > 0
	switch index := int(*g.index); {
	case inLine && index >= 0:
		c.groups[index] = g.ranked()
		c.groups.Fix(index)
	case inLine:
		c.groups.Push(g.ranked())
	case index >= 0:
		c.groups.Remove(index)
		*g.index = -1
	}

	limited := inLine && len(g.byLimit) > 0
	switch {
	case limited && g.limitedIndex >= 0:
		c.limitedGroups.Fix(g.limitedIndex)
	case limited:
		c.limitedGroups.Push((*limitedGroup[W, S])(g))
	case g.limitedIndex >= 0:
		c.limitedGroups.Remove(g.limitedIndex)
		g.limitedIndex = -1
	}
}

// AddToGroup is Add for a line that tells users apart. A new group has the zero Standing.
// The line is out of order until Sort.
func (l *Line[W, S]) AddToGroup(item *Item[W, S], shape []byte, user string) {
	c := l.class(item, shape, true)
	g := c.byUser[user]
	if g == nil {
		g = &Group[W, S]{Class: c, user: user, index: new(int32(-1)), limitedIndex: -1}
		c.byUser[user] = g
	}
	c.size++
	item.Class = c
	item.Group = g
	item.Standing = &g.Standing
	g.add(item)
	g.queuedAt = g.byTime[0].queuedAt
	g.reposition()
	l.markUnsorted(c)
}

func (l *Line[W, S]) removeFromGroup(item *Item[W, S]) {
	g, c := item.Group, item.Class
	g.remove(item)
	if g.Len() > 0 {
		g.queuedAt = g.byTime[0].queuedAt
	}
	g.reposition()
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
		g.Standing = standing
		g.reposition()
		l.markUnsorted(g.Class)
	}
}

// HeldGroups returns the groups that are kept out of the line, oldest first.
func (l *Line[W, S]) HeldGroups() (held []*Group[W, S]) {
	for _, c := range l.classes {
		for _, g := range c.byUser {
			if g.Held != "" {
				held = append(held, g)
			}
		}
	}
	sort.Slice(held, func(i, j int) bool { return held[i].Older(held[j]) })
	return held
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
	first := c.groups[0].group.First()
	if first.ID != c.first.ID {
		p.until = 0
	}
	p.setFirst(first)
	return true
}
