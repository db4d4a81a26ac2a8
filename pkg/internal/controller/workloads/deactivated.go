package workloads

import (
	"fmt"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// advanceDeactivated advances a Workload that is inactive, or has been marked to become so.
// Each step is a write of its own: spec.active becomes false, the job is evicted, and its quota is released.
func (u *update) advanceDeactivated() {
	u.withdrawDecisions()
	if workload.Active(u.stored) {
		u.Write(commit.Edit(commit.Releases, u.Workloads, u.stored, func(next *kueue.Workload) {
			next.Spec.Active = new(false)
		}))
		return
	}

	justEvicted := u.next.Deactivate()
	switch {
	case workload.Reserved(u.stored) && justEvicted:
		u.noteEviction()
		u.raiseLane(commit.Releases)
	case workload.Reserved(u.stored):
		u.releaseIfStopped()
	default:
		u.next.Unadmit()
		u.markNotRequeued(justEvicted)
		u.storeReason(deactivatedReason(u.next.Workload))
		u.deleteExpired()
	}
}

// markNotRequeued records that the Workload is out of the queue. A reactivation is later recognised by that.
func (u *update) markNotRequeued(justEvicted bool) {
	reason := kueue.WorkloadDeactivated
	if justEvicted {
		reason = workload.True(u.next.Workload, kueue.WorkloadEvicted).Reason
	} else if workload.False(u.stored, kueue.WorkloadRequeued) != nil {
		return
	}
	u.next.Set(kueue.WorkloadRequeued, false, reason, "The Workload is deactivated")
	u.raiseLane(commit.Statuses)
}

// deactivatedReason says why an inactive Workload waits, with advice that the job's owner may follow.
func deactivatedReason(wl *kueue.Workload) *model.Reason {
	advice := "the Workload is deactivated; delete the job and submit it again"
	if workload.DeactivatedByManager(wl) != nil &&
		workload.LastEviction(wl).UnderlyingCause == kueue.WorkloadMaximumExecutionTimeExceeded {
		advice = "the job has timed out; delete it and submit it again with a longer time limit"
	}
	resume := fmt.Sprintf("allot resume workload %s -n %s", wl.Name, wl.Namespace)
	return workload.Blocked(workload.Deactivated, fmt.Sprintf("%s, or have an administrator run %q", advice, resume))
}

// deleteExpired deletes the job of a Workload that the manager deactivated, once it has been kept for long enough.
func (u *update) deleteExpired() {
	keep, evicted := u.options.Retention.AfterDeactivated, workload.DeactivatedByManager(u.stored)
	if keep == nil || evicted == nil || !u.Reached(evicted.LastTransitionTime.Add(*keep)) {
		return
	}

	message := "Deleted " + keep.String() + " after it was deactivated: " + evicted.Message
	w := commit.Write{
		Lane: commit.Creations, Verb: commit.Delete, Table: u.Workloads, Old: u.stored,
		Notes: []commit.Note{{Reason: "Deleted", Message: message}},
	}
	switch {
	case u.job != nil && u.job.Object != nil:
		w.Table, w.Old = u.job.Table, u.job.Object
	case len(u.stored.OwnerReferences) > 0: // another controller's, which would only make it again
		return
	}
	u.Write(w)
}
