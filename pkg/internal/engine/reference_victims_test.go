package engine_test

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

type victim struct {
	*entry
	reason model.PreemptionReason
}

// search is the reference's search for one workload's victims.
type search struct {
	*reference
	w         *entry
	queue     *node
	want      vector
	requested pairSet
	contested pairSet
	spared    map[*entry]bool
	// turns lists the candidates that are so only because their turn is over.
	turns []*entry
}

func inVictimOrder(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.since(), a.since()), cmp.Compare(a.ID, b.ID))
}

func permits(policy model.Policy, w, v *entry) bool {
	return policy == model.Any || policy != model.Never && v.Priority < w.Priority ||
		policy == model.LowerOrNewerEqualPriority && v.Priority == w.Priority && v.QueuedAt > w.QueuedAt
}

func (s *search) find(claimsOnly bool) []victim {
	var candidates []*entry
	planned, policy := s.planned(), s.queue.spec.Preemption
	for _, v := range s.entries {
		n := s.home(v)
		if n == nil || v.stopping() || !n.active || n.root() != s.queue.root() || s.spared[v] ||
			!s.contested.any(func(p int) bool { return v.amount()[p] > 0 }) {
			continue
		}
		if n == s.queue && (v.Claim != nil && s.inQueueOrder(s.w, v) < 0 || !claimsOnly && permits(policy.WithinQueue, s.w, v)) ||
			n != s.queue && !claimsOnly && permits(policy.Reclaim, s.w, v) && planned.borrows(n, s.contested) {
			candidates = append(candidates, v)
		}
	}
	slices.SortFunc(candidates, inVictimOrder)
	s.turns = slices.DeleteFunc(s.rivals(), func(v *entry) bool { return slices.Contains(candidates, v) })
	if candidates = append(candidates, s.turns...); len(candidates) == 0 {
		return nil
	}
	if len(s.options.FairSharing) > 0 {
		return s.fair(planned, candidates)
	}
	return s.classic(planned, candidates)
}

func (s *search) reasonWithinQueue(v *entry) model.PreemptionReason {
	if slices.Contains(s.turns, v) {
		return model.TimeSlice
	}
	return model.InClusterQueue
}

// sides returns the children of the lowest cohort above both the preemptor and another queue.
func (s *search) sides(other *node) (ours, theirs *node) {
	for ours = s.queue; !ours.parent.holds(other); {
		ours = ours.parent
	}
	for theirs = other; theirs.parent != ours.parent; {
		theirs = theirs.parent
	}
	return ours, theirs
}

func (s *search) overdrawn(u *usage, n *node) bool {
	for ; !n.holds(s.queue); n = n.parent {
		if !u.borrows(n, s.contested) {
			return false
		}
	}
	return true
}

func (s *search) classic(start usage, candidates []*entry) []victim {
	var entitled, inside, own []victim
	policy := s.queue.spec.Preemption
	for _, v := range candidates {
		n := s.home(v)
		if n == s.queue {
			own = append(own, victim{v, s.reasonWithinQueue(v)})
			continue
		}
		housed := false
		for at := s.queue; !at.holds(n); at = at.parent {
			housed = housed || start.housedAt(at, s.queue, s.want, s.requested)
		}
		switch {
		case !s.overdrawn(&start, n):
		case housed:
			entitled = append(entitled, victim{v, model.InCohortReclamation})
		case policy.WhileBorrowing && v.Priority < s.w.Priority && (policy.MaxPriorityThreshold == nil || v.Priority <= *policy.MaxPriorityThreshold):
			inside = append(inside, victim{v, model.InCohortReclaimWhileBorrowing})
		default:
			inside = append(inside, victim{v, model.InCohortReclamation})
		}
	}
	attempts := []bool{true, false}
	switch full := s.contested.any(func(p int) bool { return start.of(s.queue, p) >= s.queue.nominal[p] }); {
	case len(entitled)+len(inside) == 0 || !policy.WhileBorrowing && full:
		attempts = []bool{true}
	case !policy.WhileBorrowing && len(entitled) == 0:
		attempts = []bool{false, true}
	}
	for _, borrow := range attempts {
		u := start
		fits := func() bool {
			return u.fits(s.queue, s.want) && (borrow || u.housedAt(s.queue, s.queue, s.want, s.requested))
		}
		var taken []victim
		for _, v := range slices.Concat(entitled, inside, own) {
			if borrow && v.reason == model.InCohortReclamation && slices.Contains(inside, v) || !s.overdrawn(&u, s.home(v.entry)) {
				continue
			}
			u.add(s.home(v.entry), v.amount(), -1)
			if taken = append(taken, v); fits() {
				return s.putBack(&u, taken, fits)
			}
		}
	}
	return nil
}

func (s *search) putBack(u *usage, taken []victim, fits func() bool) []victim {
	for i := len(taken) - 2; i >= 0; i-- {
		v := taken[i]
		if u.add(s.home(v.entry), v.amount(), 1); fits() {
			taken = slices.Delete(taken, i, i+1)
		} else {
			u.add(s.home(v.entry), v.amount(), -1)
		}
	}
	return taken
}

func (s *search) fair(u usage, candidates []*entry) []victim {
	var taken []victim
	var setAside []*entry
	fits := func() bool { return u.fits(s.queue, s.want) }
	take := func(v *entry, reason model.PreemptionReason) bool {
		u.add(s.home(v), v.amount(), -1)
		taken = append(taken, victim{v, reason})
		return fits()
	}
	withRequest := func() *usage {
		with := u
		with.add(s.queue, s.want, 1)
		return &with
	}
	passes := func(strategy model.FairStrategy, v *entry) bool {
		with := withRequest()
		ours, theirs := s.sides(s.home(v))
		if strategy == model.LessThanInitialShare {
			return with.share(ours).compare(with.share(theirs)) < 0
		}
		with.add(s.home(v), v.amount(), -1)
		return with.share(ours).compare(with.share(theirs)) <= 0
	}
	entitled := !withRequest().borrows(s.queue, s.contested)
	for v := s.target(withRequest(), s.queue.root(), candidates); v != nil; v = s.target(withRequest(), s.queue.root(), candidates) {
		n := s.home(v)
		for v != nil && n != s.queue && !entitled && !passes(s.options.FairSharing[0], v) {
			setAside, candidates = append(setAside, v), slices.DeleteFunc(candidates, func(c *entry) bool { return c == v })
			v = s.firstIn(n, candidates)
		}
		reason := model.InCohortFairSharing
		switch {
		case v == nil:
			continue
		case n == s.queue:
			reason = s.reasonWithinQueue(v)
		case entitled:
			reason = model.InCohortReclamation
		}
		if candidates = slices.DeleteFunc(candidates, func(c *entry) bool { return c == v }); take(v, reason) {
			return s.putBack(&u, taken, fits)
		}
	}
	for len(s.options.FairSharing) > 1 {
		v := s.target(withRequest(), s.queue.root(), setAside)
		if v == nil {
			break
		}
		setAside = slices.DeleteFunc(setAside, func(c *entry) bool { return s.home(c) == s.home(v) })
		if passes(model.LessThanInitialShare, v) && take(v, model.InCohortFairSharing) {
			return s.putBack(&u, taken, fits)
		}
	}
	return nil
}

func (s *search) firstIn(n *node, candidates []*entry) *entry {
	if i := slices.IndexFunc(candidates, func(v *entry) bool { return s.home(v) == n }); i >= 0 {
		return candidates[i]
	}
	return nil
}

// target returns the next candidate of the queue that is reached through the highest shares.
func (s *search) target(u *usage, n *node, candidates []*entry) *entry {
	if n.spec != nil {
		return s.firstIn(n, candidates)
	}
	offers := map[*node]*entry{}
	var children []*node
	for _, c := range n.children {
		if offers[c] = s.target(u, c, candidates); offers[c] != nil && (u.share(c).over > 0 || c.holds(s.queue)) {
			children = append(children, c)
		}
	}
	if len(children) == 0 {
		return nil
	}
	return offers[slices.MinFunc(children, func(a, b *node) int {
		order := cmp.Or(u.share(b).compare(u.share(a)), falseFirst(a.spec != nil, b.spec != nil), falseFirst(a == s.queue, b == s.queue))
		if a.spec == nil {
			return cmp.Or(order, cmp.Compare(a.name, b.name))
		}
		return cmp.Or(order, inVictimOrder(offers[a], offers[b]))
	})]
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
