package workloads

import (
	"cmp"
	"reflect"
	"strings"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// wait advances a Workload that has no quota.
func (p *pass) wait() {
	p.next.Unadmit()
	p.reclaim()
	p.liftDefaultLimit()
	p.takeLateAnswers()
	if p.enforceRejection() || p.enforceTimeLimit() {
		p.urge(commit.Statuses)
	}
	if p.job != nil {
		unreserved := workload.False(p.stored, kueue.WorkloadQuotaReserved)
		if held := unreserved != nil && unreserved.Reason == kueue.WorkloadOnHold; p.job.OnHold && !held {
			p.next.Set(kueue.WorkloadQuotaReserved, false, kueue.WorkloadOnHold, onHold)
		} else if held && !p.job.OnHold {
			p.next.Set(kueue.WorkloadQuotaReserved, false, kueue.WorkloadPending, "The job has joined the queue")
			p.urge(commit.Admissions)
		}
	}
	if !workload.Queued(p.stored) || !workload.Queued(p.next.Workload) {
		p.withdraw()
		if gates := workload.Gates(p.stored); gates != "" {
			p.explain(workload.Waiting(workload.AdmissionGated, "the job is kept out of the queue by "+gates))
		}
		return
	}
	if gated := workload.False(p.stored, kueue.WorkloadQuotaReserved); gated != nil && gated.Reason == kueue.WorkloadAdmissionGated {
		p.next.Set(kueue.WorkloadQuotaReserved, false, kueue.WorkloadPending, "The job has joined the queue")
		p.note("AdmissionGateCleared", "The job has joined the queue")
	}
	local := p.localQueue()
	var queue *kueue.ClusterQueue
	if local != nil {
		queue = p.ClusterQueues.Spec(store.Key{Name: string(local.Spec.ClusterQueue)})
	}
	// From the draft: a job that needs its finished pods again must not be admitted for the stored, smaller count.
	p.whole, p.obstacle = translate.PodSets(p.next.Workload, p.Environment(p.stored.Namespace, p.options.Resources))
	p.podSets = p.whole
	if held := p.extended(); held != nil {
		p.whole = translate.Priced(p.whole, held)
		p.podSets = translate.Growth(p.whole, held)
		if queue != nil && queue.Name != held.ClusterQueue {
			p.obstacle = workload.Blocked(workload.JobChanged, "the job runs in ClusterQueue "+held.ClusterQueue+", and cannot grow in another")
		}
	}
	p.obstacle = cmp.Or(p.requeue(local, queue), p.obstacle, p.refused(), p.limitByDefault())
	if p.job != nil {
		p.obstacle = cmp.Or(p.job.Obstacle, p.obstacle)
	}

	if p.obstacle != nil || p.void || p.admit != nil && p.outdated(local) {
		p.withdraw()
	}
	if p.admit != nil && p.reserve() {
		return
	}
	p.evict = nil
	if queue != nil {
		p.next.MirrorChecks(queue)
	}
	p.storeClaim()
	if p.obstacle != nil {
		p.explain(p.obstacle)
	} else if p.reason != nil {
		p.explain(p.reason)
	}
}

// outdated reports whether the admission was decided for something other than the Workload now is.
func (p *pass) outdated(local *kueue.LocalQueue) bool {
	return local == nil || local.Name != p.told.Queue.Name || string(local.Spec.ClusterQueue) != p.admit.ClusterQueue ||
		!reflect.DeepEqual(p.podSets, p.told.PodSets) || translate.Workload(p.stored, false).Limit != p.told.Limit
}

// reserve stores the engine's admission, and reports whether it still stands.
func (p *pass) reserve() bool {
	queue := p.ClusterQueues.Spec(store.Key{Name: p.admit.ClusterQueue})
	// A victim that never got its quota need not be told to give it up.
	if p.evict != nil || p.closed(queue) != nil {
		p.withdraw()
		return false
	}
	p.urge(commit.Admissions)
	p.unexplained = time.Time{}
	admission := p.admit
	if p.extended() != nil {
		admission = translate.Grown(p.whole, admission)
	}
	p.next.Reserve(translate.StoredAdmission(admission))
	p.note(kueue.WorkloadQuotaReserved, "Quota reserved in ClusterQueue %s after %s", queue.Name, p.waited())
	p.admitChecked(queue)
	p.followPods()
	return true
}

func (p *pass) storeClaim() {
	if !p.claimDecided {
		return
	}
	if workload.HasClaim(p.stored, p.claim) {
		p.claim, p.claimDecided = nil, false
		return
	}
	if p.claim == nil || p.founded() {
		p.next.SetClaim(p.claim)
		p.urge(commit.Releases)
	}
}

// requeue ends an evicted Workload's time out of the queue, or says why it goes on.
// Until the end is stored, the Workload is not tried.
func (p *pass) requeue(local *kueue.LocalQueue, queue *kueue.ClusterQueue) *model.Reason {
	if state := p.next.Status.RequeueState; state != nil && state.RequeueAt != nil {
		if !p.Reached(state.RequeueAt.Time) {
			return workload.Waiting(workload.Backoff, "the job joins the queue again at "+state.RequeueAt.UTC().Format(time.RFC3339))
		}
		if state.RequeueAt = nil; state.Count == nil {
			p.next.Status.RequeueState = nil
		}
	}
	out := workload.False(p.stored, kueue.WorkloadRequeued)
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
	stopped := local == nil || queue == nil || translate.Stopped(local.Spec.StopPolicy) || translate.Stopped(queue.Spec.StopPolicy)
	if !stopped || reason == kueue.WorkloadBackoffFinished || reason == kueue.WorkloadReactivated {
		p.next.Set(kueue.WorkloadRequeued, true, reason, "The job has joined the queue again")
		p.urge(commit.Admissions)
	}
	return nil
}

// takeLateAnswers asks again the checks that refused after the reservation had ended. Their controllers
// take no further look at a check that is not Pending, and no eviction is to come that would reset it.
func (p *pass) takeLateAnswers() {
	states := []kueue.CheckState{kueue.CheckStateRetry}
	out := workload.False(p.stored, kueue.WorkloadRequeued)
	if out != nil && strings.HasPrefix(out.Reason, kueue.WorkloadDeactivated) {
		states = append(states, kueue.CheckStateRejected) // someone has reactivated the job since
	}
	for _, state := range states {
		if workload.CheckIn(p.stored, state) != nil {
			p.next.ResetChecksIn(state)
			p.urge(commit.Statuses)
		}
	}
}

func (p *pass) localQueue() *kueue.LocalQueue {
	return p.LocalQueues.Spec(store.Key{Namespace: p.stored.Namespace, Name: string(p.stored.Spec.QueueName)})
}

// waited returns the time since the Workload last joined the queue.
func (p *pass) waited() time.Duration {
	return max(0, p.Now.Sub(workload.QueuedSince(p.stored).Time)).Truncate(time.Second)
}
