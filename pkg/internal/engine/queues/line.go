package queues

import "allot.dev/allot/pkg/internal/engine/pending"

// Enqueue puts a waiting workload that is in no line into its own, if it belongs there, and has its reason looked at.
func (s *Set) Enqueue(w *Workload) {
	route := &w.LocalQueue.Route
	w.Account = route.Account
	if w.Claim == nil {
		w.Standing = nil
	}
	switch q := route.Into; {
	case w.Spec.Paused:
		w.Reason = nil
	case q == nil:
		s.unrouted = append(s.unrouted, w)
	case w.Claim == nil:
		w.Boost = s.Policies.boost(w, q)
		s.shape = pending.AppendShape(s.shape[:0], w.Spec.PodSets)
		if w.Spec.PreemptionGated { // a class fails as one, and those without a gate would not
			s.shape = append(s.shape, 1)
		}
		s.addToLine(w, q, s.shape)
		q.Review.Workloads = append(q.Review.Workloads, w)
		s.Agenda.activate(q)
	}
}

func (s *Set) dequeue(w *Workload) {
	if w.Class != nil {
		q := w.LocalQueue.Route.Into
		s.removeFromLine(w, q)
		w.Boost = 0
		w.isolated = false
		s.Agenda.activate(q)
	}
}

func (s *Set) addToLine(w *Workload, q *ClusterQueue, shape []byte) {
	if w.LocalQueue.Route.Grouped {
		q.Line.AddToGroup(&w.Item, shape, w.Spec.User)
		q.NeedsSorting()
	} else {
		q.Line.Add(&w.Item, shape)
	}
	for _, o := range s.Policies.observersOf(q) {
		o.Enqueued(w, q)
	}
}

func (s *Set) removeFromLine(w *Workload, q *ClusterQueue) {
	for _, o := range s.Policies.observersOf(q) {
		o.Dequeued(w, q)
	}
	if w.Group != nil {
		q.NeedsSorting()
	}
	q.Line.Remove(&w.Item)
}

// Isolate moves a workload of a line to a class of its own, so that it can be parked without its classmates.
func (s *Set) Isolate(w *Workload, q *ClusterQueue) *Class {
	if w.isolated { // moving it again would be news to the policies, which would have it tried again, without end
		return w.Class
	}
	w.isolated = true
	s.removeFromLine(w, q)
	s.addToLine(w, q, []byte("\x01"+w.ID)) // no real shape starts with this byte
	q.Line.Sort()
	return w.Class
}

// Requeue finds a workload its place anew, in the line that it is in.
func (s *Set) Requeue(w *Workload) {
	s.dequeue(w)
	s.Enqueue(w)
}

// Reorder sorts a queue's line again after the usage of one of its accounts has changed.
func (s *Set) Reorder(q *ClusterQueue) {
	q.Line.Reorder()
	s.Agenda.activate(q)
	if len(q.Claims) > 0 { // who precedes a claimant may have changed
		s.Agenda.Wake(q.Tree)
	}
}

// SetStanding is for a Grouping. The members hear of it if they are held, or cease to be.
func (q *ClusterQueue) SetStanding(g *Group, standing pending.Standing) {
	if standing.Held != g.Held {
		q.reviewGroup(g)
	}
	q.Line.SetStanding(g, standing)
}

// NeedsSorting has the Grouping of a queue updated before its tree's next round.
func (q *ClusterQueue) NeedsSorting() {
	if !q.unsorted {
		q.unsorted = true
		q.Tree.unsorted = append(q.Tree.unsorted, q)
	}
}

// SortLines brings the lines that have groups into order. Doing so at each change would be wasted on a burst of events.
func (s *Set) SortLines(t *Tree) {
	for _, q := range t.unsorted {
		q.unsorted = false
		s.sortLine(q, false)
	}
	t.unsorted = t.unsorted[:0]
}

// PreviewOrder is SortLines for a question about one queue, between steps.
func (s *Set) PreviewOrder(q *ClusterQueue) {
	if q.unsorted {
		s.sortLine(q, true)
	}
}

func (s *Set) sortLine(q *ClusterQueue, preview bool) {
	if q.Grouping == nil {
		return
	}
	q.Grouping.Update(preview)
	changed := q.Line.Sort()
	if changed {
		s.Agenda.activate(q)
	}
}
