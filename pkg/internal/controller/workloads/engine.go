package workloads

import (
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// applyToEngine tells the engine of the Workload.
//
// What takes quota counts before it is stored, and what frees quota only after. Telling the engine of the draft
// would be simpler, but a release that then failed to land would leave its quota given out twice. As it is,
// writes may land in any order, or not at all.
func (u *update) applyToEngine() {
	u.applyToMeter()
	u.chainApplied.Raise(workload.Chain(u.stored))
	if u.admission == nil && u.claim == nil {
		u.claimInvalid = false
		u.removeUnstored(u.record)
	}

	waits := workload.Queued(u.stored) && u.podSets != nil
	if !waits && !workload.HoldsQuota(u.stored) {
		if u.inEngine != nil {
			u.Apply(model.DeleteWorkload(u.id))
		}
		u.inEngine = nil
		return
	}

	w := translate.Workload(u.stored, u.options.PodsReady != nil && u.options.PodsReady.RequeueByEviction)
	w.PodSets = u.podSets
	w.Paused = u.obstacle != nil
	w.Serving = workload.VerifiedServing(u.stored, u.serving())
	w.Priority = ptr.Deref(u.priority, w.Priority)
	u.addPlacements(w.Admission)
	u.subtractExtended(w)
	u.addDecisions(w)

	u.inEngine = w
	u.Apply(u.forEngine())
}

// subtractExtended leaves a growing job's new Workload only what it adds, as the earlier one is still charged.
func (u *update) subtractExtended(w *model.Workload) {
	u.extends = u.extendedAdmission()
	u.grown = nil
	if u.extends != nil && w.Admission != nil {
		u.grown = w.Admission
		w.Admission = translate.Beyond(w.Admission, u.extends)
	}
}

// addDecisions adds to w what has been decided and is not stored yet.
func (u *update) addDecisions(w *model.Workload) {
	if u.claimDecided {
		w.Claim = u.claim
	}
	if u.admission != nil {
		w.Admission = new(*u.admission)
		w.Claim = nil
		if u.extends != nil {
			u.grown = translate.Grown(u.whole, u.admission)
		}
	}
	// Quota that is on its way back stays charged, but the engine need evict nobody for it.
	if w.Admission != nil {
		w.Admission.Evicted = u.leaving || u.eviction != nil ||
			workload.Stopping(u.next.Workload) || !workload.Reserved(u.next.Workload)
	}
}

// applyToMeter gives the meter what the stored Workload holds, with the stored times, so that a recount agrees.
func (u *update) applyToMeter() {
	if workload.Reserved(u.stored) {
		admission := translate.Admission(u.stored)
		if held := u.extendedAdmission(); held != nil {
			admission = translate.Beyond(admission, held)
		}
		u.meter.Hold(u.stored, u.withExcess(admission), u.Now)
		return
	}

	releasedAt := u.Now
	if released := workload.False(u.stored, kueue.WorkloadQuotaReserved); released != nil {
		releasedAt = released.LastTransitionTime.Time
	}
	u.meter.Release(u.stored.UID, releasedAt)
}

// extendedAdmission returns the admission that an elastic job already has, if this Workload asks for more.
func (u *update) extendedAdmission() *model.Admission {
	if u.job == nil || u.job.Extends == nil {
		return nil
	}
	return translate.Admission(u.job.Extends)
}

// takeOverCharge charges all of a grown job to its new Workload once the earlier one has let go of its part.
// That cannot wait for an open write, as the engine would meanwhile give that part to another job.
func (c *controller) takeOverCharge(t *loop.Turn, r *record, stored *kueue.Workload) {
	if r.grown == nil {
		return
	}
	if earlier := c.Workloads.Get(workload.Predecessor(stored)); earlier != nil && workload.HoldsQuota(earlier) {
		return
	}

	r.grown.Evicted = r.inEngine.Admission.Evicted
	r.inEngine = new(*r.inEngine) // the engine keeps the one that it was given
	r.inEngine.Admission = r.grown
	r.extends, r.grown = nil, nil
	t.Apply(r.forEngine())
}
