package users

import (
	"fmt"
	"slices"
	"sort"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/reason"
)

// No admission takes a user past a limit. A group that would is held out of the line, so it blocks nobody, not even
// under StrictFIFO. What is stopping still counts, since its pods still run.

// limit is the most that a user may hold of one of the queue's resources.
type limit struct {
	resource int
	most     quota.Amount
}

func hasLimits(p *model.UserPolicy) bool {
	limited := func(o model.UserOverride) bool { return len(o.Limits) > 0 }
	return len(p.Limits) > 0 || slices.ContainsFunc(p.Overrides, limited)
}

// limitsFrom leaves out the resources that the queue does not cover, of which nobody holds any.
func (q *Queue) limitsFrom(requests []model.Request) (limits []limit) {
	for _, request := range requests {
		if i := q.indexOf(request.Resource); i >= 0 {
			limits = append(limits, limit{i, request.Amount})
		}
	}
	return limits
}

// overLimit returns why a user's limits keep a workload from starting now, even with its fewest pods; or "".
func (q *Queue) overLimit(u *User, podSets []model.PodSet) model.Cause {
	switch {
	case len(u.limits) == 0:
		return ""
	case q.brokenLimit(u, whole(podSets), nil) != nil:
		return model.ExceedsUserLimit
	case q.brokenLimit(u, fewest(podSets), u.held) != nil:
		return model.UserLimitReached
	}
	return ""
}

// brokenLimit returns the first limit that pod sets would break on top of what is held, which may be nil; or nil.
// A user who is past a limit, because it was lowered, may still start what takes none of that resource.
func (q *Queue) brokenLimit(u *User, podSets []model.PodSet, held []quota.Amount) *limit {
	for i, l := range u.limits {
		room := l.most
		if held != nil {
			room = room.Above(held[l.resource])
		}
		if room.Less(flavor.Total(podSets, q.resources[l.resource].name)) {
			return &u.limits[i]
		}
	}
	return nil
}

// fewest returns a workload's pod sets with as few pods as it accepts.
func fewest(podSets []model.PodSet) []model.PodSet { return shrunk(podSets, maxCut(podSets)) }

// whole is fewest with the pods that an elastic job already runs, which it will not give up.
func whole(podSets []model.PodSet) []model.PodSet {
	podSets = fewest(podSets)
	if !slices.ContainsFunc(podSets, func(p model.PodSet) bool { return p.Running > 0 }) {
		return podSets
	}
	podSets = slices.Clone(podSets)
	for i := range podSets {
		podSets[i].Count += podSets[i].Running
	}
	return podSets
}

// maxCut returns the most pods that partial admission may leave out of any one pod set.
func maxCut(podSets []model.PodSet) (cut int32) {
	for i := range podSets {
		if p := &podSets[i]; p.MinCount > 0 {
			cut = max(cut, p.Count-p.MinCount)
		}
	}
	return cut
}

// shrunk returns pod sets with up to cut pods fewer in each that allows it.
func shrunk(podSets []model.PodSet, cut int32) []model.PodSet {
	if cut == 0 {
		return podSets
	}
	podSets = slices.Clone(podSets)
	for i := range podSets {
		if p := &podSets[i]; p.MinCount > 0 && p.MinCount < p.Count {
			p.Count = max(p.MinCount, p.Count-cut)
		}
	}
	return podSets
}

// Restrict implements policy.StartRule. It plans again with as many pods as the user's limits allow.
func (p *Policy) Restrict(h *plan.Head, search *preempt.Searcher) {
	q, spec := p.queues[h.Queue.Queue], h.Workload.Spec
	if q == nil {
		return
	}
	u := q.user(spec.User)
	if q.brokenLimit(u, spec.PodSets, u.held) == nil {
		return
	}

	h.Restricted = true
	if cause := q.overLimit(u, spec.PodSets); cause != "" {
		h.Plan.Mode = flavor.NoFit
		h.Cause = cause
		return
	}
	cut := sort.Search(int(maxCut(spec.PodSets)), func(cut int) bool {
		return q.brokenLimit(u, shrunk(spec.PodSets, int32(cut)), u.held) == nil //nolint:gosec // below maxCut
	})
	podSets := shrunk(spec.PodSets, int32(cut)) //nolint:gosec // at most maxCut
	h.Demand = flavor.NewDemand(q.set.Cache, q.Queue, podSets, q.set.Options.IgnoreUndeclared)
	p.planner.Assign(h, search)
	if !h.Plan.Viable() {
		h.Plan.Mode = flavor.NoFit
	}
}

// KeepsClaim implements policy.StartRule. The claim itself is among what its user holds.
func (p *Policy) KeepsClaim(c *queues.Claim) bool {
	q := p.queues[c.Queue]
	if q == nil {
		return true
	}
	u := q.user(c.Claimant.Spec.User)
	return !slices.ContainsFunc(u.limits, func(l limit) bool {
		takes := func(c model.Charge) bool { return c.Resource == q.resources[l.resource].name && !c.Amount.IsZero() }
		return l.most.Less(u.held[l.resource]) && slices.ContainsFunc(c.Charges, takes)
	})
}

// Describe implements policy.Describer. It does not name the user: the job does, and a name may be any text.
func (p *Policy) Describe(w *queues.Workload, cq *queues.ClusterQueue, cause model.Cause) *model.Reason {
	if cause != model.UserLimitReached && cause != model.ExceedsUserLimit {
		return nil
	}
	q := p.queues[cq.Queue]
	u := q.user(w.Spec.User)
	all, least := whole(w.Spec.PodSets), fewest(w.Spec.PodSets)

	if l := q.brokenLimit(u, all, nil); l != nil {
		name := q.resources[l.resource].name
		message := fmt.Sprintf("it needs %s %s, and ClusterQueue %s allows its user at most %s; ask for less, "+
			"or for a higher limit in the QueuePolicy", reason.Amount(name, flavor.Total(all, name)), name, q.Name,
			reason.Amount(name, l.most))
		return &model.Reason{Verdict: model.NeverFits, Cause: cause, Message: message}
	}
	if l := q.brokenLimit(u, least, u.held); l != nil {
		name := q.resources[l.resource].name
		return reason.Waitf(cause, "it needs %s %s, and its user already holds %s of the %s that ClusterQueue %s "+
			"allows that user", reason.Amount(name, flavor.Total(least, name)), name,
			reason.Amount(name, u.held[l.resource]), reason.Amount(name, l.most), q.Name)
	}
	return reason.Waitf(cause, "its user is at a limit of ClusterQueue %s", q.Name)
}
