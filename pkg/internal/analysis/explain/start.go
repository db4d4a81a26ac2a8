package explain

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// estimateStart estimates when a waiting job will start, and what is left of the budgets that it needs.
func (q *explainer) estimateStart(at *scene) {
	for _, b := range at.budgets {
		if needed := q.Needs[b.Resource]; !needed.IsZero() {
			q.Budgets = append(q.Budgets, usage.Describe(&b))
		}
	}
	switch estimate := at.estimate(); {
	case estimate.Start != model.Forever:
		fixed := q.Cause == model.BudgetSpent || q.Cause == model.VictimsProtected
		q.Start = &Start{By: &metav1.Time{Time: estimate.Start.UTC()}, Fixed: fixed}
		q.SpellStart()
	case estimate.pending:
		q.Start = &Start{Pending: true, Message: "still being worked out, as the line is long; ask again in a moment"}
	case estimate.abandoned:
		q.Start = &Start{Message: "unknown: too much would happen before then to work it out"}
	case len(estimate.Unlimited) > 0:
		jobs := spelling.Count(len(estimate.Unlimited), "job")
		message := fmt.Sprintf("unknown: it waits for %s with no time limit%s",
			jobs, q.nameInNamespace(estimate.Unlimited))
		q.Start = &Start{Unlimited: len(estimate.Unlimited), Message: message}
	}
}

// SpellStart words the estimated start, if there is one, in this program's time zone.
func (r *Report) SpellStart() {
	if r.Start == nil || r.Start.By == nil {
		return
	}
	basis := "if the other jobs run to their time limits and no new one goes first"
	if r.Start.Fixed {
		basis = "if no other job arrives"
	}
	at := r.Start.By.Time
	r.Start.Message = fmt.Sprintf("estimated at %s (in %s), %s", clockTime(at, r.Now), spelling.Age(r.Now, at), basis)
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
	for _, id := range ids {
		if job, named := q.neighbour(id); named {
			names = append(names, job.Short())
		}
	}
	slices.Sort(names)
	switch len(names) {
	case 0:
		return ", outside this namespace"
	case len(ids):
		return ": " + listFirst(names)
	}
	return "; in this namespace, " + listFirst(names)
}
