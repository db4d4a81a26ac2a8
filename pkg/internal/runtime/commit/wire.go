package commit

import (
	"slices"
	"time"
)

const (
	// window keeps the order of writes ours: whatever has been sent can no longer be overtaken.
	window = 16
	// lowWindow leaves room for an urgent write to go at once.
	lowWindow = 4
	// One flow may have all but a quarter of each, so that others go on if all of its writes hang.
	flowWindow, lowFlowWindow = window * 3 / 4, lowWindow * 3 / 4
	// stallAfter is when a write without an answer starts to count against its own flow only.
	stallAfter = time.Second
	// MaxInFlight bounds the requests on the wire, with those that have stalled.
	MaxInFlight = 4 * window
)

// wire is the requests that await their answer, oldest first.
type wire []*Request

func (r *Request) low() bool { return r.Lane >= Statuses }

// moving counts the requests that have not stalled, in the urgent lanes and in the low ones.
func (w wire) moving() (urgent, low int) {
	for _, r := range w {
		switch {
		case r.stalled:
		case r.low():
			low++
		default:
			urgent++
		}
	}
	return urgent, low
}

func (w wire) hasRoom() bool {
	urgent, low := w.moving()
	return urgent+low < window && len(w) < MaxInFlight
}

// roomIn returns the test of whether a flow may send one more write in the lane.
func (w wire) roomIn(lane Lane) func(flow) bool {
	return func(f flow) bool {
		all, low := 0, 0
		for _, r := range w {
			if r.sentIn == f {
				all++
				if r.low() {
					low++
				}
			}
		}
		return all < flowWindow && (lane < Statuses || low < lowFlowWindow)
	}
}

func (w wire) hangs(f flow) bool {
	return slices.ContainsFunc(w, func(r *Request) bool { return r.stalled && r.sentIn == f })
}

func (w wire) markStalled(now time.Time) {
	for _, r := range w {
		r.stalled = r.stalled || now.Sub(r.sent) >= stallAfter
	}
}

// nextStall returns when another request will have stalled, or the zero time.
func (w wire) nextStall() time.Time {
	for _, r := range w {
		if !r.stalled {
			return r.sent.Add(stallAfter)
		}
	}
	return time.Time{}
}
