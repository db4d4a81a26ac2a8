package snapshot

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/store"
)

// Places reports whether a flavor has a topology.
func (s *Snapshot) Places() bool {
	return slices.ContainsFunc(All[*kueue.ResourceFlavor](s), func(f *kueue.ResourceFlavor) bool { return f.Spec.TopologyName != nil })
}

// LacksNodes reports whether pods are to be placed on nodes that were not read.
func (s *Snapshot) LacksNodes() bool {
	kind := KindOf[*corev1.Node]()
	return s.Places() && len(s.entries[kind]) == 0 && (!s.Live || s.Unread(kind))
}

// readNodes reads what decides where pods are placed, if the cluster has a Topology.
func (c Cluster) readNodes(ctx context.Context, s *Snapshot) error {
	if len(s.entries[KindOf[*kueue.Topology]()]) == 0 && !s.Places() {
		return nil
	}
	unread, err := c.load(ctx, s, Query{Kind: KindOf[*corev1.Node]()})
	if err != nil || len(unread) > 0 {
		s.unread = append(s.unread, KindOf[*corev1.Node]())
		s.Notes = append(s.Notes, "you may not list nodes, so they are taken to have room for any placement")
		return err
	}
	pods, err := c.List(ctx, Query{Kind: PodKind, Fields: store.BoundPods})
	if apierrors.IsForbidden(err) {
		s.Notes = append(s.Notes, "you may not list all pods, so nodes are taken to hold only placed jobs")
		return nil
	}
	for _, e := range pods {
		if pod := Pod(e); pod != nil && !store.Placed(pod, Get[*kueue.Workload](s, pod.Namespace, pod.Annotations[kueue.WorkloadAnnotation])) {
			store.StripOccupant(pod)
			s.Occupants = append(s.Occupants, pod)
		}
	}
	return err
}
