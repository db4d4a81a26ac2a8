package jobs

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/loop"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

// Report is what a Workload's job means for it.
type Report struct {
	Progress
	// Table and Object are the job. Object is nil if the job is gone.
	Table  store.Objects
	Object client.Object
	// Running is true unless the job is certain to make no more pods.
	Running bool
	// Placed is true while the job still needs the Workload, to have its own placement restored.
	Placed bool
	// Obstacle, if set, keeps the Workload from being admitted.
	Obstacle *model.Reason
}

// Report returns the report of wl's job, or nil if wl is not one of ours: then its owner
// stops the job and gives up the quota.
func (r *Registry) Report(t *loop.Turn, wl *kueue.Workload) *Report {
	gone := &End{Reason: kueue.WorkloadFinishedReasonOwnerNotFound, Message: "The job was deleted"}
	owner, kind := r.ownerOf(wl)
	if kind == nil {
		if wl.Labels[kueue.JobUIDLabel] != "" && len(wl.OwnerReferences) == 0 {
			return &Report{Progress: Progress{End: gone}}
		}
		return nil
	}
	key := store.Key{Namespace: wl.Namespace, Name: owner.Name}
	obj, exists := kind.table.Lookup(key)
	if !exists || obj.GetUID() != owner.UID {
		if t.Absent(kind.table, key, owner.UID) {
			return &Report{Progress: Progress{End: gone}}
		}
		return &Report{Running: true, Obstacle: workload.Waiting(workload.JobChanged, "the job cannot be found")}
	}

	job := kind.Job(obj)
	report := &Report{Progress: job.Progress(), Table: kind.table, Object: obj}
	if !r.options.ReclaimablePods {
		report.Reclaimable = nil
	}
	if chosen, _ := r.workloadOf(obj); chosen != wl {
		return &Report{Obstacle: workload.Waiting(workload.JobChanged, "the job has another Workload")}
	}
	switch {
	case report.End != nil:
	case obj.GetDeletionTimestamp() != nil:
		report.End, report.Running = gone, report.Active
	default:
		// A start that is on the wire may yet land.
		report.Running = !job.Held() || report.Active || workload.HoldsQuota(wl) && workload.Stopping(wl) && t.Busy(kind.table, key)
		report.Placed = injected(job)
		report.End, report.Obstacle = r.judge(job, wl)
	}
	return report
}

// judge finds what ends the Workload of a job that has not ended, or keeps it from being admitted.
func (r *Registry) judge(job Job, wl *kueue.Workload) (*End, *model.Reason) {
	prebuilt := PrebuiltName(job.Object()) != ""
	switch {
	case !job.Held() && !prebuilt:
	case !r.matches(job, wl):
		if prebuilt {
			return &End{Reason: kueue.WorkloadFinishedReasonOutOfSync, Message: "the prebuilt Workload does not describe the job's pods"}, nil
		}
		return nil, workload.Waiting(workload.JobChanged, "the job has changed, and its Workload has yet to follow")
	case workload.MayRun(wl) && job.Held():
		if _, problem := r.placed(job, wl); problem != nil && problem.Cause == kueue.WorkloadFinishedReasonFailedToStart {
			return &End{Reason: string(problem.Cause), Message: problem.Message}, nil
		}
	case !workload.Reserved(wl) && !prebuilt:
		priority, missing := r.priorityOf(job)
		if missing == nil && priority.replaces(wl) {
			return nil, workload.Waiting(workload.JobChanged, "the job's priority has changed, and its Workload has yet to follow")
		}
		// A class that is deleted leaves its value with the Workloads that have it.
		if named := job.Object().GetLabels()[kueue.WorkloadPriorityClassLabel]; named != "" &&
			(wl.Spec.PriorityClassRef == nil || wl.Spec.PriorityClassRef.Name != named) {
			return nil, missing
		}
	}
	return nil, nil
}
