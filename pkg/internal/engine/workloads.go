package engine

import (
	"bytes"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/state"
)

// workload either holds an admission or waits. One that waits is in its ClusterQueue's line,
// unless it is paused, its LocalQueue leads nowhere, or it has a claim.
type workload struct {
	pending.Item[*workload, notes]
	// spec is the last event. Its Admission and Claim are superseded by the fields below.
	spec  *model.Workload
	local *localQueue
	// slot is its index in local.waiting.
	slot int

	admission *admission
	claim     *claim
	// reason is the last one reported.
	reason *model.Reason

	// These are for the rule against loops. See loops.go.
	past   *past
	served bool
	// saved is set once quota has been saved up for it. See bookings.go.
	saved bool
}

func (e *Engine) setWorkload(spec *model.Workload) {
	w := e.workloads[spec.ID]
	switch {
	case w == nil:
		w = &workload{served: spec.Admission != nil}
		w.Owner, e.workloads[spec.ID] = w, w
	case w.admission != nil && w.keepsReservation(spec):
		if !w.admission.holdsTheSame(spec.Admission) {
			e.resize(w, spec.Admission)
		}
		w.spec, w.Limit = spec, spec.Limit
		e.setProgress(w, spec.Admission)
		return
	case w.admission == nil && e.waitsTheSame(w, spec):
		w.spec = spec
		e.setClaim(w, spec.Claim)
		return
	default:
		// The release of a victim is the engine's own doing. Anything else is news.
		if a := w.admission; a == nil || a.State() != state.Stopping || spec.Admission != nil {
			e.outsideChange(w.queue())
		} else {
			a.queue.returned = true
		}
		e.withdraw(w)
	}
	w.spec, w.local = spec, e.localQueue(spec.Queue)
	w.Rank, w.Limit = pending.Rank{Priority: spec.Priority, QueuedAt: spec.QueuedAt, ID: spec.ID}, spec.Limit
	if spec.Admission != nil {
		e.hold(w, spec.Admission)
		e.wake(w.admission.queue.tree)
		return
	}
	e.wait(w)
	e.setClaim(w, spec.Claim)
}

func (e *Engine) deleteWorkload(id model.WorkloadID) {
	w := e.workloads[id]
	if w == nil {
		return
	}
	if w.admission != nil {
		e.outsideChange(w.admission.queue)
	} else if q := w.local.path.into; q != nil && q.strict() { // it may have cost another its turn, and so its claim
		e.outsideChange(q)
	}
	e.withdraw(w)
	w.spec, w.past = nil, nil
	delete(e.workloads, id)
}

// queue returns the ClusterQueue in which the workload holds quota or waits, or nil.
func (w *workload) queue() *clusterQueue {
	if w.admission != nil {
		return w.admission.queue
	}
	return w.local.queue
}

func (w *workload) ranksTheSame(spec *model.Workload) bool {
	return w.spec.Queue == spec.Queue && w.Priority == spec.Priority && w.QueuedAt == spec.QueuedAt
}

func (e *Engine) waitsTheSame(w *workload, spec *model.Workload) bool {
	if spec.Admission != nil || !w.ranksTheSame(spec) || w.spec.Paused != spec.Paused || w.Limit != spec.Limit || w.spec.Grace != spec.Grace {
		return false
	}
	e.shape = pending.AppendShape(e.shape[:0], w.spec.PodSets)
	old := len(e.shape)
	e.shape = pending.AppendShape(e.shape, spec.PodSets)
	return bytes.Equal(e.shape[:old], e.shape[old:])
}

// withdraw takes back all that a workload holds, claims or waits for.
func (e *Engine) withdraw(w *workload) {
	a := w.admission
	if a == nil {
		if c := w.claim; c != nil { // it does not rejoin the line, which would unpark its class
			e.unclaim(c)
			e.wake(c.queue.tree)
		}
		e.stopWaiting(w)
		return
	}
	e.count(w, (*state.Tally).Sub, -1)
	a.Become(state.Gone)
	w.admission = nil
	e.wake(a.queue.tree)
}

func (e *Engine) wait(w *workload) {
	l := w.local
	w.slot, l.waiting = len(l.waiting), append(l.waiting, w)
	e.touchWaiting(l)
	e.enqueue(w)
}

func (e *Engine) stopWaiting(w *workload) {
	e.dequeue(w)
	l, last := w.local, len(w.local.waiting)-1
	l.waiting[w.slot], l.waiting[last].slot = l.waiting[last], w.slot
	l.waiting[last], l.waiting = nil, l.waiting[:last]
	e.touchWaiting(l)
}

// enqueue puts a waiting workload in line, if it belongs there, and has its reason looked at.
func (e *Engine) enqueue(w *workload) {
	p := &w.local.path
	if w.Account = nil; p.byUsage {
		w.Account = &w.local.account
	}
	switch {
	case w.spec.Paused:
		w.reason = nil
	case p.into == nil:
		e.unrouted = append(e.unrouted, w)
	case w.claim == nil:
		e.shape = pending.AppendShape(e.shape[:0], w.spec.PodSets)
		p.into.line.Add(&w.Item, e.shape)
		p.into.newcomers = append(p.into.newcomers, w)
		e.activate(p.into)
	}
}

func (e *Engine) dequeue(w *workload) {
	if w.Class != nil {
		q := w.local.path.into
		q.line.Remove(&w.Item)
		e.activate(q)
	}
}
