package loop

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine/model"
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
	id      uint64
	body    Task // nil once ended
	reader  store.Reader
	author  commit.Author
	woken   bool
	due     time.Time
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

func (t *task) schedule(due time.Time) {
	if !t.due.IsZero() {
		t.spawner.loop.timers.Delete(t)
	}
	if t.due = due; !due.IsZero() {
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
		// One odd object must not take the manager down for every tenant.
		defer func() {
			cause := recover()
			if cause == nil {
				return
			}
			l.log.Error(fmt.Errorf("%v", cause), "A task panicked",
				"kind", t.spawner.kind, "object", t.key, "stack", string(debug.Stack()))
			// But a ledger that is half changed would give quota away twice. The next leader counts it anew.
			if !l.Engine.Intact() {
				panic(cause)
			}
			turn.writes, turn.due = nil, now.Add(panicPause)
		}()
		alive = t.body(&turn)
	})
	if !alive {
		turn.writes, turn.due, t.body = nil, time.Time{}, nil
		t.reader.Forget()
		delete(t.spawner.running, t.key)
	}
	l.pipeline.Propose(&t.author, turn.writes)
	t.schedule(turn.due)
}

// Turn is one run of a task.
type Turn struct {
	Now    time.Time
	task   *task
	writes []commit.Write
	due    time.Time
}

// Apply tells the engine of a change.
func (t *Turn) Apply(event model.Event) {
	t.task.spawner.loop.Engine.Apply(event)
	t.Step()
}

// Step has the engine step at once.
func (t *Turn) Step() { t.task.spawner.loop.stepAt = atOnce }

// Deciding reports whether the loop decides. If not, the task runs again just before its first decision.
func (t *Turn) Deciding() bool {
	l := t.task.spawner.loop
	if !l.deciding {
		l.began.Await(struct{}{})
	}
	return l.deciding
}

// Write asks for a write. If the server refused the last one like it, Write returns that
// refusal, and holds the new one back until the refusal's time is up.
func (t *Turn) Write(w commit.Write) *commit.Refusal {
	refusal := t.task.author.Refusal(&w)
	if refusal == nil || t.Reached(refusal.Until) {
		t.writes = append(t.writes, w)
	}
	return refusal
}

// Reached reports whether the time has come. If not, the task runs again then.
func (t *Turn) Reached(at time.Time) bool {
	if at.After(t.Now) {
		t.due = earliest(t.due, at)
		return false
	}
	return true
}

// Busy reports whether one of our writes to the object may have landed without the store
// showing it yet. If so, the task runs again once it does.
func (t *Turn) Busy(table store.Objects, key store.Key) bool {
	return t.task.spawner.loop.pipeline.Busy(&t.task.author, table, key)
}

// Absent reports whether the server has confirmed that the object is gone, and asks it if not.
// That the store lacks an object proves nothing, as one kind's watch may lag behind another's.
func (t *Turn) Absent(table store.Objects, key store.Key, uid types.UID) bool {
	task := t.task
	if slices.Contains(task.absent, uid) {
		return true
	}
	name := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Get, Table: table, Old: name, Then: func(found client.Object) {
		if found == nil || found.GetUID() != uid {
			task.absent = append(task.absent, uid)
		}
	}})
	return false
}
