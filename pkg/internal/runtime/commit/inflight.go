package commit

import (
	"slices"
	"time"
)

const (
	// window is how many requests may be in flight. It is small because a request that has been sent can no longer be
	// overtaken by a more urgent one, or be withdrawn.
	window = 16
	// lowWindow is how many of them may be from the low lanes, which leaves room for an urgent write to go at once.
	lowWindow = 4
	// One flow may fill three quarters of each window, so that the others go on if all of its writes hang.
	flowWindow    = window * 3 / 4
	lowFlowWindow = lowWindow * 3 / 4
	// stallAfter is when a request without an answer has stalled. It then counts only against its own flow.
	stallAfter = time.Second
	// MaxInFlight bounds all the requests in flight, including those that have stalled.
	MaxInFlight = 4 * window
)

// inFlight is the requests that await their answer, oldest first.
type inFlight []*Request

// active counts the requests that have not stalled, in the urgent lanes and in the low ones.
func (f inFlight) active() (urgent, low int) {
	for _, r := range f {
		switch {
		case r.stalled:
		case r.Lane.low():
			low++
		default:
			urgent++
		}
	}
	return urgent, low
}

func (f inFlight) hasRoom() bool {
	urgent, low := f.active()
	return urgent+low < window && len(f) < MaxInFlight
}

// hasRoomFor reports whether a flow may send one more write in a lane.
func (f inFlight) hasRoomFor(of flow, lane Lane) bool {
	all, low := 0, 0
	for _, r := range f {
		if r.sentIn != of {
			continue
		}
		all++
		if r.Lane.low() {
			low++
		}
	}
	return all < flowWindow && (!lane.low() || low < lowFlowWindow)
}

// hangs reports whether a flow has a request that has stalled.
func (f inFlight) hangs(of flow) bool {
	return slices.ContainsFunc(f, func(r *Request) bool { return r.stalled && r.sentIn == of })
}

func (f inFlight) markStalled(now time.Time) {
	for _, r := range f {
		if now.Sub(r.sent) >= stallAfter {
			r.stalled = true
		}
	}
}

// nextStall returns when another request will have stalled, or the zero time.
func (f inFlight) nextStall() time.Time {
	for _, r := range f {
		if !r.stalled {
			return r.sent.Add(stallAfter)
		}
	}
	return time.Time{}
}
