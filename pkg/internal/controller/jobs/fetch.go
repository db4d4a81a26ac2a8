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
	// The object is read again whenever the occasion changes.
	Fetches() (name, occasion string)
}

// fetched holds the objects that a kind's jobs have asked for.
type fetched struct {
	table *store.Table[*unstructured.Unstructured]
	// occasions has, by job, the one on which its object was last read.
	occasions map[store.Key]string
	changed   *store.Signals[store.Key]
}

func (k *registered) fetches(obj client.Object) (name, occasion string) {
	if fetcher, ok := k.job(obj).(Fetcher); ok {
		return fetcher.Fetches()
	}
	return "", ""
}

// knows reports whether the object that the job reads by name, if any, is current. It wakes the reader when it is.
func (k *registered) knows(obj client.Object) bool {
	if k.fetched == nil {
		return true
	}
	k.fetched.changed.Await(store.KeyOf(obj))
	name, occasion := k.fetches(obj)
	return name == "" || k.fetched.occasions[store.KeyOf(obj)] == occasion
}

// keepFetching gives each job a task that reads its object by name, and drops that once the job has no need of it.
func (k *registered) keepFetching(l *loop.Loop) {
	if k.fetched == nil {
		return
	}
	k.table.OnNew(l.Spawner(k.fetched.table.Resource().Kind.Kind, func(job store.Key) loop.Task {
		target := store.Key{Namespace: job.Namespace}
		return func(t *loop.Turn) bool {
			// An answer that came after the task had ended would stay for ever.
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
				delete(k.fetched.occasions, job)
				target.Name = name
			}
			if exists && !k.knows(obj) {
				k.fetch(t, obj, target)
			}
			return exists
		}
	}).Ensure)
}

func (k *registered) fetch(t *loop.Turn, job client.Object, target store.Key) {
	_, occasion := k.fetches(job)
	named := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: target.Namespace, Name: target.Name}}
	answered := func(found client.Object) {
		if found == nil {
			k.fetched.table.Forget(target)
		} else {
			_, occasion = k.fetches(job) // a job that has its object may need it less often
		}
		k.fetched.occasions[store.KeyOf(job)] = occasion
		k.fetched.changed.Raise(store.KeyOf(job))
	}
	t.Write(commit.Write{Lane: commit.Creations, Verb: commit.Get, Table: k.fetched.table, Old: named, Then: answered})
}
