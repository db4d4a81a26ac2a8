package workers

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Annotations of a MultiKueueCluster.
const (
	// OwnClusterAnnotation, if "true", says that the worker is the manager's own cluster.
	OwnClusterAnnotation = "allot.dev/own-cluster"
	// GatesAnnotation says with "true" or "false" whether the worker honours preemption gates.
	GatesAnnotation = "allot.dev/preemption-gates"
)

// OwnSuffix is added to the name of a copy, and to that of its LocalQueue, in the manager's own cluster.
const OwnSuffix = "-local"

// State says whether a worker can be used.
type State uint8

// The states of a worker.
const (
	// Connecting lasts from a new link, or a new leader, until the first list has arrived or failed.
	// It says nothing about the cluster.
	Connecting State = iota
	Connected
	Unreachable
)

// Worker is one worker cluster. More tables may be added with Watch, and are then judged with Current.
type Worker struct {
	*loop.Remote

	// Workloads are the copies that this manager has made.
	Workloads *store.Table[*kueue.Workload]
	// Cohorts, ClusterQueues and LocalQueues are all that the cluster has. The manager may lack the right to read them.
	Cohorts       *store.Table[*kueue.Cohort]
	ClusterQueues *store.Table[*kueue.ClusterQueue]
	LocalQueues   *store.Table[*kueue.LocalQueue]

	set *Set
	// kinds are those of the job copies, and jobs has a table for each.
	kinds []schema.GroupKind
	jobs  map[schema.GroupKind]store.Objects
	// copies counts the objects in Workloads and jobs.
	copies  int
	retired bool
	// own and gates are from the annotations of its MultiKueueCluster.
	own   bool
	gates string

	changed *store.Signals[change]
}

type change uint8

const (
	kindsChanged change = iota
	emptied
	annotated
)

func newTable[T client.Object](l *loop.Loop, kind, plural, labels string) *store.Table[T] {
	resource := store.Resource{Kind: kueue.GroupVersion.WithKind(kind), Plural: plural, Labels: labels}
	return store.NewTable[T](l.Tracker, resource)
}

func (s *Set) newWorker(name string) *Worker {
	w := &Worker{
		Remote:        s.loop.AddRemote(name),
		Workloads:     newTable[*kueue.Workload](s.loop, "Workload", "workloads", s.selector),
		Cohorts:       newTable[*kueue.Cohort](s.loop, "Cohort", "cohorts", ""),
		ClusterQueues: newTable[*kueue.ClusterQueue](s.loop, "ClusterQueue", "clusterqueues", ""),
		LocalQueues:   newTable[*kueue.LocalQueue](s.loop, "LocalQueue", "localqueues", ""),
		set:           s,
		jobs:          map[schema.GroupKind]store.Objects{},
		changed:       store.NewSignals[change](s.loop.Tracker),
	}
	w.watchCopies(w.Workloads)
	w.Watch(w.Cohorts)
	w.Watch(w.ClusterQueues)
	w.Watch(w.LocalQueues)
	return w
}

// State returns the worker's state and, if it is Unreachable, the cause. It wakes the reader when either changes.
func (w *Worker) State() (State, error) {
	err := w.Current(w.Workloads)
	switch {
	case err == nil:
		return Connected, nil
	case errors.Is(err, loop.ErrNotListed):
		return Connecting, nil
	}
	return Unreachable, err
}

// Retired reports whether the worker has been removed, and is kept only to delete the copies on it.
func (w *Worker) Retired() bool {
	w.set.changed.Await(w.Name)
	return w.retired
}

// LocalName returns the name that a job, Workload or LocalQueue of the manager has on the worker.
func (w *Worker) LocalName(name string) string {
	w.changed.Await(annotated)
	if w.own {
		return name + OwnSuffix
	}
	return name
}

// HonoursGates reports whether the worker is known to ask before it preempts for a copy that has a preemption gate.
// Kueue stores the gate whether or not its feature is on, so it has to be vouched for.
func (w *Worker) HonoursGates() bool {
	w.changed.Await(annotated)
	return w.gates == "true" || w.gates != "false" && w.RunsAllot()
}

func (w *Worker) followAnnotations(annotations map[string]string) {
	own, gates := annotations[OwnClusterAnnotation] == "true", annotations[GatesAnnotation]
	if own != w.own || gates != w.gates {
		w.own, w.gates = own, gates
		w.changed.Raise(annotated)
	}
}

// Kinds lists the kinds of job that the worker has a table for, and wakes the reader when they change.
func (w *Worker) Kinds() []schema.GroupKind {
	w.changed.Await(kindsChanged)
	return w.kinds
}

// Jobs returns the table of a kind's copies, or nil, and wakes the reader when the kinds change.
func (w *Worker) Jobs(kind schema.GroupKind) store.Objects {
	w.changed.Await(kindsChanged)
	return w.jobs[kind]
}

func (w *Worker) watchCopies(table store.Objects) {
	table.Pack()
	w.Watch(table)
	table.OnAnyChange(func(old, obj client.Object) {
		switch {
		case old == nil:
			w.copies++
		case obj == nil:
			w.copies--
		}
		if w.copies == 0 {
			w.changed.Raise(emptied)
		}
	})
	for _, f := range w.set.onTable {
		f(w, table)
	}
}

func (w *Worker) hasCopies() bool {
	w.changed.Await(emptied)
	return w.copies > 0
}

func (w *Worker) followKinds(kinds []schema.GroupKind) {
	if slices.Equal(kinds, w.kinds) {
		return
	}
	for _, kind := range w.kinds {
		if !slices.Contains(kinds, kind) {
			w.Unwatch(w.jobs[kind])
			w.jobs[kind].Replace(nil, "")
			delete(w.jobs, kind)
		}
	}
	for _, kind := range kinds {
		if w.jobs[kind] == nil {
			w.jobs[kind] = w.set.kinds.NewCopyTable(kind, w.set.loop.Tracker, w.set.selector)
			w.watchCopies(w.jobs[kind])
		}
	}
	w.kinds = slices.Clone(kinds)
	w.changed.Raise(kindsChanged)
}

// drop ends the worker's watches. Its tables are emptied, so that whoever has indexed them forgets the copies.
func (w *Worker) drop() {
	w.followKinds(nil)
	w.Remove()
	w.Workloads.Replace(nil, "")
}
