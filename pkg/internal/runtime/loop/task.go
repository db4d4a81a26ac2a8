package loop

import (
	"fmt"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// panicPause is how long a task rests after a panic, unless what it read changes first.
const panicPause = 30 * time.Second

// Task looks after one thing. Each run starts from the store and asks for every write that is
// still needed. It runs again whenever something that it read changes, until it returns false.
type Task func(*Turn) (alive bool)

// Spawner starts a task for each key that has none.
type Spawner struct {
	loop    *Loop
	kind    string
	start   func(store.Key) Task
	running map[store.Key]bool
}

// Spawner returns a spawner of the tasks that start makes. The kind is for logs.
func (l *Loop) Spawner(kind string, start func(store.Key) Task) *Spawner {
	return &Spawner{loop: l, kind: kind, start: start, running: map[store.Key]bool{}}
}

// Ensure starts the key's task unless it is alive.
func (s *Spawner) Ensure(key store.Key) {
	if s.running[key] {
		return
	}
	s.running[key] = true

	s.loop.tasks++
	t := &task{spawner: s, key: key, id: s.loop.tasks, body: s.start(key)}
	t.reader.Wake = t.wake
	t.author.Wake = t.reader.Wake
	t.wake()
}

// Each runs a task for every object of the table. The task's last run is given nil.
func Each[T client.Object](l *Loop, table *store.Table[T], start func(store.Key) func(*Turn, T)) {
	table.OnNew(l.Spawner(table.Resource().Kind.Kind, func(key store.Key) Task {
		run := start(key)
		return func(t *Turn) bool {
			_, exists := table.Lookup(key)
			run(t, table.Get(key))
			return exists
		}
	}).Ensure)
}

type task struct {
	spawner *Spawner
	key     store.Key
	// id orders tasks that are due at the same time.
	id     uint64
	body   Task // nil once ended
	reader store.Reader
	author commit.Author
	// remoteAuthors has one for each other cluster that it has written to.
	remoteAuthors []*remoteAuthor

	woken bool
	due   time.Time
	// absent lists the objects that the server has confirmed are gone.
	absent []types.UID
}

func dueBefore(a, b *task) bool { return a.due.Before(b.due) || a.due.Equal(b.due) && a.id < b.id }

func (t *task) wake() {
	if !t.woken && t.body != nil {
		t.woken = true
		t.spawner.loop.woken = append(t.spawner.loop.woken, t)
	}
}

// schedule sets when the task runs even if nothing wakes it. The zero time means never.
func (t *task) schedule(due time.Time) {
	if !t.due.IsZero() {
		t.spawner.loop.timers.Delete(t)
	}
	t.due = due
	if !due.IsZero() {
		t.spawner.loop.timers.ReplaceOrInsert(t)
	}
}

func (t *task) run(now time.Time) {
	t.woken = false
	if t.body == nil {
		return
	}

	l := t.spawner.loop
	turn := Turn{Now: now, task: t}
	alive := true
	l.Tracker.Run(&t.reader, func() {
		defer t.recoverPanic(&turn)
		alive = t.body(&turn)
	})

	if !alive {
		turn.writes = nil
		turn.due = time.Time{}
		t.body = nil
		t.reader.Forget()
		delete(t.spawner.running, t.key)
	}
	l.pipeline.Propose(&t.author, t.proposeRemote(turn.writes))
	t.schedule(turn.due)
}

// recoverPanic must be deferred. It keeps one odd object from taking the manager down for every tenant: the run's
// writes are dropped, and the task is tried again later.
func (t *task) recoverPanic(turn *Turn) {
	cause := recover()
	if cause == nil {
		return
	}
	l := t.spawner.loop
	l.log.Error(fmt.Errorf("%v", cause), "A task panicked",
		"kind", t.spawner.kind, "object", t.key, "stack", string(debug.Stack()))

	// A ledger that is half changed would give quota away twice, so the process exits. The next leader counts anew.
	if !l.Engine.Intact() {
		panic(cause)
	}
	turn.writes = nil
	turn.due = turn.Now.Add(panicPause)
}
