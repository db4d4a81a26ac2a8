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

// explain stores why the Workload waits, if that is news.
func (p *pass) explain(reason *model.Reason) {
	// Of the engine's reasons about quota only the kind counts, as the amounts change all the time.
	own := reason != p.reason
	dated := !own && (reason.Verdict == model.Wait || reason.Cause == model.ExceedsMaximumQuota || reason.Cause == model.ExceedsNodes)
	if !own && !dated {
		reason = p.current(reason)
	}
	requests := translate.StoredRequests(p.whole)
	stored := workload.Reason(p.stored)
	// The engine reports a reason that names a time again only when that has moved enough.
	booked := !own && reason.Start != 0
	if stored != nil && stored.Verdict == reason.Verdict && stored.Cause == reason.Cause &&
		(stored.Message == reason.Message || dated && (!booked || strings.HasPrefix(stored.Message, reason.Message))) &&
		(requests == nil || equality.Semantic.DeepEqual(requests, p.stored.Status.ResourceRequests)) {
		p.unexplained = time.Time{}
		return
	}
	if p.unexplained.IsZero() {
		p.unexplained = p.Now
	}
	if !p.changed() && !p.Reached(p.unexplained.Add(reasonDelay)) {
		return
	}
	if dated && !booked {
		reason = p.current(reason)
	}
	p.next.SetReason(reason, dated)
	if requests != nil {
		p.next.Status.ResourceRequests = requests
	}
	p.followPods()
	if reason.Cause == workload.AdmissionGated {
		p.note(kueue.WorkloadAdmissionGated, "%s", workload.Spell(reason))
	} else {
		p.note(kueue.WorkloadPending, "%s", workload.Spell(reason))
	}
}

// current returns the engine's reason with its amounts and names as they are now.
func (p *pass) current(reason *model.Reason) *model.Reason {
	if now := p.engine.Reason(p.id); now != nil && now.Cause == reason.Cause {
		return now
	}
	return reason
}
