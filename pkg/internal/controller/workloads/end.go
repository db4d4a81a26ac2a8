package workloads

import (
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// restorePatience bounds how long a deleted Workload is kept for its job's template to be restored.
const restorePatience = time.Minute

// end finishes a Workload whose job has ended, and lets go of one that is being deleted.
func (p *pass) end() {
	if workload.Reserved(p.stored) && !p.endStopped() {
		p.keepLeftovers()
		p.evictLeftovers()
		return
	}
	if deleted := p.stored.DeletionTimestamp; deleted != nil {
		if p.job == nil || !p.job.Placed || p.Reached(deleted.Add(restorePatience)) {
			p.removeFinalizer(commit.Releases)
		}
		return
	}
	p.next.Set(kueue.WorkloadFinished, true, p.job.End.Reason, p.job.End.Message)
	p.urge(commit.Releases)
	if p.job.Object != nil {
		p.noteOnJob(commit.Note{Reason: "FinishedWorkload", Message: "Workload " + p.stored.Name + " has finished: " + p.job.End.Message})
	}
}

// endStopped reports whether the job has stopped. One that runs on although its Workload must end
// is told to stop, by an eviction.
func (p *pass) endStopped() bool {
	if p.stopped() {
		return true
	}
	if p.job != nil && p.job.End != nil && p.job.End.Reason == kueue.WorkloadFinishedReasonOutOfSync && !workload.Stopping(p.stored) {
		p.stop(p.job.End.Reason, "", p.job.End.Message)
		p.urge(commit.Releases)
	}
	return false
}

// retire cleans up after a finished Workload.
func (p *pass) retire() {
	p.admit, p.evict, p.claim = nil, nil, nil
	if p.removeFinalizer(commit.Creations) {
		return
	}
	keep, finished := p.options.Retention.AfterFinished, workload.True(p.stored, kueue.WorkloadFinished)
	// A job that could not start would only get a new Workload, and fail again.
	if keep == nil || p.stored.DeletionTimestamp != nil || finished.Reason == kueue.WorkloadFinishedReasonFailedToStart && p.jobs.Owner(p.stored) != nil {
		return
	}
	if p.Reached(finished.LastTransitionTime.Add(*keep)) {
		p.Write(commit.Write{Lane: commit.Creations, Verb: commit.Delete, Table: p.Workloads, Old: p.stored,
			Notes: []commit.Note{{Reason: "Deleted", Message: "Deleted " + keep.String() + " after it finished"}}})
	}
}

func (p *pass) removeFinalizer(lane commit.Lane) bool {
	if !controllerutil.ContainsFinalizer(p.stored, kueue.ResourceInUseFinalizerName) {
		return false
	}
	p.Write(commit.Edit(lane, p.Workloads, p.stored, func(next *kueue.Workload) {
		controllerutil.RemoveFinalizer(next, kueue.ResourceInUseFinalizerName)
	}))
	return true
}

// deactivate advances a Workload that is inactive, or has been marked to become so.
func (p *pass) deactivate() {
	if workload.Active(p.stored) {
		p.Write(commit.Edit(commit.Releases, p.Workloads, p.stored, func(next *kueue.Workload) { next.Spec.Active = new(false) }))
		return
	}
	news := p.next.Deactivate()
	switch {
	case workload.Reserved(p.stored) && news:
		p.noteEviction()
		p.urge(commit.Releases)
	case workload.Reserved(p.stored):
		p.release()
	default:
		p.next.Unadmit()
		if evicted := workload.True(p.next.Workload, kueue.WorkloadEvicted); news || workload.False(p.stored, kueue.WorkloadRequeued) == nil {
			reason := kueue.WorkloadDeactivated
			if news {
				reason = evicted.Reason
			}
			p.next.Set(kueue.WorkloadRequeued, false, reason, "The Workload is deactivated")
			p.urge(commit.Statuses)
		}
		p.explain(deactivated(p.next.Workload))
		p.expire()
	}
}

// deactivated says why an inactive Workload waits, with advice that the job's owner may follow.
func deactivated(wl *kueue.Workload) *model.Reason {
	advice := "the Workload is deactivated; delete the job and submit it again"
	if workload.DeactivatedByManager(wl) != nil && workload.LastEviction(wl).UnderlyingCause == kueue.WorkloadMaximumExecutionTimeExceeded {
		advice = "the job has timed out; delete it and submit it again with a longer time limit"
	}
	resume := fmt.Sprintf("allot resume workload %s -n %s", wl.Name, wl.Namespace)
	return workload.Blocked(workload.Deactivated, fmt.Sprintf("%s, or have an administrator run %q", advice, resume))
}

// expire deletes the job of a Workload that the manager deactivated, once it has been kept for long enough.
func (p *pass) expire() {
	keep, evicted := p.options.Retention.AfterDeactivated, workload.DeactivatedByManager(p.stored)
	if keep == nil || evicted == nil || !p.Reached(evicted.LastTransitionTime.Add(*keep)) {
		return
	}
	w := commit.Write{Lane: commit.Creations, Verb: commit.Delete, Table: p.Workloads, Old: p.stored,
		Notes: []commit.Note{{Reason: "Deleted", Message: "Deleted " + keep.String() + " after it was deactivated: " + evicted.Message}}}
	switch {
	case p.job != nil && p.job.Object != nil:
		w.Table, w.Old = p.job.Table, p.job.Object
	case len(p.stored.OwnerReferences) > 0: // another controller's, which would only make it again
		return
	}
	p.Write(w)
}
