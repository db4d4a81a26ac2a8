// Package preemptiongate is the policy that keeps a workload from preempting while one of its gates is closed.
//
// A manager that asks several worker clusters to run one job closes a gate on each copy. A copy that fits starts as
// usual. One that would have to preempt says so instead, and the manager opens the gate in one cluster at a time.
// The policy keeps no state.
package preemptiongate

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/reason"
)

// Policy meets the round at MayPreempt and Reasons.
type Policy struct{}

// Forbids implements policy.PreemptRule.
func (Policy) Forbids(w *queues.Workload) model.Cause {
	if w.Spec.PreemptionGated {
		return model.PreemptionGated
	}
	return ""
}

// Describe implements policy.Describer.
func (Policy) Describe(_ *queues.Workload, q *queues.ClusterQueue, cause model.Cause) *model.Reason {
	if cause != model.PreemptionGated {
		return nil
	}
	return reason.Waitf(cause, "it could start in ClusterQueue %s by preempting, "+
		"and does not until its preemption gates are open", q.Name)
}
