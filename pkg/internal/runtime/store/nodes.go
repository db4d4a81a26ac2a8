package store

import (
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Field selectors for the pods that have not ended, and for those of them that take room on a node.
const (
	LivePods  = "status.phase!=Succeeded,status.phase!=Failed"
	BoundPods = "spec.nodeName!=," + LivePods
)

// Machines are the tables that are read only while a flavor has a topology.
type Machines struct {
	Nodes *Table[*corev1.Node]
	// Occupants are all the cluster's BoundPods, as StripOccupant leaves them.
	Occupants *Table[*corev1.Pod]
	// NodesByHostname is keyed by the label, and OccupantsByNode by the node's name.
	NodesByHostname *Index[*corev1.Node]
	OccupantsByNode *Index[*corev1.Pod]
}

func newMachines(t *Tracker) Machines {
	core := corev1.SchemeGroupVersion
	m := Machines{
		Nodes: NewTable[*corev1.Node](t, Resource{Kind: core.WithKind("Node"), Plural: "nodes", Strip: stripNode}),
		Occupants: NewTable[*corev1.Pod](t, Resource{
			Kind: core.WithKind("Pod"), Plural: "pods", Strip: StripOccupant, Fields: BoundPods,
		}),
	}
	m.NodesByHostname = m.Nodes.Index(func(node *corev1.Node) []string {
		return []string{node.Labels[corev1.LabelHostname]}
	})
	m.OccupantsByNode = m.Occupants.Index(func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} })
	return m
}

// NodesKnown reports whether the tables have been read, and wakes the reader when they have.
func (m *Machines) NodesKnown() bool { return m.Nodes.Listed() && m.Occupants.Listed() }

// Placed reports whether a pod's room is counted in the placement of its Workload, which may be nil.
func Placed(pod *corev1.Pod, wl *kueue.Workload) bool {
	if wl == nil || !workload.HoldsQuota(wl) {
		return false
	}
	a := workload.Assignment(wl, kueue.PodSetReference(pod.Labels[kueue.PodSetLabel]))
	return a != nil && a.TopologyAssignment != nil
}
