package loop

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Turn is one run of a task. The writes and the timer that a run asks for replace those of the run before.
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

// Step has the engine step once the woken tasks have run.
func (t *Turn) Step() { t.task.spawner.loop.stepAt = atOnce }

// Deciding reports whether the loop decides. If not, the task runs again just before its first decision.
func (t *Turn) Deciding() bool {
	l := t.task.spawner.loop
	if !l.deciding {
		l.decidingBegan.Await(struct{}{})
	}
	return l.deciding
}

// Write asks for a write. If the server refused the last one like it, Write returns that
// refusal, and holds the new one back until the refusal's time is up.
func (t *Turn) Write(w commit.Write) *commit.Refusal {
	_, author := t.task.route(w.Table)
	if author == nil {
		return nil
	}
	refusal := author.Refusal(&w)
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
	pipeline, author := t.task.route(table)
	return pipeline != nil && pipeline.Busy(author, table, key)
}

// Absent reports whether the server has confirmed that the object is gone, and asks it if not.
// That the store lacks an object proves nothing, as one kind's watch may lag behind another's.
func (t *Turn) Absent(table store.Objects, key store.Key, uid types.UID) bool {
	task := t.task
	if slices.Contains(task.absent, uid) {
		return true
	}

	name := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	noteIfAbsent := func(found client.Object) {
		if found == nil || found.GetUID() != uid {
			task.absent = append(task.absent, uid)
		}
	}
	t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Get, Table: table, Old: name, Then: noteIfAbsent})
	return false
}
