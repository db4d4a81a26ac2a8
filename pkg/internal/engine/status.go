package engine

import (
	"fmt"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// ClusterQueueStatus returns the state of a ClusterQueue, if it exists.
func (e *Engine) ClusterQueueStatus(name string) (model.QueueStatus, bool) {
	e.refresh()
	q := e.queues[name]
	if q == nil || q.Spec == nil {
		return model.QueueStatus{}, false
	}
	status := model.QueueStatus{
		Inactive: q.Inactive, Reserving: q.Tally.Reserving - q.Tally.Strays, Admitted: q.Tally.Admitted - q.Tally.Strays,
		Usage: q.Tally.Usage(q.Spec.Groups), Share: e.share(q.Node),
	}
	for _, l := range q.locals {
		if !l.spec.Stopped {
			status.Pending += l.pending()
		}
	}
	for i := range status.Usage {
		if u := &status.Usage[i]; q.Spec.Cohort != "" {
			column, _ := q.tree.Column(quota.Pair{Flavor: u.Flavor, Resource: u.Resource})
			u.ReservedBorrowed, u.AdmittedBorrowed = u.Reserved.Above(q.Node.Quota(column)), u.Admitted.Above(q.Node.Quota(column))
		}
	}
	return status, true
}

// LocalQueueStatus returns the state of a LocalQueue, if it exists.
func (e *Engine) LocalQueueStatus(id model.LocalQueueID) (model.QueueStatus, bool) {
	e.refresh()
	l := e.locals[id]
	if l == nil || l.spec == nil {
		return model.QueueStatus{}, false
	}
	status := model.QueueStatus{
		Pending: l.pending(), History: l.account.History,
		Reserving: l.tally.Reserving - l.tally.Strays, Admitted: l.tally.Admitted - l.tally.Strays,
	}
	q := l.queue
	if q.Spec != nil {
		status.Usage = l.tally.Usage(q.Spec.Groups)
	}
	switch {
	case l.spec.Stopped:
		status.Inactive = &model.Problem{Reason: "Stopped", Message: "it is stopped; set its stopPolicy to None"}
	case q.Spec == nil:
		status.Inactive = &model.Problem{Reason: "ClusterQueueDoesNotExist", Message: fmt.Sprintf("ClusterQueue %q does not exist", q.Name)}
	case q.Inactive != nil:
		status.Inactive = &model.Problem{Reason: "ClusterQueueIsInactive", Message: l.path.barrier.Message}
	}
	return status, true
}

func (l *localQueue) pending() int32 { return int32(len(l.waiting)) } //nolint:gosec // memory runs out first

// CohortShare returns a cohort's weighted share. It is nil without fair sharing, and for a cohort that is in no tree.
func (e *Engine) CohortShare(name string) *model.Share {
	e.refresh()
	if n := e.cache.Cohort(name); n != nil {
		return e.share(n)
	}
	return nil
}

// share measures reservations alone, as the usage beside it does.
func (e *Engine) share(n *state.Node) *model.Share {
	if len(e.options.FairSharing) == 0 {
		return nil
	}
	defer n.Tree.Undo(n.Tree.Mark())
	liftClaims(n)
	share := n.Share(quota.Held)
	ceiling, value := share.Report()
	return &model.Share{Ceiling: ceiling, Value: value}
}

func liftClaims(n *state.Node) {
	for _, child := range n.Children {
		liftClaims(child)
	}
	if n.Queue != nil {
		for _, h := range n.Queue.Claims {
			n.TrySub(quota.Held, h.Kept())
		}
	}
}

func (e *Engine) touchQueue(q *clusterQueue) {
	if !q.touched {
		q.touched, e.touchedQueues = true, append(e.touchedQueues, q)
	}
}

func (e *Engine) touchLocal(l *localQueue) {
	if !l.touched {
		l.touched, e.touchedLocals = true, append(e.touchedLocals, l)
	}
}

func (e *Engine) touchWaiting(l *localQueue) {
	if e.touchLocal(l); l.queue != nil {
		e.touchQueue(l.queue)
	}
}

// reportTouched lists the objects whose status may have changed, and forgets missing ones that nothing refers to.
func (e *Engine) reportTouched() {
	for _, l := range e.touchedLocals {
		if l.touched = false; l.spec != nil {
			e.out.LocalQueues = append(e.out.LocalQueues, l.id)
		}
		e.forgetLocal(l)
	}
	for _, q := range e.touchedQueues {
		if q.touched = false; q.Spec != nil {
			e.out.ClusterQueues = append(e.out.ClusterQueues, q.Name)
		}
		e.forgetQueue(q)
		for n := q.Node.Parent; n != nil && len(e.options.FairSharing) > 0; n = n.Parent {
			e.out.Cohorts = append(e.out.Cohorts, n.Name)
		}
	}
	slices.Sort(e.out.Cohorts)
	e.out.Cohorts = slices.Compact(e.out.Cohorts)
	e.touchedLocals, e.touchedQueues = e.touchedLocals[:0], e.touchedQueues[:0]
}

// forgetLocal drops a LocalQueue if it is missing and has no workloads, and reports whether it did.
func (e *Engine) forgetLocal(l *localQueue) bool {
	if l.spec != nil || len(l.waiting) > 0 || l.tally.Reserving > 0 {
		return false
	}
	l.namespace.locals = without(l.namespace.locals, l)
	delete(e.locals, l.id)
	e.forgetNamespace(l.id.Namespace)
	return true
}

// forgetQueue drops a ClusterQueue if it is missing and nothing refers to it, and reports whether it did.
func (e *Engine) forgetQueue(q *clusterQueue) bool {
	if len(q.locals) > 0 || !e.cache.Forget(q.Queue) {
		return false
	}
	delete(e.queues, q.Name)
	return true
}
