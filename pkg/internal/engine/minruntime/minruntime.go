// Package minruntime is the policy that protects a workload from preemption until it has run for its queue's minimum
// runtime. It keeps no state.
package minruntime

import (
	"fmt"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Policy meets the round at Changes, MayBeVictim and Reasons.
type Policy struct {
	queues.IgnoreChanges
	planner *plan.Planner
}

// New returns the policy.
func New(planner *plan.Planner) *Policy { return &Policy{planner: planner} }

// TreeBuilt implements queues.Observer. A protection ends a fixed time after a start, so starts must wake the tree.
func (*Policy) TreeBuilt(t *queues.Tree) {
	for _, q := range t.Queues {
		if q.Policy.MinimumRuntime > 0 {
			q.WatchesTimes = true
		}
	}
}

// Applies implements preempt.Protection.
func (*Policy) Applies(preemptor *state.Queue) bool { return preemptor.Policy.MinimumRuntime > 0 }

// Until implements preempt.Protection. Against another queue a workload has at most that queue's own minimum
// runtime, or a borrower could keep the owner of the quota waiting for as long as it liked.
func (*Policy) Until(candidate *state.Holder, preemptor *state.Queue) model.Time {
	runtime := min(candidate.Queue.Policy.MinimumRuntime, preemptor.Policy.MinimumRuntime)
	if runtime <= 0 || candidate.Started == model.Forever {
		return policy.Unprotected
	}
	return candidate.Started.Add(runtime)
}

// Describe implements policy.Describer.
func (p *Policy) Describe(w *queues.Workload, q *queues.ClusterQueue, cause model.Cause) *model.Reason {
	if cause != model.VictimsProtected {
		return nil
	}
	at := p.canPreemptAt(p.planner.NewHead(w, q))
	return &model.Reason{
		Verdict: model.Wait, Cause: cause, Start: at, Estimated: true,
		Message: fmt.Sprintf("it can preempt in ClusterQueue %s at %s, when the jobs in its way have had their "+
			"minimum runtime; that is an estimate, as others may start meanwhile", q.Name, at.Stamp()),
	}
}

// canPreemptAt tries the end of each protection in turn, until the head has enough victims.
func (p *Policy) canPreemptAt(h *plan.Head) model.Time {
	search := p.planner.Search(h)
	for !p.planner.WouldBeViable(h, search) && search.ProtectedUntil != model.Forever {
		search.Now = search.ProtectedUntil
		search.ProtectedUntil = model.Forever
	}
	return search.Now
}
