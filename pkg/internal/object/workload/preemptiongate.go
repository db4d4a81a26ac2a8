package workload

import (
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

// preemptionGated is the reason of the condition BlockedOnPreemptionGates while that is true.
const preemptionGated = string(model.PreemptionGated)

// PreemptionGated reports whether any of wl's preemption gates is closed, as one is that has no status.
func PreemptionGated(wl *kueue.Workload) bool {
	return slices.ContainsFunc(wl.Spec.PreemptionGates, func(gate kueue.PreemptionGate) bool {
		return !slices.ContainsFunc(wl.Status.PreemptionGates, func(state kueue.PreemptionGateState) bool {
			return state.Name == gate.Name && state.Position == kueue.PreemptionGatePositionOpen
		})
	})
}

// FollowPreemptionGates records whether a waiting Workload would preempt but for its gates, given why it waits.
// Once they are open the condition stays as it is until the reservation, as a manager may go by it.
func (d Draft) FollowPreemptionGates(reason *model.Reason) {
	switch {
	case !PreemptionGated(d.Workload):
	case reason.Cause == model.PreemptionGated:
		d.Set(kueue.WorkloadBlockedOnPreemptionGates, true, preemptionGated,
			"The job would have to preempt, and a preemption gate is closed")
	default:
		d.unblockPreemption(string(reason.Cause), "Opening the preemption gates would not start the job")
	}
}

func (d Draft) unblockPreemption(reason, message string) {
	if True(d.Workload, kueue.WorkloadBlockedOnPreemptionGates) != nil {
		d.Set(kueue.WorkloadBlockedOnPreemptionGates, false, reason, message)
	}
}

// closePreemptionGates ends a permission to preempt, which is given for one run.
func (d Draft) closePreemptionGates() {
	for i := range d.Status.PreemptionGates {
		if gate := &d.Status.PreemptionGates[i]; gate.Position != kueue.PreemptionGatePositionClosed {
			gate.Position = kueue.PreemptionGatePositionClosed
			gate.LastTransitionTime = d.now
		}
	}
}
