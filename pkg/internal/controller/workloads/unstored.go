package workloads

import (
	"container/list"
	"time"
)

// storeTimeout is how long after a decision later claims wait for it to be stored.
// It keeps a write that hangs from holding up every preemption.
const storeTimeout = 5 * time.Second

// unstoredDecision is an admission or a claim that is on its way to the server. The engine counts it already, so
// every later claim rests on it: were it refused, that claim's victims might have gone for nothing.
type unstoredDecision struct {
	*record
	made time.Time
}

func decisionAt(place *list.Element) unstoredDecision { return place.Value.(unstoredDecision) }

// addUnstored puts the record's new decision behind all that are not stored yet.
func (c *controller) addUnstored(r *record, now time.Time) {
	c.removeUnstored(r)
	r.unstoredAt = c.unstored.PushBack(unstoredDecision{r, now})
}

// removeUnstored takes the record's decision off the list, and wakes a claim that is then the first.
func (c *controller) removeUnstored(r *record) {
	if r.unstoredAt == nil {
		return
	}
	c.unstored.Remove(r.unstoredAt)
	r.unstoredAt = nil

	if first := c.unstored.Front(); first != nil && decisionAt(first).claim != nil {
		c.decided.Raise(decisionAt(first).id)
	}
}

// behindUnstored reports whether a decision that came before this Workload's has yet to be stored.
func (u *update) behindUnstored() bool {
	return u.unstoredAt != nil && u.unstoredAt != u.unstored.Front()
}

// dropOverdueDecisions stops waiting for the earlier decisions that are past the storeTimeout.
// The task runs again when the next one is.
func (u *update) dropOverdueDecisions() {
	for u.behindUnstored() {
		first := decisionAt(u.unstored.Front())
		if !u.Reached(first.made.Add(storeTimeout)) {
			return
		}
		u.removeUnstored(first.record)
	}
}

// invalidateLaterClaims has the claims that rest on this Workload's decision withdrawn. The engine plans them anew.
func (u *update) invalidateLaterClaims() {
	for place := u.unstoredAt; place != nil; place = place.Next() {
		if later := decisionAt(place); later.claim != nil {
			later.claimInvalid = true
			u.decided.Raise(later.id)
		}
	}
}
