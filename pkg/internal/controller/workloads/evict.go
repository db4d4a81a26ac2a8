package workloads

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const checkRejected = "AdmissionCheckRejected"

// An evictionRule evicts the Workload, or marks it for deactivation, if it must. It reports whether it did.
type evictionRule func(*update) bool

// evictionRules are for a Workload that holds quota. The first that applies gives the eviction its reason.
var evictionRules = []evictionRule{
	(*update).enforceRejection,
	(*update).enforceRetry,
	(*update).enforceDrain,
	(*update).enforceSize,
	(*update).enforceTimeLimit,
	(*update).enforceReadiness,
	(*update).storePreemption,
	(*update).enforcePlacement,
	(*update).enforceWishes,
}

// enforceFirst runs the rules in order until one applies, and reports whether one did.
func (u *update) enforceFirst(rules ...evictionRule) bool {
	for _, enforce := range rules {
		if enforce(u) {
			return true
		}
	}
	return false
}

// evict tells the job to stop. The Workload keeps its quota until releaseIfStopped.
func (u *update) evict(reason string, cause kueue.EvictionUnderlyingCause, message string) {
	u.next.Evict(reason, cause, message)
	u.noteEviction()
}

func (u *update) noteEviction() {
	evicted := workload.True(u.next.Workload, kueue.WorkloadEvicted)
	u.note("EvictedDueTo"+evicted.Reason, "%s", evicted.Message)
}

// releaseIfStopped gives up an evicted Workload's quota once its pods no longer hold nodes.
// Any sooner, the next job would be admitted to nodes that are still in use.
func (u *update) releaseIfStopped() {
	if !u.stopped() {
		return
	}
	u.reclaimPods()
	u.next.Release()
	u.followPodsReady()
	u.raiseLane(commit.Releases)
}

// enforceRejection deactivates a job that an admission check has rejected.
func (u *update) enforceRejection() bool {
	check := workload.CheckIn(u.next.Workload, kueue.CheckStateRejected)
	if check == nil {
		return false
	}
	message := fmt.Sprintf("admission check %s rejected the job: %s", check.Name, check.Message)
	u.next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadEvictedByAdmissionCheck, message)
	u.note(checkRejected, "%s", message)
	return true
}

// enforceRetry requeues a job for which an admission check has asked that.
func (u *update) enforceRetry() bool {
	state := workload.CheckIn(u.stored, kueue.CheckStateRetry)
	if state == nil {
		return false
	}
	// An autoscaler may be out of just one kind of node, so other flavors are tried first.
	check := u.Checks.Spec(store.Key{Name: string(state.Name)})
	if check != nil && check.Spec.ControllerName == kueue.ProvisioningRequestControllerName {
		u.next.FailFlavors()
	}
	u.evict(kueue.WorkloadEvictedByAdmissionCheck, "",
		fmt.Sprintf("admission check %s asked for a retry: %s", state.Name, state.Message))
	return true
}

// enforceDrain requeues a job whose LocalQueue or ClusterQueue has the stop policy HoldAndDrain.
func (u *update) enforceDrain() bool {
	queue, local := u.reservingQueue(), u.localQueue()
	switch {
	case local != nil && ptr.Deref(local.Spec.StopPolicy, kueue.None) == kueue.HoldAndDrain:
		u.evict(kueue.WorkloadEvictedByLocalQueueStopped, "", "LocalQueue "+local.Name+" is being drained")
	case queue != nil && ptr.Deref(queue.Spec.StopPolicy, kueue.None) == kueue.HoldAndDrain:
		u.evict(kueue.WorkloadEvictedByClusterQueueStopped, "", "ClusterQueue "+queue.Name+" is being drained")
	default:
		return false
	}
	return true
}

// enforceSize requeues a job at its full size, if that is no longer what it holds.
func (u *update) enforceSize() bool {
	// A job that was cut to fewer pods counts what it can spare from that size, and never grows again.
	partial := slices.ContainsFunc(u.stored.Spec.PodSets, func(s kueue.PodSet) bool { return s.MinCount != nil })
	if u.job == nil || !u.job.Outgrown || partial {
		return false
	}
	u.evict("ReclaimedPodsNeeded", "", "the job is running pods again whose quota it had given back")
	return true
}

// enforceReadiness keeps waitForPodsReady. It requeues a job whose pods are not all ready in time, after a back-off
// that doubles, and deactivates one that has had all its tries.
func (u *update) enforceReadiness() bool {
	options, since := u.options.PodsReady, workload.True(u.stored, kueue.WorkloadAdmitted)
	if options == nil || since == nil || workload.True(u.next.Workload, kueue.WorkloadPodsReady) != nil {
		return false
	}
	// A job that cannot be read may well have become ready while no manager ran.
	if u.job != nil && u.job.Unread {
		return false
	}

	var cause kueue.EvictionUnderlyingCause = kueue.WorkloadWaitForStart
	timeout := options.Timeout
	unready := workload.False(u.next.Workload, kueue.WorkloadPodsReady)
	if unready != nil && unready.Reason == kueue.WorkloadWaitForRecovery {
		since = unready
		cause = kueue.WorkloadWaitForRecovery
		timeout = options.RecoveryTimeout
	}
	if timeout == 0 || !u.Reached(since.LastTransitionTime.Add(timeout)) {
		return false
	}

	message := fmt.Sprintf("the job's pods were not all ready within %s", timeout)
	u.next.FailFlavors()
	count := ptr.Deref(ptr.Deref(u.stored.Status.RequeueState, kueue.RequeueState{}).Count, 0) + 1
	if options.BackoffLimit != nil && count > *options.BackoffLimit {
		u.next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadRequeuingLimitExceeded,
			fmt.Sprintf("%s, and it has been requeued the %d times allowed", message, *options.BackoffLimit))
		return true
	}

	backoff := options.BackoffBase
	for n := int32(1); n < count && 0 < backoff && backoff < options.BackoffMax; n++ {
		backoff *= 2
	}
	u.next.Delay(u.Now.Add(min(backoff, options.BackoffMax)))
	u.next.Status.RequeueState.Count = &count
	u.evict(kueue.WorkloadEvictedByPodsReadyTimeout, cause, message)
	return true
}
