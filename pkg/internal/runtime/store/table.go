package store

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Key names an object within its kind.
type Key = types.NamespacedName

// KeyOf returns obj's key.
func KeyOf(obj client.Object) Key { return client.ObjectKeyFromObject(obj) }

// Resource says which objects a table holds.
type Resource struct {
	Kind   schema.GroupVersionKind
	Plural string
	// Namespace, if set, is the only one that is watched.
	Namespace string
	// Labels and Fields are selectors for the API server; empty selects all.
	Labels, Fields string
	// ByName is true if the kind is too common to watch. The table then has only the objects that were asked for.
	ByName bool
	// Strip, if set, drops what the manager does not need from an object that was just decoded.
	Strip func(client.Object)
	// Cluster names the other cluster that the objects are in. It is empty for the manager's own.
	Cluster string
}

// Objects is a Table of any kind.
type Objects interface {
	Resource() Resource
	// Example returns a nil pointer of the objects' type.
	Example() client.Object
	// Lookup is Get for any kind.
	Lookup(Key) (client.Object, bool)
	// Owned returns the objects that the owner controls, by name, and wakes the reader when any changes.
	Owned(owner types.UID) []client.Object
	// Listed reports whether the table has had its first list, and wakes the reader when it has.
	Listed() bool
	// OnNew calls f for each key that the table has now or gains later.
	OnNew(f func(Key))
	// OnAnyChange is Table.OnChange for any kind.
	OnAnyChange(f func(old, obj client.Object))
	// MoveTo says, before the table's first use, that its objects are in another cluster.
	MoveTo(cluster string)
	// Observe takes an object from the watch, which must deliver in the server's order.
	Observe(obj client.Object, deleted bool)
	// Replace takes a complete list, read at the given resourceVersion.
	Replace(list []client.Object, version string)
	// Learn takes an object from a reply, which may be ahead of the watch or behind it.
	Learn(client.Object)
	// Pack has the table, which may hold an object for every job, keep those that are not in use as bytes.
	Pack()
	// Shrink returns what may stand for the object in a list for Replace. Any goroutine may call it.
	Shrink(client.Object) client.Object
}

// Blank returns an empty object of the table's kind.
func Blank(table Objects) client.Object {
	obj := newLike(table.Example())
	obj.GetObjectKind().SetGroupVersionKind(table.Resource().Kind)
	return obj
}

// Table holds the objects of one kind. An object never goes back to an older version:
// the watch lags behind our own writes, and must not undo them.
type Table[T client.Object] struct {
	resource Resource
	objects  map[Key]*slot
	packer   *packer // nil unless it packs
	// watched is the version up to which the watch has delivered every change. It is empty until the first list.
	watched string

	// changed is also raised for the zero Key, by each list.
	changed, specChanged *Signals[Key]
	indexes              []*Index[T]
	byOwner              *Index[T] // made on first use
	onNew                []func(Key)
	onChange             []func(old, obj T)
}

// NewTable returns an empty table.
func NewTable[T client.Object](t *Tracker, resource Resource) *Table[T] {
	return &Table[T]{
		resource:    resource,
		objects:     map[Key]*slot{},
		changed:     NewSignals[Key](t),
		specChanged: NewSignals[Key](t),
	}
}

// Get returns the object, or nil, and wakes the reader on any change to it.
func (t *Table[T]) Get(key Key) T {
	t.changed.Await(key)
	return t.read(key)
}

// Spec is Get for a reader of only the spec, labels and deletion mark. Every Workload reads its
// queue, and must not be woken each time the queue's status is written.
func (t *Table[T]) Spec(key Key) T {
	t.specChanged.Await(key)
	return t.read(key)
}

// OnNew implements Objects.
func (t *Table[T]) OnNew(f func(Key)) {
	t.onNew = append(t.onNew, f)
	for _, key := range sorted(t.objects) {
		f(key)
	}
}

// OnChange calls f after each later change. Old is nil for a new object, and obj for one that is gone.
func (t *Table[T]) OnChange(f func(old, obj T)) { t.onChange = append(t.onChange, f) }

// OnAnyChange implements Objects.
func (t *Table[T]) OnAnyChange(f func(old, obj client.Object)) {
	untyped := func(obj T) client.Object {
		if reflect.ValueOf(obj).IsNil() {
			return nil
		}
		return obj
	}
	t.OnChange(func(old, obj T) { f(untyped(old), untyped(obj)) })
}

// MoveTo implements Objects.
func (t *Table[T]) MoveTo(cluster string) { t.resource.Cluster = cluster }

// All returns every object, in no order. It wakes nobody, so it is not for tasks.
func (t *Table[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, s := range t.objects {
			if !yield(t.peek(s)) {
				return
			}
		}
	}
}

// Listed implements Objects.
func (t *Table[T]) Listed() bool {
	if t.watched == "" {
		t.changed.Await(Key{})
	}
	return t.watched != ""
}

// Keys returns the key of every object, in no order. It wakes nobody.
func (t *Table[T]) Keys() []Key { return slices.Collect(maps.Keys(t.objects)) }

// Resource implements Objects.
func (t *Table[T]) Resource() Resource { return t.resource }

// Example implements Objects.
func (t *Table[T]) Example() client.Object { return *new(T) }

// Lookup implements Objects.
func (t *Table[T]) Lookup(key Key) (client.Object, bool) {
	t.changed.Await(key)
	return t.read(key), t.objects[key] != nil
}

// Owned implements Objects.
func (t *Table[T]) Owned(owner types.UID) (owned []client.Object) {
	if t.byOwner == nil {
		t.byOwner = t.Index(ByOwner)
	}
	for _, obj := range t.byOwner.List(string(owner)) {
		owned = append(owned, obj)
	}
	return owned
}

// Observe implements Objects.
func (t *Table[T]) Observe(obj client.Object, deleted bool) {
	version := obj.GetResourceVersion()
	if older(version, t.watched) {
		return
	}
	t.watched = version
	if deleted {
		t.remove(KeyOf(obj), version)
	} else {
		t.put(obj)
	}
}

// Replace implements Objects.
func (t *Table[T]) Replace(list []client.Object, version string) {
	if older(version, t.watched) {
		// A list is a consistent read, so it is older than the watch only if the cluster was restored from a backup.
		// The objects that we have would then outrank every later version.
		for _, key := range sorted(t.objects) {
			t.remove(key, t.objects[key].version)
		}
	}
	t.watched = version
	t.changed.Raise(Key{})

	// The list is sorted so that readers are woken in the same order, however the server sent it.
	missing := maps.Clone(t.objects)
	slices.SortFunc(list, func(a, b client.Object) int { return compare(KeyOf(a), KeyOf(b)) })
	for _, obj := range list {
		t.put(obj)
		delete(missing, KeyOf(obj))
	}
	for _, key := range sorted(missing) {
		t.remove(key, version)
	}
}

// Learn implements Objects.
func (t *Table[T]) Learn(obj client.Object) {
	// Once the watch is past this version, the reply has no news. If the table lacks the object, it has been deleted
	// since, and must not be brought back.
	if older(t.watched, obj.GetResourceVersion()) {
		t.put(obj)
	}
}

// Forget drops an object from a table that no watch keeps current.
func (t *Table[T]) Forget(key Key) {
	if s := t.objects[key]; s != nil {
		t.remove(key, s.version)
	}
}

// put stores an object unless the table has that version or a newer one, and tells all who depend on it.
func (t *Table[T]) put(untyped client.Object) {
	key := KeyOf(untyped)
	next := &slot{version: untyped.GetResourceVersion(), obj: untyped}
	s, had := t.objects[key]
	if had && !older(s.version, next.version) {
		return
	}

	if p, ok := untyped.(*packedObject); ok {
		next.obj = t.packer.unpack(p.packed, t.Example())
		next.packed = p.packed
	}
	obj, ok := next.obj.(T)
	if !ok {
		return
	}

	old := t.peek(s)
	if had {
		*s = slot{} // or the tracker would pack the old version when its turn came
	}
	t.objects[key] = next
	if t.packs() {
		t.changed.tracker.noteDecoded(decoded{next, t.packer})
	}
	for _, index := range t.indexes {
		var before []string
		if had {
			before = index.values(old)
		}
		index.move(key, before, index.values(obj))
	}

	t.changed.Raise(key)
	if !had || !sameSpec(old, obj) {
		t.specChanged.Raise(key)
	}
	if !had {
		for _, f := range t.onNew {
			f(key)
		}
	}
	for _, f := range t.onChange {
		f(old, obj)
	}
}

// remove drops the object unless it is newer than version: we may have created it again since.
func (t *Table[T]) remove(key Key, version string) {
	s := t.objects[key]
	if s == nil || older(version, s.version) {
		return
	}

	old := t.peek(s)
	*s = slot{}
	delete(t.objects, key)
	for _, index := range t.indexes {
		index.move(key, index.values(old), nil)
	}

	t.changed.Raise(key)
	t.specChanged.Raise(key)
	for _, f := range t.onChange {
		f(old, *new(T))
	}
}

// sameSpec reports whether two versions agree in all that a caller of Spec may read.
func sameSpec(a, b client.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() &&
		a.GetDeletionTimestamp().Equal(b.GetDeletionTimestamp()) && maps.Equal(a.GetLabels(), b.GetLabels())
}

// older compares resource versions. The empty one, of a table not yet listed, is the oldest.
func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return b != ""
	}
	return order < 0
}

func compare(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func sorted[V any](m map[Key]V) []Key { return slices.SortedFunc(maps.Keys(m), compare) }
