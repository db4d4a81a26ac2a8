package jobs

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// registered is a kind with its tables.
type registered struct {
	Kind
	table   store.Objects
	related map[schema.GroupKind]relatedTable
	// tables are those that are watched. fetched is nil unless there is one that is not.
	tables  []store.Objects
	fetched *fetched
}

type relatedTable struct {
	*store.Table[*unstructured.Unstructured]
	byOwner *store.Index[*unstructured.Unstructured]
}

func register(kind Kind, t *store.Tracker) *registered {
	k := &registered{Kind: kind, table: kind.Table(t), related: map[schema.GroupKind]relatedTable{}}
	k.table.Pack()
	k.tables = append(k.tables, k.table)
	for _, resource := range kind.Reads() {
		table := store.NewTable[*unstructured.Unstructured](t, resource)
		k.related[resource.Kind.GroupKind()] = relatedTable{table, table.Index(store.ByOwner)}
		if resource.ByName {
			k.fetched = &fetched{table: table, occasions: map[store.Key]string{}, changed: store.NewSignals[store.Key](t)}
		} else {
			k.tables = append(k.tables, table)
		}
	}
	return k
}

func (k *registered) listed() bool {
	return !slices.ContainsFunc(k.tables, func(t store.Objects) bool { return !t.Listed() })
}

func (k *registered) job(obj client.Object) Job { return k.Job(obj, k) }

func (k *registered) Get(kind schema.GroupKind, key store.Key) *unstructured.Unstructured {
	if table, read := k.related[kind]; read {
		return table.Get(key)
	}
	return nil
}

func (k *registered) Owned(kind schema.GroupKind, owner client.Object) []*unstructured.Unstructured {
	if table, read := k.related[kind]; read {
		return table.byOwner.List(string(owner.GetUID()))
	}
	return nil
}
