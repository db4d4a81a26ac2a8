package workloads

import (
	"container/list"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// record is what is known about a Workload and not stored. None of it need survive a restart:
// a decision that was never stored is made again.
type record struct {
	id  model.WorkloadID
	key store.Key

	// inEngine is what the engine last heard, without the excess; or nil if it does not know the Workload.
	inEngine *model.Workload
	// writeInFlight is set while a write's outcome is open, and the engine is told nothing new.
	writeInFlight bool
	// extends is the admission that an elastic job has already, if this Workload asks for more. The engine then
	// hears only of the difference, and grown is the sum of the two once there is an admission for that.
	extends, grown *model.Admission
	// excess is what its pods take beyond its admission. The engine charges that too.
	excess []model.Charge

	// The engine's decisions that are not stored yet.
	admission *model.Admission
	eviction  *model.Eviction
	claim     *model.Claim
	// claimDecided is set if claim is to replace the stored one. A claim of nil then ends it.
	claimDecided bool
	// claimInvalid is set if the claim rests on an earlier decision that the server has refused.
	claimInvalid bool
	// unstoredAt is the admission's or the claim's place in controller.unstored, or nil.
	unstoredAt *list.Element
	// refused is nil unless the server has refused a decision since the Workload last had quota.
	refused *refusedDecision

	// reason is why the engine last said that it waits, and reasonStaleSince since when the stored one has differed.
	reason           *model.Reason
	reasonStaleSince time.Time

	// podsRead is the Workload's resourceVersion when its pods were last read from the server.
	podsRead string
	// endRead is what the server has said of the job, after the Workload was deleted; or nil.
	endRead *jobs.End
	// classValue is the value that its priority class last gave it or, if that is not stored, the first one seen.
	classValue *int32
	// state and since are the stored Workload's, for the Viewer.
	state unique.Handle[State]
	since metav1.Time
}

func (c *controller) newRecord(stored *kueue.Workload) *record {
	r := &record{id: model.WorkloadID(stored.UID), key: store.KeyOf(stored)}
	c.records[r.id] = r
	return r
}

// recordDecisions puts a step's output in the records, and wakes their tasks to store it.
func (c *controller) recordDecisions(now time.Time, output *model.Output) {
	for _, d := range output.Decisions {
		r := c.records[d.Workload]
		switch {
		case d.Admit != nil:
			r.admission = d.Admit
			r.forgetClaim()
		case d.Evict != nil:
			r.eviction = d.Evict
		default:
			r.decideClaim(d.Claim)
		}
		if d.Admit != nil || d.Claim != nil {
			r.claimInvalid = false
			c.addUnstored(r, now)
		}
		c.decided.Raise(r.id)
	}

	for _, waiting := range output.Reasons {
		c.records[waiting.Workload].reason = waiting.Reason
		c.decided.Raise(waiting.Workload)
	}
}

// decideClaim has the claim replace the stored one. Nil ends that.
func (r *record) decideClaim(claim *model.Claim) {
	r.claim = claim
	r.claimDecided = true
}

// forgetClaim drops the decision about the claim, so that what is stored counts.
func (r *record) forgetClaim() {
	r.claim = nil
	r.claimDecided = false
}
