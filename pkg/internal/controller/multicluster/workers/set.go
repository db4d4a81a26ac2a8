package workers

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Kinds says which kinds of job are dispatched.
type Kinds interface {
	// DispatchedKinds lists them, and wakes the reader when they change.
	DispatchedKinds() []schema.GroupKind
	// NewCopyTable returns an empty table for the kind's copies.
	NewCopyTable(kind schema.GroupKind, tracker *store.Tracker, labelSelector string) store.Objects
}

// Set is the workers of one manager. Only the loop's goroutine may use it.
type Set struct {
	// Configs and Clusters are on the manager's own cluster.
	Configs  *store.Table[*kueue.MultiKueueConfig]
	Clusters *store.Table[*kueue.MultiKueueCluster]

	loop  *loop.Loop
	kinds Kinds
	// selector selects the copies that this manager has made.
	selector string
	workers  map[string]*Worker
	tasks    *loop.Spawner
	onTable  []func(*Worker, store.Objects)
	// changed is raised for a worker's name, and for the empty one, when it comes, goes or is retired.
	changed *store.Signals[string]
}

// NewSet returns a set without workers. The origin is the label value that marks this manager's copies.
func NewSet(l *loop.Loop, kinds Kinds, origin string) *Set {
	s := &Set{
		Configs:  newTable[*kueue.MultiKueueConfig](l, "MultiKueueConfig", "multikueueconfigs", ""),
		Clusters: newTable[*kueue.MultiKueueCluster](l, "MultiKueueCluster", "multikueueclusters", ""),
		loop:     l,
		kinds:    kinds,
		selector: kueue.MultiKueueOriginLabel + "=" + origin,
		workers:  map[string]*Worker{},
		changed:  store.NewSignals[string](l.Tracker),
	}
	s.tasks = l.Spawner("Worker", func(key store.Key) loop.Task {
		return func(*loop.Turn) bool { return s.keep(key.Name) }
	})
	l.WatchOptional(s.Configs)
	l.WatchOptional(s.Clusters)
	return s
}

// Connect adds the worker, or replaces its link. Every call has its tables listed anew, so make one only for a change.
func (s *Set) Connect(name string, link loop.Link) { s.ensure(name).Connect(link) }

// Disconnect adds the worker without a link, or takes its link away. The cause becomes its State.
func (s *Set) Disconnect(name string, cause error) { s.ensure(name).Disconnect(cause) }

// Remove retires the worker, which takes no more jobs. It leaves the set once there is nothing left to delete on it.
func (s *Set) Remove(name string) {
	if w := s.workers[name]; w != nil && !w.retired {
		w.retired = true
		s.raise(name)
	}
}

// Get returns the worker, or nil, and wakes the reader when it comes, goes or is retired.
func (s *Set) Get(name string) *Worker {
	s.changed.Await(name)
	return s.workers[name]
}

// All returns every worker by name, and wakes the reader when one comes, goes or is retired.
func (s *Set) All() []*Worker {
	s.changed.Await("")
	all := make([]*Worker, 0, len(s.workers))
	for _, w := range s.workers {
		all = append(all, w)
	}
	slices.SortFunc(all, func(a, b *Worker) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// OnTable calls f with each table of copies that a worker gets from now on, while it is still empty.
func (s *Set) OnTable(f func(*Worker, store.Objects)) { s.onTable = append(s.onTable, f) }

func (s *Set) raise(name string) {
	s.changed.Raise(name)
	s.changed.Raise("")
}

func (s *Set) ensure(name string) *Worker {
	w := s.workers[name]
	if w != nil && !w.retired {
		return w
	}
	if w == nil {
		w = s.newWorker(name)
		s.workers[name] = w
		s.tasks.Ensure(store.Key{Name: name})
	}
	w.retired = false
	s.raise(name)
	return w
}

// keep is the task of one worker. It keeps a table for each kind of job, and drops a retired worker when it may.
func (s *Set) keep(name string) (alive bool) {
	w := s.Get(name)
	state, _ := w.State()
	if w.retired && (state == Unreachable || state == Connected && !w.hasCopies()) {
		w.drop()
		delete(s.workers, name)
		s.raise(name)
		return false
	}
	if cluster := s.Clusters.Get(store.Key{Name: name}); cluster != nil {
		w.followAnnotations(cluster.Annotations)
	}
	w.followKinds(s.kinds.DispatchedKinds())
	return true
}
