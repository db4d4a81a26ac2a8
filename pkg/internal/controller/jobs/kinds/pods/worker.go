package pods

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// On a worker cluster, a manager sends the Workloads first, and then the pods or their parent. A parent's copy makes
// no Workloads of its own, and never edits or deletes those that it was sent.

// sentByManager reports whether the group's parent is a copy.
func (g *group) sentByManager() bool { return g.parent != nil && workload.IsCopy(g.parent) }

// mayUse reports whether a Workload that has the group's id comes from the same manager as the group, if from any.
// Names are free to choose, so without this a tenant's job could take the admission that a copy is meant to get.
func (g *group) mayUse(wl *kueue.Workload) bool {
	switch {
	case g.parent != nil:
		return workload.Origin(wl) == workload.Origin(g.parent) && (!workload.IsCopy(wl) || g.namedAfterOrigin(wl))
	case g.id.grouping == byName && workload.IsCopy(wl) && len(g.members) > 0:
		return g.anyPod(func(pod *corev1.Pod) bool { return workload.Origin(pod) == workload.Origin(wl) })
	}
	return true
}

// namedAfterOrigin reports whether the manager made wl for the original of this parent, and not for an earlier one of
// the same name. The manager may shorten names where this cluster does not.
func (g *group) namedAfterOrigin(wl *kueue.Workload) bool {
	uid := types.UID(g.parent.GetAnnotations()[kueue.MultiKueueOriginUIDAnnotation])
	if uid == "" || ownedBy(wl, g.parent.GetUID()) {
		return true
	}
	i, _ := idOfWorkload(wl)
	return wl.Name == i.workloadName(i.name, uid, false) || wl.Name == i.workloadName(i.name, uid, true)
}

func awaitsManager() *model.Reason {
	return workload.Waiting(workload.WorkloadNotFound, "the manager cluster has not sent a Workload for these pods")
}
