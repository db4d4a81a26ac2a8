package store

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	// Occupants are all the BoundPods, each with its whole request as its overhead.
	Occupants *Table[*corev1.Pod]
	// NodesByHostname is keyed by the label, and OccupantsByNode by the node's name.
	NodesByHostname *Index[*corev1.Node]
	OccupantsByNode *Index[*corev1.Pod]
}

func newMachines(t *Tracker) Machines {
	core := corev1.SchemeGroupVersion
	m := Machines{
		Nodes:     NewTable[*corev1.Node](t, Resource{Kind: core.WithKind("Node"), Plural: "nodes", Strip: stripNode}),
		Occupants: NewTable[*corev1.Pod](t, Resource{Kind: core.WithKind("Pod"), Plural: "pods", Strip: StripOccupant, Fields: BoundPods}),
	}
	m.NodesByHostname = m.Nodes.Index(func(node *corev1.Node) []string { return []string{node.Labels[corev1.LabelHostname]} })
	m.OccupantsByNode = m.Occupants.Index(func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} })
	return m
}

// NodesKnown reports whether the tables have been read, and wakes the reader when they have.
func (m *Machines) NodesKnown() bool { return m.Nodes.Listed() && m.Occupants.Listed() }

func stripNode(obj client.Object) {
	if node, ok := obj.(*corev1.Node); ok {
		ready := slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady })
		*node = corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, Labels: node.Labels},
			Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
			Status:     corev1.NodeStatus{Allocatable: node.Status.Allocatable, Conditions: slices.Clone(ready)},
		}
	}
}

// StripOccupant keeps of a pod where it is, how large, and under which admission.
func StripOccupant(obj client.Object) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return
	}
	kept := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, Overhead: wholeRequest(pod)},
	}
	if name := pod.Annotations[kueue.WorkloadAnnotation]; name != "" {
		kept.Annotations, kept.Labels = map[string]string{kueue.WorkloadAnnotation: name}, map[string]string{kueue.PodSetLabel: pod.Labels[kueue.PodSetLabel]}
	}
	*pod = kept
}

// toBePlaced reports whether a pod was made for a placement by topology.
func toBePlaced(pod *corev1.Pod) bool {
	return workload.TopologyGate.Holds(&pod.Spec) ||
		pod.Annotations[kueue.PodSetRequiredTopologyAnnotation]+pod.Annotations[kueue.PodSetPreferredTopologyAnnotation]+
			pod.Annotations[kueue.PodSetUnconstrainedTopologyAnnotation] != ""
}

// Placed reports whether a pod's room is counted in the placement of its Workload, which may be nil.
func Placed(pod *corev1.Pod, wl *kueue.Workload) bool {
	if wl == nil || !workload.HoldsQuota(wl) {
		return false
	}
	a := workload.Assignment(wl, kueue.PodSetReference(pod.Labels[kueue.PodSetLabel]))
	return a != nil && a.TopologyAssignment != nil
}
