package multicluster

import (
	"container/list"
	"time"

	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// The line wakes at most reviewBatch Workloads in each reviewInterval.
const reviewBatch, reviewInterval = 50, 100 * time.Millisecond

// line has the Workloads that wait on some clusters, and might do better on another. When room comes free anywhere,
// each of them looks again, but only so many at a time: the work is bounded however many wait, and ends when the
// clusters come to rest.
type line struct {
	// records is in the order in which they will be woken.
	records list.List
	// due is how many are still to be woken.
	due    int
	nextAt time.Time
	wake   func(store.Key)
	start  func()
}

func newLine(l *loop.Loop, wake func(store.Key)) *line {
	n := &line{wake: wake}
	tasks := l.Spawner("Line", func(store.Key) loop.Task { return n.run })
	n.start = func() { tasks.Ensure(store.Key{}) }
	return n
}

func (n *line) join(r *record) {
	if r.inLine == nil {
		r.inLine = n.records.PushBack(r)
	}
}

func (n *line) leave(r *record) {
	if r.inLine != nil {
		n.records.Remove(r.inLine)
		r.inLine = nil
	}
}

// review has every Workload in the line look at the clusters again.
func (n *line) review() {
	n.due = n.records.Len()
	if n.due > 0 {
		n.start()
	}
}

func (n *line) run(t *loop.Turn) (alive bool) {
	if !t.Reached(n.nextAt) {
		return true
	}
	n.due = min(n.due, n.records.Len())
	for range min(n.due, reviewBatch) {
		front := n.records.Front()
		n.records.MoveToBack(front)
		r, _ := front.Value.(*record)
		n.wake(r.key)
		n.due--
	}
	n.nextAt = t.Now.Add(reviewInterval)
	return n.due > 0 && !t.Reached(n.nextAt)
}
