package workloads

import (
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// These copy into the Workload's status what its job reports about its pods.

// followReplacements records whether the job is short of pods that someone must create anew.
func (u *update) followReplacements() {
	const condition = kueue.WorkloadWaitingForReplacementPods
	stored := workload.True(u.stored, condition)
	switch {
	case u.job == nil:
		return
	case u.job.Replacing != nil && stored == nil:
		u.next.Set(condition, true, u.job.Replacing.Reason, u.job.Replacing.Message)
	case u.job.Replacing == nil && stored != nil:
		u.next.Set(condition, false, kueue.WorkloadPodsReady, "No pod needs replacing")
	default:
		return
	}
	u.raiseLane(commit.Creations)
}

// followPodsReady records whether the job's pods are ready.
func (u *update) followPodsReady() {
	if u.job == nil || u.options.PodsReady == nil {
		return
	}
	// Until the admission is stored, whatever the job says is about an earlier run.
	u.next.SetPodsReady(workload.Admitted(u.stored) && u.jobs.Ready(u.stored, u.job))

	switch {
	case !workload.Admitted(u.stored):
	case u.options.Scheduling.BlockAdmission: // every other admission waits for this write
		u.raiseLane(commit.Releases)
	default:
		u.raiseLane(commit.Statuses)
	}
}

// reclaimPods records the pods that the job will not need again. Quota that has been freed
// may have gone to others, so a count never falls while the reservation lasts.
func (u *update) reclaimPods() {
	if u.job == nil || len(u.job.Reclaimable)+len(u.stored.Status.ReclaimablePods) == 0 {
		return
	}
	var counts []kueue.ReclaimablePod
	for _, podSet := range workload.Charged(u.stored) {
		var count int32
		if workload.Reserved(u.stored) {
			count = podSet.Count - workload.Remaining(u.stored, &podSet)
		}
		for _, reported := range u.job.Reclaimable {
			if reported.Name == podSet.Name {
				count = max(count, min(reported.Count, podSet.Count))
			}
		}
		if count > 0 {
			counts = append(counts, kueue.ReclaimablePod{Name: podSet.Name, Count: count})
		}
	}

	if !slices.Equal(counts, u.stored.Status.ReclaimablePods) {
		u.next.Status.ReclaimablePods = counts
		u.raiseLane(commit.Releases)
	}
}
