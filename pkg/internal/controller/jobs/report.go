package jobs

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Report is what a Workload's job means for it.
type Report struct {
	Progress
	// Table and Object are the job. Object is nil if the job is gone.
	Table  store.Objects
	Object client.Object
	// Running is true unless the job is certain to make no more pods.
	Running bool
	// Unread is true while the job is not in the store, and not known to be gone.
	Unread bool
	// Podless is true if the job's pods are another Workload's to wait for.
	Podless bool
	// CutShort is true if the job's operator has not reported its end, and so may have made pods a moment ago.
	CutShort bool
	// Lingering is true if the job has ended or been deleted, and has pods that nobody has asked to stop.
	Lingering bool
	// Placed is true while the job still needs the Workload, to have its own placement restored.
	Placed bool
	// Obstacle, if set, keeps the Workload from being admitted.
	Obstacle *model.Reason
	// Outgrown is true if the job needs pods again whose quota it has given back.
	Outgrown bool
	// Extends is the Workload whose quota an elastic job already has, while this one asks for more.
	Extends *kueue.Workload

	// OnHold keeps the Workload out of the queue, and gives up its quota once the pods are gone.
	OnHold bool
	// Replacing, if set, keeps the Workload out of the queue until lost pods have been replaced.
	Replacing *End
}

// Report returns the report of wl's job, or nil if wl is not one of ours: then its owner
// stops the job and gives up the quota.
func (r *Registry) Report(t *loop.Turn, wl *kueue.Workload) *Report {
	gone := &End{Reason: kueue.WorkloadFinishedReasonOwnerNotFound, Message: "The job was deleted"}
	for _, reporter := range slices.Backward(r.reporters) { // a later one can stand in for the rest
		if report := reporter(t, wl); report != nil {
			return report
		}
	}
	owner := metav1.GetControllerOfNoCopy(wl)
	if len(wl.OwnerReferences) == 0 && wl.Labels[kueue.JobUIDLabel] != "" {
		return &Report{Progress: Progress{End: gone}, CutShort: true, Lingering: len(r.lingering(wl)) > 0}
	} else if owner == nil {
		return nil
	}
	kind := r.kind(KindOf(owner))
	if kind == nil || isExternal(kind.Kind) {
		return nil
	}
	unknown := &Report{Running: true, Unread: true, Obstacle: workload.Waiting(workload.JobChanged, "the job cannot be read")}
	// What is not known to have changed has not.
	unknown.Ready, unknown.Reclaimable = workload.True(wl, kueue.WorkloadPodsReady) != nil, wl.Status.ReclaimablePods
	if !kind.listed() {
		return unknown
	}
	key := store.Key{Namespace: wl.Namespace, Name: owner.Name}
	obj, exists := kind.table.Lookup(key)
	if !exists || obj.GetUID() != owner.UID {
		if t.Absent(kind.table, key, owner.UID) {
			return &Report{Progress: Progress{End: gone}, CutShort: true, Running: r.runsBelow(t, wl), Lingering: len(r.lingering(wl)) > 0}
		}
		return unknown
	}
	if !kind.knows(obj) {
		unknown.Obstacle = nil // it is a matter of one request, for which the job must not lose its turn
		return unknown
	}

	job := kind.job(obj)
	o := r.workloadsOf(job)
	if u, upgrades := job.(Upgrader); upgrades && wl != o.current {
		return reportBeside(u, o, wl, t.Busy(kind.table, key))
	}
	report := &Report{Progress: job.Progress(), Table: kind.table, Object: obj}
	report.CutShort = report.End == nil
	report.Outgrown = slices.ContainsFunc(wl.Status.ReclaimablePods, func(freed kueue.ReclaimablePod) bool {
		return freed.Count > 0 && !slices.ContainsFunc(report.Reclaimable, func(done kueue.ReclaimablePod) bool {
			return done.Name == freed.Name && done.Count >= freed.Count
		})
	})
	if !r.options.ReclaimablePods || workload.Elastic(obj) {
		report.Reclaimable = nil
	}
	switch {
	case wl == o.current:
	case wl == o.previous:
		return &Report{Podless: true, Progress: Progress{End: &End{Reason: kueue.WorkloadSliceReplaced, Message: "Workload " + o.current.Name + " has taken over"}}}
	case wl == o.next && report.End == nil && workload.MayRun(o.current):
		return &Report{Extends: o.current, Podless: true}
	default:
		return &Report{Podless: true, Obstacle: workload.Waiting(workload.JobChanged, "the job has another Workload"), Progress: Progress{End: report.End}}
	}
	if o.previous != nil && workload.HoldsQuota(o.previous) {
		report.Extends = o.previous
	}
	switch {
	case report.End != nil:
		report.Lingering = len(r.lingering(wl)) > 0
	case obj.GetDeletionTimestamp() != nil:
		report.End, report.Running, report.Lingering = gone, report.Active, len(r.lingering(wl)) > 0
	default:
		// A start that is on the wire may yet land.
		report.Running = !job.Held() || report.Active || o.next != nil ||
			workload.HoldsQuota(wl) && workload.Stopping(wl) && t.Busy(kind.table, key) || r.runsBelow(t, wl)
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
	case !workload.Admitted(wl) && !prebuilt:
		return nil, r.Unpriced(wl, job.Object(), job.PodSets(), job.Traits().PriorityClass)
	}
	return nil, nil
}
