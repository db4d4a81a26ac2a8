package store

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Index finds a table's objects by values derived from each.
type Index[T client.Object] struct {
	table   *Table[T]
	values  func(T) []string
	members map[string][]Key // sorted
	// changed is raised when any member changes, and membership only when one comes or goes.
	changed, membership *Signals[string]
}

// Index returns a new index of the table, in which each object is listed under all its values.
func (t *Table[T]) Index(values func(T) []string) *Index[T] {
	tracker := t.changed.tracker
	index := &Index[T]{
		table:      t,
		values:     values,
		members:    map[string][]Key{},
		changed:    NewSignals[string](tracker),
		membership: NewSignals[string](tracker),
	}
	for key, s := range t.objects {
		index.move(key, nil, values(t.peek(s)))
	}
	t.indexes = append(t.indexes, index)
	return index
}

// List returns the objects that have the value, by name, and wakes the reader when any changes.
func (i *Index[T]) List(value string) []T {
	i.changed.Await(value)
	keys := i.members[value]
	if len(keys) == 0 {
		return nil
	}
	list := make([]T, len(keys))
	for n, key := range keys {
		list[n] = i.table.read(key)
	}
	return list
}

// Has reports whether any object has the value, and wakes the reader when one gains or loses it.
func (i *Index[T]) Has(value string) bool {
	i.membership.Await(value)
	return len(i.members[value]) > 0
}

// Keys returns the keys of the objects that have the value, in order, and wakes the reader when one gains or loses it.
// The slice must not be changed or kept.
func (i *Index[T]) Keys(value string) []Key {
	i.membership.Await(value)
	return i.members[value]
}

// move records that an object has changed, from having some values to having others.
func (i *Index[T]) move(key Key, from, to []string) {
	for _, value := range from {
		at, found := slices.BinarySearchFunc(i.members[value], key, compare)
		if !found || slices.Contains(to, value) {
			continue
		}
		i.members[value] = slices.Delete(i.members[value], at, at+1)
		if len(i.members[value]) == 0 {
			delete(i.members, value)
		}
		i.membership.Raise(value)
		i.changed.Raise(value)
	}

	for _, value := range to {
		if at, found := slices.BinarySearchFunc(i.members[value], key, compare); !found {
			i.members[value] = slices.Insert(i.members[value], at, key)
			i.membership.Raise(value)
		}
		i.changed.Raise(value)
	}
}

// ByOwner derives the UID of an object's controlling owner.
func ByOwner[T client.Object](obj T) []string {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}
