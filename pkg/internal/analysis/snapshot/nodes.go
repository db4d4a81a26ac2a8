package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// occupants are the pods that take room on nodes, which matters only where pods are placed.
var occupants = Query{Kind: PodKind, Fields: store.BoundPods}

// HasTopology reports whether a flavor has a topology.
func (s *Snapshot) HasTopology() bool {
	return slices.ContainsFunc(All[*kueue.ResourceFlavor](s), func(f *kueue.ResourceFlavor) bool {
		return f.Spec.TopologyName != nil
	})
}

// LacksNodes reports whether pods are to be placed on nodes that the files do not have.
func (s *Snapshot) LacksNodes() bool {
	// A kind whose last object has been taken out keeps its map.
	return !s.Live && s.entries[KindOf[*corev1.Node]()] == nil && s.HasTopology()
}

// setOccupants sets the Occupants to those of the pods that no placement counts.
func (s *Snapshot) setOccupants(pods []*Entry) {
	s.Occupants = nil
	for _, e := range pods {
		pod := Pod(e)
		if pod == nil {
			continue
		}
		wl := Get[*kueue.Workload](s, pod.Namespace, pod.Annotations[kueue.WorkloadAnnotation])
		if !store.Placed(pod, wl) {
			store.StripOccupant(pod)
			s.Occupants = append(s.Occupants, pod)
		}
	}
}

// AssumedRuntimeClasses returns the names of those that pods use and the files do not have.
func (s *Snapshot) AssumedRuntimeClasses() []string {
	if s.Live {
		return nil
	}
	names := sets.New[string]()
	for _, wl := range All[*kueue.Workload](s) {
		for i := range wl.Spec.PodSets {
			name := ptr.Deref(wl.Spec.PodSets[i].Template.Spec.RuntimeClassName, "")
			if name != "" && Get[*nodev1.RuntimeClass](s, "", name) == nil {
				names.Insert(name)
			}
		}
	}
	return sets.List(names)
}
