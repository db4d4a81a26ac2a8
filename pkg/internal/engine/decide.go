package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// scheduler makes the decisions. It acts on each at once, as if it had been stored, so that the next cannot give the
// same quota away again.
type scheduler struct {
	queues       *queues.Set
	planner      *plan.Planner
	startRules   []policy.StartRule
	preemptRules []policy.PreemptRule
	turnRule     policy.TurnRule
	decisions    []model.Decision
	fast         fastPaths
	scratch      scratch
}

func newScheduler(planner *plan.Planner, points policy.Points) *scheduler {
	return &scheduler{
		queues:       planner.Queues,
		planner:      planner,
		startRules:   points.MayStart,
		preemptRules: points.MayPreempt,
		turnRule:     points.TakeTurns,
		fast:         fastPaths{uses: map[string]*quota.Use{}},
		scratch:      scratch{rounds: map[*queues.Tree]*round{}},
	}
}

func (s *scheduler) decide(w *queues.Workload, d model.Decision) {
	d.Workload = w.ID
	s.decisions = append(s.decisions, d)
}

// takeDecisions returns a copy, because growing a list anew in each step would take several times its memory.
func (s *scheduler) takeDecisions() []model.Decision {
	taken := append([]model.Decision(nil), s.decisions...)
	clear(s.decisions)
	s.decisions = s.decisions[:0]
	return taken
}

// evaluate gives a head the best plan that the policies allow, or else the cause of its failure.
// notes are those of its class, or of the claim that it has just lost.
func (s *scheduler) evaluate(h *plan.Head, notes *queues.Notes) {
	h.Demand = s.queues.Demand(h.Queue, notes, h.Workload)
	search := s.planner.Search(h)
	s.planner.Assign(h, search)
	// Its queue may prefer preempting to a later flavor, but a head that may not preempt would wait beside free quota.
	if s.forbidsPreempting(h) != "" {
		s.planner.PreferFree(h)
	}

	if h.Queue.Tree.HasStartRules {
		for _, rule := range s.startRules {
			if h.Plan.Viable() {
				rule.Restrict(h, search)
			}
		}
	}

	h.ProtectedUntil = search.ProtectedUntil
	if !h.Plan.Viable() && !h.Restricted {
		s.planner.Diagnose(h, search)
	}
	if cause := s.forbidsPreempting(h); cause != "" {
		h.Plan.Mode = flavor.NoVictims
		h.Plan.Victims = nil
		h.Cause = cause
	}
}

// forbidsPreempting returns why a head may not displace the victims of its plan, or "".
func (s *scheduler) forbidsPreempting(h *plan.Head) model.Cause {
	if h.Plan.Mode != flavor.Preempt {
		return ""
	}
	for _, rule := range s.preemptRules {
		if cause := rule.Forbids(h.Workload); cause != "" {
			return cause
		}
	}
	return ""
}

// admit reserves quota for a waiting workload that has no claim.
func (s *scheduler) admit(w *queues.Workload, q *queues.ClusterQueue, podSets []model.Assignment) {
	admission := &model.Admission{ClusterQueue: q.Name, PodSets: podSets, At: s.planner.Now}
	if len(q.Spec.Checks) > 0 { // its time does not run until they pass
		admission.Started = model.Forever
	}
	s.queues.NoteServed(w, q)
	s.queues.Admit(w, admission)
	s.decide(w, model.Decision{Admit: admission})

	// More usage can mean more victims: a queue has become a borrower, or another resource is now contested.
	q.Tree.RetryLater(queues.RetryReclaimers)
}

// preempt carries out a plan that must wait for quota: it claims that quota, and displaces the plan's victims.
// The plan may have none, if all that it waits for is already stopping.
func (s *scheduler) preempt(h *plan.Head) {
	w, q := h.Workload, h.Queue
	podSets := h.Demand.Assignments(&h.Plan)
	s.queues.NoteServed(w, q)
	evictions, awaited := s.displace(h)

	// A claim that was taken over may have had its quota already, and then there is nothing to wait for.
	needsNothing := len(evictions) == 0 && !s.queues.AdmissionBlocked() && !h.Demand.NeedsPlacement()
	if needsNothing && q.Node.Fits(quota.Held, h.Plan.Use) {
		s.admit(w, q, podSets)
		return
	}
	// Victims may free more than is claimed, and others may have been refused only because of earlier claims.
	if len(evictions) > 0 && slices.ContainsFunc(q.Tree.Claims, func(c *queues.Claim) bool { return !c.Ended() }) {
		q.Tree.RetryLater(queues.RetryAll)
	}

	if q.TakesTurns { // its user now holds more, and may have to give way to others
		q.Tree.RetryLater(queues.RetryReclaimers)
	}

	// The claim is decided, and so stored, before the evictions. A crash in between then frees nothing.
	stored := &model.Claim{ClusterQueue: q.Name, Charges: queues.Sum(queues.ChargesOf(podSets)), Since: s.planner.Now}
	s.decide(w, model.Decision{Claim: stored})
	for _, v := range evictions {
		v.Become(state.Stopping)
		eviction := &model.Eviction{Preemptor: w.ID, ClusterQueue: q.Name, Reason: v.Reason}
		s.decide(s.queues.Workload(v.ID), model.Decision{Evict: eviction})
	}

	c := s.queues.AddClaim(w, stored)
	c.PodSets = podSets
	c.Notes.Demand = h.Demand
	c.Victims = awaited
	c.KnowsVictims = len(evictions) > 0
	c.Allocation = s.queues.Cache.Nodes.NewAllocation(podSets, topology.Planned)
	c.Allocation.Commit(true, true)
	s.queues.Await(c, s.planner.Now)
}

// displace returns the victims of a plan that must be evicted, and all the admissions that it then waits for.
// A victim that is itself only a claim is dropped at once, and the preemptor waits for that one's victims instead.
func (s *scheduler) displace(h *plan.Head) (evictions []state.Victim, awaited []*queues.Admission) {
	for _, v := range h.Plan.Victims {
		victim := s.queues.Workload(v.ID)
		if v.Reason != model.TimeSlice { // that one is meant to come back
			s.queues.NoteDisplaced(victim, s.queues.ClusterQueue(v.Queue.Name), h.Workload, h.Queue)
		}
		if c := victim.Claim; c != nil {
			awaited = append(awaited, c.Victims...)
			s.dropClaim(c)
		} else {
			awaited = append(awaited, victim.Admission)
			evictions = append(evictions, v)
		}
	}
	return evictions, awaited
}

// dropClaim ends a claim without an admission, and returns its workload to the line.
func (s *scheduler) dropClaim(c *queues.Claim) {
	s.decide(c.Claimant, model.Decision{DropClaim: true})
	s.queues.DropClaim(c)
}

// mustWaitForClaimants reports whether a plan would evict from a queue that borrows only if its claims count.
// What really runs there is within its quota, so the preemptor waits until those claimants have started.
func (s *scheduler) mustWaitForClaimants(h *plan.Head) bool {
	return s.planner.Search(h).BorrowsOnlyByClaims(h.Plan.Victims, h.Plan.Contested)
}
