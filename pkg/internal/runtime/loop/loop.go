// Package loop is the manager's single writer. One Loop owns the engine, the store and the
// commit pipeline, and runs every controller in turn, so none of them needs a lock or can act on
// a state that another has already changed. The Loop itself has no threads or clock; Driver adds them.
package loop

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/btree"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// stepBudget bounds one step of the engine, so that its first decisions are written while it makes more.
	stepBudget = 256
	// listPatience is how long a new leader waits for optional tables.
	listPatience = 10 * time.Second
)

// Loop is a deterministic state machine: objects and answers go in, requests come out.
type Loop struct {
	Tracker *store.Tracker
	// Engine may be asked about its state. Events reach it through Turn.Apply.
	Engine *engine.Engine

	log        logr.Logger
	pipeline   *commit.Pipeline
	beforeStep []func()
	onStep     []func(time.Time, *model.Output)
	onLeap     []func(from, to time.Time)
	// now is the time of the last Advance, in nanoseconds since the Unix epoch.
	now atomic.Int64

	tables, optional []store.Objects
	// unlisted and awaited are those of each whose list has yet to arrive.
	unlisted, awaited []store.Objects
	leading, deciding bool
	// began is raised when deciding becomes true.
	began *store.Signals[struct{}]
	// decideAt is when a new leader stops waiting for optional tables.
	decideAt time.Time

	woken  []*task
	timers *btree.BTreeG[*task]
	tasks  uint64
	// stepAt is when the engine next has work; zero for never.
	stepAt time.Time
}

// New returns a loop that follows: it keeps its state current, but decides and writes nothing.
func New(log logr.Logger, options model.Options) *Loop {
	tracker := &store.Tracker{}
	return &Loop{
		Tracker:  tracker,
		began:    store.NewSignals[struct{}](tracker),
		Engine:   engine.New(options),
		log:      log,
		pipeline: commit.NewPipeline(),
		timers:   btree.NewG(16, dueBefore),
	}
}

// Watch asks for the tables to be kept current. Nothing runs until they have been listed.
func (l *Loop) Watch(tables ...store.Objects) {
	l.tables = append(l.tables, tables...)
	l.unlisted = append(l.unlisted, tables...)
}

// WatchOptional is Watch for a table that may never be listed, as its CRD is broken or we lack the
// rights. A new leader waits a little for it, so that its jobs do not lose their turn; nothing else does.
func (l *Loop) WatchOptional(table store.Objects) {
	l.optional = append(l.optional, table)
	l.awaited = append(l.awaited, table)
}

// Unwatch ends WatchOptional.
func (l *Loop) Unwatch(table store.Objects) {
	l.optional, l.awaited = without(l.optional, table), without(l.awaited, table)
}

func without(tables []store.Objects, table store.Objects) []store.Objects {
	return slices.DeleteFunc(tables, func(t store.Objects) bool { return t == table })
}

// Tables returns the tables to keep current.
func (l *Loop) Tables() []store.Objects { return slices.Concat(l.tables, l.optional) }

// BeforeStep calls f before each step of the engine.
func (l *Loop) BeforeStep(f func()) { l.beforeStep = append(l.beforeStep, f) }

// OnStep calls f with the time and the output of each step of the engine.
func (l *Loop) OnStep(f func(time.Time, *model.Output)) { l.onStep = append(l.onStep, f) }

// OnLeap calls f when the clock has been set ahead.
func (l *Loop) OnLeap(f func(from, to time.Time)) { l.onLeap = append(l.onLeap, f) }

// Leap tells the loop that the clock has been set ahead, and that no time passed between the two readings.
func (l *Loop) Leap(from, to time.Time) {
	for _, f := range l.onLeap {
		f(from, to)
	}
}

// Now returns the time of the last Advance, which unlike the machine's does not jump. Any goroutine may call it.
func (l *Loop) Now() time.Time { return time.Unix(0, l.now.Load()) }

// Lead lets the loop decide and write, once every table has been listed afresh:
// a follower's watches may lag behind the last leader's writes.
func (l *Loop) Lead() {
	l.leading = true
	l.unlisted, l.awaited = slices.Clone(l.tables), slices.Clone(l.optional)
}

// Listed takes a complete, consistent list of a table's objects.
func (l *Loop) Listed(table store.Objects, list []client.Object, version string) {
	table.Replace(list, version)
	l.unlisted, l.awaited = without(l.unlisted, table), without(l.awaited, table)
}

// Leading reports whether Lead has been called.
func (l *Loop) Leading() bool { return l.leading }

// Deciding reports whether the loop leads and has caught up.
func (l *Loop) Deciding() bool { return l.deciding }

// Synced reports whether every table has been listed.
func (l *Loop) Synced() bool { return len(l.unlisted) == 0 }

// Answered takes the answer to a request that Advance returned.
func (l *Loop) Answered(now time.Time, r *commit.Request, reply client.Object, err error) {
	l.pipeline.Complete(now, r, reply, err)
}

// Depth returns how many writes wait in the lane.
func (l *Loop) Depth(lane commit.Lane) int { return l.pipeline.Depth(lane) }

// Advance does all the work that is due. It returns the requests to send, and when to call it
// again if nothing arrives first (zero for never).
//
// Every woken task runs before the engine steps, so no decision is made before each stored
// reservation is charged; and again before anything is sent, so no write rests on an old state.
func (l *Loop) Advance(now time.Time) (send []*commit.Request, next time.Time) {
	l.now.Store(now.UnixNano())
	if !l.Synced() {
		return nil, time.Time{}
	}
	settleAt := l.pipeline.Settle(now)
	for t, ok := l.timers.Min(); ok && !t.due.After(now); t, ok = l.timers.Min() {
		t.schedule(time.Time{})
		t.wake()
	}
	l.runWoken(now)
	if l.leading && !l.deciding {
		if l.decideAt.IsZero() {
			l.decideAt = now.Add(listPatience)
		}
		l.deciding, next = len(l.awaited) == 0 || !l.decideAt.After(now), l.decideAt
		if l.deciding {
			l.began.Raise(struct{}{})
			l.runWoken(now)
		}
	}
	if l.deciding {
		l.step(now)
		l.runWoken(now)
		send = l.pipeline.Dispatch(now)
		next = earliest(earliest(l.stepAt, settleAt), l.pipeline.Resume(now))
	}
	if t, ok := l.timers.Min(); ok {
		next = earliest(next, t.due)
	}
	return send, next
}

func (l *Loop) runWoken(now time.Time) {
	for i := 0; i < len(l.woken); i++ { //nolint:intrange // a run may wake more
		l.woken[i].run(now)
	}
	clear(l.woken)
	l.woken = l.woken[:0]
}

func (l *Loop) step(now time.Time) {
	if l.stepAt.IsZero() || l.stepAt.After(now) {
		return
	}
	for _, f := range l.beforeStep {
		f()
	}
	output := l.Engine.Step(model.Time(now.UnixNano()), stepBudget)
	switch {
	case output.More:
		l.stepAt = atOnce
	case output.Wake != 0:
		l.stepAt = time.Unix(0, int64(output.Wake))
	default:
		l.stepAt = time.Time{}
	}
	for _, f := range l.onStep {
		f(now, &output)
	}
}

// atOnce is in the past even if the clock steps back.
var atOnce = time.Unix(0, 0)

// earliest returns the earlier of two times, of which zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
