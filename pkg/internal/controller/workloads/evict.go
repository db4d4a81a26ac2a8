package workloads

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const checkRejected = "AdmissionCheckRejected"

func (p *pass) enforceRejection() bool {
	check := workload.CheckIn(p.next.Workload, kueue.CheckStateRejected)
	if check == nil {
		return false
	}
	message := fmt.Sprintf("admission check %s rejected the job: %s", check.Name, check.Message)
	p.next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadEvictedByAdmissionCheck, message)
	p.note(checkRejected, "%s", message)
	return true
}

func (p *pass) enforceChecks() bool {
	if p.enforceRejection() {
		return true
	}
	if check := workload.CheckIn(p.stored, kueue.CheckStateRetry); check != nil {
		// An autoscaler may be out of just one kind of node.
		asker := p.Checks.Spec(store.Key{Name: string(check.Name)})
		if asker != nil && asker.Spec.ControllerName == kueue.ProvisioningRequestControllerName {
			p.next.FailFlavors()
		}
		p.stop(kueue.WorkloadEvictedByAdmissionCheck, "", fmt.Sprintf("admission check %s asked for a retry: %s", check.Name, check.Message))
		return true
	}
	return false
}

func (p *pass) enforceDrain(queue *kueue.ClusterQueue) bool {
	switch local := p.localQueue(); {
	case local != nil && ptr.Deref(local.Spec.StopPolicy, kueue.None) == kueue.HoldAndDrain:
		p.stop(kueue.WorkloadEvictedByLocalQueueStopped, "", "LocalQueue "+local.Name+" is being drained")
	case queue != nil && ptr.Deref(queue.Spec.StopPolicy, kueue.None) == kueue.HoldAndDrain:
		p.stop(kueue.WorkloadEvictedByClusterQueueStopped, "", "ClusterQueue "+queue.Name+" is being drained")
	default:
		return false
	}
	return true
}

// enforceSize requeues a job at its full size, if that is no longer what it holds.
func (p *pass) enforceSize() bool {
	// A job that was cut to fewer pods counts what it can spare from that size, and never grows again.
	cut := slices.ContainsFunc(p.stored.Spec.PodSets, func(s kueue.PodSet) bool { return s.MinCount != nil })
	if p.job == nil || !p.job.Outgrown || cut {
		return false
	}
	p.stop("ReclaimedPodsNeeded", "", "the job is running pods again whose quota it had given back")
	return true
}

func (p *pass) enforceReadiness() bool {
	options, since := p.options.PodsReady, workload.True(p.stored, kueue.WorkloadAdmitted)
	if options == nil || since == nil || workload.True(p.next.Workload, kueue.WorkloadPodsReady) != nil {
		return false
	}
	// A job that cannot be read may well have become ready while no manager ran.
	if p.job != nil && p.job.Unread {
		return false
	}
	cause, timeout := kueue.EvictionUnderlyingCause(kueue.WorkloadWaitForStart), options.Timeout
	if lost := workload.False(p.next.Workload, kueue.WorkloadPodsReady); lost != nil && lost.Reason == kueue.WorkloadWaitForRecovery {
		since, cause, timeout = lost, kueue.WorkloadWaitForRecovery, options.RecoveryTimeout
	}
	if timeout == 0 || !p.Reached(since.LastTransitionTime.Add(timeout)) {
		return false
	}
	message := fmt.Sprintf("the job's pods were not all ready within %s", timeout)
	p.next.FailFlavors()
	count := ptr.Deref(ptr.Deref(p.stored.Status.RequeueState, kueue.RequeueState{}).Count, 0) + 1
	if options.BackoffLimit != nil && count > *options.BackoffLimit {
		p.next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadRequeuingLimitExceeded,
			fmt.Sprintf("%s, and it has been requeued the %d times allowed", message, *options.BackoffLimit))
		return true
	}
	backoff := options.BackoffBase
	for n := int32(1); n < count && 0 < backoff && backoff < options.BackoffMax; n++ {
		backoff *= 2
	}
	p.next.Delay(p.Now.Add(min(backoff, options.BackoffMax)))
	p.next.Status.RequeueState.Count = &count
	p.stop(kueue.WorkloadEvictedByPodsReadyTimeout, cause, message)
	return true
}

// preempt stores the engine's eviction, but only after the preemptor's claim: otherwise a crash
// between the two would free quota that belongs to nobody, and the victim could take it back.
func (p *pass) preempt() bool {
	if p.evict == nil {
		return false
	}
	// The claim may have passed to another since, which counts on the eviction just as much.
	_, preemptor := p.follow(p.evict.Preemptor)
	other, claimant := p.follow(cmp.Or(p.engine.Awaiting(p.id), p.evict.Preemptor))
	switch {
	case claimant != nil && other.claim != nil && !workload.HasClaim(claimant, other.claim):
		return false
	case preemptor == nil || claimant == nil || other.admit != nil || other.claimDecided && other.claim == nil || workload.Claim(claimant) == nil:
		p.evict = nil
		return false
	}

	// Tenants see each other's queues, but not each other's jobs.
	winner, loser := "a job", "a job"
	if preemptor.Namespace == p.stored.Namespace {
		winner, loser = workload.Subject(preemptor), workload.Subject(p.stored)
	}
	message := workload.PreemptionMessage(winner, p.evict)
	p.stop(kueue.WorkloadEvictedByPreemption, "", message)
	p.next.Set(kueue.WorkloadPreempted, true, string(p.evict.Reason), message)
	p.note(kueue.WorkloadPreempted, "%s", message)
	p.notes = append(p.notes, commit.Note{Table: p.Workloads, Object: preemptor, Reason: "PreemptedWorkload",
		Message: fmt.Sprintf("Preempted %s in ClusterQueue %s", loser, p.stored.Status.Admission.ClusterQueue)})
	return true
}

// follow returns another Workload, or nil, and has this one looked at again when that or a decision about it changes.
func (p *pass) follow(id model.WorkloadID) (*record, *kueue.Workload) {
	other := p.records[id]
	if other == nil {
		return nil, nil
	}
	p.decided.Await(id)
	return other, p.Workloads.Get(other.key)
}

// stop evicts the Workload.
func (p *pass) stop(reason string, cause kueue.EvictionUnderlyingCause, message string) {
	p.next.Evict(reason, cause, message)
	p.noteEviction()
}

func (p *pass) noteEviction() {
	evicted := workload.True(p.next.Workload, kueue.WorkloadEvicted)
	p.note("EvictedDueTo"+evicted.Reason, "%s", evicted.Message)
}
