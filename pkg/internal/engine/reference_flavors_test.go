package engine_test

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

type mode int

const (
	fit mode = iota
	await
	reclaim
	preempt
	noVictims
	noFit
)

// plan is the reference's choice of flavors for one workload.
type plan struct {
	mode                 mode
	level                int
	counts               []int32
	flavors              []string
	want                 vector
	requested, contested pairSet
	claimsOnly           bool
	victims              []victim
}

func (p plan) viable() bool { return p.mode < noVictims }

// ask is what some pod sets that go together want from one resource group.
type ask struct {
	podSets []int
	flavors []string
	amounts map[corev1.ResourceName]int64
}

// planner plans for one workload. With freeOnly, only what is free will do.
type planner struct {
	search
	held, future usage
	// levels is the usage at which borrow levels are measured.
	levels   usage
	freeOnly bool
}

func (r *reference) planner(w *entry, queue *node) *planner {
	return &planner{search: search{reference: r, w: w, queue: queue, spared: r.displacers(w)}, held: r.held(), future: r.planned(), levels: r.planned()}
}

func (pl *planner) asks(counts []int32) (asks []ask) {
	podSets := pl.w.PodSets
	for i, first := range podSets {
		if first.Group != "" && i > 0 && podSets[i-1].Group == first.Group {
			continue
		}
		members := []int{i}
		for j := i + 1; first.Group != "" && j < len(podSets) && podSets[j].Group == first.Group; j++ {
			members = append(members, j)
		}
		for _, g := range pl.queue.spec.Groups {
			a := ask{podSets: members, amounts: map[corev1.ResourceName]int64{}}
			for _, m := range members {
				for _, r := range podSets[m].Requests {
					if slices.Contains(g.Resources, r.Resource) {
						a.amounts[r.Resource] += small(r.Amount) * int64(counts[m])
					}
				}
			}
			for _, f := range g.Flavors {
				barred := func(m int) bool {
					charged := func(o model.FlavorQuota) bool { return slices.Contains(podSets[m].Charged, o.Flavor) }
					return cmp.Or(podSets[m].NodeSelector["pool"], f.Flavor) != f.Flavor || !charged(f) && slices.ContainsFunc(g.Flavors, charged)
				}
				if !slices.ContainsFunc(members, barred) {
					a.flavors = append(a.flavors, f.Flavor)
				}
			}
			if len(a.amounts) > 0 {
				a.flavors = pl.withRoomToGrow(a)
				slices.SortStableFunc(a.flavors, func(x, y string) int {
					return cmp.Compare(slices.Index(first.Failed, x), slices.Index(first.Failed, y))
				})
				asks = append(asks, a)
			}
		}
	}
	return asks
}

// withRoomToGrow returns the flavors that could hold a pod of an elastic job that has none, or else all.
func (pl *planner) withRoomToGrow(a ask) []string {
	p := pl.w.PodSets[a.podSets[0]]
	roomy := slices.DeleteFunc(slices.Clone(a.flavors), func(flavor string) bool {
		return slices.ContainsFunc(p.Requests, func(r model.Request) bool {
			_, asked := a.amounts[r.Resource]
			return asked && small(r.Amount) > pl.queue.capacity(pairOf(flavor, r.Resource))
		})
	})
	if p.Elastic && p.Count == 0 && len(roomy) > 0 {
		return roomy
	}
	return a.flavors
}

// best tries every count, from the full one down, in the order of a binary search.
func (pl *planner) best(partial bool) plan {
	var counts []int32
	shrinks, spare := 0, int32(0)
	for i, p := range pl.w.PodSets {
		if counts = append(counts, p.Count); p.MinCount > 0 && partial {
			shrinks, spare = i, p.Count-p.MinCount
		}
		for _, r := range p.Requests {
			covers := func(g model.ResourceGroup) bool { return slices.Contains(g.Resources, r.Resource) }
			if !pl.options.IgnoreUndeclared && !r.Amount.Times(p.Count).IsZero() &&
				!slices.ContainsFunc(pl.queue.spec.Groups, covers) {
				return plan{mode: noFit}
			}
		}
	}
	best := pl.attempt(counts)
	if best.viable() {
		return best
	}
	for low, high := int32(1), spare+1; low < high; {
		cut, fewer := (low+high)/2, slices.Clone(counts)
		fewer[shrinks] -= cut
		if p := pl.attempt(fewer); p.viable() {
			best, high = p, cut
		} else {
			low = cut + 1
		}
	}
	return best
}

func (pl *planner) attempt(counts []int32) plan {
	asks := pl.asks(counts)
	greedy := pl.greedy(asks, counts)
	if greedy.mode == fit || greedy.viable() && !pl.prefersFree() {
		return greedy
	}
	free := *pl
	free.freeOnly = true
	if p, found := free.combine(asks, plan{counts: counts}); found {
		return p
	}
	if greedy.viable() {
		return greedy
	}
	if p, found := pl.combine(asks, plan{counts: counts}); found {
		return p
	}
	return greedy
}

func (pl *planner) prefersFree() bool {
	return !pl.queue.spec.Fungibility.StopWhenPreempting && !pl.queue.spec.Fungibility.PreemptionOverBorrowing
}

func (pl *planner) greedy(asks []ask, counts []int32) plan {
	p, policy := plan{counts: counts}, pl.queue.spec.Fungibility
	for _, a := range asks {
		var chosen plan
		best := rating{mode: noFit}
		for _, flavor := range a.flavors {
			if best.mode == fit && slices.Contains(pl.w.PodSets[a.podSets[0]].Failed, flavor) {
				break
			}
			next, r := pl.with(p, a, flavor)
			goOn := r.mode >= noVictims || r.mode != fit && !policy.StopWhenPreempting || r.level > 0 && policy.TryNextWhenBorrowing
			if !goOn || pl.rank(r, best) < 0 {
				chosen, best = next, r
			}
			if !goOn {
				break
			}
		}
		if p = chosen; best.mode == noFit {
			return plan{mode: noFit}
		}
	}
	return pl.whole(p)
}

// combine tries every combination of flavors.
func (pl *planner) combine(asks []ask, p plan) (plan, bool) {
	if len(asks) == 0 {
		p = pl.whole(p)
		return p, p.viable()
	}
	for _, flavor := range asks[0].flavors {
		if next, r := pl.with(p, asks[0], flavor); r.mode < noVictims {
			if done, found := pl.combine(asks[1:], next); found {
				return done, true
			}
		}
	}
	return p, false
}

type rating struct {
	mode  mode
	level int
}

func (pl *planner) rank(a, b rating) int {
	if pl.queue.spec.Fungibility.PreemptionOverBorrowing && max(a.mode, b.mode) < noVictims {
		return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(a.mode, b.mode))
	}
	return cmp.Or(cmp.Compare(a.mode, b.mode), cmp.Compare(a.level, b.level))
}

// with returns the plan with one more ask served by a flavor, and how good that flavor is.
func (pl *planner) with(p plan, a ask, flavor string) (plan, rating) {
	var worst rating
	p.flavors = append(slices.Clip(p.flavors), flavor)
	for resource, amount := range a.amounts {
		pair := pairOf(flavor, resource)
		p.want[pair] += amount
		r, claimsOnly := pl.rate(pair, p.want[pair])
		p.requested, p.level, p.claimsOnly = p.requested|1<<pair, max(p.level, r.level), p.claimsOnly || claimsOnly
		if r.mode > await {
			p.contested |= 1 << pair
		}
		if pl.rank(r, worst) > 0 {
			worst = r
		}
	}
	return p, worst
}

func (pl *planner) rate(p int, x int64) (r rating, claimsOnly bool) {
	q, policy := pl.queue, pl.queue.spec.Preemption
	level, belowRoot := pl.levels.level(q, p, x)
	switch {
	case x <= q.capacity(p) && x <= pl.future.free(q, p) && x <= pl.held.free(q, p):
		return rating{fit, level}, false
	case x > q.capacity(p) || pl.freeOnly:
		return rating{mode: noFit}, false
	case x <= pl.future.free(q, p):
		return rating{await, level}, false
	}
	mayEvict := x <= q.nominal[p] || belowRoot || policy.WhileBorrowing || len(pl.options.FairSharing) > 0 && policy.Reclaim != model.Never
	s := pl.search
	s.want[p], s.requested, s.contested = x, 1<<p, 1<<p
	victims := s.find(!mayEvict)
	switch {
	case victims == nil && mayEvict:
		return rating{noVictims, level}, false
	case victims == nil:
		return rating{mode: noFit}, false
	}
	r.mode = reclaim
	after := pl.future
	for _, v := range victims {
		if after.add(pl.home(v.entry), v.amount(), -1); pl.home(v.entry) == q {
			r.mode = preempt
		}
	}
	r.level, _ = after.level(q, p, x)
	return r, !mayEvict
}

func (pl *planner) whole(p plan) plan {
	s := pl.search
	s.want, s.requested, s.contested = p.want, p.requested, p.contested
	switch {
	case p.contested != 0:
		if p.mode, p.victims = preempt, s.find(p.claimsOnly); p.victims == nil {
			p.mode = noVictims
		}
	case !pl.held.fits(pl.queue, p.want):
		p.mode = await
	}
	return p
}

func (pl *planner) assignments(p plan) (out []model.Assignment) {
	for i, podSet := range pl.w.PodSets {
		assigned := model.Assignment{Name: podSet.Name, Count: p.counts[i]}
		for _, r := range podSet.Requests {
			for j, a := range pl.asks(p.counts) {
				if _, served := a.amounts[r.Resource]; served && slices.Contains(a.podSets, i) {
					amount := quota.Units(small(r.Amount) * int64(p.counts[i]))
					assigned.Charges = append(assigned.Charges, model.Charge{Flavor: p.flavors[j], Resource: r.Resource, Amount: amount})
				}
			}
		}
		out = append(out, assigned)
	}
	return out
}
