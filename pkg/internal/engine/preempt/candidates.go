package preempt

import (
	"math"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Limits on a victim's priority are 64 bits wide, so that these two lie outside the range of priorities.
const (
	noPriority  int64 = math.MinInt64
	anyPriority int64 = math.MaxInt64
)

// isCandidate reports whether the preemptor may displace a holder, and would gain by it.
// Whether another queue borrows is not asked here: that changes with each victim, so the caller asks each time.
func (s *Searcher) isCandidate(h *state.Holder) bool {
	if h.Ended || !h.Use.Touches(s.contested) || !s.policyAllows(h) {
		return false
	}

	// The loop rule: a workload never displaces one that has displaced it (site/preemption.md, "Loops").
	if s.Exempt[h.ID] {
		s.SkippedExempt = true
		return false
	}

	// Protection comes last, so that ProtectedUntil names a time only if waiting for it adds a candidate.
	return !s.checkProtection || s.hasPassed(s.Protection.Until(h, s.Queue))
}

// hasPassed reports whether a protection has ended, and otherwise notes when it will.
func (s *Searcher) hasPassed(until model.Time) bool {
	if s.Now < until {
		s.ProtectedUntil = min(s.ProtectedUntil, until)
		return false
	}
	return true
}

// policyAllows applies reclaimWithinCohort to a holder of another queue, and withinClusterQueue to one of the same.
func (s *Searcher) policyAllows(h *state.Holder) bool {
	policy := &s.Queue.Spec.Preemption
	switch {
	case h.Queue != s.Queue:
		return s.allows(policy.Reclaim, h)
	case h.State() == state.Claiming && s.Precedes(&h.Rank):
		// A claim passes to a workload that precedes the claimant in its own queue, whatever the policy:
		// that evicts nobody (site/preemption.md, "Claims").
		return true
	default:
		return !s.claimsOnly && s.allows(policy.WithinQueue, h)
	}
}

func (s *Searcher) allows(policy model.Policy, h *state.Holder) bool {
	switch policy {
	case model.LowerPriority:
		return h.Priority < s.Priority
	case model.LowerOrNewerEqualPriority:
		return h.Priority < s.Priority || h.Priority == s.Priority && h.QueuedAt > s.QueuedAt
	default:
		return policy == model.Any
	}
}

func (s *Searcher) protectionApplies(preemptor *state.Queue) bool {
	return s.Protection != nil && s.Protection.Applies(preemptor)
}

// priorityLimit returns a priority that no candidate under a node exceeds. Holders are kept in order of priority,
// so reading can stop there. It must never be lower than policyAllows permits.
func (s *Searcher) priorityLimit(n *state.Node) int64 {
	policy := &s.Queue.Spec.Preemption
	own := n == s.Queue.Node
	switch {
	case own && len(s.Queue.Claims) > 0:
		// With admission fair sharing, the preemptor may precede a claimant of any priority.
		return anyPriority
	case s.claimsOnly:
		return noPriority
	case own:
		return highestAllowed(policy.WithinQueue, s.Priority)
	default:
		return highestAllowed(policy.Reclaim, s.Priority)
	}
}

// highestAllowed returns the highest priority that a policy may allow in a victim.
func highestAllowed(policy model.Policy, preemptor int32) int64 {
	switch policy {
	case model.Never:
		return noPriority
	case model.LowerPriority:
		return int64(preemptor) - 1
	case model.LowerOrNewerEqualPriority:
		return int64(preemptor)
	default:
		return anyPriority
	}
}
