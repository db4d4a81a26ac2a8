package workloads

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// recordSizes stores how large a running job's pods are, if they are larger than it was admitted for.
// The size then counts for pods that are yet to come, for the next admission, and for the commands.
func (u *update) recordSizes() {
	recorded := workload.Condition(u.stored, workload.LargerPodsCondition) != nil
	if !workload.MayRun(u.stored) || u.excess == nil && !recorded {
		return
	}
	queue := u.reservingQueue()
	if queue == nil {
		return
	}

	before := workload.SeenSizes(u.stored)
	var sizes []workload.SeenSize
	for _, podSet := range workload.Charged(u.stored) {
		sizes = append(sizes, u.sizesOf(&podSet, queue, before)...)
	}
	if slices.Equal(sizes, before) {
		return
	}

	u.next.SetSeenSizes(sizes)
	u.raiseLane(commit.Statuses)
	if larger := workload.True(u.next.Workload, workload.LargerPodsCondition); larger != nil && before == nil {
		u.noteOnJob(commit.Note{Reason: "LargerPods", Message: larger.Message})
	}
}

// sizesOf returns the sizes to store for one pod set: the mean of its pods, where that is above the
// admission's or was so before. It waits until all are there, or the job must stop, so as to write once.
func (u *update) sizesOf(
	podSet *workload.Correction, queue *kueue.ClusterQueue, before []workload.SeenSize,
) []workload.SeenSize {
	name := string(podSet.Name)
	stored := slices.DeleteFunc(slices.Clone(before), func(s workload.SeenSize) bool { return s.PodSet != name })
	assignment := workload.Assignment(u.stored, podSet.Name)
	if assignment == nil {
		return stored
	}

	assigned := ptr.Deref(assignment.Count, podSet.Count)
	seen, sum := int32(0), totals{}
	for _, class := range u.podCounts.of(u.Turn, workload.Chain(u.stored)) {
		if class.example.Labels[kueue.PodSetLabel] == name && class.example.DeletionTimestamp == nil {
			seen += class.count
			sum.add(u.podCharges(class.example, queue, u.stored), class.count)
		}
	}
	missing := max(0, min(assigned, workload.Remaining(u.stored, podSet))-seen)
	if seen == 0 || assigned == 0 || missing > 0 && (len(stored) > 0 || !workload.Stopping(u.next.Workload)) {
		return stored
	}

	var sizes []workload.SeenSize
	for _, charge := range sum.above(nil) {
		admitted := quota.FromQuantity(charge.Resource, assignment.ResourceUsage[charge.Resource]).Per(assigned)
		charge.Amount = charge.Amount.Add(admitted.Times(missing)).Per(seen + missing)
		same := func(s workload.SeenSize) bool { return s.Resource == charge.Resource }
		larger := admitted.Less(charge.Amount) || slices.ContainsFunc(stored, same)
		if larger && charge.Resource != corev1.ResourcePods && !slices.ContainsFunc(sizes, same) {
			sizes = append(sizes, workload.SeenSize{PodSet: name, Charge: charge})
		}
	}
	return sizes
}
