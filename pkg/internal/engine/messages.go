package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// maxListed keeps a message to one readable line, however many flavors there are.
const maxListed = 6

// compose words a cause, with the amounts of this moment, for a workload that has a way into a ClusterQueue.
func (e *Engine) compose(w *workload, cause model.Cause) *model.Reason {
	q := w.local.path.into
	r := &model.Reason{Verdict: model.Wait, Cause: cause}
	switch cause {
	case model.VictimsStopping:
		r.Message = fmt.Sprintf("it has claimed %s in ClusterQueue %s, and starts when the jobs that are stopping have released that",
			spellCharges(w.claim.Charges), q.Name)
	case model.OthersNotReady:
		r.Message = fmt.Sprintf("nothing is admitted until the pods of every admitted job are ready (blockAdmission); jobs not ready: %d", e.unready)
	case model.BehindOthers:
		r.Message = fmt.Sprintf("it is behind other jobs in ClusterQueue %s", q.Name)
		if q.strict() {
			r.Message += ", which admits strictly in order (StrictFIFO)"
		} else if q.Policy.Backfill {
			r.Message += ", and may pass them only if it cannot delay the first"
			if w.Limit == 0 {
				r.Message += "; a time limit would let it use more gaps"
			}
		}
	case model.Booked, model.SavingUp:
		e.spellBooking(r, q.booking(w), q)
	case model.BookedForOthers:
		r.Message = fmt.Sprintf("the quota that ClusterQueue %s could borrow is booked for a job of the queue that owns it", q.Name)
		if len(q.bookings) > 0 && q.bookings[0].owner != w {
			r.Message = fmt.Sprintf("the quota that it could use is booked for a job ahead of it in ClusterQueue %s, or in the queue that owns it", q.Name)
		}
	case model.VictimsProtected:
		r.Start, r.Estimated = e.unprotected(w, q), true
		r.Message = fmt.Sprintf("it can preempt in ClusterQueue %s at %s, when the jobs in its way have had their "+
			"minimum runtime; that is an estimate, as others may start meanwhile", q.Name, r.Start.Stamp())
	case model.BudgetSpent:
		b := e.demand(q, w.notes(), w).SpentBudget
		_, end := b.Period.Around(e.now)
		what := string(b.Resource)
		if b.Flavor != "" {
			what += " in flavor " + b.Flavor
		}
		r.Message = fmt.Sprintf("ClusterQueue %s has spent its budget for the %s (%s h of %s); the next begins at %s",
			q.Name, strings.ToLower(string(b.Period)), strconv.FormatFloat(b.Hours, 'f', -1, 64), what, end.Stamp())
	case model.InsufficientQuota:
		r.Message, r.Obstacle = e.shortage(w, q)
	case model.NoRoomOnNodes:
		r.Message = e.crowding(w, q)
	default:
		r.Verdict, r.Message = model.NeverFits, e.flaw(w, q)
	}
	return r
}

// unprotected returns when minimum runtimes no longer keep a workload from preempting.
func (e *Engine) unprotected(w *workload, q *clusterQueue) model.Time {
	finder := e.finder(newHead(w, q))
	for !e.viable(e.demand(q, w.notes(), w), finder) && finder.ProtectedUntil != model.Forever {
		finder.Now, finder.ProtectedUntil = finder.ProtectedUntil, model.Forever
	}
	return finder.Now
}

func (w *workload) notes() *notes {
	if w.claim != nil {
		return &w.claim.notes
	}
	return &w.Class.Notes
}

func (e *Engine) flaw(w *workload, q *clusterQueue) string {
	d := e.demand(q, w.notes(), w)
	var items []string
	switch d.Inadmissible {
	case model.ResourceNotCovered:
		for _, name := range d.Uncovered {
			items = append(items, string(name))
		}
		return fmt.Sprintf("ClusterQueue %s has no quota for %s; add that to its coveredResources, or drop the request", q.Name, list(items, ", "))
	case model.ExceedsNodes:
		for _, shortfall := range d.NodeShortfalls {
			items = append(items, shortfall.String())
		}
		return "it would not fit even if the nodes were empty: " + list(items, "; ")
	case model.NoMatchingFlavor:
		return fmt.Sprintf("no flavor of ClusterQueue %s suits the job: %s", q.Name, list(exclusions(w, d), "; "))
	}
	for _, f := range d.Excesses() {
		items = append(items, excess(w, f))
	}
	if len(items) == 0 {
		items = append(items, "each pod set would fit alone, but no choice of flavors holds them all")
	}
	return fmt.Sprintf("it can never fit in ClusterQueue %s: %s", q.Name, list(append(items, exclusions(w, d)...), "; "))
}

func exclusions(w *workload, d *flavor.Demand) (items []string) {
	for _, x := range d.Excluded {
		item := fmt.Sprintf("flavor %s %s", x.Flavor, x.Why)
		if len(w.spec.PodSets) > 1 {
			item = fmt.Sprintf("for pod set %s, %s", x.PodSet, item)
		}
		items = append(items, item)
	}
	return items
}

func (e *Engine) shortage(w *workload, q *clusterQueue) (string, model.Obstacle) {
	finder := e.finder(newHead(w, q))
	findings := e.assigner.Findings(e.demand(q, w.notes(), w), finder, true)
	var items []string
	for _, f := range findings {
		switch {
		case f.Mode == flavor.Fit:
		case f.Capacity.Less(f.Need):
			items = append(items, excess(w, f))
		default:
			items = append(items, fmt.Sprintf("%s, with %s free (the queue uses %s of its %s)",
				needs(w, f), spell(f.Resource, f.Free), spell(f.Resource, f.Used), spell(f.Resource, f.Nominal)))
		}
	}
	if len(items) == 0 {
		for _, f := range findings {
			items = append(items, needs(w, f))
		}
		return fmt.Sprintf("not enough quota in ClusterQueue %s: %s; what is free is held for the blocked head of another queue",
			q.Name, list(items, "; ")), model.NoObstacle
	}
	obstacle, words := e.obstacle(q, findings, finder.SkippedExempt)
	return fmt.Sprintf("not enough quota in ClusterQueue %s: %s%s", q.Name, list(items, "; "), words), obstacle
}

// obstacle says why preemption is no help, where a reader would expect it to be.
func (e *Engine) obstacle(q *clusterQueue, findings []flavor.Finding, curbed bool) (model.Obstacle, string) {
	policy := q.Spec.Preemption
	borrowing := func(f flavor.Finding) bool { return f.Nominal.Less(f.Used.Add(f.Need)) }
	for _, short := range findings {
		if short.Mode != flavor.Reclaim || borrowing(short) || policy.WhileBorrowing || len(e.options.FairSharing) > 0 {
			continue
		}
		for _, f := range findings {
			if borrowing(f) && (f.Flavor == short.Flavor || !inOneGroup(q, f.Resource, short.Resource)) {
				return model.MustAlsoBorrow, fmt.Sprintf("; it cannot reclaim the queue's %s because it must also borrow %s, and borrowWithinCohort is Never",
					short.Resource, f.Resource)
			}
		}
	}
	has := func(mode flavor.Mode) bool {
		return slices.ContainsFunc(findings, func(f flavor.Finding) bool { return f.Mode == mode })
	}
	switch {
	case curbed:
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

func inOneGroup(q *clusterQueue, a, b corev1.ResourceName) bool {
	return slices.ContainsFunc(q.Spec.Groups, func(g model.ResourceGroup) bool {
		return slices.Contains(g.Resources, a) && slices.Contains(g.Resources, b)
	})
}

func excess(w *workload, f flavor.Finding) string {
	if !f.Need.Less(quota.Ceiling()) {
		return fmt.Sprintf("it needs more %s than can be counted", f.Resource)
	}
	return fmt.Sprintf("%s, and the queue can hold at most %s", needs(w, f), spell(f.Resource, f.Capacity))
}

func needs(w *workload, f flavor.Finding) string {
	who, least := "it", ""
	if len(w.spec.PodSets) > 1 {
		who = "with pod set " + f.PodSet + " it"
	}
	if slices.ContainsFunc(w.spec.PodSets, func(p model.PodSet) bool { return p.MinCount > 0 && p.MinCount < p.Count }) {
		least = "at least "
	}
	return fmt.Sprintf("%s needs %s%s %s in flavor %s", who, least, spell(f.Resource, f.Need), f.Resource, f.Flavor)
}

func spell(resource corev1.ResourceName, a quota.Amount) string {
	q := a.Quantity(resource)
	return q.String()
}

func spellCharges(charges []model.Charge) string {
	items := make([]string, len(charges))
	for i, c := range charges {
		items[i] = fmt.Sprintf("%s %s in flavor %s", spell(c.Resource, c.Amount), c.Resource, c.Flavor)
	}
	return list(items, ", ")
}

func list(items []string, separator string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(items, separator)
}

// clause fits a message from elsewhere into a one-line reason.
func clause(message string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(message), " "), ".")
}
