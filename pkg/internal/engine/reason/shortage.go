package reason

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// shortage says which quota a workload lacks, and why preemption is no help where a reader would expect it to be.
func (r *Reporter) shortage(w *queues.Workload, q *queues.ClusterQueue) *model.Reason {
	h := r.planner.NewHead(w, q)
	search := r.planner.Search(h)
	findings := r.planner.Flavors.Findings(h.Demand, search, true)

	var items []string
	for _, f := range findings {
		switch {
		case f.Mode == flavor.Fit:
		case f.Capacity.Less(f.Need):
			items = append(items, excess(w, f))
		default:
			items = append(items, fmt.Sprintf("%s, with %s free (the queue uses %s of its %s)",
				needs(w, f), Amount(f.Resource, f.Free), Amount(f.Resource, f.Used), Amount(f.Resource, f.Nominal)))
		}
	}
	if len(items) == 0 {
		for _, f := range findings {
			items = append(items, needs(w, f))
		}
		return Waitf(model.InsufficientQuota, "not enough quota in ClusterQueue %s: %s; "+
			"what is free is held for the blocked head of another queue", q.Name, list(items, "; "))
	}

	obstacle, words := r.obstacle(q, findings, search.SkippedExempt)
	reason := Waitf(model.InsufficientQuota, "not enough quota in ClusterQueue %s: %s%s",
		q.Name, list(items, "; "), words)
	reason.Obstacle = obstacle
	return reason
}

// obstacle returns what keeps preemption from helping, and the end of a sentence that says so.
func (r *Reporter) obstacle(q *queues.ClusterQueue, findings []flavor.Finding, loopRule bool) (model.Obstacle, string) {
	policy := q.Spec.Preemption
	if !policy.WhileBorrowing && len(r.set.Options.FairSharing) == 0 {
		if lent, borrowed, found := mustAlsoBorrow(q, findings); found {
			return model.MustAlsoBorrow, fmt.Sprintf("; it cannot reclaim the queue's %s because it must also "+
				"borrow %s, and borrowWithinCohort is Never", lent, borrowed)
		}
	}

	has := func(mode flavor.Mode) bool {
		return slices.ContainsFunc(findings, func(f flavor.Finding) bool { return f.Mode == mode })
	}
	switch {
	case loopRule:
		return model.LoopRule, "; it may not preempt a job that has just displaced it"
	case has(flavor.AwaitRelease) && q.Tally.Strays > 0:
		return model.HeldByStrayPods, "; pods that run without an admission hold some"
	case has(flavor.AwaitRelease):
		return model.HeldByStoppingJobs, "; jobs that are stopping still hold quota"
	case has(flavor.NoVictims) && (policy.WithinQueue != model.Never || policy.Reclaim != model.Never):
		return model.TooFewVictims, "; the jobs that it may preempt would not free enough"
	}
	return model.NoObstacle, ""
}

// mustAlsoBorrow finds a resource that the queue could reclaim, and another that the same plan would have to borrow.
func mustAlsoBorrow(q *queues.ClusterQueue, findings []flavor.Finding) (lent, borrowed corev1.ResourceName, ok bool) {
	borrows := func(f flavor.Finding) bool { return f.Nominal.Less(f.Used.Add(f.Need)) }
	for _, short := range findings {
		if short.Mode != flavor.Reclaim || borrows(short) {
			continue
		}
		for _, f := range findings {
			if borrows(f) && (f.Flavor == short.Flavor || !inOneGroup(q, f.Resource, short.Resource)) {
				return short.Resource, f.Resource, true
			}
		}
	}
	return "", "", false
}

func inOneGroup(q *queues.ClusterQueue, a, b corev1.ResourceName) bool {
	return slices.ContainsFunc(q.Spec.Groups, func(g model.ResourceGroup) bool {
		return slices.Contains(g.Resources, a) && slices.Contains(g.Resources, b)
	})
}

func excess(w *queues.Workload, f flavor.Finding) string {
	if !f.Need.Less(quota.Ceiling()) {
		return fmt.Sprintf("it needs more %s than can be counted", f.Resource)
	}
	return fmt.Sprintf("%s, and the queue can hold at most %s", needs(w, f), Amount(f.Resource, f.Capacity))
}

func needs(w *queues.Workload, f flavor.Finding) string {
	who := "it"
	if len(w.Spec.PodSets) > 1 {
		who = "with pod set " + f.PodSet + " it"
	}
	atLeast := ""
	canShrink := func(p model.PodSet) bool { return p.MinCount > 0 && p.MinCount < p.Count }
	if slices.ContainsFunc(w.Spec.PodSets, canShrink) {
		atLeast = "at least "
	}
	return fmt.Sprintf("%s needs %s%s %s in flavor %s", who, atLeast, Amount(f.Resource, f.Need), f.Resource, f.Flavor)
}
