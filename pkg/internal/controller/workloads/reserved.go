package workloads

import (
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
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
	p.liftDefaultLimit()
	if p.enforceChecks() || p.enforceDrain(queue) || p.enforceSize() || p.enforceTimeLimit() || p.enforceReadiness() || p.preempt() || p.enforceNodes() {
		p.urge(commit.Releases)
		return
	}
	if queue != nil && !p.yieldUnfit(queue) {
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
	p.next.SetPodsReady(workload.Admitted(p.stored) && p.jobs.Ready(p.stored, p.job))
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

// release gives up an evicted Workload's quota once its pods no longer hold nodes.
func (p *pass) release() {
	if p.stopped() {
		p.reclaim()
		p.next.Release()
		p.followPods()
		p.urge(commit.Releases)
	}
}
