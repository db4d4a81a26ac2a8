package actions

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// The manager follows an annotation within milliseconds, unless it is electing a leader or has much else to write.
const (
	confirmEvery  = 100 * time.Millisecond
	confirmWithin = 15 * time.Second
)

// confirm waits until the jobs' Workloads show the action, and adds to each result what its user would not expect.
func (c *Client) confirm(ctx context.Context, action Action, jobs []*Job, results []Result) {
	if action == Cancel {
		return
	}
	// The caller's jobs stay as they were found, and tell which run was to be requeued.
	current := map[*Job]int{}
	var open []*Job
	for i, job := range jobs {
		if results[i].Outcome == Done {
			copied := new(*job)
			current[copied] = i
			open = append(open, copied)
		}
	}

	// An error ends the wait as a time-out does: either way the write is stored, and the manager will follow it.
	_ = wait.PollUntilContextTimeout(ctx, confirmEvery, confirmWithin, true, func(ctx context.Context) (bool, error) {
		if err := c.fill(ctx, open); err != nil {
			return false, err
		}
		open = slices.DeleteFunc(open, func(job *Job) bool { return followed(action, job, jobs[current[job]]) })
		return len(open) == 0, nil
	})

	for job, i := range current {
		switch {
		case slices.Contains(open, job):
			results[i].Message = "the manager has yet to act on that"
		case action == Hold && job.find(workload.MayRun) != nil:
			results[i].Message = "it has started and keeps running, but will not start again once it is stopped"
			if outcome, _ := judgeRequeue(Requeue, job); outcome == Done {
				results[i].Message += `; "allot requeue" stops it now`
			}
		case action == Requeue && job.asksHold():
			results[i].Message = `it is held, so it waits for "allot release"`
		}
	}
}

// followed reports whether the manager has acted on the job, which was as before when the action was written.
func followed(action Action, job, before *Job) bool {
	stopping := before.find(workload.MayRun)
	behind := func(wl *kueue.Workload) bool {
		switch {
		case deactivated(wl):
			return false
		case action == Release:
			return workload.HeldByUser(wl)
		case action == Hold || stopping == nil:
			return !workload.HeldByUser(wl) && !workload.Admitted(wl)
		}
		return workload.MayRun(wl) && workload.Reservation(wl) == workload.Reservation(stopping)
	}
	return job.find(behind) == nil
}

// whyDeactivated says why a job stays stopped, whatever its user does.
func whyDeactivated(wl *kueue.Workload) string {
	why := "an administrator has stopped it"
	for _, c := range []*metav1.Condition{
		workload.DeactivatedByManager(wl), workload.True(wl, kueue.WorkloadDeactivationTarget),
	} {
		if c != nil {
			why = c.Message
		}
	}
	return "it stays stopped, as " + why + "; only an administrator can resume it, but you can cancel it"
}
