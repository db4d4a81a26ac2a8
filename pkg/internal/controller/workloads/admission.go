package workloads

import (
	"reflect"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// storeAdmission stores the engine's admission as a reservation, which ends any claim. If no admission check is in
// the way, the same write admits the Workload. An admission that no longer stands is withdrawn instead.
func (u *update) storeAdmission() {
	queue := u.ClusterQueues.Spec(store.Key{Name: u.admission.ClusterQueue})
	// A victim that never got its quota need not be told to give it up.
	if u.eviction != nil || u.queuesClosed(queue) != nil {
		u.withdrawDecisions()
		return
	}

	admission := u.admission
	if u.extendedAdmission() != nil {
		admission = translate.Grown(u.whole, admission)
	}
	u.next.Reserve(translate.StoredAdmission(admission))
	u.raiseLane(commit.Admissions)
	u.reasonStaleSince = time.Time{}
	u.note(kueue.WorkloadQuotaReserved, "Quota reserved in ClusterQueue %s after %s", queue.Name, u.waited())

	u.admitIfChecked(queue)
	u.followPodsReady()
}

// admissionOutdated reports whether the admission was decided for something other than the Workload now is.
func (u *update) admissionOutdated(local *kueue.LocalQueue) bool {
	return local == nil || local.Name != u.inEngine.Queue.Name ||
		string(local.Spec.ClusterQueue) != u.admission.ClusterQueue ||
		!reflect.DeepEqual(u.podSets, u.inEngine.PodSets) ||
		translate.Workload(u.stored, false).Limit != u.inEngine.Limit
}

// admitIfChecked admits a reserved Workload once its checks have passed. Only then may its job start.
func (u *update) admitIfChecked(queue *kueue.ClusterQueue) {
	u.next.MirrorChecks(queue)
	u.advanceDispatch()
	if workload.Evicted(u.next.Workload) {
		return
	}
	admitted := u.next.Admit()
	if !admitted {
		return
	}

	if u.job != nil && u.job.Extends != nil { // growing does not start the time limit anew
		u.next.Status.AccumulatedPastExecutionTimeSeconds = u.next.TimeUsedBy(u.job.Extends)
	}
	u.raiseLane(commit.Admissions)
	u.note(kueue.WorkloadAdmitted, "Admitted by ClusterQueue %s after %s", queue.Name, u.waited())
}

// queuesClosed returns why the Workload's queues take no new work, or nil.
func (u *update) queuesClosed(queue *kueue.ClusterQueue) *model.Reason {
	switch local := u.localQueue(); {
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

// waited returns the time since the Workload last joined the queue.
func (u *update) waited() time.Duration {
	return max(0, u.Now.Sub(workload.QueuedSince(u.stored).Time)).Truncate(time.Second)
}
