package workloads

import (
	"fmt"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

const (
	// startTimeout is how long a job that cannot be started keeps its quota.
	startTimeout = 30 * time.Second
	// It then stays out of the queue for a time that doubles. The first is as long as a refused write is held back.
	firstStartBackoff, longestStartBackoff = time.Minute, 15 * time.Minute
)

// followRefusedStart records why an admitted job cannot be started, and in the end evicts it.
// The Workload says it too, as whatever refuses the start may refuse every edit of the job.
func (u *update) followRefusedStart() {
	stored := workload.True(u.stored, workload.StartRefusedCondition)
	if u.job == nil || !workload.MayRun(u.stored) || !workload.MayRun(u.next.Workload) {
		u.jobs.ForgetStart(u.stored.UID)
		u.next.Remove(workload.StartRefusedCondition)
		evicted := workload.True(u.stored, kueue.WorkloadEvicted)
		if evicted != nil && evicted.Reason == workload.StartRefused {
			// It never ran, so none of its time limit is used.
			u.next.Status.AccumulatedPastExecutionTimeSeconds = u.stored.Status.AccumulatedPastExecutionTimeSeconds
		}
		return
	}

	switch why := u.jobs.StartRefused(u.stored.UID); {
	case why == "":
		if u.job.Running { // Otherwise this manager has yet to try, and the time runs on.
			u.next.Remove(workload.StartRefusedCondition)
		}
	case stored == nil:
		u.next.Set(workload.StartRefusedCondition, true, workload.StartRefused, why)
		u.noteOnJob(commit.Note{Warning: true, Reason: workload.StartRefused, Message: why})
		u.raiseLane(commit.Creations)
	case u.Reached(stored.LastTransitionTime.Add(startTimeout)):
		u.next.Remove(workload.StartRefusedCondition)
		u.evict(workload.StartRefused, "", fmt.Sprintf("the job gave its quota back after %s: %s", startTimeout, why))
		doublings := min(max(workload.LastEviction(u.next.Workload).Count-1, 0), 8)
		u.next.Delay(u.Now.Add(min(firstStartBackoff<<doublings, longestStartBackoff)))
		u.raiseLane(commit.Releases)
	}
}
