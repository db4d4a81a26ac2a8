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
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// yieldUnfit gives up a reservation that is no longer right for the pods that the job would get, and reports
// whether it did. A check may take hours, and all that goes into those pods can change meanwhile.
// The job keeps its place in the queue. An admission stands, as its pods may exist.
func (p *pass) yieldUnfit(queue *kueue.ClusterQueue) bool {
	if workload.Admitted(p.stored) {
		return false
	}
	reason := p.unfit(queue)
	if reason == nil {
		return false
	}
	p.next.Unreserve(kueue.WorkloadPending, workload.Spell(reason))
	p.note(kueue.WorkloadPending, "%s", workload.Spell(reason))
	p.urge(commit.Releases)
	return true
}

// unfit returns what is wrong with the reservation, or nil.
func (p *pass) unfit(queue *kueue.ClusterQueue) *model.Reason {
	if p.job != nil && p.job.Obstacle != nil && p.job.Obstacle.Cause == workload.PriorityClassNotFound {
		return p.job.Obstacle
	}
	podSets, obstacle := translate.PodSets(p.stored, p.Environment(p.stored.Namespace, p.options.Resources))
	if obstacle != nil {
		return obstacle
	}
	if held := p.extended(); held != nil {
		podSets = translate.Priced(podSets, held)
	}
	for i := range podSets {
		podSet := &podSets[i]
		assignment := workload.Assignment(p.stored, kueue.PodSetReference(podSet.Name))
		if assignment == nil || podSet.Count == 0 {
			continue
		}
		if change := cmp.Or(p.repriced(podSet, assignment, queue), p.excluded(podSet, assignment)); change != "" {
			return workload.Waiting(workload.NeedsChanged,
				fmt.Sprintf("the job gave its reservation up, as in pod set %s %s", podSet.Name, change))
		}
	}
	return nil
}

// repriced says how a pod's requests differ from what is reserved for it, or returns "".
func (p *pass) repriced(podSet *model.PodSet, assignment *kueue.PodSetAssignment, queue *kueue.ClusterQueue) string {
	count := ptr.Deref(assignment.Count, podSet.Count)
	needed := map[corev1.ResourceName]quota.Amount{}
	for name := range assignment.ResourceUsage {
		needed[name] = quota.Amount{}
	}
	for _, request := range podSet.Requests {
		covers := func(g kueue.ResourceGroup) bool { return slices.Contains(g.CoveredResources, request.Resource) }
		if !p.options.Scheduling.IgnoreUndeclared || slices.ContainsFunc(queue.Spec.ResourceGroups, covers) {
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

// excluded says why a pod cannot use one of the flavors that are reserved for it, or returns "".
func (p *pass) excluded(podSet *model.PodSet, assignment *kueue.PodSetAssignment) string {
	for _, name := range slices.Compact(slices.Sorted(maps.Values(assignment.Flavors))) {
		stored := p.Flavors.Spec(store.Key{Name: string(name)})
		if stored == nil {
			return fmt.Sprintf("ResourceFlavor %s no longer exists", name)
		}
		if why := flavor.Excludes(podSet, translate.Flavor(stored)); why != nil {
			return fmt.Sprintf("ResourceFlavor %s %s", name, why)
		}
	}
	return ""
}
