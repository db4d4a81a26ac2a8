package jobs

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Registry runs the life cycle for the kinds that are set in it. Only the loop's goroutine may use it.
type Registry struct {
	cluster   *store.Cluster
	loop      *loop.Loop
	options   config.Jobs
	directory *Directory

	kinds       map[schema.GroupKind]*registeredKind
	kindChanged *store.Signals[schema.GroupKind]

	reporters     []func(*loop.Turn, *kueue.Workload) *Report
	sources       []DispatchSource
	siblings      *siblings
	refusedStarts refusedStarts
	// replacements lists the Workloads that a manager has sent for a job to grow by, under the one that each replaces.
	replacements *store.Index[*kueue.Workload]
	// globalDefaults lists the default PriorityClasses under the empty value.
	globalDefaults *store.Index[*schedulingv1.PriorityClass]
	// services is nil until ServePeers is called.
	services *store.Table[*corev1.Service]
}

// anyKind is signalled along with each kind.
var anyKind schema.GroupKind

// NewRegistry returns a registry without kinds. It lists those that it gets in the directory too.
func NewRegistry(l *loop.Loop, cluster *store.Cluster, options config.Jobs, directory *Directory) *Registry {
	r := &Registry{
		cluster:     cluster,
		loop:        l,
		options:     options,
		directory:   directory,
		kinds:       map[schema.GroupKind]*registeredKind{},
		kindChanged: store.NewSignals[schema.GroupKind](l.Tracker),
		refusedStarts: refusedStarts{
			messages: map[types.UID]string{},
			changed:  store.NewSignals[types.UID](l.Tracker),
		},
		replacements: cluster.Workloads.Index(copiesByPredecessor),
		globalDefaults: cluster.PriorityClasses.Index(func(class *schedulingv1.PriorityClass) []string {
			if class.GlobalDefault {
				return []string{""}
			}
			return nil
		}),
	}
	r.siblings = newSiblings(r)
	return r
}

// Set starts managing a kind's jobs, in place of any earlier description. Nil says that they are not managed.
// Each call reads them all anew, so make one only for a change.
func (r *Registry) Set(name schema.GroupKind, kind Kind) {
	if old := r.kinds[name]; old != nil {
		for _, table := range old.watched {
			r.loop.Unwatch(table)
		}
		delete(r.kinds, name)
	}
	r.directory.kinds.Store(name, directoryEntry{kind})
	r.kindChanged.Raise(name)
	r.kindChanged.Raise(anyKind)
	if kind == nil {
		return
	}

	k := register(kind, r.loop.Tracker)
	r.kinds[name] = k
	for _, table := range k.watched {
		r.loop.WatchOptional(table)
	}
	if isExternal(kind) {
		return
	}
	k.startFetching(r.loop)
	tasks := r.loop.Spawner(name.Kind, func(key store.Key) loop.Task { return r.jobTask(name, k, key) })
	k.table.OnNew(tasks.Ensure)
}

// jobTask returns the task of one job. It ends when the job is gone, or its kind has been set anew.
func (r *Registry) jobTask(name schema.GroupKind, k *registeredKind, key store.Key) loop.Task {
	var seen firstSeen
	var ended endTime
	return func(t *loop.Turn) bool {
		obj, exists := k.table.Lookup(key)
		if !exists || r.lookup(name) != k {
			return false
		}
		if k.listed() && k.hasFetched(obj) {
			rc := &reconciler{Registry: r, turn: t, kind: k, job: k.job(obj), firstSeen: &seen, ended: &ended}
			rc.reconcile()
		}
		return true
	}
}

// Expect says whether there are CRDs whose kinds have yet to be set.
func (r *Registry) Expect(more bool) { r.directory.behind.Store(more) }

// Listed reports whether the kind's objects have been read, and wakes the reader when that changes.
func (r *Registry) Listed(name schema.GroupKind) bool {
	k := r.lookup(name)
	return k != nil && k.listed()
}

// lookup returns the kind, or nil if it is not set, and wakes the reader when that changes.
func (r *Registry) lookup(name schema.GroupKind) *registeredKind {
	r.kindChanged.Await(name)
	return r.kinds[name]
}
