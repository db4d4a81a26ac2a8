package jobs

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Fetcher is a Job that reads one object of a kind that is not watched: the one in its Kind's Reads that is ByName.
type Fetcher interface {
	// Fetches names that object, in the job's namespace, or returns "" if the job needs none.
	// The trigger is any text. The object is read again whenever it changes.
	Fetches() (name, trigger string)
}

// fetched holds the objects that a kind's jobs have asked for.
type fetched struct {
	table *store.Table[*unstructured.Unstructured]
	// triggers has, by job, the one for which its object was last read.
	triggers map[store.Key]string
	changed  *store.Signals[store.Key]
}

func (k *registeredKind) fetches(obj client.Object) (name, trigger string) {
	if fetcher, ok := k.job(obj).(Fetcher); ok {
		return fetcher.Fetches()
	}
	return "", ""
}

// hasFetched reports whether the object that the job reads by name, if any, is current. It wakes the reader when it is.
func (k *registeredKind) hasFetched(obj client.Object) bool {
	if k.fetched == nil {
		return true
	}
	k.fetched.changed.Await(store.KeyOf(obj))
	name, trigger := k.fetches(obj)
	return name == "" || k.fetched.triggers[store.KeyOf(obj)] == trigger
}

// startFetching gives each job a task that reads its object by name.
func (k *registeredKind) startFetching(l *loop.Loop) {
	if k.fetched == nil {
		return
	}
	tasks := l.Spawner(k.fetched.table.Resource().Kind.Kind, k.fetchTask)
	k.table.OnNew(tasks.Ensure)
}

// fetchTask keeps the job's object current, and drops it once the job has no need of it.
func (k *registeredKind) fetchTask(job store.Key) loop.Task {
	target := store.Key{Namespace: job.Namespace}
	return func(t *loop.Turn) bool {
		// An answer that came after the task had ended would stay in the table for ever.
		if t.Busy(k.fetched.table, target) {
			return true
		}

		obj, exists := k.table.Lookup(job)
		var name string
		if exists {
			name, _ = k.fetches(obj)
		}
		if name != target.Name {
			k.fetched.table.Forget(target)
			delete(k.fetched.triggers, job)
			target.Name = name
		}

		if exists && !k.hasFetched(obj) {
			k.fetch(t, obj, target)
		}
		return exists
	}
}

func (k *registeredKind) fetch(t *loop.Turn, job client.Object, target store.Key) {
	_, trigger := k.fetches(job)
	answered := func(found client.Object) {
		if found == nil {
			k.fetched.table.Forget(target)
		} else {
			_, trigger = k.fetches(job) // a job that has its object may need it less often
		}
		k.fetched.triggers[store.KeyOf(job)] = trigger
		k.fetched.changed.Raise(store.KeyOf(job))
	}
	named := &metav1.PartialObjectMetadata{
		ObjectMeta: metav1.ObjectMeta{Namespace: target.Namespace, Name: target.Name},
	}
	t.Write(commit.Write{Lane: commit.Creations, Verb: commit.Get, Table: k.fetched.table, Old: named, Then: answered})
}
