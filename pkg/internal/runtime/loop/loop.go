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
	// optionalListTimeout is how long a new leader waits for optional tables.
	optionalListTimeout = 10 * time.Second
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
	onWatch    []func(store.Objects)
	// now is the time of the last Advance, in nanoseconds since the Unix epoch.
	now atomic.Int64

	// tables are from Watch, and optional from WatchOptional.
	tables, optional []store.Objects
	// unlisted and unlistedOptional are those of each whose list has yet to arrive.
	unlisted, unlistedOptional []store.Objects
	// leading is true once Lead has been called, and deciding once the lists have arrived too.
	leading, deciding bool
	// decidingBegan is raised when deciding becomes true.
	decidingBegan *store.Signals[struct{}]
	// decideAt is when a new leader stops waiting for optional tables.
	decideAt time.Time

	// remotes are the other clusters. remotesChanged tells the driver that their links or tables have changed.
	remotes        []*Remote
	remoteNamed    map[string]*Remote
	remotesChanged bool

	// woken has the tasks that are to run, in the order in which they were woken.
	woken []*task
	// timers has the tasks that are to run at a time, the earliest first.
	timers *btree.BTreeG[*task]
	// tasks counts those ever started, to number them.
	tasks uint64
	// stepAt is when the engine next has work; zero for never.
	stepAt time.Time
}

// New returns a loop that follows: it keeps its state current, but decides and writes nothing.
func New(log logr.Logger, options model.Options) *Loop {
	tracker := &store.Tracker{}
	return &Loop{
		Tracker:       tracker,
		decidingBegan: store.NewSignals[struct{}](tracker),
		Engine:        engine.New(options),
		log:           log,
		pipeline:      commit.NewPipeline(),
		remoteNamed:   map[string]*Remote{},
		timers:        btree.NewG(16, dueBefore),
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
	l.unlistedOptional = append(l.unlistedOptional, table)
	for _, f := range l.onWatch {
		f(table)
	}
}

// OnWatch calls f with each table that there is, and with each later one of WatchOptional before it is listed.
func (l *Loop) OnWatch(f func(store.Objects)) {
	l.onWatch = append(l.onWatch, f)
	for _, table := range l.Tables() {
		f(table)
	}
}

// Unwatch ends WatchOptional.
func (l *Loop) Unwatch(table store.Objects) {
	l.optional = without(l.optional, table)
	l.unlistedOptional = without(l.unlistedOptional, table)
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
	l.unlisted = slices.Clone(l.tables)
	l.unlistedOptional = slices.Clone(l.optional)
	for _, r := range l.remotes {
		if r.link != nil {
			r.restart(ErrNotListed)
		}
	}
}

// Listed takes a complete, consistent list of a table's objects.
func (l *Loop) Listed(table store.Objects, list []client.Object, version string) {
	table.Replace(list, version)
	l.unlisted = without(l.unlisted, table)
	l.unlistedOptional = without(l.unlistedOptional, table)
}

// Leading reports whether Lead has been called.
func (l *Loop) Leading() bool { return l.leading }

// Deciding reports whether the loop leads and has caught up.
func (l *Loop) Deciding() bool { return l.deciding }

// Synced reports whether every table has been listed.
func (l *Loop) Synced() bool { return len(l.unlisted) == 0 }

// Answered takes the answer to a request that Advance returned.
func (l *Loop) Answered(now time.Time, r *commit.Request, reply client.Object, err error) {
	if r.Table.Resource().Cluster == "" {
		l.pipeline.Complete(now, r, reply, err)
	} else if remote := l.RemoteOf(r.Table); remote != nil {
		remote.pipeline.Complete(now, r, reply, err)
	}
}

// Depth returns how many writes wait in the lane.
func (l *Loop) Depth(lane commit.Lane) int { return l.pipeline.Depth(lane) }

// Advance does all the work that is due. It returns the requests to send, and when to call it again if nothing arrives
// first. The zero time means never. RemoteOf tells which requests are for another cluster.
func (l *Loop) Advance(now time.Time) (send []*commit.Request, next time.Time) {
	l.now.Store(now.UnixNano())
	if !l.Synced() {
		return nil, time.Time{}
	}

	// Every woken task runs before the engine steps, so no decision is made before each stored reservation is charged.
	settleAt := earliest(l.pipeline.Settle(now), l.settleRemotes(now))
	l.wakeDue(now)
	l.runWoken(now)

	if l.leading && !l.deciding {
		l.beginDeciding(now)
		next = l.decideAt
	}

	if l.deciding {
		// The tasks that the decisions woke run before anything is sent, so no write rests on an outdated state.
		l.step(now)
		l.runWoken(now)
		send = l.pipeline.Dispatch(now)
		next = earliest(earliest(l.stepAt, settleAt), l.pipeline.Resume(now))

		remote, resumeAt := l.dispatchRemotes(now)
		send = append(send, remote...)
		next = earliest(next, resumeAt)
	}

	if t, ok := l.timers.Min(); ok {
		next = earliest(next, t.due)
	}
	return send, next
}

// beginDeciding lets a new leader decide, once its optional tables have been listed or it has waited long enough.
func (l *Loop) beginDeciding(now time.Time) {
	if l.decideAt.IsZero() {
		l.decideAt = now.Add(optionalListTimeout)
	}
	if len(l.unlistedOptional) > 0 && l.decideAt.After(now) {
		return
	}

	l.deciding = true
	l.decidingBegan.Raise(struct{}{})
	l.runWoken(now)
}

// wakeDue wakes the tasks whose time has come.
func (l *Loop) wakeDue(now time.Time) {
	for {
		t, ok := l.timers.Min()
		if !ok || t.due.After(now) {
			return
		}
		t.schedule(time.Time{})
		t.wake()
	}
}

func (l *Loop) runWoken(now time.Time) {
	for i := 0; i < len(l.woken); i++ { //nolint:intrange // a run may wake more
		l.woken[i].run(now)
	}
	clear(l.woken)
	l.woken = l.woken[:0]
}

// step runs the engine if it has work, and hands its output to the controllers.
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
