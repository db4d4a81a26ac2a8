package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Reason returns the reason last reported for a waiting workload, with its amounts as they are now.
// Unlike Explain, it costs the same however many wait.
func (e *Engine) Reason(id model.WorkloadID) *model.Reason {
	e.refresh()
	w := e.workloads[id]
	switch {
	case w == nil || w.reason == nil || w.admission != nil || w.spec.Paused:
		return nil
	case w.local.path.into == nil:
		return new(w.local.path.barrier)
	case w.claim != nil || w.queue().tree.busy: // the cause may be about to change
		return w.reason
	case w.reason.Cause == model.Booked || w.reason.Cause == model.SavingUp: // these are reported anew when they change
		return w.reason
	}
	e.changing++
	reason := e.compose(w, w.reason.Cause)
	e.changing--
	return reason
}

// Awaiting returns the workload whose claim waits for a victim's quota, or "".
func (e *Engine) Awaiting(victim model.WorkloadID) model.WorkloadID {
	e.refresh()
	if w := e.workloads[victim]; w != nil && w.admission != nil && w.admission.awaited && w.admission.queue.tree != nil {
		for _, c := range w.admission.queue.tree.claims {
			if c.State() == state.Claiming && slices.Contains(c.victims, w.admission) {
				return c.owner.ID
			}
		}
	}
	return ""
}

// Order returns the workloads that wait in a ClusterQueue, first in line first.
func (e *Engine) Order(clusterQueue string) []model.WorkloadID {
	e.refresh()
	q := e.queues[clusterQueue]
	if q == nil {
		return nil
	}
	var waiting []*workload
	for _, l := range q.locals {
		if !l.spec.Stopped {
			waiting = append(waiting, l.waiting...)
		}
	}
	slices.SortFunc(waiting, func(a, b *workload) int { return a.Compare(&b.Rank) })
	ids := make([]model.WorkloadID, len(waiting))
	for i, w := range waiting {
		ids[i] = w.ID
	}
	return ids
}

// CohortQuota returns a cohort's own quota and what its members lend it.
func (e *Engine) CohortQuota(name string) []model.Charge {
	e.refresh()
	n := e.cache.Cohort(name)
	if n == nil {
		return nil
	}
	quotas := make([]model.Charge, len(n.Tree.Pairs))
	for column, pair := range n.Tree.Pairs {
		quotas[column] = model.Charge{Flavor: pair.Flavor, Resource: pair.Resource, Amount: n.Quota(column)}
	}
	return quotas
}

// PastUsage returns the figure by which admission fair sharing orders a LocalQueue.
func (e *Engine) PastUsage(id model.LocalQueueID) float64 {
	e.refresh()
	if l := e.locals[id]; l != nil {
		return l.account.Usage()
	}
	return 0
}
