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
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxGroupsAhead bounds the Workloads that one number in a parent can call into being.
// Further groups get theirs when their first pod exists.
const maxGroupsAhead = 1000

// sets holds the StatefulSets or the LeaderWorkerSets.
type sets struct {
	*store.Table[*unstructured.Unstructured]
	family *GatedKind
	// read spares each of a parent's groups the decoding of its templates.
	read map[store.Key]*Parent
}

func newSets(l *loop.Loop, family *GatedKind) *sets {
	resource := store.Resource{Kind: family.Kind, Plural: family.plural}
	if family == StatefulSet {
		resource.Strip = stripStatefulSet
	}
	return &sets{Table: store.NewTable[*unstructured.Unstructured](l.Tracker, resource), family: family, read: map[store.Key]*Parent{}}
}

// stripStatefulSet keeps, of a set that is not managed as one, only its size and its owner.
func stripStatefulSet(obj client.Object) {
	set, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return
	}
	by, _, _ := unstructured.NestedString(set.Object, "spec", "template", "metadata", "annotations", kueue.SuspendedByParentAnnotation)
	if by != StatefulSet.Framework {
		replicas, _, _ := unstructured.NestedInt64(set.Object, "spec", "replicas")
		set.Object["spec"] = map[string]any{"replicas": replicas}
		delete(set.Object, "status")
		set.SetAnnotations(nil)
	}
}

// managed returns the parent if its pods are gated and it is not being deleted, and otherwise nil.
func (s *sets) managed(key store.Key) (*Parent, error) {
	obj := s.Get(key)
	if obj == nil || obj.GetDeletionTimestamp() != nil {
		delete(s.read, key)
		return nil, nil
	}
	p := s.read[key]
	if p == nil || p.Unstructured != obj {
		var err error
		if p, err = s.family.Read(obj); err != nil {
			return nil, err
		}
		s.read[key] = p
	}
	if !p.Marked() {
		return nil, nil
	}
	return p, nil
}

// declared returns how many groups the parent has, whether or not their pods exist yet.
// A rollout's surge is read off the StatefulSet of leaders, and never worked out: how it
// comes and goes is the operator's business, and differs between its releases.
func (c *controller) declared(p *Parent) int {
	if p == nil {
		return 0
	} else if p.family == StatefulSet {
		return 1
	}
	groups := int64(p.replicas)
	if leaders := c.sets[StatefulSet].Spec(store.KeyOf(p)); leaders != nil && metav1.IsControlledBy(leaders, p) {
		replicas, _, _ := unstructured.NestedInt64(leaders.Object, "spec", "replicas")
		groups = max(groups, replicas)
	}
	return int(min(groups, maxGroupsAhead))
}

// followSets starts each parent's groups, and says on the parent why the first that waits does so.
func (c *controller) followSets(l *loop.Loop, family *GatedKind) {
	s := c.sets[family]
	loop.Each(l, s.Table, func(key store.Key) func(*loop.Turn, *unstructured.Unstructured) {
		first := id{key.Namespace, grouping(family.Kind.Kind), key.Name, 0}
		return func(t *loop.Turn, obj *unstructured.Unstructured) {
			p, err := s.managed(key)
			if err != nil && jobs.QueueName(obj) != "" {
				jobs.SetStatus(t, s.Table, obj, workload.Spell(unreadable(err)))
			}
			if p == nil {
				return
			}
			for _, index := range c.indexesOf(first, p) {
				c.groups.Ensure(id{first.namespace, first.grouping, first.name, index}.key())
			}
			jobs.SetStatus(t, s.Table, obj, c.statusOf(first))
		}
	})
}

// statusOf returns what the first of a parent's groups that wait says, or "".
func (c *controller) statusOf(first id) string {
	c.statusChanged.Await(first)
	said := c.statuses[first]
	if len(said) == 0 {
		return ""
	}
	index := slices.Min(slices.Collect(maps.Keys(said)))
	if first.grouping == byReplica {
		return fmt.Sprintf("%s (group %d)", said[index], index)
	}
	return said[index]
}

// indexesOf returns, in order, the groups that the parent declares or has a Workload for.
func (c *controller) indexesOf(first id, p *Parent) []int {
	var indexes []int
	for index := range c.declared(p) {
		indexes = append(indexes, index)
	}
	for _, wl := range c.workloadsOfSet.List(first.String()) {
		i, _ := idOfWorkload(wl)
		indexes = append(indexes, i.index)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// tellParent records what a group of a parent says.
func (c *controller) tellParent(i id, status string) {
	first := i.first()
	if i.family() == nil || i.index == noIndex || c.statuses[first][i.index] == status {
		return
	}
	if c.statuses[first] == nil {
		c.statuses[first] = map[int]string{}
	}
	c.statuses[first][i.index] = status
	if status == "" {
		delete(c.statuses[first], i.index)
	}
	if len(c.statuses[first]) == 0 {
		delete(c.statuses, first)
	}
	c.statusChanged.Raise(first)
}
