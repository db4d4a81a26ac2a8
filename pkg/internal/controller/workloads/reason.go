package workloads

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// reasonDelay spares a job that waits only for a moment the writes that say so.
const reasonDelay = 500 * time.Millisecond

// storeReason stores why the Workload waits, unless the stored reason says as much.
//
// The amounts in a wait for quota change whenever any job ends. Keeping them current would cost a write for each
// waiting job each time, so such a reason is dated, and written again only when its cause changes.
func (u *update) storeReason(reason *model.Reason) {
	fromEngine := reason == u.reason
	dated := fromEngine && (reason.Verdict == model.Wait ||
		reason.Cause == model.ExceedsMaximumQuota || reason.Cause == model.ExceedsNodes)
	if fromEngine && !dated {
		reason = u.refreshed(reason)
	}
	// The engine reports a reason that names a time again only when that has moved enough.
	booked := fromEngine && reason.Start != 0

	requests := translate.StoredRequests(u.whole)
	sameRequests := requests == nil || equality.Semantic.DeepEqual(requests, u.stored.Status.ResourceRequests)
	if sameRequests && saysAsMuch(workload.Reason(u.stored), reason, dated, booked) {
		u.reasonStaleSince = time.Time{}
		return
	}

	if u.reasonStaleSince.IsZero() {
		u.reasonStaleSince = u.Now
	}
	if !u.statusChanged() && !u.Reached(u.reasonStaleSince.Add(reasonDelay)) {
		return
	}

	if dated && !booked {
		reason = u.refreshed(reason)
	}
	u.next.SetReason(reason, dated)
	if requests != nil {
		u.next.Status.ResourceRequests = requests
	}
	u.followPodsReady()
	if reason.Cause == workload.AdmissionGated {
		u.note(kueue.WorkloadAdmissionGated, "%s", workload.Spell(reason))
	} else {
		u.note(kueue.WorkloadPending, "%s", workload.Spell(reason))
	}
}

// saysAsMuch reports whether the stored reason, which may be nil, can stand for the new one.
func saysAsMuch(stored, reason *model.Reason, dated, booked bool) bool {
	switch {
	case stored == nil || stored.Verdict != reason.Verdict || stored.Cause != reason.Cause:
		return false
	case !dated:
		return stored.Message == reason.Message
	case booked: // the stored message ends in its date
		return strings.HasPrefix(stored.Message, reason.Message)
	default:
		return true
	}
}

// refreshed returns the engine's reason with its amounts and names as they are now.
func (u *update) refreshed(reason *model.Reason) *model.Reason {
	if now := u.engine.Reason(u.id); now != nil && now.Cause == reason.Cause {
		return now
	}
	return reason
}
