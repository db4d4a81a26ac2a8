package forecast

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

// copy gives the empty engine the settings, and the workloads of one tree and of those that it shares nodes with.
// It sends events, as a restart would, so no part of the engine needs code to clone itself.
func (f *future) copy(present Present, t *queues.Tree) {
	trees := []*queues.Tree{t}
	events := slices.Concat(present.Queues.Cache.Events(), present.Queues.Namespaces())
	if t.Places {
		trees = present.Queues.Agenda.Placing()
		events = append(events, present.Queues.Cache.Nodes.Events()...)
	}
	for _, tree := range trees {
		for _, q := range tree.Queues {
			events = append(events, queueEvents(present, q)...)
		}
	}
	for _, event := range events {
		f.Queues.Apply(event)
	}

	byID := func(a, b *queues.Workload) int { return cmp.Compare(a.ID, b.ID) }
	for _, w := range slices.SortedFunc(present.Queues.Workloads(), byID) {
		if q := w.ClusterQueue(); q != nil && (q.Tree == t || t.Places && q.Tree.Places) {
			f.set(asEvent(w, f.now), nil)
		}
	}
	f.Queues.Refresh()
	f.Queues.CopyMemory(present.Queues)
}

// queueEvents returns a ClusterQueue, its policy and its LocalQueues, with their usage as it is now.
func queueEvents(present Present, q *queues.ClusterQueue) (events []model.Event) {
	if q.Spec != nil {
		policy := q.Policy
		policy.ClusterQueue = q.Name
		policy.Budgets = present.Budgets(q)
		events = append(events, q.Spec, &policy)
	}
	for _, l := range q.LocalQueues {
		spec := *l.Spec
		spec.History = l.History
		events = append(events, &spec)
	}
	return events
}

// asEvent returns a workload with the engine's decisions applied, and running if it holds quota.
func asEvent(w *queues.Workload, now model.Time) *model.Workload {
	spec := *w.Spec
	spec.Admission = nil
	spec.Claim = nil
	if c := w.Claim; c != nil {
		spec.Claim = &model.Claim{ClusterQueue: c.ClusterQueue.Name, Charges: c.Charges, Since: c.At}
	}
	if a := w.Admission; a != nil {
		spec.LostTurn = false
		spec.Admission = &model.Admission{
			ClusterQueue: a.ClusterQueue.Name, PodSets: a.PodSets, At: a.At, Started: min(a.Started, now),
			Admitted: true, PodsReady: true, Evicted: a.State() == state.Stopping, Stray: a.Stray,
		}
	}
	return &spec
}
