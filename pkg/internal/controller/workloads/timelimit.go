package workloads

import (
	"fmt"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// enforceTimeLimit deactivates a job whose time is up. That of a job that is not admitted is up if its earlier
// runs have left it none: it would only preempt others, and be stopped the moment it started.
func (u *update) enforceTimeLimit() bool {
	admitted, limit := workload.True(u.stored, kueue.WorkloadAdmitted), workload.TimeLimit(u.stored)
	if limit.Whole == 0 || admitted == nil && limit.Left > 0 {
		return false
	}

	message := fmt.Sprintf("the job has used up its time limit of %s", limit.Whole)
	switch {
	case limit.Deadline && u.limitFixed():
		limit.Left += workload.DeadlinePatience
		message += ", the deadline that it started with; in a queue with a maxTimeLimit, a running job cannot extend it"
	case limit.Deadline:
		// Bookings depend on a deadline. Elsewhere the job's owner is free to move it.
		if policy := u.PolicyFor(u.stored); policy == nil || policy.Spec.Backfill == nil {
			return false
		}
		limit.Left += workload.DeadlinePatience
		message += ", the deadline that it started with; in a queue with backfill, a running job cannot extend it"
	case u.stored.Spec.MaximumExecutionTimeSeconds != nil: // its own limit, which holds even if it serves
	case u.serving():
		return false
	case limit.Extension > 0:
		message += ", of which an administrator had added " + limit.Extension.String()
	case u.limitFixed():
		message += fmt.Sprintf(", its queue's default; the label %s may ask for up to %d",
			kueue.MaxExecTimeSecondsLabel, translate.MaxLimit(u.PolicyFor(u.stored))/time.Second)
	default:
		message += ", its queue's default; for more, set the label " + kueue.MaxExecTimeSecondsLabel
	}
	if admitted != nil && !u.Reached(admitted.LastTransitionTime.Add(limit.Left)) {
		return false
	}

	u.next.Status.AccumulatedPastExecutionTimeSeconds = nil
	u.next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadMaximumExecutionTimeExceeded, message)
	u.note(kueue.WorkloadMaximumExecutionTimeExceeded, "%s", message)
	return true
}

// serving reports whether the job runs until it is deleted.
func (u *update) serving() bool {
	if u.limitFixed() { // or the job's owner could lift its limit with a label or an annotation
		return workload.Serving(u.stored)
	}
	if u.job != nil && (u.job.Serving || u.job.Object != nil && jobs.Serving(u.job.Object)) {
		return true
	}
	return workload.Serving(u.stored)
}

// liftDefaultLimit takes the default time limit from a job that turns out to serve, so that no booking counts on it.
func (u *update) liftDefaultLimit() {
	if u.stored.Annotations[workload.DefaultLimitAnnotation] == "" || !u.serving() {
		return
	}
	u.Write(commit.Edit(commit.Creations, u.Workloads, u.stored, func(next *kueue.Workload) {
		jobs.Annotate(next, workload.DefaultLimitAnnotation, "")
		jobs.Annotate(next, workload.ServingAnnotation, "true")
	}))
}

// addDefaultLimit gives its queue's default time limit to a new Workload that was made without it:
// by another controller, or before its LocalQueue. It returns why the Workload waits meanwhile.
func (u *update) addDefaultLimit() *model.Reason {
	if u.admission != nil || u.stored.Annotations[workload.DefaultLimitAnnotation] != "" || !u.neverQueued() {
		return nil
	}
	policy := u.PolicyFor(u.stored)
	limit := translate.DefaultLimit(policy)
	if limit == "" || u.serving() || u.stored.CreationTimestamp.Before(&policy.CreationTimestamp) {
		return nil
	}

	refusal := u.Write(commit.Edit(commit.Creations, u.Workloads, u.stored, func(next *kueue.Workload) {
		jobs.Annotate(next, workload.DefaultLimitAnnotation, limit)
	}))
	if refusal != nil {
		return workload.Blocked(workload.WriteRefused,
			"the API server will not store the queue's default time limit in the Workload: "+refusal.String())
	}
	return workload.Waiting(workload.JobChanged, "the job is being given its queue's default time limit")
}

// neverQueued reports whether the Workload's job has never waited for quota, nor had any.
func (u *update) neverQueued() bool {
	grows := u.stored.Annotations[kueue.WorkloadSliceReplacementForAnnotation] != ""
	if u.stored.Status.SchedulingStats != nil || grows {
		return false
	}
	if workload.Condition(u.stored, workload.HeldCondition) != nil { // a hold has replaced the reason that would tell
		return true
	}
	if reason := workload.Reason(u.stored); reason != nil {
		return reason.Cause == model.LocalQueueNotFound ||
			reason.Cause == workload.JobChanged || reason.Cause == workload.WriteRefused
	}
	return workload.Condition(u.stored, kueue.WorkloadQuotaReserved) == nil
}
