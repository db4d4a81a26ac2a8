package workloads

import (
	"cmp"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// The first two steps of a preemption are here. The package's documentation lists all five.

// storeClaim runs in the preemptor's task, and stores the engine's claim or its end.
//
// A claim is stored only after the decisions that came before it. The engine chose its victims as if those
// had landed, so if the server refused one, jobs would be evicted over quota that was never taken.
func (u *update) storeClaim() {
	if !u.claimDecided {
		return
	}
	if workload.HasClaim(u.stored, u.claim) {
		u.forgetClaim()
		return
	}
	if u.claim != nil {
		u.dropOverdueDecisions()
		if u.behindUnstored() {
			return
		}
	}

	u.next.SetClaim(u.claim)
	u.raiseLane(commit.Releases)
}

// storePreemption runs in a victim's task. It is the evictionRule that stores the engine's eviction.
//
// The eviction is stored only after the claim. Otherwise a crash between the two would free quota that belongs
// to nobody, and the victim could take it back.
func (u *update) storePreemption() bool {
	if u.eviction == nil {
		return false
	}
	_, preemptor := u.watchOther(u.eviction.Preemptor)
	// The claim may have passed to another Workload since, which counts on the eviction just as much.
	decided, claimant := u.watchOther(cmp.Or(u.engine.Awaiting(u.id), u.eviction.Preemptor))

	if claimant != nil && decided.claim != nil && !workload.HasClaim(claimant, decided.claim) {
		return false // this task runs again when the claim is stored or withdrawn
	}
	if preemptor == nil || claimant == nil || !stillClaims(decided, claimant) {
		u.eviction = nil
		return false
	}

	// Tenants see each other's queues, but not each other's jobs.
	preemptorName, victimName := workload.UnnamedJob, workload.UnnamedJob
	if preemptor.Namespace == u.stored.Namespace {
		preemptorName, victimName = workload.Subject(preemptor), workload.Subject(u.stored)
	}
	message := workload.PreemptionMessage(preemptorName, u.eviction)
	u.evict(kueue.WorkloadEvictedByPreemption, "", message)
	u.preemptor = workload.JobUID(preemptor)
	u.next.Set(kueue.WorkloadPreempted, true, string(u.eviction.Reason), message)

	u.note(kueue.WorkloadPreempted, "%s", message)
	u.notes = append(u.notes, commit.Note{
		Table: u.Workloads, Object: preemptor, Reason: workload.PreemptorEventReason,
		Message: workload.PreemptorMessage(victimName, string(u.stored.Status.Admission.ClusterQueue)),
	})
	return true
}

// stillClaims reports whether a Workload has a stored claim that no admission or withdrawal is about to end.
func stillClaims(r *record, stored *kueue.Workload) bool {
	withdrawn := r.claimDecided && r.claim == nil
	return r.admission == nil && !withdrawn && workload.Claim(stored) != nil
}

// watchOther returns another Workload, or nil. This task runs again when that or a decision about it changes.
func (u *update) watchOther(id model.WorkloadID) (*record, *kueue.Workload) {
	other := u.records[id]
	if other == nil {
		return nil, nil
	}
	u.decided.Await(id)
	return other, u.Workloads.Get(other.key)
}
