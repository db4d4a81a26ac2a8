package explain

import (
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
)

// checkNodes says what the nodes lack for a job whose pods have not been seen to run.
func (q *explainer) checkNodes(r *rehearsal.Rehearsal, wl *kueue.Workload) {
	if q.s.Missing != "" || q.podsRun || q.s.SendsJobs(q.ClusterQueue) {
		return
	}
	inventory := r.Inventory()
	switch why := inventory.Oversized(wl); {
	case why == "" || q.Cause == model.ExceedsNodes:
	case q.Verdict == Running || q.Cause == podsNotReady:
		q.setVerdict(NotRunning, model.ExceedsNodes, "it has quota, but "+why)
	default:
		q.Nodes = append(q.Nodes, why)
	}
	for _, flavor := range q.usableFlavors(wl) {
		if outage := inventory.Outage(flavor); outage != "" {
			q.Nodes = append(q.Nodes, "in flavor "+flavor+", "+outage)
		}
	}
}

// usableFlavors returns those that the job has or, if it waits, could get.
func (q *explainer) usableFlavors(wl *kueue.Workload) []string {
	flavors := rehearsal.Flavors(wl)
	queue := snapshot.Get[*kueue.ClusterQueue](q.s, "", q.ClusterQueue)
	if len(flavors) > 0 || queue == nil {
		return flavors
	}
	for place, quota := range snapshot.Quotas(queue.Spec.ResourceGroups) {
		// Nodes that are out may be why a flavor with a topology is ruled out.
		excluded := q.Cause != model.ExceedsNodes && slices.ContainsFunc(q.Flavors, func(f Flavor) bool {
			return f.Name == place.Name && f.Excluded
		})
		if _, needed := q.Needs[quota.Name]; needed && !excluded && !slices.Contains(flavors, place.Name) {
			flavors = append(flavors, place.Name)
		}
	}
	return flavors
}
