package workloads

import (
	"fmt"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// enforceTimeLimit deactivates a job whose time is up. That of a job that is not admitted is up if its earlier
// runs have left it none: it would only preempt others, and be stopped the moment it started.
func (p *pass) enforceTimeLimit() bool {
	admitted, limit := workload.True(p.stored, kueue.WorkloadAdmitted), workload.TimeLimit(p.stored)
	if limit.Whole == 0 || admitted == nil && limit.Left > 0 {
		return false
	}
	message := fmt.Sprintf("the job has used up its time limit of %s", limit.Whole)
	switch {
	case limit.Deadline:
		// Only bookings depend on a deadline. Elsewhere the job's owner is free to move it.
		if policy := p.PolicyFor(p.stored); policy == nil || policy.Spec.Backfill == nil {
			return false
		}
		limit.Left += workload.DeadlinePatience
		message += ", the deadline that it started with; in a queue with backfill, a running job cannot extend it"
	case p.stored.Spec.MaximumExecutionTimeSeconds != nil:
	case p.serving():
		return false
	default:
		message += ", its queue's default; for more, set the label " + kueue.MaxExecTimeSecondsLabel
	}
	if admitted != nil && !p.Reached(admitted.LastTransitionTime.Add(limit.Left)) {
		return false
	}
	p.next.Status.AccumulatedPastExecutionTimeSeconds = nil
	p.next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadMaximumExecutionTimeExceeded, message)
	p.note(kueue.WorkloadMaximumExecutionTimeExceeded, "%s", message)
	return true
}

func (p *pass) serving() bool {
	if p.job != nil && (p.job.Serving || p.job.Object != nil && jobs.Serving(p.job.Object)) {
		return true
	}
	return workload.Serving(p.stored)
}

// liftDefaultLimit takes the default time limit from a job that turns out to serve, so that no booking counts on it.
func (p *pass) liftDefaultLimit() {
	if p.stored.Annotations[workload.DefaultLimitAnnotation] == "" || !p.serving() {
		return
	}
	p.Write(commit.Edit(commit.Creations, p.Workloads, p.stored, func(next *kueue.Workload) {
		jobs.Annotate(next, workload.DefaultLimitAnnotation, "")
		jobs.Annotate(next, workload.ServingAnnotation, "true")
	}))
}

// limitByDefault gives its queue's default time limit to a new Workload that was made without it:
// by another controller, or before its LocalQueue. It returns why the Workload waits meanwhile.
func (p *pass) limitByDefault() *model.Reason {
	if p.admit != nil || p.stored.Annotations[workload.DefaultLimitAnnotation] != "" || !p.newcomer() {
		return nil
	}
	policy := p.PolicyFor(p.stored)
	limit := translate.DefaultLimit(policy)
	if limit == "" || p.serving() || p.stored.CreationTimestamp.Before(&policy.CreationTimestamp) {
		return nil
	}
	if refusal := p.Write(commit.Edit(commit.Creations, p.Workloads, p.stored, func(next *kueue.Workload) {
		jobs.Annotate(next, workload.DefaultLimitAnnotation, limit)
	})); refusal != nil {
		return workload.Blocked(workload.WriteRefused, "the API server will not store the queue's default time limit in the Workload: "+refusal.String())
	}
	return workload.Waiting(workload.JobChanged, "the job is being given its queue's default time limit")
}

// newcomer reports whether the Workload's job has yet to wait for quota, or have any.
func (p *pass) newcomer() bool {
	if p.stored.Status.SchedulingStats != nil || p.stored.Annotations[kueue.WorkloadSliceReplacementForAnnotation] != "" {
		return false
	}
	if reason := workload.Reason(p.stored); reason != nil {
		return reason.Cause == model.LocalQueueNotFound || reason.Cause == workload.JobChanged || reason.Cause == workload.WriteRefused
	}
	return workload.Condition(p.stored, kueue.WorkloadQuotaReserved) == nil
}
