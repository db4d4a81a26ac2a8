package commit

import (
	"slices"
	"time"
)

const (
	// Under load, one write in lowShare comes from the low lanes, so that they never starve.
	lowShare = 16
	// The low lanes pause for lowPause when urgent writes begin, so as not to slow the start of a job.
	// They pause again after each of their own writes while at least manyUrgent urgent ones are in flight.
	lowPause   = 100 * time.Millisecond
	manyUrgent = 4
)

// Dispatch returns the requests to send now: first the repeats that are due, then new ones by lane.
// The caller must pass each to Complete, with its answer or its error.
func (p *Pipeline) Dispatch(now time.Time) []*Request {
	p.inFlight.markStalled(now)
	send := p.dispatchRepeats(now)

	for p.inFlight.hasRoom() {
		e := p.takeNext(now)
		if e == nil {
			break
		}
		if r := p.openRequest(now, e); r != nil {
			p.launch(now, r)
			send = append(send, r)
		}
	}

	if urgent, _ := p.inFlight.active(); urgent == 0 {
		p.lowPausedUntil = time.Time{}
	}
	return send
}

func (p *Pipeline) dispatchRepeats(now time.Time) (send []*Request) {
	p.answered = slices.DeleteFunc(p.answered, func(r *Request) bool {
		due := r.repeat && !r.due.After(now)
		if !due || !p.inFlight.hasRoom() || !p.inFlight.hasRoomFor(r.flow(), r.Lane) {
			return false
		}
		r.reconsider(now)
		p.launch(now, r)
		send = append(send, r)
		return true
	})
	return send
}

// openRequest makes a request of a write whose turn has come, and keeps the rule that an object has only one.
//
// If the object has one already, it drops the write and returns nil. The write was computed from a version that is
// about to be replaced, so its author is woken to make it anew once the other request has ended.
func (p *Pipeline) openRequest(now time.Time, e *entry) *Request {
	r := &Request{Write: e.write, author: e.author, began: now}
	if e.author == nil { // an Event
		return r
	}
	e.author.queued = slices.DeleteFunc(e.author.queued, func(other *entry) bool { return other == e })

	if other := p.open[r.target()]; other != nil {
		other.wakeAtEnd(e.author)
		return nil
	}
	r.wakeAtEnd(e.author)
	p.open[r.target()] = r
	return r
}

// launch records that an attempt at a request is in flight.
func (p *Pipeline) launch(now time.Time, r *Request) {
	r.sent = now
	r.sentIn = r.flow()
	r.stalled = false
	p.inFlight = append(p.inFlight, r)

	urgent, _ := p.inFlight.active()
	urgentBegins := !r.Lane.low() && p.lowPausedUntil.IsZero()
	if urgentBegins || r.Lane.low() && urgent >= manyUrgent {
		p.lowPausedUntil = now.Add(lowPause)
	}
}

// takeNext removes the write whose turn it is from its lane, or returns nil.
func (p *Pipeline) takeNext(now time.Time) *entry {
	if p.urgentSinceLow >= lowShare-1 {
		if e := p.takeLow(); e != nil {
			return e
		}
	}

	for lane := range firstLow {
		if e := p.takeFrom(lane); e != nil {
			p.urgentSinceLow++
			return e
		}
	}

	// A wait of more than lowPause means that the clock has stepped back, and is ignored.
	urgent, _ := p.inFlight.active()
	if wait := p.lowPausedUntil.Sub(now); urgent > 0 && 0 < wait && wait <= lowPause {
		return nil
	}
	return p.takeLow()
}

// takeLow takes a write from the low lanes, which have equal turns.
func (p *Pipeline) takeLow() *entry {
	if _, low := p.inFlight.active(); low >= lowWindow {
		return nil
	}

	const lowLanes = laneCount - firstLow
	for range lowLanes {
		lane := firstLow + p.nextLow
		p.nextLow = (p.nextLow + 1) % lowLanes
		if e := p.takeFrom(lane); e != nil {
			p.urgentSinceLow = 0
			return e
		}
	}
	return nil
}

func (p *Pipeline) takeFrom(lane Lane) *entry {
	return p.lanes[lane].take(func(f flow) bool { return p.inFlight.hasRoomFor(f, lane) })
}

// Resume returns when Settle and Dispatch may have more to do although no answer has come, or the zero time.
func (p *Pipeline) Resume(now time.Time) time.Time {
	if p.canWakeDeferred() {
		return now
	}
	if p.lowPausedUntil.After(now) && p.Depth(Statuses)+p.Depth(Reasons)+p.Depth(Events) > 0 {
		return p.lowPausedUntil
	}

	// If anything may be waiting for room, a request that stalls makes some.
	if _, low := p.inFlight.active(); low >= lowWindow || !p.inFlight.hasRoom() || p.deferred.Len() > 0 {
		return p.inFlight.nextStall()
	}
	return time.Time{}
}
