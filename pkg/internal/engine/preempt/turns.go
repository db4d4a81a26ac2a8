package preempt

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Turns lets the workloads of one queue and priority take turns, whatever the queue's preemption policy.
type Turns interface {
	// Rivals returns the running workloads of the preemptor's queue and priority whose place it may take, in the
	// order in which they give way. Of those whose turn ends after now it may leave out the order.
	// The result holds until the next call.
	Rivals(p *Preemptor, now model.Time) []Rival
}

// Rival is a workload that must give way once its turn has ended.
type Rival struct {
	*state.Holder
	TurnEnds model.Time
}

// readTurns adds the rivals whose turn is over, after all other candidates of the preemptor's queue.
//
// The loop rule does not apply to them, as taking turns is a loop. Each turn lasts a while, so it is a slow one.
func (s *Searcher) readTurns(c *cursor) {
	c.turnsUnread = false
	others := c.read
	for _, rival := range s.Turns.Rivals(&s.Preemptor, s.Now) {
		h := rival.Holder
		if h.Ended || !h.Use.Touches(s.contested) || s.policyAllows(h) && slices.Contains(others, h) {
			continue
		}
		until := rival.TurnEnds
		if s.checkProtection {
			until = max(until, s.Protection.Until(h, s.Queue))
		}
		if s.hasPassed(until) {
			c.read = append(c.read, h)
			c.turns++
		}
	}
}

// reasonWithinQueue returns why the candidate that was last taken from the preemptor's own queue gives way.
func (c *cursor) reasonWithinQueue() model.PreemptionReason {
	if c.taken > len(c.read)-c.turns {
		return model.TimeSlice
	}
	return model.InClusterQueue
}
