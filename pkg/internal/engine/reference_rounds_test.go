package engine_test

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

type contender struct {
	*planner
	plan   plan
	curbed bool
}

func (r *reference) nominate(w *entry, n *node) *contender {
	h := &contender{planner: r.planner(w, n)}
	if h.choose(); !h.plan.viable() && h.spared != nil {
		unbound := &contender{planner: r.planner(w, n)}
		unbound.spared = nil
		unbound.choose()
		h.curbed = unbound.plan.viable()
	}
	if w.PreemptionGated && h.plan.mode == preempt {
		free := *h.planner
		free.freeOnly = true
		h.plan.mode, h.plan.victims = noVictims, nil
		if p := free.best(true); p.viable() {
			h.plan = p
		}
	}
	return h
}

func (h *contender) choose() {
	if h.plan = h.best(true); h.plan.mode == await && !h.entitled() {
		free := *h.planner
		free.freeOnly = true
		h.plan = free.best(true)
	}
}

// round is one head from each queue of a tree, planned against the same state, then ordered and carried out.
func (r *reference) round(queues []*node, divert bool) (progress, refused bool) {
	r.sortLines(queues)
	var heads []*contender
	for _, n := range queues {
		line := slices.DeleteFunc(r.line(n), func(w *entry) bool { return w.Claim == nil && w.parked || w.Claim != nil && !n.spec.StrictFIFO })
		sitsOut := r.sitsOut[n.name]
		switch r.sitsOut[n.name] = false; {
		case len(line) == 0 || line[0].Claim != nil:
		case sitsOut:
			progress = true
		default:
			heads = append(heads, r.orClassmate(r.nominate(line[0], n)))
		}
	}
	heads = slices.DeleteFunc(heads, func(h *contender) bool {
		progress = h.plan.mode == noFit && r.fail(h) || progress
		return h.plan.mode == noFit
	})
	var holds usage
	for decided := len(r.decisions); len(heads) > 0; {
		u := r.planned()
		for _, n := range queues {
			u.add(n, holds[n.index], 1)
		}
		h := slices.MinFunc(heads, func(a, b *contender) int { return cmp.Or(cmp.Compare(a.plan.level, b.plan.level), byRank(a.w, b.w)) })
		if len(r.options.FairSharing) > 0 {
			h = champion(u, queues[0].root(), heads)
		}
		heads = slices.DeleteFunc(heads, func(o *contender) bool { return o == h })
		if h.plan.mode == noVictims {
			holds.add(h.queue, h.hold(&u), 1)
		}
		switch r.carryOut(h, u, len(r.decisions) > decided, divert) {
		case done:
			progress = true
		case failed:
			progress = r.fail(h) || progress
		case skipped:
			refused = true
		}
	}
	return progress, refused
}

func champion(u usage, n *node, heads []*contender) (best *contender) {
	var bestShare fraction
	var bestBorrows bool
	for _, h := range heads {
		if h.queue == n {
			return h
		}
	}
	for _, child := range n.children {
		h, with := champion(u, child, heads), u
		if h == nil {
			continue
		}
		with.add(h.queue, h.plan.want, 1)
		share, borrows := with.share(child), with.borrows(child, h.plan.requested)
		if best == nil || cmp.Or(falseFirst(borrows, bestBorrows), share.compare(bestShare), byRank(h.w, best.w)) < 0 {
			best, bestShare, bestBorrows = h, share, borrows
		}
	}
	return best
}

func (h *contender) hold(u *usage) (held vector) {
	n := h.queue
	for p := 0; p < pairs && n.spec.Preemption.Reclaim != model.Any; p++ {
		switch x := h.plan.want[p]; {
		case h.plan.level == 0:
			held[p] = max(0, min(x, n.nominal[p]-u.of(n, p)))
		case n.borrow[p] != unset:
			held[p] = max(0, min(x, n.nominal[p]+n.borrow[p]-u.of(n, p)))
		default:
			held[p] = x
		}
	}
	return held
}

type result int

const (
	done result = iota
	failed
	skipped
)

// carryOut acts on a plan. u is the planned usage with this round's holds.
func (r *reference) carryOut(h *contender, u usage, outdated, divert bool) result {
	p, n := &h.plan, h.queue
	switch h.held, h.future = r.held(), r.planned(); {
	case p.mode == noVictims, p.mode != preempt && r.blocked():
		return failed
	case p.mode == fit:
		if !u.fits(n, p.want) || !h.held.fits(n, p.want) {
			if h.future, h.freeOnly = u, true; !divert {
				return skipped
			}
			h.levels = r.planned()
			if *p = h.attempt(p.counts); !p.viable() {
				return skipped
			}
		}
		r.admit(h.w, n, h.assignments(*p))
		return done
	case p.mode == preempt && outdated && !h.revise(), !h.fitsWithoutVictims(u):
		return skipped
	case h.premature(), r.blocked() && !slices.ContainsFunc(p.victims, func(v victim) bool { return v.Admission != nil && !v.Admission.PodsReady }):
		return failed
	}
	r.preempt(h)
	return done
}

func (h *contender) fitsWithoutVictims(u usage) bool {
	for _, v := range h.plan.victims {
		u.add(h.home(v.entry), v.amount(), -1)
	}
	return u.fits(h.queue, h.plan.want)
}

func (h *contender) revise() bool {
	p := &h.plan
	taken := slices.ContainsFunc(p.victims, func(v victim) bool { return v.stopping() || h.home(v.entry) == nil })
	if !taken && !h.fitsWithoutVictims(h.future) ||
		p.requested.any(func(i int) bool { return p.want[i] > h.future.free(h.queue, i) != p.contested.has(i) }) {
		return false
	}
	h.spared = h.displacers(h.w)
	*p = h.whole(*p)
	return p.viable()
}

func (h *contender) premature() bool {
	running := h.count(func(w *entry) vector {
		if w.Admission == nil || w.stopping() {
			return vector{}
		}
		return w.amount()
	})
	for _, v := range h.plan.victims {
		if n := h.home(v.entry); n != h.queue && v.Admission != nil {
			if !running.borrows(n, h.plan.contested) && slices.ContainsFunc(h.entries, func(w *entry) bool { return w.Claim != nil && h.home(w) == n }) {
				return true
			}
			running.add(n, v.amount(), -1)
		}
	}
	return false
}

func (h *contender) entitled() bool {
	var short pairSet
	for p := range pairs {
		if h.plan.want[p] > h.held.free(h.queue, p) {
			short |= 1 << p
		}
	}
	policy := h.queue.spec.Preemption
	return slices.ContainsFunc(h.entries, func(v *entry) bool {
		n := h.home(v)
		switch {
		case !v.stopping() || n == nil || n.root() != h.queue.root() || !short.any(func(p int) bool { return v.amount()[p] > 0 }):
			return false
		case n == h.queue:
			return permits(policy.WithinQueue, h.w, v)
		}
		return permits(policy.Reclaim, h.w, v) && h.held.borrows(n, short) && h.future.housedAt(h.queue, h.queue, h.plan.want, h.plan.requested)
	})
}

func (r *reference) fail(h *contender) (parked bool) {
	f := r.flags(h.queue)
	if f.curbed = f.curbed || h.curbed; h.queue.spec.StrictFIFO {
		return false
	}
	h.w.alone = h.w.alone || h.curbed
	for _, w := range r.alike(h.w) {
		w.parked = true
	}
	return true
}

func (r *reference) preempt(h *contender) {
	w, n, podSets := h.w, h.queue, h.assignments(h.plan)
	r.serve(w, n)
	var awaits []model.WorkloadID
	var evicted []victim
	for _, v := range h.plan.victims {
		if v.reason != model.TimeSlice {
			r.edges = append(r.edges, edge{w.ID, v.ID, [2]string{n.name, r.home(v.entry).name}, false})
		}
		if v.Claim != nil {
			awaits = append(awaits, v.awaits...)
			r.dropClaim(v.entry)
		} else {
			awaits, evicted = append(awaits, v.ID), append(evicted, v)
		}
	}
	if held := r.held(); len(evicted) == 0 && !r.blocked() && held.fits(n, h.plan.want) {
		r.admit(w, n, podSets)
		return
	}
	if len(evicted) > 0 && len(r.claimants(n.root())) > 0 {
		r.flags(n).allLookAgain = true
	}
	r.flags(n).lookAgain = r.flags(n).lookAgain || r.policy(n).TimeSlice > 0
	r.lineChanged(n)
	w.Claim = &model.Claim{ClusterQueue: n.name, Charges: chargesOf(podSets), Since: r.now}
	r.decide(w, model.Decision{Claim: w.Claim})
	for _, v := range evicted {
		r.noteRelease(v.entry)
		v.Admission = new(*v.Admission)
		v.Admission.Evicted = true
		r.decide(v.entry, model.Decision{Evict: &model.Eviction{Preemptor: w.ID, ClusterQueue: n.name, Reason: v.reason}})
	}
	w.parked, w.kept, w.awaits, w.adopted, w.expires = false, vector{}, awaits, len(evicted) > 0, 0
	r.await(w)
}

func (r *reference) claimants(root *node) (claimants []*entry) {
	for _, w := range r.entries {
		if w.Claim != nil && r.home(w) != nil && r.home(w).root() == root {
			claimants = append(claimants, w)
		}
	}
	slices.SortFunc(claimants, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.since(), b.since()), byRank(a, b)) })
	return claimants
}

func (r *reference) dropClaim(w *entry) {
	r.wake(r.home(w))
	w.Claim, w.awaits = nil, nil
	r.decide(w, model.Decision{DropClaim: true})
	r.join(w)
}

func (r *reference) hasTurn(w *entry, broken []*entry) bool {
	n := r.door(w)
	return !n.spec.StrictFIFO || slices.DeleteFunc(r.line(n), func(o *entry) bool { return slices.Contains(broken, o) })[0] == w
}

func (r *reference) serveClaims(root *node) {
	for _, w := range r.claimants(root) {
		if r.door(w) != r.home(w) || r.overLimit(r.home(w), w) {
			r.dropClaim(w)
		}
	}
	claimants, u := r.claimants(root), r.planned()
	for _, w := range claimants {
		u.add(r.home(w), w.amount(), -1)
	}
	var sound, broken []*entry
	for _, w := range claimants {
		if u.fits(r.home(w), w.amount()) {
			u.add(r.home(w), w.amount(), 1)
			sound = append(sound, w)
		} else {
			w.Claim, w.awaits, w.alone, w.replans, broken = nil, nil, true, true, append(broken, w)
		}
	}
	for i, w := range broken {
		r.wake(root)
		if h := r.nominate(w, r.door(w)); h.plan.viable() && !r.overLimit(h.queue, w) && r.hasTurn(w, broken[i+1:]) && !h.premature() {
			r.preempt(h)
		} else {
			r.dropClaim(w)
		}
	}
	for _, w := range sound {
		if w.Claim != nil && !r.start(w) {
			r.await(w)
		}
	}
}

func (r *reference) start(w *entry) bool {
	if r.blocked() || !r.hasTurn(w, nil) {
		return false
	}
	n, claim := r.home(w), w.Claim
	w.Claim = nil
	pl := r.planner(w, n)
	w.Claim = claim
	free := pl.held.fits(n, w.amount())
	pl.freeOnly = true
	switch p := pl.best(free); {
	case p.viable() && (free || pl.prefersFree()):
		r.admit(w, n, pl.assignments(p))
		w.awaits = nil
		r.wake(n)
	case free:
		r.dropClaim(w)
	default:
		return false
	}
	return true
}

func (r *reference) await(w *entry) {
	n := r.home(w)
	w.kept = vector{}
	held := r.held()
	uncovered := func(p int) int64 {
		x := n.counted(w.amount())[p]
		for _, id := range w.awaits {
			x -= r.entry(id).amount()[p]
		}
		return max(0, x)
	}
	for p := 0; p < pairs && !w.adopted; p++ {
		stopping := slices.DeleteFunc(slices.Clone(r.entries), func(v *entry) bool {
			return !v.stopping() || r.home(v) == nil || r.home(v).root() != n.root() || v.amount()[p] == 0 ||
				slices.ContainsFunc(r.entries, func(o *entry) bool { return slices.Contains(o.awaits, v.ID) })
		})
		slices.SortFunc(stopping, inVictimOrder)
		for _, v := range stopping {
			if uncovered(p) > held.free(n, p) {
				w.awaits = append(slices.Clip(w.awaits), v.ID)
			}
		}
	}
	for p := range pairs {
		w.kept[p] = min(uncovered(p), held.free(n, p))
	}
	if w.adopted = true; w.expires == 0 && len(w.awaits) == 0 && w.kept == n.counted(w.amount()) {
		w.expires = r.now.Add(model.Minute)
	}
}
