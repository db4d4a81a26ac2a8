package preempt

import (
	"cmp"
	"math"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// cursor is a search's place in one node. A queue's candidates are read a few at a time,
// so a search costs what it takes, not what runs.
type cursor struct {
	node  *state.Node
	stamp uint64
	// ceiling is the highest priority that may qualify.
	ceiling int64
	read    []*state.Holder
	taken   int
	// unread is where reading resumes, or nil at the end.
	unread *state.Holder

	// bound, in a classic search, is the next candidate or a holder no later than it.
	bound *state.Holder

	// In a fair search: the first candidate that failed the first strategy, and the pass that is done with the node.
	setAside  *state.Holder
	exhausted pass
}

// Before implements queue.Ordered.
func (c *cursor) Before(other *cursor) bool { return state.Cheaper(c.bound, other.bound) }

// Moved implements queue.Ordered.
func (*cursor) Moved(int) {}

// cursor returns the search's place in a node. It is new, and reported so, on the first call in a search.
func (s *Searcher) cursor(n *state.Node) (c *cursor, isNew bool) {
	c = &s.cursors[n.Index]
	if c.stamp == s.stamp {
		return c, false
	}
	*c = cursor{node: n, stamp: s.stamp, read: c.read[:0], ceiling: s.ceiling(n)}
	if h := n.Cheapest(); h != nil && int64(h.Priority) <= c.ceiling && (n.Queue == nil || n.Queue.Inactive == nil) {
		c.unread = h
	}
	return c, true
}

func (s *Searcher) ceiling(n *state.Node) int64 {
	policy := s.Queue.Spec.Preemption.Reclaim
	if n == s.Queue.Node {
		if policy = s.Queue.Spec.Preemption.WithinQueue; len(s.Queue.Claims) > 0 {
			return math.MaxInt64
		}
	}
	if s.claimsOnly {
		return math.MinInt64
	}
	return highest(policy, s.Priority)
}

// highest returns the highest priority that a policy may allow in a victim.
func highest(policy model.Policy, priority int32) int64 {
	switch policy {
	case model.Never:
		return math.MinInt64
	case model.LowerPriority:
		return int64(priority) - 1
	case model.LowerOrNewerEqualPriority:
		return int64(priority)
	default:
		return math.MaxInt64
	}
}

// CannotFindVictims reports whether it is plain that every search for what does not fit of use would fail. The queue has no claims.
func (s *Searcher) CannotFindVictims(q *state.Queue, priority int32, use quota.Use) bool {
	n, policy := q.Node, &q.Spec.Preemption
	reaches := func(n *state.Node, policy model.Policy) bool {
		h := n.Cheapest()
		return h != nil && int64(h.Priority) <= highest(policy, priority)
	}
	switch {
	case reaches(n, policy.WithinQueue):
		return false
	case !reaches(n.Tree.Root, policy.Reclaim):
		return true
	case policy.WhileBorrowing || len(s.Options.FairSharing) > 0 || s.protectionApplies(q):
		return false
	}
	return !slices.ContainsFunc(use, func(p quota.Part) bool { // it reclaims only for a home below the root
		_, belowRoot := n.BorrowLevel(p)
		return belowRoot && n.Free(quota.Planned, p.Column).Less(p.Amount)
	})
}

// peek returns a queue's next candidate, or nil.
func (s *Searcher) peek(c *cursor) *state.Holder {
	if c.taken == len(c.read) && c.unread != nil {
		s.readMore(c)
	}
	if c.taken == len(c.read) {
		return nil
	}
	return c.read[c.taken]
}

func (s *Searcher) readMore(c *cursor) {
	q, from, enough := c.node.Queue, c.unread, 2*len(c.read)+2
	byUsage := s.byUsage(q)
	c.unread = nil
	q.Standing(from, func(h *state.Holder) bool {
		switch {
		case int64(h.Priority) > c.ceiling:
			return false
		case len(c.read) == enough && !byUsage:
			c.unread = h
			return false
		case s.qualifies(h):
			c.read = append(c.read, h)
		}
		return true
	})
	if byUsage {
		slices.SortStableFunc(c.read, func(a, b *state.Holder) int { return cmp.Compare(b.Account.Usage(), a.Account.Usage()) })
	}
}

func (s *Searcher) byUsage(q *state.Queue) bool {
	return s.Options.AdmissionFairSharing != nil && q.Spec.OrderByUsage
}

func (s *Searcher) qualifies(h *state.Holder) bool {
	if h.Ended || !h.Use.Touches(s.contested) {
		return false
	}
	var permitted bool
	switch policy := &s.Queue.Spec.Preemption; {
	case h.Queue != s.Queue:
		permitted = s.permits(policy.Reclaim, h)
	case h.State() == state.Claiming && s.Precedes(&h.Rank):
		permitted = true
	default:
		permitted = !s.claimsOnly && s.permits(policy.WithinQueue, h)
	}
	if !permitted {
		return false
	}
	if s.Exempt[h.ID] {
		s.SkippedExempt = true
		return false
	}
	if !s.checkProtection {
		return true
	}
	if until := s.Protection.Until(h, s.Queue); s.Now < until {
		s.ProtectedUntil = min(s.ProtectedUntil, until)
		return false
	}
	return true
}

func (s *Searcher) protectionApplies(preemptor *state.Queue) bool {
	return s.Protection != nil && s.Protection.Applies(preemptor)
}

func (s *Searcher) permits(policy model.Policy, h *state.Holder) bool {
	switch policy {
	case model.LowerPriority:
		return h.Priority < s.Priority
	case model.LowerOrNewerEqualPriority:
		return h.Priority < s.Priority || h.Priority == s.Priority && h.QueuedAt > s.QueuedAt
	default:
		return policy == model.Any
	}
}
