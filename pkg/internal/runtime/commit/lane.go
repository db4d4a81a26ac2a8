package commit

import (
	"container/list"
	"slices"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// flow is the writes to one kind in one namespace. That is what a webhook selects, so if one hangs, all may.
type flow struct {
	table     store.Objects
	namespace string
}

func (w *Write) flow() flow { return flow{w.Table, w.Subject().GetNamespace()} }

// entry is a write that waits.
type entry struct {
	write  Write
	author *Author // nil for an Event
	// element is its place in list.
	list    *list.List
	element *list.Element
}

func (e *entry) join(l *list.List) {
	e.list = l
	e.element = l.PushBack(e)
}

func (e *entry) leave() { e.list.Remove(e.element) }

func first(l *list.List) *entry {
	if l.Len() == 0 {
		return nil
	}
	return l.Front().Value.(*entry)
}

// lane is the writes of one urgency, oldest first. With a plain queue, a flow that has no room in flight would block
// all behind it. So its writes move to a backlog when they reach the front, and go first once it has room again.
type lane struct {
	line list.List
	// Every entry of a backlog is older than any in line.
	backlogs []*backlog
}

// backlog is the writes of one flow that have had their turn, and found no room.
type backlog struct {
	flow    flow
	entries list.List
}

// depth counts the writes that wait. If leaveOut is not nil, it skips the backlogs of the flows for which that is true.
func (l *lane) depth(leaveOut func(flow) bool) int {
	depth := l.line.Len()
	for _, b := range l.backlogs {
		if leaveOut == nil || !leaveOut(b.flow) {
			depth += b.entries.Len()
		}
	}
	return depth
}

// take removes the next write whose flow has room, or returns nil.
func (l *lane) take(hasRoom func(flow) bool) *entry {
	l.backlogs = slices.DeleteFunc(l.backlogs, func(b *backlog) bool { return b.entries.Len() == 0 })
	for _, b := range l.backlogs {
		if hasRoom(b.flow) {
			e := first(&b.entries)
			e.leave()
			return e
		}
	}

	for e := first(&l.line); e != nil; e = first(&l.line) {
		e.leave()
		if hasRoom(e.write.flow()) {
			return e
		}
		e.join(l.backlogOf(e.write.flow()))
	}
	return nil
}

func (l *lane) backlogOf(f flow) *list.List {
	for _, b := range l.backlogs {
		if b.flow == f {
			return &b.entries
		}
	}
	b := &backlog{flow: f}
	l.backlogs = append(l.backlogs, b)
	return &b.entries
}
