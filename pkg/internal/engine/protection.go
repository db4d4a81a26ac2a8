package engine

import (
	"math"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// minimumRuntime protects a workload from preemption until it has run for its queue's minimum runtime.
type minimumRuntime struct{}

// Applies implements preempt.Protection.
func (minimumRuntime) Applies(preemptor *state.Queue) bool {
	return preemptor.Policy.MinimumRuntime > 0
}

// Until implements preempt.Protection. Against another queue a workload has at most that queue's own minimum
// runtime, or a borrower could keep the owner of the quota waiting for as long as it liked.
func (minimumRuntime) Until(candidate *state.Holder, preemptor *state.Queue) model.Time {
	runtime := min(candidate.Queue.Policy.MinimumRuntime, preemptor.Policy.MinimumRuntime)
	if runtime <= 0 || candidate.Started == model.Forever {
		return math.MinInt64
	}
	return candidate.Started.Add(runtime)
}
