package multicluster

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// copyIndex finds the copies of a Workload and of its job, without a look at each worker.
type copyIndex struct {
	registry *jobs.Registry
	// places is keyed by the Workload on the manager, which need not exist.
	places  map[store.Key][]place
	changed *store.Signals[store.Key]
}

// place is where one copy is.
type place struct {
	worker *workers.Worker
	table  store.Objects
	key    store.Key
}

// newCopyIndex returns an index that calls found for a Workload whenever it gets another copy.
func newCopyIndex(t *store.Tracker, set *workers.Set, registry *jobs.Registry, found func(store.Key)) *copyIndex {
	x := &copyIndex{registry: registry, places: map[store.Key][]place{}, changed: store.NewSignals[store.Key](t)}
	set.OnTable(func(w *workers.Worker, table store.Objects) {
		table.OnAnyChange(func(old, obj client.Object) {
			from, to := x.original(w, table, old), x.original(w, table, obj)
			if from == to {
				return
			}
			if from.Name != "" {
				x.remove(from, place{w, table, store.KeyOf(old)})
			}
			if to.Name != "" {
				x.places[to] = append(x.places[to], place{w, table, store.KeyOf(obj)})
				x.changed.Raise(to)
				found(to)
			}
		})
	})
	return x
}

// original returns the Workload that a copy, which may be nil, was made for. It has no name if there is none.
func (x *copyIndex) original(w *workers.Worker, table store.Objects, obj client.Object) store.Key {
	var name string
	switch {
	case obj == nil:
		return store.Key{}
	case table == w.Workloads:
		name = obj.GetName()
	case metav1.GetControllerOfNoCopy(obj) == nil: // an operator may hand a copy's labels down to what it makes
		name = x.registry.WorkloadOfCopy(obj)
	}
	name = strings.TrimSuffix(name, obj.GetAnnotations()[suffixAnnotation])
	return store.Key{Namespace: obj.GetNamespace(), Name: name}
}

func (x *copyIndex) remove(key store.Key, gone place) {
	x.places[key] = slices.DeleteFunc(x.places[key], func(p place) bool { return p == gone })
	if len(x.places[key]) == 0 {
		delete(x.places, key)
	}
	x.changed.Raise(key)
}

// of returns where the Workload's copies are, and wakes the reader when one comes or goes.
func (x *copyIndex) of(key store.Key) []place {
	x.changed.Await(key)
	return x.places[key]
}

// holders returns the workers that have any copy for the Workload.
func (x *copyIndex) holders(key store.Key) (holders []*workers.Worker) {
	for _, p := range x.of(key) {
		if !slices.Contains(holders, p.worker) {
			holders = append(holders, p.worker)
		}
	}
	return holders
}
