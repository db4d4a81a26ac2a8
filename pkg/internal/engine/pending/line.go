package pending

import (
	"iter"
	"maps"
	"slices"
	"sort"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Line is the waiting workloads of one ClusterQueue. The zero value is empty.
//
// Every finish has all its classes tried again, in order. So they are kept sorted, where a heap
// would be taken apart and put together each time, and neither parking nor waking moves any.
type Line[W, S any] struct {
	places []Place[W, S]
	// parked counts the parked classes. All before places[next] are.
	parked, next int
	wakes        uint64
	classes      map[classKey]*Class[W, S]
	// unsorted lists the classes whose groups have changed since the last Sort.
	unsorted []*Class[W, S]
}

// Place is a class's place in line. It has enough to pass over the class without a visit to its memory.
type Place[W, S any] struct {
	Class *Class[W, S]
	// These are those of its first member.
	Priority, boost int32
	QueuedAt        model.Time
	// Use is the caller's note of what a member would take, or nil.
	Use *quota.Use
	// until is the number of the wake that ends its parking, so a wake need visit no place.
	until uint64
}

// setFirst notes who is first in the place's class.
func (p *Place[W, S]) setFirst(item *Item[W, S]) {
	p.Class.first = item.Rank
	p.Class.owner = item.Owner
	p.Priority = item.Priority
	p.boost = item.Boost
	p.QueuedAt = item.QueuedAt
}

// class returns the class that an item belongs in, which may be new.
func (l *Line[W, S]) class(item *Item[W, S], shape []byte, grouped bool) *Class[W, S] {
	// The key is spelt out twice, because a lookup with a literal key does not copy the shape.
	if c := l.classes[classKey{string(shape), item.Priority, item.Boost, item.Account, grouped}]; c != nil {
		return c
	}
	c := &Class[W, S]{key: classKey{string(shape), item.Priority, item.Boost, item.Account, grouped}}
	if grouped {
		c.byUser = map[string]*Group[W, S]{}
	}
	if l.classes == nil {
		l.classes = map[classKey]*Class[W, S]{}
	}
	l.classes[c.key] = c
	return c
}

// Add puts an item, whose rank is set, in line. Its class stays parked, unless the item
// is its new first: an older workload may have victims that a newer one has not.
func (l *Line[W, S]) Add(item *Item[W, S], shape []byte) {
	c := l.class(item, shape, false)
	item.Class = c
	c.add(item)
	if len(c.byTime) == 1 {
		l.attach(Place[W, S]{Class: c})
	} else if item.index == 0 {
		old := l.detach(c)
		l.attach(Place[W, S]{Class: c, Use: old.Use})
	}
}

// Remove takes an item out of line. If it was in a Group, the line is out of order until Sort.
func (l *Line[W, S]) Remove(item *Item[W, S]) {
	if item.Group != nil {
		l.removeFromGroup(item)
		return
	}
	c, wasFirst := item.Class, item.index == 0
	item.Class = nil
	c.remove(item)
	if !wasFirst {
		return
	}

	p := l.detach(c)
	if len(c.byTime) > 0 {
		l.attach(p)
	} else {
		delete(l.classes, c.key)
	}
}

// attach puts a class without groups where its first item belongs.
func (l *Line[W, S]) attach(p Place[W, S]) {
	c := p.Class
	p.setFirst(c.byTime[0].Item)

	i := sort.Search(len(l.places), func(i int) bool {
		other := &l.places[i]
		if c.first.Account != nil || other.QueuedAt == p.QueuedAt || other.boost != p.boost {
			return c.first.Precedes(&other.Class.first)
		}
		return p.Priority > other.Priority || p.Priority == other.Priority && p.QueuedAt < other.QueuedAt
	})
	l.places = slices.Insert(l.places, i, p)

	if !l.isParked(&p) {
		l.next = min(l.next, i)
		return
	}
	l.parked++
	if i <= l.next {
		l.next++
	}
}

func (l *Line[W, S]) detach(c *Class[W, S]) Place[W, S] {
	i := l.index(c)
	p := l.places[i]
	l.places = slices.Delete(l.places, i, i+1)
	if i < l.next {
		l.next--
	}
	if l.isParked(&p) {
		l.parked--
	}
	return p
}

func (l *Line[W, S]) isParked(p *Place[W, S]) bool { return p.until > l.wakes }

func (l *Line[W, S]) index(c *Class[W, S]) int {
	if l.next < len(l.places) && l.places[l.next].Class == c {
		return l.next
	}
	return slices.IndexFunc(l.places, func(p Place[W, S]) bool { return p.Class == c })
}

// Place returns the place of a class in the line. Like Places and Head, the result holds until an item comes or goes.
func (l *Line[W, S]) Place(c *Class[W, S]) *Place[W, S] { return &l.places[l.index(c)] }

// Places returns every place in order, parked or not.
func (l *Line[W, S]) Places() []Place[W, S] { return l.places }

// Classes yields every class, even those whose groups are all held, in no order.
func (l *Line[W, S]) Classes() iter.Seq[*Class[W, S]] { return maps.Values(l.classes) }

// Ready reports whether any class is not parked.
func (l *Line[W, S]) Ready() bool { return l.parked < len(l.places) }

// Head returns the first place that is not parked. The line must be Ready.
func (l *Line[W, S]) Head() *Place[W, S] {
	for l.isParked(&l.places[l.next]) {
		l.next++
	}
	return &l.places[l.next]
}

// Park passes over a class until Wake.
func (l *Line[W, S]) Park(p *Place[W, S]) {
	if !l.isParked(p) {
		p.until = l.wakes + 1
		l.parked++
	}
	if !l.Ready() {
		l.next = len(l.places)
	}
}

// Wake ends all parking, and reports whether there was any.
func (l *Line[W, S]) Wake() bool {
	woke := l.parked > 0
	l.wakes++
	l.parked = 0
	l.next = 0
	return woke
}

// ForgetUses clears the Use of every place.
func (l *Line[W, S]) ForgetUses() {
	for i := range l.places {
		l.places[i].Use = nil
	}
}

// Reorder must follow any change to the accounts in the line, or to their usage.
func (l *Line[W, S]) Reorder() {
	slices.SortFunc(l.places, func(a, b Place[W, S]) int { return a.Class.first.Compare(&b.Class.first) })
	l.next = 0
}
