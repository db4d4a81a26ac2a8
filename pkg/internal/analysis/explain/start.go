package explain

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// estimateStart estimates when a waiting job will start, and what is left of the budgets that it needs.
func (q *explainer) estimateStart(r *rehearsal.Rehearsal, wl *kueue.Workload) {
	for _, b := range r.Budgets(q.ClusterQueue) {
		if needed := q.Needs[b.Resource]; !needed.IsZero() {
			q.Budgets = append(q.Budgets, usage.Describe(&b))
		}
	}
	switch estimate := r.Engine.Estimate(model.WorkloadID(wl.UID)); {
	case estimate.Start != model.Forever:
		at := estimate.Start.UTC()
		basis := "if the other jobs run to their time limits and no new one goes first"
		if q.Cause == model.BudgetSpent || q.Cause == model.VictimsProtected {
			basis = "if no other job arrives"
		}
		message := fmt.Sprintf("estimated at %s (in %s), %s", clockTime(at, q.Now), spelling.Age(q.Now, at), basis)
		q.Start = &Start{By: &metav1.Time{Time: at}, Message: message}
	case len(estimate.Unlimited) > 0:
		jobs := spelling.Count(len(estimate.Unlimited), "job")
		message := fmt.Sprintf("unknown: it waits for %s with no time limit%s",
			jobs, q.nameInNamespace(estimate.Unlimited))
		q.Start = &Start{Unlimited: len(estimate.Unlimited), Message: message}
	}
}

// clockTime spells a time in the user's zone, rounded up to a minute, and with its day unless that is today.
func clockTime(at, now time.Time) string {
	at = at.Add(time.Minute - 1).Local()
	if at.Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return at.Format("15:04 MST")
	}
	return at.Format("Mon 2 Jan 15:04 MST")
}

// nameInNamespace names those of the Workloads' jobs that share the namespace of the one asked about.
func (q *explainer) nameInNamespace(ids []model.WorkloadID) string {
	var names []string
	for _, other := range q.workloads {
		_, listed := slices.BinarySearch(ids, model.WorkloadID(other.UID))
		if listed && other.Namespace == q.Job.Namespace {
			names = append(names, snapshot.JobOf(other).Short())
		}
	}
	switch len(names) {
	case 0:
		return ", outside this namespace"
	case len(ids):
		return ": " + listFirst(names)
	}
	return "; in this namespace, " + listFirst(names)
}
