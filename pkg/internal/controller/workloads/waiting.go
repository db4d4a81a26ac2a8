package workloads

import (
	"cmp"
	"strings"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	onHoldMessage = "The job asks for no pods"
	queuedMessage = "The job has joined the queue"
)

// advanceWaiting advances an active Workload that has no quota. It stores the engine's admission if there
// is one, and otherwise its claim and why it waits.
func (u *update) advanceWaiting() {
	u.followPriorityClass()
	u.followReplacements()
	u.next.Unadmit()
	u.reclaimPods()
	u.liftDefaultLimit()
	u.resetLateChecks()
	if u.enforceFirst((*update).enforceRejection, (*update).enforceTimeLimit) {
		u.raiseLane(commit.Statuses)
	}
	u.followOnHold()
	u.followUserHold()

	if !workload.Queued(u.stored) || !workload.Queued(u.next.Workload) {
		u.withdrawDecisions()
		held := u.explainUserHold()
		if gates := workload.Gates(u.stored); gates != "" && !held {
			u.storeReason(workload.Waiting(workload.AdmissionGated, "the job is kept out of the queue by "+gates))
		}
		return
	}
	if u.unreservedFor(kueue.WorkloadAdmissionGated) {
		u.next.Set(kueue.WorkloadQuotaReserved, false, kueue.WorkloadPending, queuedMessage)
		u.note("AdmissionGateCleared", queuedMessage)
	}

	local := u.localQueue()
	var queue *kueue.ClusterQueue
	if local != nil {
		queue = u.ClusterQueues.Spec(store.Key{Name: string(local.Spec.ClusterQueue)})
	}
	u.prepareRequest(local, queue)

	if u.obstacle != nil || u.claimInvalid || u.admission != nil && u.admissionOutdated(local) {
		u.withdrawDecisions()
	}
	if u.admission != nil {
		u.storeAdmission()
	}
	if u.admission != nil { // it was not withdrawn
		return
	}

	u.eviction = nil
	if queue != nil {
		u.next.MirrorChecks(queue)
	}
	u.storeClaim()
	if reason := cmp.Or(u.obstacle, u.reason); reason != nil {
		u.followPreemptionGates(reason)
		u.storeReason(reason)
	}
}

// followPreemptionGates says whether the Workload waits only for leave to preempt. Its manager waits for that word.
func (u *update) followPreemptionGates(reason *model.Reason) {
	if len(u.stored.Spec.PreemptionGates) == 0 {
		return
	}
	u.next.FollowPreemptionGates(reason)
	const blocked = kueue.WorkloadBlockedOnPreemptionGates
	if (workload.True(u.stored, blocked) == nil) != (workload.True(u.next.Workload, blocked) == nil) {
		u.raiseLane(commit.Creations)
	}
}

// unreservedFor reports whether the stored condition QuotaReserved is false for that reason.
func (u *update) unreservedFor(reason string) bool {
	unreserved := workload.False(u.stored, kueue.WorkloadQuotaReserved)
	return unreserved != nil && unreserved.Reason == reason
}

// followOnHold keeps the Workload out of the queue for as long as its job asks for no pods.
func (u *update) followOnHold() {
	if u.job == nil {
		return
	}
	switch held := u.unreservedFor(kueue.WorkloadOnHold); {
	case u.job.OnHold && !held:
		u.next.Set(kueue.WorkloadQuotaReserved, false, kueue.WorkloadOnHold, onHoldMessage)
	case !u.job.OnHold && held:
		u.next.Set(kueue.WorkloadQuotaReserved, false, kueue.WorkloadPending, queuedMessage)
		u.raiseLane(commit.Admissions)
	}
}

// prepareRequest works out what the engine is asked for, and what keeps it from trying. Either queue may be nil.
func (u *update) prepareRequest(local *kueue.LocalQueue, queue *kueue.ClusterQueue) {
	// From the draft: a job that needs its finished pods again must not be admitted for the stored, smaller count.
	whole, invalid := translate.PodSets(u.next.Workload, u.Environment(u.stored.Namespace, u.options.Resources))
	u.whole, u.podSets = whole, whole
	if held := u.extendedAdmission(); held != nil {
		u.whole = translate.Priced(whole, held)
		u.podSets = translate.Growth(u.whole, held)
		if queue != nil && queue.Name != held.ClusterQueue {
			invalid = workload.Blocked(workload.JobChanged,
				"the job runs in ClusterQueue "+held.ClusterQueue+", and cannot grow in another")
		}
	}

	// Each of these may ask for a write, so all run even though only the first obstacle is shown.
	backoff := u.requeue(local, queue)
	refused := u.waitOutRefusal()
	unlimited := u.addDefaultLimit()
	if unlimited == nil {
		unlimited = u.applyMaxLimit()
	}
	u.obstacle = cmp.Or(u.remote.Obstacle, backoff, invalid, refused, unlimited)
	if u.job != nil {
		u.obstacle = cmp.Or(u.job.Obstacle, u.obstacle)
	}
}

// requeue ends an evicted Workload's time out of the queue, or says why it goes on.
// Until the end is stored, the Workload is not tried.
func (u *update) requeue(local *kueue.LocalQueue, queue *kueue.ClusterQueue) *model.Reason {
	if state := u.next.Status.RequeueState; state != nil && state.RequeueAt != nil {
		if !u.Reached(state.RequeueAt.Time) {
			at := state.RequeueAt.UTC().Format(time.RFC3339)
			return workload.Waiting(workload.Backoff, "the job joins the queue again at "+at)
		}
		state.RequeueAt = nil
		if state.Count == nil {
			u.next.Status.RequeueState = nil
		}
	}

	out := workload.False(u.stored, kueue.WorkloadRequeued)
	if out == nil {
		return nil
	}
	reason := kueue.WorkloadBackoffFinished
	switch {
	case strings.HasPrefix(out.Reason, kueue.WorkloadDeactivated):
		reason = kueue.WorkloadReactivated
	case out.Reason == kueue.WorkloadEvictedByLocalQueueStopped:
		reason = kueue.WorkloadLocalQueueRestarted
	case out.Reason == kueue.WorkloadEvictedByClusterQueueStopped:
		reason = kueue.WorkloadClusterQueueRestarted
	}

	// While a queue is stopped the engine admits nothing from it, and says so itself.
	stopped := local == nil || queue == nil ||
		translate.Stopped(local.Spec.StopPolicy) || translate.Stopped(queue.Spec.StopPolicy)
	if !stopped || reason == kueue.WorkloadBackoffFinished || reason == kueue.WorkloadReactivated {
		u.next.Set(kueue.WorkloadRequeued, true, reason, "The job has joined the queue again")
		u.raiseLane(commit.Admissions)
	}
	return nil
}

// resetLateChecks asks again the checks that refused after the reservation had ended. Their controllers
// take no further look at a check that is not Pending, and no eviction is to come that would reset it.
func (u *update) resetLateChecks() {
	states := []kueue.CheckState{kueue.CheckStateRetry}
	out := workload.False(u.stored, kueue.WorkloadRequeued)
	if out != nil && strings.HasPrefix(out.Reason, kueue.WorkloadDeactivated) {
		states = append(states, kueue.CheckStateRejected) // someone has reactivated the job since
	}
	for _, state := range states {
		if workload.CheckIn(u.stored, state) != nil {
			u.next.ResetChecksIn(state)
			u.raiseLane(commit.Statuses)
		}
	}
}
