package workload

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

// TurnEndedCondition has, as its time, the last eviction of a Workload for the end of its time slice.
//
// The condition Preempted says as much only until the next reservation, and a later preemption overwrites it.
// Without this one, the Workload would then get back the place in line that it had before its turn.
const TurnEndedCondition = "allot.dev/TurnEnded"

// turnEndedAt returns when wl last gave way at the end of a time slice, or the zero time.
// An eviction counts only once its quota is released, so that a Workload's place never moves while it is admitted.
func turnEndedAt(wl *kueue.Workload) time.Time {
	if LostTurn(wl) {
		return preemptedForTurn(wl).LastTransitionTime.Time
	}
	if ended := True(wl, TurnEndedCondition); ended != nil {
		return ended.LastTransitionTime.Time
	}
	return time.Time{}
}

// LostTurn reports whether wl waits because it gave way at the end of a time slice.
func LostTurn(wl *kueue.Workload) bool { return preemptedForTurn(wl) != nil && !Reserved(wl) }

func preemptedForTurn(wl *kueue.Workload) *metav1.Condition {
	if c := True(wl, kueue.WorkloadPreempted); c != nil && c.Reason == string(model.TimeSlice) {
		return c
	}
	return nil
}

// recordEndedTurn copies the time from Preempted before a reservation resets that. The release would be the more
// obvious moment, but another controller may be the one to write it.
func (d Draft) recordEndedTurn() {
	preempted := preemptedForTurn(d.Workload)
	if preempted == nil {
		return
	}

	then := Draft{Workload: d.Workload, now: preempted.LastTransitionTime}
	then.Remove(TurnEndedCondition)
	then.Set(TurnEndedCondition, true, string(model.TimeSlice), "The job went to the back of the line after its turn")
}
