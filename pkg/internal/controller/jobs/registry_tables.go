package jobs

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// registeredKind is a kind with its tables. It is the Related of its own jobs.
type registeredKind struct {
	Kind
	// table has the jobs, and related has the kinds that they read.
	table   store.Objects
	related map[schema.GroupKind]relatedTable
	// watched are all of those tables but the one in fetched.
	watched []store.Objects
	// fetched is nil unless the jobs read a kind by name.
	fetched *fetched
}

type relatedTable struct {
	*store.Table[*unstructured.Unstructured]
	byOwner *store.Index[*unstructured.Unstructured]
}

func register(kind Kind, t *store.Tracker) *registeredKind {
	k := &registeredKind{Kind: kind, table: kind.Table(t), related: map[schema.GroupKind]relatedTable{}}
	k.table.Pack()
	k.watched = append(k.watched, k.table)
	for _, resource := range kind.Reads() {
		table := store.NewTable[*unstructured.Unstructured](t, resource)
		k.related[resource.Kind.GroupKind()] = relatedTable{table, table.Index(store.ByOwner)}
		if resource.ByName {
			k.fetched = &fetched{
				table: table, triggers: map[store.Key]string{}, changed: store.NewSignals[store.Key](t),
			}
		} else {
			k.watched = append(k.watched, table)
		}
	}
	return k
}

func (k *registeredKind) groupKind() schema.GroupKind { return k.table.Resource().Kind.GroupKind() }

// listed reports whether every watched table has been read. Until then a missing object proves nothing.
func (k *registeredKind) listed() bool {
	return !slices.ContainsFunc(k.watched, func(t store.Objects) bool { return !t.Listed() })
}

func (k *registeredKind) job(obj client.Object) Job { return k.Job(obj, k) }

// Get implements Related.
func (k *registeredKind) Get(kind schema.GroupKind, key store.Key) *unstructured.Unstructured {
	if table, read := k.related[kind]; read {
		return table.Get(key)
	}
	return nil
}

// Owned implements Related.
func (k *registeredKind) Owned(kind schema.GroupKind, owner client.Object) []*unstructured.Unstructured {
	if table, read := k.related[kind]; read {
		return table.byOwner.List(string(owner.GetUID()))
	}
	return nil
}
