package workloads

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/commit"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/translate"
	"allot.dev/allot/pkg/internal/workload"
)

// hold advances an active Workload that holds quota.
func (p *pass) hold() {
	p.next.SetClaim(nil)
	if workload.Evicted(p.stored) {
		p.evict = nil
		if p.job != nil {
			p.release()
		}
		return
	}
	if p.job != nil && p.job.OnHold && p.stopped() {
		p.evict = nil
		p.next.Unreserve(kueue.WorkloadOnHold, onHold)
		p.urge(commit.Releases)
		return
	}
	queue := p.ClusterQueues.Spec(store.Key{Name: string(p.stored.Status.Admission.ClusterQueue)})
	if closed := p.closed(queue); closed != nil && !workload.Admitted(p.stored) {
		p.evict = nil
		p.next.Unreserve(kueue.WorkloadInadmissible, workload.Spell(closed))
		p.urge(commit.Releases)
		return
	}
	p.reclaim()
	p.followPods()
	if p.enforceChecks() || p.enforceDrain(queue) || p.enforceSize() || p.enforceTimeLimit() || p.enforceReadiness() || p.preempt() || p.enforceNodes() {
		p.urge(commit.Releases)
		return
	}
	if queue != nil {
		p.admitChecked(queue)
	}
}

// closed returns why the Workload's queues take no new work, or nil.
func (p *pass) closed(queue *kueue.ClusterQueue) *model.Reason {
	switch local := p.localQueue(); {
	case local == nil:
		return workload.Blocked(model.LocalQueueNotFound, "the LocalQueue no longer exists")
	case translate.Stopped(local.Spec.StopPolicy):
		return workload.Blocked(model.LocalQueueStopped, "the LocalQueue is stopped")
	case queue == nil:
		return workload.Blocked(model.ClusterQueueNotFound, "the ClusterQueue no longer exists")
	case queue.DeletionTimestamp != nil || translate.Stopped(queue.Spec.StopPolicy):
		return workload.Blocked(model.ClusterQueueInactive, "the ClusterQueue is stopped or being deleted")
	}
	return nil
}

// admitChecked admits a reserved Workload once its checks have passed.
func (p *pass) admitChecked(queue *kueue.ClusterQueue) {
	p.next.MirrorChecks(queue)
	if p.next.Admit() {
		if p.job != nil && p.job.Extends != nil {
			p.next.Status.AccumulatedPastExecutionTimeSeconds = p.next.TimeUsedBy(p.job.Extends)
		}
		p.urge(commit.Admissions)
		p.note(kueue.WorkloadAdmitted, "Admitted by ClusterQueue %s after %s", queue.Name, p.waited())
	}
}

const onHold = "The job asks for no pods"

// followReplacements records whether the job is short of pods that someone must create anew.
func (p *pass) followReplacements() {
	stored := workload.True(p.stored, kueue.WorkloadWaitingForReplacementPods)
	switch {
	case p.job == nil:
		return
	case p.job.Replacing != nil && stored == nil:
		p.next.Set(kueue.WorkloadWaitingForReplacementPods, true, p.job.Replacing.Reason, p.job.Replacing.Message)
	case p.job.Replacing == nil && stored != nil:
		p.next.Set(kueue.WorkloadWaitingForReplacementPods, false, kueue.WorkloadPodsReady, "No pod needs replacing")
	default:
		return
	}
	p.urge(commit.Creations)
}

// followPods records whether the job's pods are ready.
func (p *pass) followPods() {
	if p.job == nil || p.options.PodsReady == nil {
		return
	}
	// Until the admission is stored, whatever the job says is about an earlier run.
	p.next.SetPodsReady(p.job.Ready && workload.Admitted(p.stored))
	if p.options.Scheduling.BlockAdmission && workload.Admitted(p.stored) {
		p.urge(commit.Releases)
	} else if workload.Admitted(p.stored) {
		p.urge(commit.Statuses)
	}
}

// reclaim records the pods that the job will not need again. Quota that has been freed
// may have gone to others, so a count never falls while the reservation lasts.
func (p *pass) reclaim() {
	if p.job == nil || len(p.job.Reclaimable)+len(p.stored.Status.ReclaimablePods) == 0 {
		return
	}
	var counts []kueue.ReclaimablePod
	for _, podSet := range workload.Charged(p.stored) {
		var count int32
		if workload.Reserved(p.stored) {
			count = podSet.Count - workload.Remaining(p.stored, &podSet)
		}
		for _, reported := range p.job.Reclaimable {
			if reported.Name == podSet.Name {
				count = max(count, min(reported.Count, podSet.Count))
			}
		}
		if count > 0 {
			counts = append(counts, kueue.ReclaimablePod{Name: podSet.Name, Count: count})
		}
	}
	if !slices.Equal(counts, p.stored.Status.ReclaimablePods) {
		p.next.Status.ReclaimablePods = counts
		p.urge(commit.Releases)
	}
}

const checkRejected = "AdmissionCheckRejected"

func (p *pass) enforceChecks() bool {
	if check := workload.CheckIn(p.stored, kueue.CheckStateRejected); check != nil {
		message := fmt.Sprintf("admission check %s rejected the job: %s", check.Name, check.Message)
		p.next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadEvictedByAdmissionCheck, message)
		p.note(checkRejected, "%s", message)
		return true
	}
	if check := workload.CheckIn(p.stored, kueue.CheckStateRetry); check != nil {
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
	cause, timeout := kueue.EvictionUnderlyingCause(kueue.WorkloadWaitForStart), options.Timeout
	if lost := workload.False(p.next.Workload, kueue.WorkloadPodsReady); lost != nil && lost.Reason == kueue.WorkloadWaitForRecovery {
		since, cause, timeout = lost, kueue.WorkloadWaitForRecovery, options.RecoveryTimeout
	}
	if timeout == 0 || !p.Reached(since.LastTransitionTime.Add(timeout)) {
		return false
	}
	message := fmt.Sprintf("the job's pods were not all ready within %s", timeout)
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

// release gives up an evicted Workload's quota once its pods no longer hold nodes.
func (p *pass) release() {
	if p.stopped() {
		p.reclaim()
		p.next.Release()
		p.followPods()
		p.urge(commit.Releases)
	}
}
