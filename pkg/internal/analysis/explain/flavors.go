package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// itemize says for each flavor what the engine found.
func (q *explainer) itemize(
	r *rehearsal.Rehearsal, wl *kueue.Workload, x *engine.Explanation, obstacle model.Obstacle,
) {
	var order []string
	short := map[string][]flavor.Finding{}
	for _, f := range x.Findings {
		if f.Free.Less(f.Need) {
			if short[f.Flavor] == nil {
				order = append(order, f.Flavor)
			}
			// A later pod set's need includes the earlier ones'.
			sameResource := func(e flavor.Finding) bool { return e.Resource == f.Resource }
			short[f.Flavor] = append(slices.DeleteFunc(short[f.Flavor], sameResource), f)
		}
	}

	for _, name := range order {
		q.Flavors = append(q.Flavors, q.shortageIn(r, wl, name, short[name]))
	}
	for _, e := range x.Excluded {
		why := "it " + e.Why.String()
		if e.Why == (flavor.NothingToPlace{}) {
			why = flavor.NoFlavor + " " + e.Why.String() // "it can be chosen" would say the opposite
		}
		message := "excluded: " + why
		if len(wl.Spec.PodSets) > 1 {
			message = fmt.Sprintf("excluded for pod set %s: %s", e.PodSet, why)
		}
		q.Flavors = append(q.Flavors, Flavor{Name: e.Flavor, Message: message, Excluded: true})
	}

	switch q.Cause {
	case model.InsufficientQuota:
		// The lines for the flavors tell of amounts and victims, which these two obstacles are not about.
		q.Itemized = len(order) > 0 && obstacle != model.MustAlsoBorrow && obstacle != model.LoopRule
	case model.ExceedsMaximumQuota:
		q.Itemized = slices.ContainsFunc(x.Findings, func(f flavor.Finding) bool { return f.Capacity.Less(f.Need) })
	case model.NoMatchingFlavor:
		q.Itemized = true
	}
}

func (q *explainer) shortageIn(
	r *rehearsal.Rehearsal, wl *kueue.Workload, name string, findings []flavor.Finding,
) Flavor {
	slices.SortFunc(findings, func(a, b flavor.Finding) int { return spelling.ByImportance(a.Resource, b.Resource) })
	result := Flavor{Name: name}
	var none, never, now []string
	for _, f := range findings {
		spell := func(a quota.Amount) string { return spelling.Amount(f.Resource, a) }
		result.Shortages = append(result.Shortages, Shortage{
			Resource: f.Resource, Needed: f.Need.Quantity(f.Resource),
			Free: f.Free.Quantity(f.Resource), Maximum: f.Capacity.Quantity(f.Resource),
		})
		if f.Capacity.IsZero() {
			none = append(none, string(f.Resource))
		} else if f.Capacity.Less(f.Need) {
			never = append(never,
				fmt.Sprintf("%s %s (%s short)", spell(f.Capacity), f.Resource, spell(f.Need.Sub(f.Capacity))))
		}
		now = append(now, fmt.Sprintf("%s %s free, %s short", spell(f.Free), f.Resource, spell(f.Need.Sub(f.Free))))
	}

	switch {
	case len(none) > 0:
		result.Message = "the queue has no " + strings.Join(none, " or ") + " here, and can borrow none"
	case len(never) > 0:
		result.Message = "too small: the queue can hold at most " + strings.Join(never, " and ")
	default:
		result.Message = strings.Join(now, "; ") + ". " + q.describeHolders(r, wl, findings[0])
	}
	return result
}

// describeHolders says who has what a job lacks, in counts and amounts, and why it does not take it from them.
func (q *explainer) describeHolders(r *rehearsal.Rehearsal, wl *kueue.Workload, f flavor.Finding) string {
	spell := func(a quota.Amount) string { return spelling.Amount(f.Resource, a) }
	facts := []string{fmt.Sprintf("%s uses %s of its %s", q.ClusterQueue, spell(f.Used), spell(f.Nominal))}
	policy := translate.ClusterQueue(snapshot.Get[*kueue.ClusterQueue](q.s, "", q.ClusterQueue)).Preemption
	var borrowers []string
	for _, other := range snapshot.All[*kueue.ClusterQueue](q.s) {
		if other.Name == q.ClusterQueue || !r.Engine.SameTree(q.ClusterQueue, other.Name) {
			continue
		}
		status, _ := r.Engine.ClusterQueueStatus(other.Name)
		for _, u := range status.Usage {
			if u.Flavor == f.Flavor && u.Resource == f.Resource && !u.ReservedBorrowed.IsZero() {
				borrowers = append(borrowers, fmt.Sprintf("%s borrows %s", other.Name, spell(u.ReservedBorrowed)))
			}
		}
	}

	if len(borrowers) > 0 {
		facts = append(facts, listFirst(borrowers))
		if policy.Reclaim == model.Never && f.Used.Less(f.Nominal) {
			facts[1] += ", and reclaimWithinCohort is Never"
		}
	}
	lower, others := 0, 0
	for other := range r.Workloads.All() {
		if workload.MayRun(other) && string(other.Status.Admission.ClusterQueue) == q.ClusterQueue &&
			charged(other, f) {
			if cmp.Less(ptr.Deref(other.Spec.Priority, 0), ptr.Deref(wl.Spec.Priority, 0)) {
				lower++
			} else {
				others++
			}
		}
	}

	switch {
	case f.Mode == flavor.AwaitRelease:
		facts = append(facts, "jobs that are stopping will free enough")
	case q.Cause == model.VictimsProtected:
	case lower > 0 && policy.WithinQueue == model.Never:
		facts = append(facts, fmt.Sprintf("it may not preempt the %s of lower priority, as withinClusterQueue is Never",
			spelling.Count(lower, "running job")))
	case lower > 0 && f.Mode >= flavor.NoVictims:
		facts = append(facts, fmt.Sprintf("preempting the %s of lower priority would not do",
			spelling.Count(lower, "running job")))
	case lower == 0 && others > 0 && policy.WithinQueue != model.Never:
		facts = append(facts, fmt.Sprintf("it cannot preempt the %s of equal or higher priority",
			spelling.Count(others, "running job")))
	}
	return strings.Join(facts, "; ")
}

func charged(wl *kueue.Workload, f flavor.Finding) bool {
	return slices.ContainsFunc(wl.Status.Admission.PodSetAssignments, func(a kueue.PodSetAssignment) bool {
		return string(a.Flavors[f.Resource]) == f.Flavor && !new(a.ResourceUsage[f.Resource]).IsZero()
	})
}
