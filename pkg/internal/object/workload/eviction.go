package workload

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

const (
	preemptedBy = "preempted by "
	inQueue     = " in ClusterQueue "
)

var preemptionGrounds = map[model.PreemptionReason]string{
	model.InClusterQueue:                "which goes first in that queue",
	model.InCohortReclamation:           "which takes back quota that this job's queue had borrowed",
	model.InCohortFairSharing:           "which has the smaller share of the cohort",
	model.InCohortReclaimWhileBorrowing: "which has the higher priority for borrowed quota",
	model.TimeSlice:                     "whose turn it is, as this job has had its time slice",
}

// PreemptionMessage tells a victim for whom it must stop. It is a stored format, because no field of the victim
// records the preemptor's ClusterQueue:
//
//	preempted by PREEMPTOR in ClusterQueue NAME, GROUNDS
func PreemptionMessage(preemptor string, eviction *model.Eviction) string {
	return preemptedBy + preemptor + inQueue + eviction.ClusterQueue + ", " + preemptionGrounds[eviction.Reason]
}

// PreemptingQueue returns the ClusterQueue that a Preempted condition's PreemptionMessage names.
func PreemptingQueue(preempted *metav1.Condition) string {
	_, rest, _ := strings.Cut(preempted.Message, inQueue)
	queue, _, _ := strings.Cut(rest, ",")
	return queue
}

// LastEviction returns the reason and cause of an evicted Workload's eviction, and how many such it has had.
func LastEviction(wl *kueue.Workload) kueue.WorkloadSchedulingStatsEviction {
	last := kueue.WorkloadSchedulingStatsEviction{Reason: True(wl, kueue.WorkloadEvicted).Reason}
	if cause, automatic := strings.CutPrefix(last.Reason, deactivatedDueTo); automatic {
		last.Reason = kueue.WorkloadDeactivated
		last.UnderlyingCause = kueue.EvictionUnderlyingCause(cause)
	} else if last.Reason == kueue.WorkloadEvictedByPodsReadyTimeout {
		last.UnderlyingCause = kueue.WorkloadWaitForStart
		if c := False(wl, kueue.WorkloadPodsReady); c != nil && c.Reason == kueue.WorkloadWaitForRecovery {
			last.UnderlyingCause = kueue.WorkloadWaitForRecovery
		}
	}

	for _, counted := range ptr.Deref(wl.Status.SchedulingStats, kueue.SchedulingStats{}).Evictions {
		if counted.Reason == last.Reason && counted.UnderlyingCause == last.UnderlyingCause {
			return counted
		}
	}
	return last
}
