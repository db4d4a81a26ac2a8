package queues

import (
	"allot.dev/allot/pkg/internal/engine/looprule"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Namespaces returns the namespaces as events, in no order.
func (s *Set) Namespaces() (events []model.Event) {
	for name, ns := range s.namespaces {
		events = append(events, &model.Namespace{Name: name, Labels: ns.labels})
	}
	return events
}

// Namespace returns the LocalQueue's as an event.
func (l *LocalQueue) Namespace() *model.Namespace {
	return &model.Namespace{Name: l.ID.Namespace, Labels: l.namespace.labels}
}

// CopyMemory gives the workloads of a set that was made from another's events what that one knows beyond its events.
func (s *Set) CopyMemory(from *Set) {
	past := func(id model.WorkloadID) *looprule.Past {
		if w := s.workloads[id]; w != nil {
			return w.ownPast()
		}
		return nil
	}
	queue := func(name string) *looprule.Queue { return &s.clusterQueue(name).loops }

	for id, w := range s.workloads {
		original := from.workloads[id]
		w.Marks = original.Marks
		w.served = original.served
		if c := original.Claim; c != nil && c.expires != 0 {
			s.expireAt(w.Claim, c.expires)
		}
		if original.past != nil {
			s.loops.Copy(w.ownPast(), original.past, past, queue)
		}
	}
}
