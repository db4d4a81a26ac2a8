package workloads

import (
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// advanceReserved advances an active Workload that holds quota, whether it is admitted yet or not.
func (u *update) advanceReserved() {
	u.followPriorityClass()
	u.followReplacements()
	u.next.SetClaim(nil)

	if workload.Evicted(u.stored) {
		u.eviction = nil
		// The controller of a job that we do not manage gives the quota back itself.
		if u.job != nil {
			u.releaseIfStopped()
		}
		return
	}
	if u.job != nil && u.job.OnHold && u.stopped() {
		u.eviction = nil
		u.unreserve(kueue.WorkloadOnHold, onHoldMessage)
		return
	}
	queue := u.reservingQueue()
	if closed := u.queuesClosed(queue); closed != nil && !workload.Admitted(u.stored) && !u.remote.Sent {
		u.eviction = nil
		u.unreserve(kueue.WorkloadInadmissible, workload.Spell(closed))
		return
	}

	u.reclaimPods()
	u.followPodsReady()
	u.liftDefaultLimit()
	if u.enforceFirst(evictionRules...) {
		u.raiseLane(commit.Releases)
		return
	}
	if queue == nil {
		return
	}

	if stale := u.staleReservation(queue); stale != nil {
		u.unreserve(kueue.WorkloadPending, workload.Spell(stale))
		u.note(kueue.WorkloadPending, "%s", workload.Spell(stale))
		return
	}
	u.admitIfChecked(queue)
}

// unreserve gives the quota back without an eviction, which is safe only for a job without pods.
func (u *update) unreserve(reason, message string) {
	u.next.Unreserve(reason, message)
	u.raiseLane(commit.Releases)
}
