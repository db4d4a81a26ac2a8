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
	// reasonDelay is longer than the manager waits before it says why a job waits.
	reasonDelay = time.Second
	// writesPerObject is far more than any object needs to come to rest after one change.
	writesPerObject = 1000
)

// sandbox is a manager and the server that it talks to.
type sandbox struct {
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

func newSandbox(s *snapshot.Snapshot) *sandbox {
	sb := &sandbox{
		directory: &jobs.Directory{}, now: s.Now, occupants: s.Occupants, version: firstVersion,
		initial: map[schema.GroupKind][]client.Object{}, listed: map[store.Objects]bool{},
	}
	// The loop logs only a task's panic.
	log := funcr.New(func(_, line string) {
		sb.err = fmt.Errorf("internal error, please report it: %s", line)
	}, funcr.Options{})
	sb.Controllers = controller.New(log, s.Options, sb.directory)
	return sb
}

func (sb *sandbox) include(kind schema.GroupKind, object client.Object) {
	sb.initial[kind] = append(sb.initial[kind], object)
}

// lead lets the manager decide and write.
func (sb *sandbox) lead() {
	sb.Loop.Lead()
	clear(sb.listed)
}

// listTables fills the tables that have not been, and reports whether there were any.
func (sb *sandbox) listTables() (filled bool) {
	for _, table := range sb.Loop.Tables() {
		if !sb.listed[table] {
			sb.Loop.Listed(table, sb.contents(table), strconv.FormatInt(sb.version, 10))
			sb.listed[table] = true
			filled = true
		}
	}
	return filled
}

func (sb *sandbox) contents(table store.Objects) (list []client.Object) {
	switch table {
	case sb.Cluster.Pods:
		return slices.Clone(sb.pods)
	case sb.Cluster.Occupants:
		return slices.Clone(sb.occupants)
	}
	for _, object := range sb.initial[table.Resource().Kind.GroupKind()] {
		object = inTypeOf(table, object)
		if object != nil {
			list = append(list, object)
		}
	}
	return list
}

// inTypeOf returns the object in the table's type, or nil if the table would not have it.
func inTypeOf(table store.Objects, object client.Object) client.Object {
	selector, err := labels.Parse(table.Resource().Labels)
	if err != nil || !selector.Matches(labels.Set(object.GetLabels())) {
		return nil
	}
	if reflect.TypeOf(object) == reflect.TypeOf(table.Example()) {
		return object
	}
	typed := store.Blank(table)
	raw, err := json.Marshal(object)
	if err != nil {
		return nil
	}
	if err := json.Unmarshal(raw, typed); err != nil {
		return nil
	}
	return typed
}

// run goes on until nothing more happens within the given time.
func (sb *sandbox) run(within time.Duration) {
	sb.writes = map[types.UID]int{}
	for until := sb.now.Add(within); sb.err == nil; {
		sb.listTables()
		requests, next := sb.Loop.Advance(sb.now)
		for _, r := range requests {
			reply, err := sb.serve(&r.Write)
			sb.Loop.Answered(sb.now, r, reply, err)
		}
		filled := sb.listTables()
		switch {
		case filled || len(requests) > 0:
		case next.IsZero() || next.After(until):
			return
		case next.After(sb.now):
			sb.now = next
		}
	}
}

// serve does what the API server would.
func (sb *sandbox) serve(w *commit.Write) (client.Object, error) {
	subject := w.Subject()
	switch {
	case w.Lane == commit.Events || w.Verb == commit.List:
		return nil, nil
	case w.Verb == commit.Get:
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: w.Table.Resource().Plural}, subject.GetName())
	case w.Verb == commit.Create:
		w.New.SetUID(types.UID(fmt.Sprint("made-", sb.now.UnixNano(), "-", sb.version)))
		w.New.SetCreationTimestamp(metav1.NewTime(sb.now))
		return sb.store(w.Table, w.New), nil
	}

	sb.writes[subject.GetUID()]++
	if sb.writes[subject.GetUID()] > writesPerObject {
		sb.err = errors.New("internal error, please report it: the manager does not come to rest on " +
			store.KeyOf(subject).String())
	}
	if w.Verb != commit.Delete {
		return sb.store(w.Table, w.New), nil
	}

	deleted, _ := subject.DeepCopyObject().(client.Object)
	deleted.SetDeletionTimestamp(new(metav1.NewTime(sb.now)))
	sb.store(w.Table, deleted)
	return nil, nil
}

// store takes over an object that nothing else has.
func (sb *sandbox) store(table store.Objects, object client.Object) client.Object {
	sb.observe(table, object, object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0)
	if wl, ok := object.(*kueue.Workload); ok {
		sb.endPods(wl)
	}
	return object
}

func (sb *sandbox) observe(table store.Objects, object client.Object, deleted bool) {
	sb.version++
	object.SetResourceVersion(strconv.FormatInt(sb.version, 10))
	table.Observe(object, deleted)
}
