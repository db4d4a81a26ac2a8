package rehearsal

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
)

// wantedNode is a node that some pods would accept. Its name is empty if any will do.
type wantedNode struct {
	name   string
	labels labels.Set
}

// assumeNodes stands in for nodes that are not known. Each flavor gets one with room for anything
// for each sort of node that pods ask for, so that only quota is judged.
func (r *Rehearsal) assumeNodes() {
	plenty := resource.MustParse("1Pi")
	room := corev1.ResourceList{corev1.ResourcePods: plenty}
	wanted := map[string]wantedNode{}
	for _, wl := range snapshot.All[*kueue.Workload](r.from) {
		for _, podSet := range r.PodSets(wl) {
			for _, request := range podSet.OnNode() {
				room[request.Resource] = plenty
			}
			for _, w := range wantedNodes(&podSet) {
				wanted[w.name+" "+w.labels.String()] = w
			}
		}
	}

	for _, flavor := range snapshot.All[*kueue.ResourceFlavor](r.from) {
		if flavor.Spec.TopologyName == nil {
			continue
		}
		topology := snapshot.Get[*kueue.Topology](r.from, "", string(*flavor.Spec.TopologyName))
		if topology == nil {
			continue
		}
		for i, key := range slices.Sorted(maps.Keys(wanted)) {
			node := wanted[key].node(fmt.Sprint(flavor.Name, "-", i), flavor, topology)
			node.Status.Allocatable = room
			r.sandbox.store(r.Nodes, node)
			r.sandbox.include(snapshot.KindOf[*corev1.Node](), node)
		}
	}
	r.sandbox.run(0)
}

// node returns one of the flavor that is as near to the wanted one as the flavor's own labels allow.
func (w wantedNode) node(name string, flavor *kueue.ResourceFlavor, topology *kueue.Topology) *corev1.Node {
	node := &corev1.Node{}
	node.Name = name
	node.Labels = map[string]string{}
	if w.name != "" {
		node.Name = w.name
	}
	for _, level := range topology.Spec.Levels {
		node.Labels[level.NodeLabel] = flavor.Name
	}
	node.Labels[corev1.LabelHostname] = node.Name
	maps.Copy(node.Labels, w.labels)
	maps.Copy(node.Labels, flavor.Spec.NodeLabels)
	return node
}

// wantedNodes returns one for each term of the pods' required affinity, or one if they have none.
func wantedNodes(podSet *model.PodSet) (wanted []wantedNode) {
	terms := []corev1.NodeSelectorTerm{{}}
	if podSet.Affinity != nil {
		terms = podSet.Affinity.NodeSelectorTerms
	}
	for _, term := range terms {
		w := wantedNode{labels: labels.Set{}}
		for _, requirement := range term.MatchExpressions {
			if value, needed := satisfying(requirement); needed {
				w.labels[requirement.Key] = value
			}
		}
		for _, requirement := range term.MatchFields { // the name is the only such field
			w.name, _ = satisfying(requirement)
		}
		maps.Copy(w.labels, podSet.NodeSelector)
		wanted = append(wanted, w)
	}
	return wanted
}

// satisfying returns a value that meets a requirement, unless having none does.
func satisfying(requirement corev1.NodeSelectorRequirement) (value string, needed bool) {
	if len(requirement.Values) > 0 {
		value = requirement.Values[0]
	}
	bound, _ := strconv.Atoi(value) // a bound that is no number is met by no node
	switch requirement.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpExists:
		return value, true
	case corev1.NodeSelectorOpGt:
		return strconv.Itoa(bound + 1), true
	case corev1.NodeSelectorOpLt:
		return strconv.Itoa(bound - 1), true
	}
	return "", false
}
