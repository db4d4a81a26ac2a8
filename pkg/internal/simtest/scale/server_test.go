package scale

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// server is an API server in memory, as a loop.Server and as a loop.Link. It never changes an object that it has stored.
type server struct {
	// onChange is told of each change, while the server is locked. A creation has no old, and a removal no obj.
	onChange func(old, obj client.Object)

	mu      sync.Mutex
	version int
	objects map[string]map[store.Key]client.Object
	watches map[string]map[*watch]bool
	// writes counts the managers' requests by kind, whether or not they succeed.
	writes map[string]int
}

// A watch holds the changes that its reader has yet to take.
type watch struct {
	selector labels.Selector
	pending  []event
	wake     chan struct{}
}

type event struct {
	obj     client.Object
	deleted bool
}

func newServer(onChange func(old, obj client.Object)) *server {
	return &server{
		onChange: onChange, version: 1, writes: map[string]int{},
		objects: map[string]map[store.Key]client.Object{}, watches: map[string]map[*watch]bool{},
	}
}

func (s *server) Time(context.Context) (time.Time, error) { return time.Now(), nil }

func (s *server) Probe(context.Context) (allot bool, err error) { return true, nil }

func (s *server) Watch(
	ctx context.Context, table store.Objects, listed func([]client.Object, string), changed func(client.Object, bool),
) {
	_ = s.Follow(ctx, table, listed, changed) // It ends only with ctx.
}

func (s *server) Follow(
	ctx context.Context, table store.Objects, listed func([]client.Object, string), changed func(client.Object, bool),
) error {
	selector, err := labels.Parse(table.Resource().Labels)
	if err != nil {
		return err
	}
	kind, w := table.Resource().Kind.Kind, &watch{selector: selector, wake: make(chan struct{}, 1)}

	s.mu.Lock()
	if s.watches[kind] == nil {
		s.watches[kind] = map[*watch]bool{}
	}
	s.watches[kind][w] = true
	var list []client.Object
	for _, obj := range s.objects[kind] {
		if selector.Matches(labels.Set(obj.GetLabels())) {
			list = append(list, table.Shrink(decoded(table, obj)))
		}
	}
	version := strconv.Itoa(s.version)
	s.mu.Unlock()
	listed(list, version)

	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-w.wake:
		}
		s.mu.Lock()
		events := w.pending
		w.pending = nil
		s.mu.Unlock()
		for _, e := range events {
			changed(decoded(table, e.obj), e.deleted)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watches[kind], w)
	return ctx.Err()
}

func (s *server) Do(_ context.Context, w *commit.Write) (client.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind, name := w.Table.Resource().Kind.Kind, w.Subject().GetName()
	resource, stored := schema.GroupResource{Resource: kind}, s.objects[kind][store.KeyOf(w.Subject())]
	if w.Verb < commit.Get {
		s.writes[kind]++
	}

	var reply client.Object
	switch {
	case w.Lane == commit.Events:
	case w.Verb == commit.List: // Only pods are listed, and there are none.
		return &commit.Found{}, nil
	case w.Verb == commit.Create && stored != nil:
		return nil, apierrors.NewAlreadyExists(resource, name)
	case w.Verb == commit.Create:
		reply = s.put(kind, nil, created(w.New))
	case stored == nil:
		return nil, apierrors.NewNotFound(resource, name)
	case w.Verb == commit.Get:
		reply = stored
	case stored.GetResourceVersion() != w.Old.GetResourceVersion():
		return nil, apierrors.NewConflict(resource, name, errors.New("the object has been modified"))
	case w.Verb == commit.Delete:
		next := clone(stored)
		next.SetDeletionTimestamp(new(metav1.Now()))
		s.put(kind, stored, next)
	case w.Verb == commit.Patch:
		reply = s.put(kind, stored, patched(stored, w.New))
	case w.Verb == commit.PatchStatus || w.Verb == commit.UpdateStatus:
		reply = s.put(kind, stored, withStatus(stored, w.New))
	}
	if reply == nil {
		return nil, nil
	}
	return decoded(w.Table, reply), nil
}

// create stores an object, as a user would.
func (s *server) create(obj client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(reflect.TypeOf(obj).Elem().Name(), nil, created(obj))
}

// edit changes a stored object, as another controller would.
func edit[T client.Object](s *server, key store.Key, change func(T)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind := reflect.TypeFor[T]().Elem().Name()
	if stored, found := s.objects[kind][key].(T); found {
		next := clone(stored)
		change(next)
		s.put(kind, stored, next)
	}
}

func (s *server) count(kind string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.objects[kind])
}

func (s *server) writesByKind() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.writes)
}

// put takes over next, and stores it in the place of old. One that is deleted and has no finalizer is removed.
func (s *server) put(kind string, old, next client.Object) client.Object {
	s.version++
	next.SetResourceVersion(strconv.Itoa(s.version))
	if s.objects[kind] == nil {
		s.objects[kind] = map[store.Key]client.Object{}
	}
	removed := next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0
	if removed {
		delete(s.objects[kind], store.KeyOf(next))
		s.onChange(old, nil)
	} else {
		s.objects[kind][store.KeyOf(next)] = next
		s.onChange(old, next)
	}

	for w := range s.watches[kind] {
		if !w.selector.Matches(labels.Set(next.GetLabels())) {
			continue
		}
		w.pending = append(w.pending, event{next, removed})
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
	return next
}

func created(obj client.Object) client.Object {
	obj = clone(obj)
	obj.SetUID(uuid.NewUUID())
	obj.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	obj.SetGeneration(1)
	return obj
}

func patched(stored, wanted client.Object) client.Object {
	next := withStatus(wanted, stored)
	spec := field(next, "Spec")
	if spec.IsValid() && !reflect.DeepEqual(spec.Interface(), field(stored, "Spec").Interface()) {
		next.SetGeneration(stored.GetGeneration() + 1)
	}
	return next
}

func withStatus(obj, from client.Object) client.Object {
	obj = clone(obj)
	if status := field(obj, "Status"); status.IsValid() {
		status.Set(field(clone(from), "Status"))
	}
	return obj
}

// decoded returns an object as the table gets it from a real server.
func decoded(table store.Objects, obj client.Object) client.Object {
	obj = clone(obj)
	if strip := table.Resource().Strip; strip != nil {
		strip(obj)
	}
	return obj
}

func field(obj client.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func clone[T client.Object](obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	return copied
}
