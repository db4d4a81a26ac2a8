// Package rehearsal runs the manager on a snapshot, with the API server played in memory. So what
// the command line predicts is decided by the same tasks and the same engine as the real thing.
package rehearsal

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr/funcr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// firstVersion is above any resourceVersion that a snapshot has.
	firstVersion = 1 << 62
	// moment is longer than the manager waits before it says why a job waits.
	moment = time.Second
	// writesPerObject is far more than any object needs to come to rest after one change.
	writesPerObject = 1000
)

// stage is a manager and the server that it talks to.
type stage struct {
	*controller.Controllers
	directory *jobs.Directory
	now       time.Time
	// initial has what each table is first listed with.
	initial map[schema.GroupKind][]client.Object
	// pods and occupants are for the two tables of pods.
	pods, occupants []client.Object
	listed          map[store.Objects]bool
	version         int64
	writes          map[types.UID]int
	err             error
}

func newStage(s *snapshot.Snapshot) *stage {
	st := &stage{
		directory: &jobs.Directory{}, now: s.Now, occupants: s.Occupants, version: firstVersion,
		initial: map[schema.GroupKind][]client.Object{}, listed: map[store.Objects]bool{},
	}
	// The loop logs only a task's panic.
	log := funcr.New(func(_, line string) { st.err = fmt.Errorf("internal error, please report it: %s", line) }, funcr.Options{})
	st.Controllers = controller.New(log, s.Options, st.directory)
	return st
}

func (st *stage) include(kind schema.GroupKind, object client.Object) {
	st.initial[kind] = append(st.initial[kind], object)
}

// lead lets the manager decide and write.
func (st *stage) lead() {
	st.Loop.Lead()
	clear(st.listed)
}

// list fills the tables that have not been, and reports whether there were any.
func (st *stage) list() (filled bool) {
	for _, table := range st.Loop.Tables() {
		if !st.listed[table] {
			st.Loop.Listed(table, st.contents(table), strconv.FormatInt(st.version, 10))
			st.listed[table], filled = true, true
		}
	}
	return filled
}

func (st *stage) contents(table store.Objects) (list []client.Object) {
	switch table {
	case st.Cluster.Pods:
		return slices.Clone(st.pods)
	case st.Cluster.Occupants:
		return slices.Clone(st.occupants)
	}
	for _, object := range st.initial[table.Resource().Kind.GroupKind()] {
		if object = fit(table, object); object != nil {
			list = append(list, object)
		}
	}
	return list
}

// fit returns the object in the table's type, or nil if the table would not have it.
func fit(table store.Objects, object client.Object) client.Object {
	if selector, err := labels.Parse(table.Resource().Labels); err != nil || !selector.Matches(labels.Set(object.GetLabels())) {
		return nil
	}
	if reflect.TypeOf(object) == reflect.TypeOf(table.Example()) {
		return object
	}
	typed := store.Blank(table)
	if raw, err := json.Marshal(object); err != nil || json.Unmarshal(raw, typed) != nil {
		return nil
	}
	return typed
}

// run goes on until nothing more happens within the given time.
func (st *stage) run(within time.Duration) {
	st.writes = map[types.UID]int{}
	for until := st.now.Add(within); st.err == nil; {
		st.list()
		requests, next := st.Loop.Advance(st.now)
		for _, r := range requests {
			reply, err := st.serve(&r.Write)
			st.Loop.Answered(st.now, r, reply, err)
		}
		switch {
		case st.list() || len(requests) > 0:
		case next.IsZero() || next.After(until):
			return
		case next.After(st.now):
			st.now = next
		}
	}
}

// serve does what the API server would.
func (st *stage) serve(w *commit.Write) (client.Object, error) {
	subject := w.Subject()
	switch {
	case w.Lane == commit.Events || w.Verb == commit.List:
		return nil, nil
	case w.Verb == commit.Get:
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: w.Table.Resource().Plural}, subject.GetName())
	case w.Verb == commit.Create:
		w.New.SetUID(types.UID(fmt.Sprint("made-", st.now.UnixNano(), "-", st.version)))
		w.New.SetCreationTimestamp(metav1.NewTime(st.now))
		return st.store(w.Table, w.New), nil
	}
	if st.writes[subject.GetUID()]++; st.writes[subject.GetUID()] > writesPerObject {
		st.err = errors.New("internal error, please report it: the manager does not come to rest on " + store.KeyOf(subject).String())
	}
	if w.Verb != commit.Delete {
		return st.store(w.Table, w.New), nil
	}
	deleted, _ := subject.DeepCopyObject().(client.Object)
	deleted.SetDeletionTimestamp(new(metav1.NewTime(st.now)))
	st.store(w.Table, deleted)
	return nil, nil
}

// store takes over an object that nothing else has.
func (st *stage) store(table store.Objects, object client.Object) client.Object {
	st.observe(table, object, object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0)
	if wl, ok := object.(*kueue.Workload); ok {
		st.endPods(wl)
	}
	return object
}

func (st *stage) observe(table store.Objects, object client.Object, deleted bool) {
	st.version++
	object.SetResourceVersion(strconv.FormatInt(st.version, 10))
	table.Observe(object, deleted)
}
