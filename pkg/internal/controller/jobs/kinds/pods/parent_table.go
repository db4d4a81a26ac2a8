package pods

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxGroupsAhead bounds the Workloads that are made for one parent before its pods exist, so that a huge number of
// replicas cannot flood the API server. Further groups get theirs when their first pod exists.
const maxGroupsAhead = 1000

// parentTable holds the StatefulSets or the LeaderWorkerSets.
type parentTable struct {
	*store.Table[*unstructured.Unstructured]
	kind *GatedKind
	// decoded spares each of a parent's groups the decoding of its templates.
	decoded map[store.Key]*Parent
}

func newParentTable(l *loop.Loop, kind *GatedKind) *parentTable {
	resource := store.Resource{Kind: kind.Kind, Plural: kind.plural}
	if kind == StatefulSet {
		resource.Strip = stripStatefulSet
	}
	return &parentTable{
		Table:   store.NewTable[*unstructured.Unstructured](l.Tracker, resource),
		kind:    kind,
		decoded: map[store.Key]*Parent{},
	}
}

// stripStatefulSet keeps, of a set that is not managed as one, only its size and its owner.
func stripStatefulSet(obj client.Object) {
	set, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return
	}
	gatedFor, _, _ := unstructured.NestedString(set.Object,
		"spec", "template", "metadata", "annotations", kueue.SuspendedByParentAnnotation)
	if gatedFor == StatefulSet.Framework {
		return
	}
	replicas, _, _ := unstructured.NestedInt64(set.Object, "spec", "replicas")
	set.Object["spec"] = map[string]any{"replicas": replicas}
	delete(set.Object, "status")
	set.SetAnnotations(nil)
}

// managed returns the parent if its pods are gated and it is not being deleted, and otherwise nil.
func (t *parentTable) managed(key store.Key) (*Parent, error) {
	obj := t.Get(key)
	if obj == nil || obj.GetDeletionTimestamp() != nil {
		delete(t.decoded, key)
		return nil, nil
	}
	p := t.decoded[key]
	if p == nil || p.Unstructured != obj {
		var err error
		p, err = t.kind.Read(obj)
		if err != nil {
			return nil, err
		}
		t.decoded[key] = p
	}
	if !p.Marked() {
		return nil, nil
	}
	return p, nil
}

// readParent returns a group's parent, or nil. With a reason, nil does not mean that the parent is gone.
func (c *controller) readParent(i id) (*Parent, *model.Reason) {
	table := c.parents[i.parentKind()]
	p, err := table.managed(i.parentKey())
	if err != nil {
		return nil, unreadableParent(err)
	}
	if !table.Listed() && c.installed(table) {
		return p, workload.Waiting(workload.JobChanged, "the "+table.kind.Kind.Kind+" has not been read yet")
	}
	return p, nil
}

func unreadableParent(err error) *model.Reason {
	return workload.Blocked(workload.InvalidJob, "the pods' parent cannot be read: "+err.Error())
}

// declaredGroups returns how many groups the parent has, whether or not their pods exist yet.
//
// A rollout's surge is read off the StatefulSet of leaders, and never worked out: how it comes and goes is the
// operator's business, and differs between its releases.
func (c *controller) declaredGroups(p *Parent) int {
	if p == nil {
		return 0
	}
	if p.kind == StatefulSet {
		return 1
	}
	groups := int64(p.replicas)
	if leaders := c.parents[StatefulSet].Spec(store.KeyOf(p)); leaders != nil && metav1.IsControlledBy(leaders, p) {
		replicas, _, _ := unstructured.NestedInt64(leaders.Object, "spec", "replicas")
		groups = max(groups, replicas)
	}
	return int(min(groups, maxGroupsAhead))
}

// followParents gives each parent a task. It starts the tasks of the parent's groups, and says on the parent why the
// first that waits does so.
func (c *controller) followParents(l *loop.Loop, kind *GatedKind) {
	table := c.parents[kind]
	loop.Each(l, table.Table, func(key store.Key) func(*loop.Turn, *unstructured.Unstructured) {
		first := id{key.Namespace, grouping(kind.Kind.Kind), key.Name, 0}
		return func(t *loop.Turn, obj *unstructured.Unstructured) {
			p, err := table.managed(key)
			if err != nil && jobs.QueueName(obj) != "" {
				jobs.SetStatus(t, table.Table, obj, workload.Spell(unreadableParent(err)))
			}
			if p == nil {
				return
			}
			for _, index := range c.groupIndexes(first, p) {
				c.groups.Ensure(first.withIndex(index).key())
			}
			jobs.SetStatus(t, table.Table, obj, c.parentStatus(first))
		}
	})
}

// groupIndexes returns, in order, the groups that the parent declares or has a Workload for.
func (c *controller) groupIndexes(first id, p *Parent) []int {
	var indexes []int
	for index := range c.declaredGroups(p) {
		indexes = append(indexes, index)
	}
	for _, wl := range c.workloadsOfParent.List(first.String()) {
		i, _ := idOfWorkload(wl)
		indexes = append(indexes, i.index)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// parentStatus returns the status of the first of a parent's groups that waits, or "".
// It wakes the reader when any of theirs changes.
func (c *controller) parentStatus(first id) string {
	c.statusChanged.Await(first)
	statuses := c.statuses[first]
	if len(statuses) == 0 {
		return ""
	}
	index := slices.Min(slices.Collect(maps.Keys(statuses)))
	if first.grouping == byReplica {
		return fmt.Sprintf("%s (group %d)", statuses[index], index)
	}
	return statuses[index]
}

// setGroupStatus records why a group waits, for its parent to repeat. It does nothing for a group without one.
func (c *controller) setGroupStatus(i id, status string) {
	first := i.first()
	if !i.hasParent() || i.index == noIndex || c.statuses[first][i.index] == status {
		return
	}
	if c.statuses[first] == nil {
		c.statuses[first] = map[int]string{}
	}
	if status == "" {
		delete(c.statuses[first], i.index)
	} else {
		c.statuses[first][i.index] = status
	}
	if len(c.statuses[first]) == 0 {
		delete(c.statuses, first)
	}
	c.statusChanged.Raise(first)
}
