package queues

import (
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// keepFinalizer keeps each object from being deleted while it is in use.
func keepFinalizer[T object](l *loop.Loop, table *store.Table[T], inUse func(name string) bool) {
	loop.Each(l, table, func(key store.Key) func(*loop.Turn, T) {
		return func(t *loop.Turn, stored T) {
			if stored == *new(T) {
				return
			}
			const finalizer = kueue.ResourceInUseFinalizerName
			has := controllerutil.ContainsFinalizer(stored, finalizer)
			deleting := stored.GetDeletionTimestamp() != nil
			switch {
			case !has && !deleting:
				t.Write(commit.Edit(commit.Creations, table, stored, func(next T) {
					controllerutil.AddFinalizer(next, finalizer)
				}))
			case has && deleting && !inUse(key.Name):
				t.Write(commit.Edit(commit.Creations, table, stored, func(next T) {
					controllerutil.RemoveFinalizer(next, finalizer)
				}))
			}
		}
	})
}

func (c *controller) holdsQuota(clusterQueue string) bool {
	c.clusterQueueChanged.Await(store.Key{Name: clusterQueue})
	status, _ := c.engine.ClusterQueueStatus(clusterQueue)
	return status.Reserving > 0
}

func flavorsOf(cq *kueue.ClusterQueue) []string {
	var names []string
	for _, group := range cq.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			names = append(names, string(flavor.Name))
		}
	}
	return names
}

func checksOf(cq *kueue.ClusterQueue) []string { return translate.ClusterQueue(cq).Checks }

func topologyOf(flavor *kueue.ResourceFlavor) []string {
	if flavor.Spec.TopologyName == nil {
		return nil
	}
	return []string{string(*flavor.Spec.TopologyName)}
}
