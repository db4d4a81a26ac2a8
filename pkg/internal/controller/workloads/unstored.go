package workloads

import (
	"container/list"
	"time"
)

// storePatience is how long after a decision later claims wait for it to be stored.
// It keeps a write that hangs from holding up every preemption.
const storePatience = 5 * time.Second

// decision is an admission or a claim that is on its way to the server. The engine counts it already, so
// every later claim rests on it: were it refused, that claim's victims might have gone for nothing.
type decision struct {
	*record
	made time.Time
}

func decisionAt(place *list.Element) decision { return place.Value.(decision) }

// line puts the record's new decision behind all that are not stored yet.
func (c *controller) line(r *record, now time.Time) {
	c.leaveLine(r)
	r.inLine = c.unstored.PushBack(decision{r, now})
}

func (c *controller) leaveLine(r *record) {
	if r.inLine == nil {
		return
	}
	c.unstored.Remove(r.inLine)
	r.inLine = nil
	if first := c.unstored.Front(); first != nil && decisionAt(first).claim != nil {
		c.decided.Raise(decisionAt(first).id)
	}
}

// founded reports whether the decisions that the claim rests on have been stored. If not, there is another pass once they are.
func (p *pass) founded() bool {
	for p.inLine != nil && p.inLine != p.unstored.Front() {
		first := decisionAt(p.unstored.Front())
		if !p.Reached(first.made.Add(storePatience)) {
			return false
		}
		p.leaveLine(first.record)
	}
	return true
}

// voidLaterClaims has the claims that rest on this Workload's decision withdrawn, so that the engine plans them anew.
func (p *pass) voidLaterClaims() {
	for place := p.inLine; place != nil; place = place.Next() {
		if later := decisionAt(place); later.claim != nil {
			later.void = true
			p.decided.Raise(later.id)
		}
	}
}
