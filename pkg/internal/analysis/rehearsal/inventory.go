package rehearsal

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Inventory finds where nodes cannot give what quota does. Without a topology, the manager never looks at them.
type Inventory struct {
	s *snapshot.Snapshot
	// podSets is nil unless the inventory is a rehearsal's.
	podSets func(*kueue.Workload) []model.PodSet
	nodes   []*model.Node
	// offered has the resources that some node has. Any other may come from a driver or a webhook.
	offered sets.Set[corev1.ResourceName]
	// byShape has what Oversized found for each shape of pod.
	byShape map[string]string
}

// Inventory returns the nodes of the snapshot.
func (r *Rehearsal) Inventory() *Inventory {
	f := NewInventory(r.from)
	f.podSets = r.PodSets
	return f
}

// NewInventory returns the nodes of a snapshot, for Outage and OversizedPods.
func NewInventory(s *snapshot.Snapshot) *Inventory {
	f := &Inventory{s: s, offered: sets.New[corev1.ResourceName](), byShape: map[string]string{}}
	for _, stored := range snapshot.All[*corev1.Node](s) {
		node := translate.Node(stored)
		f.nodes = append(f.nodes, node)
		for _, has := range node.Allocatable {
			f.offered.Insert(has.Resource)
		}
	}
	return f
}

// Empty reports whether no node is known.
func (f *Inventory) Empty() bool { return len(f.nodes) == 0 }

func (f *Inventory) belongs(node *model.Node, flavor string) bool {
	stored := snapshot.Get[*kueue.ResourceFlavor](f.s, "", flavor)
	return stored != nil && labels.ValidatedSetSelector(stored.Spec.NodeLabels).Matches(labels.Set(node.Labels))
}

func allocatable(node *model.Node, name corev1.ResourceName) quota.Amount {
	for _, has := range node.Allocatable {
		if has.Resource == name {
			return has.Amount
		}
	}
	return quota.Amount{}
}

// Outage says how many of a flavor's nodes take no pods, and what that leaves; or returns "" if all do.
func (f *Inventory) Outage(flavor string) string {
	var closed []string
	count := 0
	whole, left := map[corev1.ResourceName]quota.Amount{}, map[corev1.ResourceName]quota.Amount{}
	for _, node := range f.nodes {
		if !f.belongs(node, flavor) {
			continue
		}
		count++
		if node.Unschedulable {
			closed = append(closed, node.Name)
		}
		for _, has := range node.Allocatable {
			if has.Amount.IsZero() {
				continue
			}
			whole[has.Resource] = whole[has.Resource].Add(has.Amount)
			if !node.Unschedulable {
				left[has.Resource] = left[has.Resource].Add(has.Amount)
			}
		}
	}

	if len(closed) == 0 {
		return ""
	}
	outage := fmt.Sprintf("%d of %s cannot take pods, being cordoned or not ready, such as %s",
		len(closed), spelling.Count(count, "node"), closed[0])
	if len(whole) == 0 {
		return outage
	}
	name := slices.MinFunc(slices.Collect(maps.Keys(whole)), spelling.ByImportance)
	return fmt.Sprintf("%s; that leaves %s of %s %s", outage, spelling.Amount(name, left[name]),
		spelling.Amount(name, whole[name]), name)
}

// Oversized says which of a job's pods is larger than any node that it could be sent to, or returns "".
func (f *Inventory) Oversized(wl *kueue.Workload) string {
	if len(f.nodes) == 0 || workload.Finished(wl) || !workload.Active(wl) {
		return ""
	}
	// Its pods have found nodes, whatever we make of them.
	if e := f.s.Find(snapshot.KindOf[*kueue.Workload](), wl.Namespace, wl.Name); e != nil && e.Stored != nil {
		if stored, ok := e.Stored.(*kueue.Workload); ok && workload.True(stored, kueue.WorkloadPodsReady) != nil {
			return ""
		}
	}

	var admission *model.Admission
	if workload.Reserved(wl) {
		admission = translate.Admission(wl)
	}
	return f.OversizedPods(f.podSets(wl), ClusterQueue(f.s, wl), admission)
}

// OversizedPods is Oversized for the pods of a job in a ClusterQueue. Its admission may be nil.
func (f *Inventory) OversizedPods(podSets []model.PodSet, clusterQueue string, admission *model.Admission) string {
	if f.s.SendsJobs(clusterQueue) {
		return ""
	}
	for _, podSet := range podSets {
		if podSet.Count == 0 {
			continue
		}
		choices := f.choices(&podSet, clusterQueue, admission)
		shape := fmt.Sprint(choices, podSet.NodeSelector, podSet.OnNode())
		if _, known := f.byShape[shape]; !known {
			f.byShape[shape] = f.excess(&podSet, choices)
		}
		switch why := f.byShape[shape]; {
		case why == "":
		case len(podSets) > 1:
			return fmt.Sprintf("a pod of pod set %s %s", podSet.Name, why)
		default:
			return "a pod " + why
		}
	}
	return ""
}

// choices returns lists of flavors. The pods' node must belong to one in each.
func (f *Inventory) choices(podSet *model.PodSet, clusterQueue string, a *model.Admission) (choices [][]string) {
	for _, assigned := range ptr.Deref(a, model.Admission{}).PodSets {
		if assigned.Name != podSet.Name {
			continue
		}
		flavors := sets.New[string]()
		for _, charge := range assigned.Charges {
			flavors.Insert(charge.Flavor)
		}
		for _, flavor := range sets.List(flavors) {
			choices = append(choices, []string{flavor})
		}
		return choices
	}

	queue := snapshot.Get[*kueue.ClusterQueue](f.s, "", clusterQueue)
	if queue == nil {
		return nil
	}
	for _, group := range queue.Spec.ResourceGroups {
		covered := func(request model.Request) bool { return slices.Contains(group.CoveredResources, request.Resource) }
		if !slices.ContainsFunc(podSet.Requests, covered) {
			continue
		}
		var flavors []string
		for _, flavor := range group.Flavors {
			flavors = append(flavors, string(flavor.Name))
		}
		choices = append(choices, flavors)
	}
	return choices
}

// excess says what a pod asks for beyond the nodes that it may use. If there are none, their size is unknown.
func (f *Inventory) excess(podSet *model.PodSet, choices [][]string) string {
	requests := slices.DeleteFunc(slices.Clone(podSet.OnNode()), func(r model.Request) bool {
		return !f.offered.Has(r.Resource)
	})
	slices.SortFunc(requests, func(a, b model.Request) int { return spelling.ByImportance(a.Resource, b.Resource) })
	largest := make([]quota.Amount, len(requests))
	usable := false
	for _, node := range f.nodes {
		outside := func(flavors []string) bool {
			return !slices.ContainsFunc(flavors, func(flavor string) bool { return f.belongs(node, flavor) })
		}
		if slices.ContainsFunc(choices, outside) ||
			!labels.ValidatedSetSelector(podSet.NodeSelector).Matches(labels.Set(node.Labels)) {
			continue
		}
		fits := true
		for i, request := range requests {
			has := allocatable(node, request.Resource)
			largest[i] = largest[i].Max(has)
			fits = fits && !has.Less(request.Amount)
		}
		if fits {
			return ""
		}
		usable = true
	}

	if !usable {
		return ""
	}
	for i, request := range requests {
		if largest[i].Less(request.Amount) {
			return fmt.Sprintf("asks for %s %s, and the largest node that it can use has %s",
				spelling.Amount(request.Resource, request.Amount), request.Resource,
				spelling.Amount(request.Resource, largest[i]))
		}
	}
	return "asks for more than any one node that it can use has of all its resources together"
}
