package workloads

import (
	"fmt"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

const (
	// startPatience is how long a job that cannot be started keeps its quota.
	startPatience = 30 * time.Second
	// It then sits out for a time that doubles. The first is as long as a refused write is ever held back.
	firstStartBackoff, longestStartBackoff = time.Minute, 15 * time.Minute
)

// followStart records why an admitted job cannot be started, and in the end evicts it.
// The Workload says it too, as whatever refuses the start may refuse every edit of the job.
func (p *pass) followStart() {
	stored := workload.True(p.stored, workload.StartRefusedCondition)
	if p.job == nil || !workload.MayRun(p.stored) || !workload.MayRun(p.next.Workload) {
		p.jobs.ForgetStart(p.stored.UID)
		p.next.Remove(workload.StartRefusedCondition)
		if evicted := workload.True(p.stored, kueue.WorkloadEvicted); evicted != nil && evicted.Reason == workload.StartRefused {
			// It never ran, so none of its time limit is used.
			p.next.Status.AccumulatedPastExecutionTimeSeconds = p.stored.Status.AccumulatedPastExecutionTimeSeconds
		}
		return
	}
	switch why := p.jobs.StartRefused(p.stored.UID); {
	case why == "":
		if p.job.Running { // Otherwise this manager has yet to try, and the time runs on.
			p.next.Remove(workload.StartRefusedCondition)
		}
	case stored == nil:
		p.next.Set(workload.StartRefusedCondition, true, workload.StartRefused, why)
		p.noteOnJob(commit.Note{Warning: true, Reason: workload.StartRefused, Message: why})
		p.urge(commit.Creations)
	case p.Reached(stored.LastTransitionTime.Add(startPatience)):
		p.next.Remove(workload.StartRefusedCondition)
		p.stop(workload.StartRefused, "", fmt.Sprintf("the job gave its quota back after %s: %s", startPatience, why))
		doublings := min(max(workload.LastEviction(p.next.Workload).Count-1, 0), 8)
		p.next.Delay(p.Now.Add(min(firstStartBackoff<<doublings, longestStartBackoff)))
		p.urge(commit.Releases)
	}
}
