package jobs

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Registry runs the life cycle for the kinds that are set in it.
type Registry struct {
	cluster   *store.Cluster
	loop      *loop.Loop
	options   config.Jobs
	directory *Directory

	kinds       map[schema.GroupKind]*registered
	kindChanged *store.Signals[schema.GroupKind]
	reporters   []func(*loop.Turn, *kueue.Workload) *Report
	families    *families
	starts      starts
	// globalDefaults lists the default PriorityClasses under the empty value.
	globalDefaults *store.Index[*schedulingv1.PriorityClass]
}

// anyKind is signalled along with each kind.
var anyKind schema.GroupKind

// NewRegistry returns a registry without kinds, which lists those it gets in the directory.
func NewRegistry(l *loop.Loop, cluster *store.Cluster, options config.Jobs, directory *Directory) *Registry {
	r := &Registry{
		cluster: cluster, loop: l, options: options, directory: directory,
		kinds: map[schema.GroupKind]*registered{}, kindChanged: store.NewSignals[schema.GroupKind](l.Tracker),
		starts: starts{refused: map[types.UID]string{}, changed: store.NewSignals[types.UID](l.Tracker)},
		globalDefaults: cluster.PriorityClasses.Index(func(class *schedulingv1.PriorityClass) []string {
			if class.GlobalDefault {
				return []string{""}
			}
			return nil
		}),
	}
	r.families = newFamilies(r)
	return r
}

// Set starts managing a kind's jobs, in place of any earlier description. Nil says that they are
// not managed. Each call reads them all anew, so make one only for a change.
func (r *Registry) Set(name schema.GroupKind, kind Kind) {
	if old := r.kinds[name]; old != nil {
		for _, table := range old.tables {
			r.loop.Unwatch(table)
		}
		delete(r.kinds, name)
	}
	r.directory.kinds.Store(name, listing{kind})
	r.kindChanged.Raise(name)
	r.kindChanged.Raise(anyKind)
	if kind == nil {
		return
	}
	k := register(kind, r.loop.Tracker)
	r.kinds[name] = k
	for _, table := range k.tables {
		r.loop.WatchOptional(table)
	}
	if isExternal(kind) {
		return
	}
	k.keepFetching(r.loop)
	k.table.OnNew(r.loop.Spawner(name.Kind, func(key store.Key) loop.Task {
		var sighting sighting
		return func(t *loop.Turn) bool {
			obj, exists := k.table.Lookup(key)
			alive := exists && r.kind(name) == k
			if alive && k.listed() && k.knows(obj) {
				(&life{Registry: r, Turn: t, kind: k, job: k.job(obj), sighting: &sighting}).advance()
			}
			return alive
		}
	}).Ensure)
}

// Expect says whether there are CRDs whose kinds have yet to be set.
func (r *Registry) Expect(more bool) { r.directory.behind.Store(more) }

// Listed reports whether the kind's objects have been read, and wakes the reader when that changes.
func (r *Registry) Listed(name schema.GroupKind) bool {
	k := r.kind(name)
	return k != nil && k.listed()
}

// AddReporter adds a source of reports, for jobs that are not one object of a Kind.
// It returns nil for a Workload that is not its own.
func (r *Registry) AddReporter(reporter func(*loop.Turn, *kueue.Workload) *Report) {
	r.reporters = append(r.reporters, reporter)
}

func (r *Registry) kind(name schema.GroupKind) *registered {
	r.kindChanged.Await(name)
	return r.kinds[name]
}

// Owner returns the job that controls wl, or nil if it is not of a Kind or not in the store.
func (r *Registry) Owner(wl *kueue.Workload) client.Object {
	ref := metav1.GetControllerOfNoCopy(wl)
	if ref == nil || r.kind(KindOf(ref)) == nil {
		return nil
	}
	if job, exists := r.kind(KindOf(ref)).table.Lookup(store.Key{Namespace: wl.Namespace, Name: ref.Name}); exists && job.GetUID() == ref.UID {
		return job
	}
	return nil
}

// Current returns the Workload that wl's job runs on now: wl, unless another has taken over.
func (r *Registry) Current(wl *kueue.Workload) *kueue.Workload {
	if job := r.Owner(wl); job != nil {
		return cmp.Or(r.ownedBy(job).current, wl)
	}
	return wl
}

// Scope returns the object's scope, following the owners that are of a Kind.
// It reports false while the object's namespace or one of those owners is not in the store.
func (r *Registry) Scope(obj metav1.Object) (Scope, bool) {
	ns := r.cluster.Namespaces.Spec(store.Key{Name: obj.GetNamespace()})
	if ns == nil {
		return Scope{}, false
	}
	known := true
	scope, _ := NewScope(r.options, ns.Labels, obj, func(ref *metav1.OwnerReference) (metav1.Object, bool, error) {
		k := r.kind(KindOf(ref))
		if k == nil {
			return nil, false, nil
		}
		var owner metav1.Object
		if owner, known = k.table.Lookup(store.Key{Namespace: ns.Name, Name: ref.Name}); !known {
			return nil, false, ErrOwnerNotFound
		}
		return owner, true, nil
	})
	return scope, known
}

// PodsGone reports whether every pod that was started under the named Workload has ended or is past
// its grace period. A job's own count leaves out pods that are terminating, and they still hold nodes.
func (r *Registry) PodsGone(t *loop.Turn, wl store.Key) bool {
	return !slices.ContainsFunc(r.cluster.PodsByWorkload.List(wl.String()), func(pod *corev1.Pod) bool { return !pastGrace(t, pod) })
}

func pastGrace(t *loop.Turn, pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && t.Reached(pod.DeletionTimestamp.Time)
}
