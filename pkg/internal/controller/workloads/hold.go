package workloads

import (
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

const heldMessage = `a user has held the job; "allot release" puts it back in its queue`

// followUserHold keeps a Workload that has no quota out of the queue for as long as its job asks for that.
func (u *update) followUserHold() {
	if u.job == nil || u.job.Wishes == nil {
		return
	}
	switch held := workload.HeldByUser(u.stored); {
	case u.job.Wishes.Hold && !held:
		u.next.Set(workload.HeldCondition, true, string(workload.UserHold), heldMessage)
		u.raiseLane(commit.Statuses)
	case !u.job.Wishes.Hold && held:
		u.next.SendToBack("Released")
		if reason := workload.Reason(u.next.Workload); reason != nil && reason.Cause == workload.UserHold {
			u.next.Set(kueue.WorkloadQuotaReserved, false, kueue.WorkloadPending, queuedMessage)
		}
		u.note("Released", queuedMessage)
		u.raiseLane(commit.Statuses)
	}
}

// explainUserHold stores that the Workload is held, and reports whether it is.
func (u *update) explainUserHold() bool {
	// A job that asks for no pods is marked in the same condition, and that mark must stay.
	if !workload.HeldByUser(u.next.Workload) || u.job != nil && u.job.OnHold {
		return false
	}
	u.storeReason(workload.Blocked(workload.UserHold, heldMessage))
	return true
}

// enforceWishes is the evictionRule for a job that asks to be requeued, or to be held before it has started.
func (u *update) enforceWishes() bool {
	if u.job == nil || u.job.Wishes == nil {
		return false
	}
	switch wishes := u.job.Wishes; {
	case wishes.Requeue != "" && wishes.Requeue == workload.Reservation(u.stored):
		u.evict(workload.UserRequeue, "", "a user has requeued the job")
	case wishes.Hold && !workload.Admitted(u.stored):
		u.evict(string(workload.UserHold), "", "a user has held the job")
	default:
		return false
	}
	return true
}
