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

// rebuff is the server's refusal of a Workload's admission or claim.
type rebuff struct {
	refusal *commit.Refusal
	// keptUntil is when a preemptor gives up the quota that its victims left. It is zero unless it still has that.
	keptUntil time.Time
	// wanted is the Workload as a preemptor's refused admission would have stored it, or nil.
	wanted *kueue.Workload
}

// takeRefusal answers the refusal of a write that would have stored an admission or a claim.
func (p *pass) takeRefusal(refusal *commit.Refusal) {
	if p.rebuff == nil {
		p.rebuff = &rebuff{}
	}
	r := p.rebuff
	news := r.refusal != refusal
	r.refusal = refusal
	if p.admit != nil && workload.Claim(p.stored) != nil {
		// Its victims have gone, and a refusal that passes must not make that be for nothing.
		if r.keptUntil.IsZero() {
			r.keptUntil, r.wanted = p.Now.Add(time.Duration(engine.ClaimLife)), p.next.DeepCopy()
		}
		if !p.Reached(r.keptUntil) {
			return
		}
		news = true
	}
	// Others must not wait behind what cannot be stored.
	p.voidLaterClaims()
	p.withdraw()
	if news {
		p.decided.Raise(p.id) // for one more pass, which says so
	}
	p.obstacle = p.refused()
}

// refused returns why a refusal keeps the Workload out of the queue, or nil.
//
// A preemptor that lost its quota this way stays out until a dry run of its admission passes, or it is
// edited. If it simply tried again, it would evict the same jobs for as long as the server refused it.
func (p *pass) refused() *model.Reason {
	r := p.rebuff
	if r == nil || !r.keptUntil.IsZero() {
		return nil
	}
	if r.wanted != nil && r.wanted.Generation == p.stored.Generation {
		trial := *p.stored
		trial.Status = r.wanted.Status
		p.Write(commit.Write{Lane: commit.Admissions, Verb: commit.TryStatus, Table: p.Workloads, Old: p.stored, New: &trial,
			Then: func(client.Object) { r.wanted = nil }})
	} else if p.Reached(r.refusal.Until) {
		return nil
	}
	return workload.Blocked(workload.WriteRefused, "the API server will not store the Workload's admission: "+r.refusal.String())
}
