package workload

import (
	"cmp"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// Limits of the schema, which a write must keep or be refused whole.
const (
	maxMessage       = 32768
	maxConditions    = 16
	maxEvictionKinds = 256
)

// Draft is a copy of a Workload whose status is being changed. Its spec and metadata are shared with the original,
// and must not be changed.
type Draft struct {
	*kueue.Workload
	now metav1.Time
}

// Edit returns a draft of wl for changes made at the given time.
func Edit(wl *kueue.Workload, now time.Time) Draft {
	next := *wl
	next.Status = *wl.Status.DeepCopy()
	return Draft{Workload: &next, now: metav1.NewTime(now.Truncate(time.Second))}
}

// Set sets a condition.
func (d Draft) Set(kind string, status bool, reason, message string) {
	c := metav1.Condition{
		Type:               kind,
		Status:             metav1.ConditionFalse,
		Reason:             reason,
		LastTransitionTime: d.now,
		ObservedGeneration: d.Generation,
		Message:            spelling.Clip(message, maxMessage),
	}
	if status {
		c.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&d.Status.Conditions, c)
}

// Remove removes a condition.
func (d Draft) Remove(kind string) { meta.RemoveStatusCondition(&d.Status.Conditions, kind) }

// Reserve records an admission.
func (d Draft) Reserve(admission *kueue.Admission) {
	d.Status.Admission = admission
	d.Status.ResourceRequests = nil
	message := "Quota is reserved in ClusterQueue " + string(admission.ClusterQueue)
	d.Set(kueue.WorkloadQuotaReserved, true, kueue.WorkloadQuotaReserved, message)

	d.unblockPreemption(kueue.WorkloadQuotaReserved, "The job has its quota")
	d.recordEndedTurn()
	for _, kind := range []string{kueue.WorkloadEvicted, kueue.WorkloadPreempted} {
		if earlier := True(d.Workload, kind); earlier != nil {
			d.Set(kind, false, kueue.WorkloadQuotaReserved, "Before this reservation: "+earlier.Message)
		}
	}
	d.SetClaim(nil)
}

// Admit marks a reserved Workload as admitted if all its checks have passed, and reports whether
// that is news. A check that is added or reset later does not take it back.
func (d Draft) Admit() bool {
	if Admitted(d.Workload) {
		return false
	}

	switch {
	case len(Unready(d.Workload)) > 0:
		if c := False(d.Workload, kueue.WorkloadAdmitted); c != nil && c.Reason != kueue.WorkloadUnsatisfiedChecks {
			d.Set(kueue.WorkloadAdmitted, false, kueue.WorkloadUnsatisfiedChecks,
				"Not every admission check has passed")
		}
		return false
	case AwaitsPlacement(d.Workload):
		d.Set(kueue.WorkloadAdmitted, false, kueue.WorkloadPendingDelayedTopologyRequests,
			"The job's pods have yet to be placed")
		return false
	}
	d.Set(kueue.WorkloadAdmitted, true, kueue.WorkloadAdmitted, "The job may run")
	return true
}

// Evict tells the job to stop. The Workload keeps its quota until Release.
func (d Draft) Evict(reason string, cause kueue.EvictionUnderlyingCause, message string) {
	d.Status.ClusterName = nil
	d.Status.NominatedClusterNames = nil
	d.Status.UnhealthyNodes = nil
	d.resetChecks()
	d.countEviction(reason, cause)

	if reason == kueue.WorkloadDeactivated && cause != "" {
		reason = deactivatedDueTo + string(cause)
	}
	d.closePreemptionGates()
	d.unblockPreemption(reason, message)
	d.Remove(kueue.WorkloadEvicted) // or an earlier eviction would keep its time
	d.Set(kueue.WorkloadEvicted, true, reason, message)
}

// Release gives up an evicted Workload's quota. Only a job that was not at fault is tried again at once.
func (d Draft) Release() {
	evicted := *True(d.Workload, kueue.WorkloadEvicted)
	d.Unreserve(kueue.WorkloadPending, evicted.Message)

	byUser := evicted.Reason == UserRequeue || evicted.Reason == string(UserHold)
	if byUser {
		d.SendToBack(evicted.Reason)
	}
	atOnce := byUser || evicted.Reason == kueue.WorkloadEvictedByPreemption ||
		evicted.Reason == kueue.WorkloadEvictedDueToNodeFailures
	d.Remove(kueue.WorkloadRequeued) // so that it gets a new time, from which the wait is measured
	d.Set(kueue.WorkloadRequeued, atOnce, evicted.Reason, evicted.Message)
}

// Unreserve gives up the Workload's quota. Release does so for an evicted one, and says when it is tried again.
func (d Draft) Unreserve(reason, message string) {
	d.Status.Admission = nil
	d.resetChecks()
	d.Set(kueue.WorkloadQuotaReserved, false, reason, message)
	d.Unadmit()
}

// Unadmit ends the run of a Workload that has no reservation, and adds it to the time used.
func (d Draft) Unadmit() {
	if True(d.Workload, kueue.WorkloadAdmitted) == nil {
		return
	}

	// A job that used up its time starts afresh if someone reactivates it.
	const outOfTime = deactivatedDueTo + kueue.WorkloadMaximumExecutionTimeExceeded
	if evicted := True(d.Workload, kueue.WorkloadEvicted); evicted == nil || evicted.Reason != outOfTime {
		d.Status.AccumulatedPastExecutionTimeSeconds = d.TimeUsedBy(d.Workload)
	}

	reason := kueue.WorkloadNoReservation
	if len(Unready(d.Workload)) > 0 {
		reason = kueue.WorkloadNoReservationUnsatisfiedChecks
	}
	d.Set(kueue.WorkloadAdmitted, false, reason, "The Workload holds no quota")
}

// TimeUsedBy returns the whole seconds for which wl has been admitted, in all its runs so far.
func (d Draft) TimeUsedBy(wl *kueue.Workload) *int32 {
	total := int64(ptr.Deref(wl.Status.AccumulatedPastExecutionTimeSeconds, 0))
	if admitted := True(wl, kueue.WorkloadAdmitted); admitted != nil {
		total += int64(max(0, d.now.Sub(admitted.LastTransitionTime.Time)/time.Second))
	}
	return new(int32(min(total, math.MaxInt32))) //nolint:gosec // bounded
}

// Deactivate evicts a Workload whose spec says that it is inactive, and reports whether that is news.
func (d Draft) Deactivate() bool {
	d.Status.RequeueState = nil
	if target := True(d.Workload, kueue.WorkloadDeactivationTarget); target != nil {
		d.Evict(kueue.WorkloadDeactivated, kueue.EvictionUnderlyingCause(target.Reason), target.Message)
		d.Remove(kueue.WorkloadDeactivationTarget)
		return true
	}
	if Evicted(d.Workload) {
		return false
	}
	d.Evict(kueue.WorkloadDeactivated, "", "spec.active of the Workload was set to false")
	return true
}

// Delay keeps the Workload out of the queue until at least the given time.
func (d Draft) Delay(until time.Time) {
	if d.Status.RequeueState == nil {
		d.Status.RequeueState = &kueue.RequeueState{}
	}
	if state := d.Status.RequeueState; state.RequeueAt == nil || state.RequeueAt.Time.Before(until) {
		state.RequeueAt = new(metav1.NewTime(until.Truncate(time.Second)))
	}
}

// SetPodsReady records whether the job's pods are ready.
func (d Draft) SetPodsReady(ready bool) {
	earlier := ptr.Deref(Condition(d.Workload, kueue.WorkloadPodsReady), metav1.Condition{})
	wasReady := earlier.Status == metav1.ConditionTrue
	recovering := earlier.Reason == kueue.WorkloadWaitForRecovery

	status, reason, message := false, kueue.WorkloadWaitForStart, "Not all pods are ready"
	switch {
	case !Admitted(d.Workload):
	case ready && wasReady:
		return
	case ready && recovering:
		status, reason, message = true, kueue.WorkloadRecovered, "All pods are ready again"
	case ready:
		status, reason, message = true, kueue.WorkloadStarted, "All pods are ready"
	case wasReady || recovering:
		reason, message = kueue.WorkloadWaitForRecovery, "Not all pods are ready any more"
	}

	if earlier.Reason != reason {
		d.Set(kueue.WorkloadPodsReady, status, reason, message)
	}
}

// countEviction adds one to status.schedulingStats.
func (d Draft) countEviction(reason string, cause kueue.EvictionUnderlyingCause) {
	d.Status.SchedulingStats = cmp.Or(d.Status.SchedulingStats, &kueue.SchedulingStats{})
	stats := d.Status.SchedulingStats
	at := slices.IndexFunc(stats.Evictions, func(e kueue.WorkloadSchedulingStatsEviction) bool {
		return e.Reason == reason && e.UnderlyingCause == cause
	})
	switch {
	case at >= 0:
		stats.Evictions[at].Count++
	case len(stats.Evictions) < maxEvictionKinds:
		first := kueue.WorkloadSchedulingStatsEviction{Reason: reason, UnderlyingCause: cause, Count: 1}
		stats.Evictions = append(stats.Evictions, first)
	}
}
