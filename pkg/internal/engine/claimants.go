package engine

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// serveClaims starts the claimants that can start, oldest claim first, and replans or drops the claims that no longer
// hold. It comes before each round, so that no head can take what was freed for a claimant.
// It returns how many claims it looked at.
func (s *scheduler) serveClaims(t *queues.Tree) int {
	s.queues.SortLines(t) // under StrictFIFO, a claimant's turn depends on the line
	t.ClaimsDue = false
	t.Claims = slices.DeleteFunc(t.Claims, (*queues.Claim).Ended)
	slices.SortFunc(t.Claims, func(a, b *queues.Claim) int {
		return cmp.Or(cmp.Compare(a.At, b.At),
			cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.QueuedAt, b.QueuedAt), cmp.Compare(a.ID, b.ID))
	})
	claims := t.Claims // replanning adds to the tree's list

	for _, c := range claims {
		if !s.stillWanted(c) {
			s.dropClaim(c)
		}
	}

	// All end before any is replanned, or the first would count the others as still holding their quota.
	broken := overdrawn(t, claims)
	for _, c := range broken {
		s.queues.EndClaim(c)
	}
	for _, c := range broken {
		s.replan(c)
	}

	for _, c := range claims {
		if !c.Ended() {
			s.start(c)
		}
		if !c.Ended() {
			s.queues.Await(c, s.planner.Now)
		}
	}
	return len(claims)
}

// stillWanted reports whether a claimant still waits in the queue of its claim, and would be allowed to use that.
func (s *scheduler) stillWanted(c *queues.Claim) bool {
	w, q := c.Claimant, c.ClusterQueue
	if w.Spec.Paused || w.LocalQueue.Route.Into != q {
		return false
	}
	refuses := func(rule policy.StartRule) bool { return !rule.KeepsClaim(c) }
	return !q.Tree.HasStartRules || !slices.ContainsFunc(s.startRules, refuses)
}

// overdrawn returns the claims that would not fit even once all that is stopping has stopped, the oldest being
// served first. Quota was lowered, or a crash came between storing a claim and storing its evictions.
func overdrawn(t *queues.Tree, claims []*queues.Claim) (broken []*queues.Claim) {
	defer t.Undo(t.Mark())
	for _, c := range claims {
		if !c.Ended() {
			c.Queue.Node.TrySub(quota.Planned, c.Use)
		}
	}
	for _, c := range claims {
		switch n := c.Queue.Node; {
		case c.Ended():
		case n.Fits(quota.Planned, c.Use):
			n.TryAdd(quota.Planned, c.Use)
		default:
			broken = append(broken, c)
		}
	}
	return broken
}

// replan gives the workload of a claim that has just ended another, or else returns it to the line.
func (s *scheduler) replan(ended *queues.Claim) {
	s.queues.Agenda.Wake(ended.ClusterQueue.Tree)
	h := &plan.Head{}
	h.Reset(ended.Claimant, ended.ClusterQueue)
	s.evaluate(h, &ended.Notes)
	if h.Plan.Viable() && ended.HasTurn() && !s.mustWaitForClaimants(h) {
		s.preempt(h)
		return
	}
	s.decide(h.Workload, model.Decision{DropClaim: true})
	s.queues.Enqueue(h.Workload)
}

// start admits a claimant if it can start, or drops a claim that is free but of no use.
// While its claim holds, a claimant preempts nobody more. It starts early on any free quota that holds all its pods,
// and with fewer pods only once its whole claim is free.
func (s *scheduler) start(c *queues.Claim) {
	w, q := c.Claimant, c.ClusterQueue
	if s.queues.AdmissionBlocked() {
		s.queues.Agenda.WakeWhenPodsReady(q.Tree)
		return
	}
	if !c.HasTurn() {
		return
	}

	demand := s.queues.Demand(q, &c.Notes, w)
	now := &s.scratch.claimantPlan
	var claimIsFree bool
	// Where policies restrict plans, they have allowed the claimant what it claimed and no more.
	s.asClaimant(c, q.Tree.HasStartRules, func() {
		claimIsFree = q.Node.Fits(quota.Held, c.Use)
		if claimIsFree {
			s.planner.Flavors.Assign(now, demand, nil)
		} else {
			s.planner.Flavors.AssignFromFree(now, demand)
		}
	})

	switch {
	case now.Mode == flavor.Fit:
		s.admitClaimant(c, demand.Assignments(now))
	case demand.NeedsPlacement():
		s.keepNodes(c, demand)
	case !claimIsFree: // it goes on waiting
	case c.PodSets != nil: // the scan of flavors has missed the plan that the claim was made for
		s.admitClaimant(c, c.PodSets)
	default:
		s.dropClaim(c)
	}
}

func (s *scheduler) admitClaimant(c *queues.Claim, podSets []model.Assignment) {
	s.queues.EndClaim(c)
	s.admit(c.Claimant, c.ClusterQueue, podSets)
	s.queues.Agenda.Wake(c.ClusterQueue.Tree) // it may have taken less than was kept, or other flavors
}

// keepNodes makes sure that a claimant that cannot start yet will have room on nodes, or else drops its claim.
// Its nodes are not stored with the claim, and may fail.
func (s *scheduler) keepNodes(c *queues.Claim, demand *flavor.Demand) {
	if c.Allocation.HasRoom() {
		return
	}
	var later flavor.Plan
	s.asClaimant(c, true, func() { s.planner.Flavors.Assign(&later, demand, flavor.NoPreemption{}) })
	if !later.Viable() {
		s.dropClaim(c)
		return
	}
	c.Allocation.CountIn(false, false)
	c.Allocation = s.queues.Cache.Nodes.NewAllocation(demand.Assignments(&later), topology.Planned)
	c.RestoreAllocation()
}

// asClaimant calls assign with what is kept for a claimant free and, if confined, with no more than that to be had.
func (s *scheduler) asClaimant(c *queues.Claim, confined bool, assign func()) {
	t, flavors := c.ClusterQueue.Tree, &s.planner.Flavors
	defer t.Undo(t.Mark())
	c.TryWithout()
	c.Allocation.CountIn(false, false)
	defer c.RestoreAllocation()

	if confined {
		for column := range t.Pairs {
			flavors.Caps = flavors.Caps.Limit(column, c.Use.Of(column))
		}
	}
	assign()
	flavors.Caps = nil
}

// expireClaims drops the claims that have been free for a minute, so that a workload that cannot start idles no quota.
func (s *scheduler) expireClaims() {
	for _, c := range s.queues.ExpiredClaims(s.planner.Now) {
		if !s.queues.AdmissionBlocked() { // pods that get ready are news, and no sign of a loop
			c.Claimant.NoteClaimExpired()
		}
		s.dropClaim(c)
	}
}
