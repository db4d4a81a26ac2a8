package explain

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
)

// itemize says for each flavor what the engine found.
func (q *explainer) itemize(e *engine.Engine, wl *kueue.Workload, x *engine.Explanation, obstacle model.Obstacle) {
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
		q.Flavors = append(q.Flavors, q.shortageIn(e, wl, name, short[name]))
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

func (q *explainer) shortageIn(e *engine.Engine, wl *kueue.Workload, name string, findings []flavor.Finding) Flavor {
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
		result.Message = strings.Join(now, "; ") + ". " + q.describeHolders(e, wl, findings[0])
	}
	return result
}

// describeHolders says who has what a job lacks, in counts and amounts, and why it does not take it from them.
func (q *explainer) describeHolders(e *engine.Engine, wl *kueue.Workload, f flavor.Finding) string {
	spell := func(a quota.Amount) string { return spelling.Amount(f.Resource, a) }
	facts := []string{fmt.Sprintf("%s uses %s of its %s", q.ClusterQueue, spell(f.Used), spell(f.Nominal))}
	policy := translate.ClusterQueue(snapshot.Get[*kueue.ClusterQueue](q.s, "", q.ClusterQueue)).Preemption
	borrowers := q.describeBorrowers(e, f)
	if len(borrowers) > 0 {
		facts = append(facts, listFirst(borrowers))
		if policy.Reclaim == model.Never && f.Used.Less(f.Nominal) {
			facts[1] += ", and reclaimWithinCohort is Never"
		}
	}
	lower, others := 0, 0
	for _, id := range e.Holders() {
		switch other := e.Workload(id); {
		case !runsOn(other.Admission, q.ClusterQueue, f):
		case other.Priority < ptr.Deref(wl.Spec.Priority, 0):
			lower++
		default:
			others++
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

// describeBorrowers names the queues that the snapshot has, and adds up the others.
func (q *explainer) describeBorrowers(e *engine.Engine, f flavor.Finding) (borrowers []string) {
	var unnamed quota.Amount
	for _, other := range slices.Sorted(slices.Values(e.Relatives(q.ClusterQueue))) {
		status, _ := e.ClusterQueueStatus(other)
		for _, u := range status.Usage {
			switch {
			case u.Flavor != f.Flavor || u.Resource != f.Resource || u.ReservedBorrowed.IsZero():
			case snapshot.Get[*kueue.ClusterQueue](q.s, "", other) == nil:
				unnamed = unnamed.Add(u.ReservedBorrowed)
			default:
				borrowers = append(borrowers, other+" borrows "+spelling.Amount(f.Resource, u.ReservedBorrowed))
			}
		}
	}
	if !unnamed.IsZero() {
		borrowers = append(borrowers, "other queues borrow "+spelling.Amount(f.Resource, unnamed))
	}
	return borrowers
}

// runsOn reports whether an admission, which may be nil, is that of a running job that holds what a finding is about.
func runsOn(a *model.Admission, clusterQueue string, f flavor.Finding) bool {
	if a == nil || !a.Admitted || a.Evicted || a.ClusterQueue != clusterQueue {
		return false
	}
	holds := func(c model.Charge) bool {
		return c.Flavor == f.Flavor && c.Resource == f.Resource && !c.Amount.IsZero()
	}
	return slices.ContainsFunc(a.PodSets, func(p model.Assignment) bool {
		return slices.ContainsFunc(p.Charges, holds)
	})
}
