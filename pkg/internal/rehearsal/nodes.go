package rehearsal

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/snapshot"
)

// assumeNodes stands in for nodes that are not known, with one for each flavor that has room for anything. So only quota is judged.
func (st *stage) assumeNodes(s *snapshot.Snapshot) {
	if !s.LacksNodes() {
		return
	}
	plenty := resource.MustParse("1Pi")
	room := corev1.ResourceList{corev1.ResourcePods: plenty, corev1.ResourceCPU: plenty, corev1.ResourceMemory: plenty, corev1.ResourceEphemeralStorage: plenty}
	for _, queue := range snapshot.All[*kueue.ClusterQueue](s) {
		for _, q := range snapshot.Quotas(queue.Spec.ResourceGroups) {
			room[q.Name] = plenty
		}
	}
	for _, flavor := range snapshot.All[*kueue.ResourceFlavor](s) {
		if flavor.Spec.TopologyName == nil {
			continue
		}
		node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: room}}
		node.Name, node.ResourceVersion, node.Labels = flavor.Name, "1", map[string]string{}
		if topology := snapshot.Get[*kueue.Topology](s, "", string(*flavor.Spec.TopologyName)); topology != nil {
			for _, level := range topology.Spec.Levels {
				node.Labels[level.NodeLabel] = flavor.Name
			}
		}
		maps.Copy(node.Labels, flavor.Spec.NodeLabels)
		st.include(snapshot.KindOf[*corev1.Node](), node)
	}
}
