package commit

import (
	"container/list"
	"slices"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// flow is the writes to one kind in one namespace. That is what a webhook selects, so they hang together.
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

func (e *entry) join(l *list.List) { e.list, e.element = l, l.PushBack(e) }

func (e *entry) leave() { e.list.Remove(e.element) }

func first(l *list.List) *entry {
	if l.Len() == 0 {
		return nil
	}
	return l.Front().Value.(*entry)
}

// lane is a line of writes in which those of a flow that has no room stand aside, and keep their turn.
type lane struct {
	line list.List
	// aside has entries that are older than any in line.
	aside []*backlog
}

type backlog struct {
	flow    flow
	entries list.List
}

// depth counts the writes that wait, but for those that stand aside in a flow to leave out.
func (l *lane) depth(leaveOut func(flow) bool) int {
	depth := l.line.Len()
	for _, b := range l.aside {
		if leaveOut == nil || !leaveOut(b.flow) {
			depth += b.entries.Len()
		}
	}
	return depth
}

// take removes the next write whose flow has room, or returns nil.
func (l *lane) take(hasRoom func(flow) bool) *entry {
	l.aside = slices.DeleteFunc(l.aside, func(b *backlog) bool { return b.entries.Len() == 0 })
	for _, b := range l.aside {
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
	for _, b := range l.aside {
		if b.flow == f {
			return &b.entries
		}
	}
	b := &backlog{flow: f}
	l.aside = append(l.aside, b)
	return &b.entries
}
