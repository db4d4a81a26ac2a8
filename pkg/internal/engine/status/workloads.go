package status

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Order returns the workloads that wait in a ClusterQueue, first in line first.
func (r Reader) Order(clusterQueue string) []model.WorkloadID {
	r.set.Refresh()
	q := r.set.ClusterQueue(clusterQueue)
	if q == nil {
		return nil
	}
	r.set.PreviewOrder(q)

	var waiting []*queues.Workload
	for _, l := range q.LocalQueues {
		if !l.Spec.Stopped {
			waiting = append(waiting, l.Waiting...)
		}
	}
	slices.SortFunc(waiting, func(a, b *queues.Workload) int { return a.Compare(&b.Rank) })

	ids := make([]model.WorkloadID, len(waiting))
	for i, w := range waiting {
		ids[i] = w.ID
	}
	return ids
}

// Awaiting returns the workload whose claim waits for a victim's quota, or "".
func (r Reader) Awaiting(victim model.WorkloadID) model.WorkloadID {
	r.set.Refresh()
	w := r.set.Workload(victim)
	if w == nil || w.Admission == nil {
		return ""
	}
	if c := w.Admission.AwaitedBy(); c != nil {
		return c.Claimant.ID
	}
	return ""
}

// Holders lists the workloads that have an admission or a claim. Stray pods are none.
func (r Reader) Holders() (ids []model.WorkloadID) {
	for w := range r.set.Workloads() {
		if w.Claim != nil || w.Admission != nil && !w.Admission.Stray {
			ids = append(ids, w.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// Charges reports whether the engine charges a workload just what its Admission or Claim says, or nothing if it has
// neither.
func (r Reader) Charges(spec *model.Workload) bool {
	var h *state.Holder
	if w := r.set.Workload(spec.ID); w != nil {
		h = w.Holder()
	}
	holds := func(queue string, charges []model.Charge) bool {
		return h.Queue.Name == queue && slices.Equal(queues.Sum(h.Charges), queues.Sum(charges))
	}
	switch a, c := spec.Admission, spec.Claim; {
	case h == nil:
		return a == nil && c == nil
	case a != nil:
		return h.State() != state.Claiming && holds(a.ClusterQueue, queues.ChargesOf(a.PodSets))
	case c != nil:
		return h.State() == state.Claiming && holds(c.ClusterQueue, c.Charges)
	}
	return false
}
