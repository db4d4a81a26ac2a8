package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Snapshot is never changed once it has been read, and nor are its objects: With makes another.
type Snapshot struct {
	// Now is when it was read; for files, the last time that they mention, if any.
	Now     time.Time
	Options config.Options
	// Configuration is where Options come from, or nil if they are the defaults.
	Configuration *Configuration
	// Live is true if it was read from a cluster, so that what it lacks does not exist.
	Live bool
	// Caller is nil unless it is Live.
	Caller Caller
	// Missing, if set, says what the manager decides by that could not be read. A rehearsal would then be
	// a guess, so an answer may only repeat what the manager has stored.
	Missing string
	// NamespaceOnly is true if it has only one namespace's LocalQueues and Workloads. Missing is then set too.
	NamespaceOnly bool
	// Occupants are the pods on nodes that no placement counts, stripped. They are no entries, as they are not judged.
	Occupants []client.Object
	Pods      Pods

	entries map[schema.GroupKind]map[types.NamespacedName]*Entry
	added   int
	// podLevelDropped is the one of the Options that comes from the API server.
	podLevelDropped bool
}

// Entry is an object: in its Go type if Scheme has one, and otherwise unstructured, as all jobs are.
type Entry struct {
	client.Object
	Kind schema.GroupVersionKind
	// File is where it was written, or nil.
	File *manifest.Object
	// Stored is the object as the API server has it: the same, an earlier version, or nil.
	Stored client.Object
	// Assumed is true for a stand-in for an object that could not be read.
	Assumed bool
	// Order is its place among the objects in the order that they were added.
	Order int
}

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String is as in "Job team-a/train".
func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// Short is as in "job/train", which kubectl takes.
func (r Ref) Short() string { return strings.ToLower(r.Kind) + "/" + r.Name }

// Ref returns the entry's name.
func (e *Entry) Ref() Ref { return Ref{e.Kind.Kind, e.GetNamespace(), e.GetName()} }

// Applied reports whether the API server has the object as it is here.
func (e *Entry) Applied() bool { return e.Stored == e.Object }

// Find returns an entry, or nil.
func (s *Snapshot) Find(kind schema.GroupKind, namespace, name string) *Entry {
	return s.entries[kind][types.NamespacedName{Namespace: namespace, Name: name}]
}

// Entries returns those of the kinds, or without any those of all, in the order that they were added.
func (s *Snapshot) Entries(kinds ...schema.GroupKind) []*Entry {
	var all []*Entry
	for kind, entries := range s.entries {
		if len(kinds) == 0 || slices.Contains(kinds, kind) {
			all = slices.AppendSeq(all, maps.Values(entries))
		}
	}
	slices.SortFunc(all, func(a, b *Entry) int { return cmp.Compare(a.Order, b.Order) })
	return all
}

// KindOf returns the kind of one of Scheme's types.
func KindOf[T client.Object]() schema.GroupKind { return kindByType[reflect.TypeFor[T]()].GroupKind() }

// Get returns an object, or nil.
func Get[T client.Object](s *Snapshot, namespace, name string) (object T) {
	if e := s.Find(KindOf[T](), namespace, name); e != nil {
		object, _ = e.Object.(T)
	}
	return object
}

// All returns the objects of a type, by namespace and name.
func All[T client.Object](s *Snapshot) []T {
	var all []T
	for _, e := range s.entries[KindOf[T]()] {
		if object, ok := e.Object.(T); ok {
			all = append(all, object)
		}
	}
	slices.SortFunc(all, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all
}

// Names returns the names of a type's objects in a namespace, which is empty for a type that has none.
func Names[T client.Object](s *Snapshot, namespace string) []string {
	return s.Names(KindOf[T](), namespace)
}

// Names returns the names of a kind's objects in a namespace.
func (s *Snapshot) Names(kind schema.GroupKind, namespace string) (names []string) {
	for key := range s.entries[kind] {
		if key.Namespace == namespace {
			names = append(names, key.Name)
		}
	}
	slices.Sort(names)
	return names
}

// With returns a snapshot in which the objects, which it takes over, are created or replace those of their name.
func (s *Snapshot) With(objects ...client.Object) *Snapshot {
	next := s.clone()
	for _, object := range objects {
		next.put(&Entry{Object: object, Kind: kindOf(object)})
	}
	next.assumeNamespaces()
	return next
}

// Without returns a snapshot that lacks the objects, and the Pods of the Workloads among them.
func (s *Snapshot) Without(objects ...client.Object) *Snapshot {
	next := s.clone()
	next.Pods = maps.Clone(s.Pods)
	for _, object := range objects {
		if wl, ok := object.(*kueue.Workload); ok {
			delete(next.Pods, workload.Chain(wl))
		}
		delete(next.entries[kindOf(object).GroupKind()], client.ObjectKeyFromObject(object))
	}
	return next
}

// At returns the snapshot at a later time, so that what has been added so far is no longer new.
func (s *Snapshot) At(now time.Time) *Snapshot {
	next := *s
	next.Now = now
	return &next
}

// AfterArrivals returns the snapshot at the first time when all its new objects have been created.
func (s *Snapshot) AfterArrivals() *Snapshot { return s.At(s.Now.Add(time.Duration(s.added))) }

func (s *Snapshot) clone() *Snapshot {
	next := *s
	next.entries = make(map[schema.GroupKind]map[types.NamespacedName]*Entry, len(s.entries))
	for kind, entries := range s.entries {
		next.entries[kind] = maps.Clone(entries)
	}
	return &next
}

// put gives an object that the API server has not seen what that would: new ones are created one after another, just
// after Now.
func (s *Snapshot) put(e *Entry) {
	kind, key := e.Kind.GroupKind(), client.ObjectKeyFromObject(e)
	s.added++
	e.Order = s.added
	if key.Name == "" {
		key.Name = fmt.Sprint(e.GetGenerateName(), s.added)
		e.SetName(key.Name)
	}

	if old := s.entries[kind][key]; old != nil && !e.Applied() {
		e.Stored = old.Stored
		e.File = cmp.Or(e.File, old.File)
		e.SetUID(old.GetUID())
		if created := e.GetCreationTimestamp(); created.IsZero() {
			e.SetCreationTimestamp(old.GetCreationTimestamp())
		}
	}

	if e.GetUID() == "" {
		e.SetUID(types.UID(fmt.Sprintf("new-%08d", s.added)))
	}
	if created := e.GetCreationTimestamp(); created.IsZero() {
		e.SetCreationTimestamp(metav1.NewTime(s.Now.Add(time.Duration(s.added))))
	}
	if e.GetResourceVersion() == "" {
		e.SetResourceVersion("1")
	}

	if s.entries[kind] == nil {
		s.entries[kind] = map[types.NamespacedName]*Entry{}
	}
	s.entries[kind][key] = e
}
