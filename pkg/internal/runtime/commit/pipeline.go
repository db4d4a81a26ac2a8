package commit

import (
	"container/list"
	"slices"
	"time"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxReasons is how many reasons may wait as writes. Each keeps two whole objects in memory, and a burst of
// submissions makes one for every job. Beyond this an author only keeps its place, and is woken when its turn comes.
const maxReasons = 128

// Author is a source of writes. It states all that it wants each time, so a later intent replaces an earlier one,
// and one that no longer applies is never sent.
type Author struct {
	// Wake asks the author to propose again.
	Wake func()
	// queued has its writes that wait in a lane.
	queued   []*entry
	refusals map[refusalKey]*Refusal
	// deferred is its place in Pipeline.deferred, or nil.
	deferred *list.Element
	// hasTurn is true from when it leaves that list until it proposes. Its reason is then queued whatever else waits.
	hasTurn bool
}

// Pipeline holds the writes that wait, and the requests whose outcome is open.
type Pipeline struct {
	lanes [laneCount]lane
	// deferred has the authors whose reasons found no room, in the order in which they will be woken.
	deferred list.List
	// open has, for each object, the one request that has been sent and whose outcome the store does not show yet.
	open map[target]*Request
	// Each open request is in one of answered and inFlight. The latter also has Events, which are never open.
	answered []*Request
	inFlight inFlight

	// urgentSinceLow counts the urgent writes since the last one from a low lane.
	urgentSinceLow int
	// nextLow is the low lane whose turn is next, counted from the first.
	nextLow Lane
	// lowPausedUntil is when the low lanes may send again. It is zero while no urgent write is in flight.
	lowPausedUntil time.Time
	// events counts those published, to make their names unique.
	events uint64
	// home is the pipeline of the manager's own cluster, if this is another's.
	home *Pipeline
}

// NewPipeline returns an empty pipeline.
func NewPipeline() *Pipeline { return &Pipeline{open: map[target]*Request{}} }

// Propose replaces the author's waiting writes. A write for the same object and lane keeps its place in line, or an
// author that is woken often would never reach the front.
func (p *Pipeline) Propose(author *Author, writes []Write) {
	earlier := author.queued
	author.queued = nil
	mustDefer := false
	for _, w := range writes {
		same := slices.IndexFunc(earlier, func(e *entry) bool {
			return e.write.Lane == w.Lane && e.write.target() == w.target()
		})
		switch {
		case same >= 0:
			earlier[same].write = w
			author.queued = append(author.queued, earlier[same])
			earlier = slices.Delete(earlier, same, same+1)
		case w.Lane == Reasons && !author.hasTurn && (p.deferred.Len() > 0 || p.waitingReasons() >= maxReasons):
			mustDefer = true
		default:
			author.queued = append(author.queued, p.enqueue(author, w))
		}
	}

	for _, withdrawn := range earlier {
		withdrawn.leave()
	}

	author.hasTurn = false
	switch {
	case mustDefer && author.deferred == nil:
		author.deferred = p.deferred.PushBack(author)
	case !mustDefer && author.deferred != nil:
		p.deferred.Remove(author.deferred)
		author.deferred = nil
	}
}

func (p *Pipeline) enqueue(author *Author, w Write) *entry {
	e := &entry{write: w, author: author}
	e.join(&p.lanes[w.Lane].line)
	return e
}

// waitingReasons counts the reasons that wait as writes.
// It leaves out the backlog of a flow that hangs, which must not use up the room of the others.
func (p *Pipeline) waitingReasons() int { return p.lanes[Reasons].depth(p.inFlight.hangs) }

func (p *Pipeline) canWakeDeferred() bool {
	return p.deferred.Len() > 0 && p.waitingReasons() <= maxReasons/2
}

// wakeDeferred gives the next deferred authors their turn, if there is room for their reasons.
func (p *Pipeline) wakeDeferred() {
	for n := 0; n < maxReasons/2 && p.canWakeDeferred(); n++ {
		author, _ := p.deferred.Remove(p.deferred.Front()).(*Author)
		author.deferred = nil
		author.hasTurn = true
		author.Wake()
	}
}

// Busy reports whether a write to the object may have landed without the store showing it.
// If so, the author is woken once that is over.
func (p *Pipeline) Busy(author *Author, table store.Objects, key store.Key) bool {
	r := p.open[target{table, key}]
	if r == nil {
		return false
	}
	r.wakeAtEnd(author)
	return true
}

// Depth returns how many writes wait in the lane.
func (p *Pipeline) Depth(lane Lane) int {
	depth := p.lanes[lane].depth(nil)
	if lane == Reasons {
		depth += p.deferred.Len()
	}
	return depth
}
