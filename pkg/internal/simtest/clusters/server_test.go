package clusters_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// server is the model of one API server, with one namespace. It never changes an object that it has stored.
type server struct {
	world   *world
	name    string
	version int
	objects map[string]map[string]client.Object
	// watchers are the tables that get each change at once.
	watchers []store.Objects
	// admit is a webhook for what is created. It may change the object.
	admit func(client.Object) error
}

func kindOf(obj client.Object) string { return reflect.TypeOf(obj).Elem().Name() }

func part(obj client.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

// clone goes through JSON, which drops what the wire would.
func clone(obj client.Object) client.Object {
	data, err := json.Marshal(obj)
	twin := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(client.Object)
	if err := errors.Join(err, json.Unmarshal(data, twin)); err != nil {
		panic(err)
	}
	return twin
}

func get[T client.Object](s *server, name string) T {
	obj, _ := s.objects[kindOf(*new(T))][name].(T)
	return obj
}

func all[T client.Object](s *server) (list []T) {
	objects := s.objects[kindOf(*new(T))]
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		list = append(list, objects[name].(T))
	}
	return list
}

// edit stores a change to an object, status and all.
func edit[T client.Object](s *server, name string, change func(T)) {
	stored := get[T](s, name)
	next := clone(stored).(T)
	change(next)
	s.replace(stored, next)
}

func selects(table store.Objects, obj client.Object) bool {
	resource := table.Resource()
	if resource.Kind.Kind != kindOf(obj) {
		return false
	}
	selector, err := labels.Parse(resource.Labels)
	return err == nil && selector.Matches(labels.Set(obj.GetLabels()))
}

// watch returns a table's list, and has it get every later change.
func (s *server) watch(table store.Objects) (list []client.Object, version string) {
	for _, obj := range s.objects[table.Resource().Kind.Kind] {
		if selects(table, obj) {
			list = append(list, clone(obj))
		}
	}
	s.watchers = append(s.watchers, table)
	return list, strconv.Itoa(s.version)
}

func (s *server) unwatch(table store.Objects) {
	s.watchers = slices.DeleteFunc(s.watchers, func(t store.Objects) bool { return t == table })
}

func (s *server) do(w *commit.Write) (client.Object, error) {
	name, resource := w.Subject().GetName(), schema.GroupResource{Resource: w.Table.Resource().Plural}
	stored := s.objects[w.Table.Resource().Kind.Kind][name]
	// Usage is recorded for as long as quota is held.
	if w.Verb < commit.Get && resource.Resource != "usagerecords" {
		verb := [...]string{"create", "patch", "patch status", "update status", "delete"}[w.Verb]
		if event, is := w.New.(*corev1.Event); is {
			verb = event.Reason
		}
		s.world.written = append(s.world.written, s.name+" "+resource.Resource+" "+verb)
	}
	switch {
	case w.Lane == commit.Events:
		s.world.noteEvent(w.New)
		return nil, nil
	case w.Verb == commit.List:
		return &commit.Found{}, nil
	case w.Verb == commit.Create && stored != nil:
		return nil, apierrors.NewAlreadyExists(resource, name)
	case w.Verb == commit.Create:
		obj := clone(w.New)
		if s.admit != nil {
			if err := s.admit(obj); err != nil {
				return nil, apierrors.NewForbidden(resource, name, err)
			}
		}
		return clone(s.create(obj)), nil
	case stored == nil:
		return nil, apierrors.NewNotFound(resource, name)
	case w.Verb == commit.Get:
		return clone(stored), nil
	case stored.GetResourceVersion() != w.Old.GetResourceVersion():
		return nil, apierrors.NewConflict(resource, name, errors.New("the object has been modified"))
	case w.Verb == commit.Delete:
		s.delete(stored)
		return nil, nil
	case w.Verb == commit.TryStatus:
		return nil, nil
	}

	next, status := clone(w.New), part(stored, "Status")
	if w.Verb != commit.Patch {
		next, status = clone(stored), part(next, "Status")
	}
	if status.IsValid() {
		part(next, "Status").Set(status)
	}
	if wl, is := next.(*kueue.Workload); is {
		s.world.checkWorkload(wl, stored)
	}
	return clone(s.replace(stored, next)), nil
}

func (s *server) create(obj client.Object) client.Object {
	obj.SetUID(types.UID(fmt.Sprint(s.name, "-", s.version)))
	obj.SetCreationTimestamp(metav1.NewTime(s.world.now.Truncate(1e9)))
	obj.SetGeneration(1)
	if wl, is := obj.(*kueue.Workload); is && wl.Spec.Active == nil {
		wl.Spec.Active = new(true)
	}
	return s.put(obj, false)
}

func (s *server) replace(stored, next client.Object) client.Object {
	if equality.Semantic.DeepEqual(stored, next) {
		return stored
	}
	if spec := part(next, "Spec"); !spec.IsValid() || !equality.Semantic.DeepEqual(spec.Interface(), part(stored, "Spec").Interface()) {
		next.SetGeneration(stored.GetGeneration() + 1)
	}
	return s.put(next, next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0)
}

func (s *server) delete(stored client.Object) {
	if stored.GetDeletionTimestamp() == nil {
		next := clone(stored)
		next.SetDeletionTimestamp(new(metav1.NewTime(s.world.now.Truncate(1e9))))
		s.replace(stored, next)
	}
}

func (s *server) put(obj client.Object, gone bool) client.Object {
	s.version++
	obj.SetResourceVersion(strconv.Itoa(s.version))
	kind := kindOf(obj)
	if s.objects[kind] == nil {
		s.objects[kind] = map[string]client.Object{}
	}
	s.objects[kind][obj.GetName()] = obj
	if gone {
		delete(s.objects[kind], obj.GetName())
	}
	for _, table := range s.watchers {
		if selects(table, obj) {
			table.Observe(clone(obj), gone)
		}
	}
	s.world.changed(s, obj, gone)

	// The garbage collector.
	if _, is := obj.(*batchv1.Job); is && gone {
		for _, wl := range all[*kueue.Workload](s) {
			if metav1.IsControlledBy(wl, obj) {
				s.delete(wl)
			}
		}
	}
	return obj
}
