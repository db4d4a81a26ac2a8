package workloads

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// staleReservation returns why the reservation is no longer right for the pods that the job would get, or nil.
// An admission check may take hours, and all that goes into those pods can change meanwhile.
// The job then gives its quota up, and keeps its place in the queue. An admission stands, as its pods may exist.
func (u *update) staleReservation(queue *kueue.ClusterQueue) *model.Reason {
	if workload.Admitted(u.stored) || u.remote.Sent {
		return nil
	}
	if u.job != nil && u.job.Obstacle != nil && u.job.Obstacle.Cause == workload.PriorityClassNotFound {
		return u.job.Obstacle
	}
	if outside := u.outsideMaxLimit(); outside != nil {
		return outside
	}

	podSets, obstacle := translate.PodSets(u.stored, u.Environment(u.stored.Namespace, u.options.Resources))
	if obstacle != nil {
		return obstacle
	}
	if held := u.extendedAdmission(); held != nil {
		podSets = translate.Priced(podSets, held)
	}

	for i := range podSets {
		podSet := &podSets[i]
		assignment := workload.Assignment(u.stored, kueue.PodSetReference(podSet.Name))
		if assignment == nil || podSet.Count == 0 {
			continue
		}
		change := cmp.Or(u.changedRequest(podSet, assignment, queue), u.unusableFlavor(podSet, assignment))
		if change != "" {
			return workload.Waiting(workload.NeedsChanged,
				fmt.Sprintf("the job gave its reservation up, as in pod set %s %s", podSet.Name, change))
		}
	}
	return nil
}

// changedRequest says how a pod's requests differ from what is reserved for it, or returns "".
func (u *update) changedRequest(
	podSet *model.PodSet, assignment *kueue.PodSetAssignment, queue *kueue.ClusterQueue,
) string {
	count := ptr.Deref(assignment.Count, podSet.Count)
	needed := map[corev1.ResourceName]quota.Amount{}
	for name := range assignment.ResourceUsage {
		needed[name] = quota.Amount{}
	}
	for _, request := range podSet.Requests {
		covers := func(g kueue.ResourceGroup) bool { return slices.Contains(g.CoveredResources, request.Resource) }
		if !u.options.Scheduling.IgnoreUndeclared || slices.ContainsFunc(queue.Spec.ResourceGroups, covers) {
			needed[request.Resource] = request.Amount.Times(count)
		}
	}
	delete(needed, corev1.ResourcePods)

	for _, name := range slices.Sorted(maps.Keys(needed)) {
		reserved := quota.FromQuantity(name, assignment.ResourceUsage[name])
		if reserved != needed[name] {
			return fmt.Sprintf("the pods now need %s %s, not %s",
				new(needed[name].Quantity(name)), name, new(reserved.Quantity(name)))
		}
	}
	return ""
}

// unusableFlavor says why a pod cannot use one of the flavors that are reserved for it, or returns "".
func (u *update) unusableFlavor(podSet *model.PodSet, assignment *kueue.PodSetAssignment) string {
	for _, name := range slices.Compact(slices.Sorted(maps.Values(assignment.Flavors))) {
		stored := u.Flavors.Spec(store.Key{Name: string(name)})
		if stored == nil {
			return fmt.Sprintf("ResourceFlavor %s no longer exists", name)
		}
		if why := flavor.Excludes(podSet, translate.Flavor(stored)); why != nil {
			return fmt.Sprintf("ResourceFlavor %s %s", name, why)
		}
	}
	return ""
}
