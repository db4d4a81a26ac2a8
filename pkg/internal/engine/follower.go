package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/state"
)

// minShedPause is the fewest events between two calls of shed.
const minShedPause = 1024

// shed drops what is of no more use from the lists that only a step empties. A follower takes no steps, and would
// otherwise keep every workload that it has ever seen. With a pause that grows with the state, each event pays the same.
func (e *Engine) shed() {
	e.shedIn = minShedPause + len(e.workloads) + len(e.queues) + len(e.locals)
	e.unrouted = stillWaiting(e.unrouted)
	for _, q := range e.queues {
		q.newcomers = stillWaiting(q.newcomers)
	}
	e.busy = slices.DeleteFunc(e.busy, func(t *tree) bool { return t.Stale })
	for _, t := range e.busy {
		t.claims = slices.DeleteFunc(t.claims, func(c *claim) bool { return c.State() == state.Gone })
	}
	e.touchedLocals = slices.DeleteFunc(e.touchedLocals, e.forgetLocal)
	e.touchedQueues = slices.DeleteFunc(e.touchedQueues, e.forgetQueue)
	e.entered = slices.DeleteFunc(e.entered, func(l *localQueue) bool { return e.locals[l.id] != l })
	slices.Sort(e.out.Cohorts)
	e.out.Cohorts = slices.Compact(e.out.Cohorts)
}

// stillWaiting leaves each workload of a list that waits in it once.
func stillWaiting(list []*workload) []*workload {
	listed := make(map[*workload]bool, len(list))
	return slices.DeleteFunc(list, func(w *workload) bool {
		needless := w.spec == nil || w.admission != nil || listed[w]
		listed[w] = true
		return needless
	})
}
