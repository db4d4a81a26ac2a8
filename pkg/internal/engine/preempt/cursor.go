package preempt

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/state"
)

// cursor is a search's place in one queue or cohort. A queue's candidates are read a few at a time, so the cost of a
// search depends on how many victims it takes, and not on how many workloads run.
type cursor struct {
	node *state.Node
	// generation is the Searcher's when the cursor was last reset.
	generation uint64
	// priorityLimit is the highest priority that a candidate here may have.
	priorityLimit int64
	// read has a queue's candidates so far, in victim order. The first taken of them have been dealt with.
	read  []*state.Holder
	taken int
	// unread is the holder at which reading resumes, or nil at the end.
	unread *state.Holder
	// turnsUnread is true until read has those whose turn is over. They come last, and turns counts them.
	turnsUnread bool
	turns       int

	// key orders the frontier of a classic search. It is the next candidate here, or a holder no later than that.
	key *state.Holder

	// setAside, in a fair search, is the queue's first candidate that failed the first strategy.
	setAside *state.Holder
	// doneIn is the last phase of a fair search that has finished with the node.
	doneIn phase
}

// Before orders the frontier.
func (c *cursor) Before(other *cursor) bool { return state.Cheaper(c.key, other.key) }

// Moved does nothing, as only the top of the frontier is ever changed or removed.
func (*cursor) Moved(int) {}

// cursor returns the search's place in a node, and whether this is the search's first visit there.
func (s *Searcher) cursor(n *state.Node) (c *cursor, isNew bool) {
	c = &s.cursors[n.Index]
	if c.generation == s.generation {
		return c, false
	}
	*c = cursor{node: n, generation: s.generation, read: c.read[:0], priorityLimit: s.priorityLimit(n)}

	c.turnsUnread = s.TakesTurns && n == s.Queue.Node

	// An inactive queue still lends its quota, but its workloads are never victims.
	first := n.Cheapest()
	if first != nil && int64(first.Priority) <= c.priorityLimit && (n.Queue == nil || n.Queue.Inactive == nil) {
		c.unread = first
	}
	return c, true
}

// peek returns a queue's next candidate, or nil.
func (s *Searcher) peek(c *cursor) *state.Holder {
	if c.taken == len(c.read) && c.unread != nil {
		s.readMore(c)
	}
	if c.taken == len(c.read) && c.turnsUnread {
		s.readTurns(c)
	}
	if c.taken == len(c.read) {
		return nil
	}
	return c.read[c.taken]
}

// readMore doubles the candidates that have been read of a queue.
//
// With admission fair sharing, the workloads of the LocalQueue with the highest usage go first
// (site/fair-sharing.md, "Within a ClusterQueue"). Holders are not kept in that order, so it reads and sorts them all.
func (s *Searcher) readMore(c *cursor) {
	q := c.node.Queue
	byUsage := s.Options.AdmissionFairSharing != nil && q.Spec.OrderByUsage
	enough := 2*len(c.read) + 2

	from := c.unread
	c.unread = nil
	q.InVictimOrder(from, func(h *state.Holder) bool {
		switch {
		case int64(h.Priority) > c.priorityLimit:
			return false
		case len(c.read) == enough && !byUsage:
			c.unread = h
			return false
		case s.isCandidate(h):
			c.read = append(c.read, h)
		}
		return true
	})

	if byUsage {
		slices.SortStableFunc(c.read, func(a, b *state.Holder) int {
			return cmp.Compare(b.Account.Usage(), a.Account.Usage())
		})
	}
}
