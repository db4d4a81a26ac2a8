package commit

import (
	"container/list"
	"slices"
	"time"

	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// Under load, one write in lowShare comes from the low lanes, in turn.
	lowShare = 16
	// The low lanes stand back for this long when urgent writes begin, so as not to slow a job's start;
	// and again after each of their own writes while at least crowded urgent ones are in flight.
	standBack, crowded = 100 * time.Millisecond, 4
	// maxEvents is how many Events may wait; beyond it the oldest are dropped.
	maxEvents = 512
	// maxReasons is how many reasons may wait as writes, each of which keeps two whole objects in memory.
	maxReasons = 128
)

// Author is a source of writes. It states all that it wants each time, so later intents replace
// earlier ones, and one that no longer applies is never sent.
type Author struct {
	// Wake asks the author to propose again.
	Wake     func()
	queued   []*entry
	refusals map[attempt]*Refusal
	// deferred is its place in the pipeline's list of that name, and invited is set when its turn has come.
	deferred *list.Element
	invited  bool
}

// Pipeline holds the writes that wait and those whose outcome is open.
type Pipeline struct {
	lanes [laneCount]lane
	// deferred has the authors whose reasons found no room. In turn, they are woken to propose them again.
	deferred list.List
	// open has, for each object, the one write that has been sent and is not yet in the store.
	open map[target]*Request
	// answered lists those of them that are not on the wire.
	answered []*Request
	wire     wire

	sinceLow int
	nextLow  Lane
	// lowAt is until when the low lanes stand back. It is zero while no urgent write is in flight.
	lowAt  time.Time
	events uint64
}

// NewPipeline returns an empty pipeline.
func NewPipeline() *Pipeline { return &Pipeline{open: map[target]*Request{}} }

// Propose replaces the author's waiting writes. A write for the same object and lane keeps its place.
func (p *Pipeline) Propose(author *Author, writes []Write) {
	earlier, defers := author.queued, false
	author.queued = nil
	for _, w := range writes {
		at := slices.IndexFunc(earlier, func(e *entry) bool { return e.write.Lane == w.Lane && e.write.target() == w.target() })
		switch {
		case at >= 0:
			earlier[at].write = w
			author.queued = append(author.queued, earlier[at])
			earlier = slices.Delete(earlier, at, at+1)
		case w.Lane == Reasons && !author.invited && (p.deferred.Len() > 0 || p.reasons() >= maxReasons):
			defers = true
		default:
			author.queued = append(author.queued, p.enqueue(author, w))
		}
	}
	for _, e := range earlier {
		e.leave()
	}
	if author.invited = false; defers && author.deferred == nil {
		author.deferred = p.deferred.PushBack(author)
	} else if !defers && author.deferred != nil {
		p.deferred.Remove(author.deferred)
		author.deferred = nil
	}
}

// reasons counts those that wait as writes. A flow that hangs must not use up the room of the others.
func (p *Pipeline) reasons() int { return p.lanes[Reasons].depth(p.wire.hangs) }

func (p *Pipeline) canInvite() bool { return p.deferred.Len() > 0 && p.reasons() <= maxReasons/2 }

// invite wakes the next deferred authors, if there is room for their reasons.
func (p *Pipeline) invite() {
	for n := 0; n < maxReasons/2 && p.canInvite(); n++ {
		author, _ := p.deferred.Remove(p.deferred.Front()).(*Author)
		author.deferred, author.invited = nil, true
		author.Wake()
	}
}

// Busy reports whether a write to the object may have landed without the store showing it.
// If so, the author is woken once that is over.
func (p *Pipeline) Busy(author *Author, table store.Objects, key store.Key) bool {
	r := p.open[target{table, key}]
	if r != nil && !slices.Contains(r.waiters, author) {
		r.waiters = append(r.waiters, author)
	}
	return r != nil
}

// Depth returns how many writes wait in the lane.
func (p *Pipeline) Depth(lane Lane) int {
	if lane == Reasons {
		return p.lanes[lane].depth(nil) + p.deferred.Len()
	}
	return p.lanes[lane].depth(nil)
}

// Dispatch returns the requests to send now. Each must be answered through Complete.
func (p *Pipeline) Dispatch(now time.Time) []*Request {
	var send []*Request
	p.wire.markStalled(now)
	p.answered = slices.DeleteFunc(p.answered, func(r *Request) bool {
		due := r.repeat && !r.due.After(now) && p.wire.hasRoom() && p.wire.roomIn(r.Lane)(r.flow())
		if due {
			r.reconsider(now)
			send = append(send, p.launch(now, r))
		}
		return due
	})
	for p.wire.hasRoom() {
		e := p.next(now)
		if e == nil {
			break
		}
		r := &Request{Write: e.write, author: e.author, began: now}
		if e.author != nil {
			e.author.queued = slices.DeleteFunc(e.author.queued, func(other *entry) bool { return other == e })
			if t := r.target(); p.Busy(e.author, t.table, t.key) {
				continue
			}
			r.waiters = append(r.waiters, e.author)
			p.open[r.target()] = r
		}
		send = append(send, p.launch(now, r))
	}
	if urgent, _ := p.wire.moving(); urgent == 0 {
		p.lowAt = time.Time{}
	}
	return send
}

// Resume returns when Settle and Dispatch may have more to do though no answer has come, or the zero time.
func (p *Pipeline) Resume(now time.Time) time.Time {
	if p.canInvite() {
		return now
	}
	if p.lowAt.After(now) && p.Depth(Statuses)+p.Depth(Reasons)+p.Depth(Events) > 0 {
		return p.lowAt
	}
	if _, low := p.wire.moving(); low >= lowWindow || !p.wire.hasRoom() || p.deferred.Len() > 0 {
		return p.wire.nextStall()
	}
	return time.Time{}
}

func (p *Pipeline) enqueue(author *Author, w Write) *entry {
	e := &entry{write: w, author: author}
	e.join(&p.lanes[w.Lane].line)
	return e
}

func (p *Pipeline) launch(now time.Time, r *Request) *Request {
	r.sent, r.sentIn, r.stalled = now, r.flow(), false
	p.wire = append(p.wire, r)
	if urgent, _ := p.wire.moving(); r.low() && urgent >= crowded || !r.low() && p.lowAt.IsZero() {
		p.lowAt = now.Add(standBack)
	}
	return r
}

// next takes the write whose turn it is.
func (p *Pipeline) next(now time.Time) *entry {
	if p.sinceLow >= lowShare-1 {
		if e := p.nextFromLow(); e != nil {
			return e
		}
	}
	for lane := range Statuses {
		if e := p.take(lane); e != nil {
			p.sinceLow++
			return e
		}
	}
	// A longer wait means that the clock has stepped back.
	urgent, _ := p.wire.moving()
	if wait := p.lowAt.Sub(now); urgent > 0 && 0 < wait && wait <= standBack {
		return nil
	}
	return p.nextFromLow()
}

func (p *Pipeline) nextFromLow() *entry {
	if _, low := p.wire.moving(); low >= lowWindow {
		return nil
	}
	for range laneCount - Statuses {
		lane := Statuses + p.nextLow
		p.nextLow = (p.nextLow + 1) % (laneCount - Statuses)
		if e := p.take(lane); e != nil {
			p.sinceLow = 0
			return e
		}
	}
	return nil
}

func (p *Pipeline) take(lane Lane) *entry { return p.lanes[lane].take(p.wire.roomIn(lane)) }
