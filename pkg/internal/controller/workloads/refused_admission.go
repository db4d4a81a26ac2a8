package workloads

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// refusedDecision is the API server's refusal of a Workload's admission or claim.
type refusedDecision struct {
	refusal *commit.Refusal
	// keptUntil is when a preemptor gives up the quota that its victims left. It is zero unless it still has that.
	keptUntil time.Time
	// wanted is the Workload as a preemptor's refused admission would have stored it, or nil.
	wanted *kueue.Workload
}

// handleRefusal answers the refusal of a write that would have stored an admission or a claim.
//
// The decision is withdrawn, so that others do not wait behind what cannot be stored. But a preemptor whose victims
// have gone first keeps its quota for a while: a refusal that passes must not make their eviction be for nothing.
func (u *update) handleRefusal(refusal *commit.Refusal) {
	if u.refused == nil {
		u.refused = &refusedDecision{}
	}
	r := u.refused
	changed := r.refusal != refusal
	r.refusal = refusal

	if u.admission != nil && workload.Claim(u.stored) != nil {
		if r.keptUntil.IsZero() {
			r.keptUntil = u.Now.Add(time.Duration(engine.ClaimLife))
			r.wanted = u.next.DeepCopy()
		}
		if !u.Reached(r.keptUntil) {
			return
		}
		changed = true
	}

	u.invalidateLaterClaims()
	u.withdrawDecisions()
	if changed {
		u.decided.Raise(u.id) // for one more run, which stores the reason
	}
	u.obstacle = u.waitOutRefusal()
}

// waitOutRefusal returns why a refusal keeps the Workload out of the queue, or nil.
//
// A preemptor that lost its quota this way stays out until a dry run of its admission passes, or it is
// edited. If it simply tried again, it would evict the same jobs for as long as the server refused it.
func (u *update) waitOutRefusal() *model.Reason {
	r := u.refused
	if r == nil || !r.keptUntil.IsZero() {
		return nil
	}

	if r.wanted != nil && r.wanted.Generation == u.stored.Generation {
		trial := *u.stored
		trial.Status = r.wanted.Status
		u.Write(commit.Write{
			Lane: commit.Admissions, Verb: commit.TryStatus, Table: u.Workloads, Old: u.stored, New: &trial,
			Then: func(client.Object) { r.wanted = nil },
		})
	} else if u.Reached(r.refusal.Until) {
		return nil
	}
	return workload.Blocked(workload.WriteRefused,
		"the API server will not store the Workload's admission: "+r.refusal.String())
}
