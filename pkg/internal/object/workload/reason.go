package workload

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

// The causes that lie with a Workload or its job, and that the engine therefore never sees.
const (
	AdmissionGated        model.Cause = "AdmissionGated"
	AdmissionChecks       model.Cause = "AdmissionChecks"
	Backoff               model.Cause = "Backoff"
	Deactivated           model.Cause = "Deactivated"
	DeviceClaims          model.Cause = "DeviceClaims"
	InvalidJob            model.Cause = "InvalidJob"
	InvalidRequests       model.Cause = "InvalidRequests"
	JobChanged            model.Cause = "JobChanged"
	NeedsChanged          model.Cause = "NeedsChanged"
	NoPeersService        model.Cause = "NoPeersService"
	ParentNotAdmitted     model.Cause = "ParentNotAdmitted"
	ExceedsParent         model.Cause = "ExceedsParent"
	ExceedsMaxTimeLimit   model.Cause = "ExceedsMaxTimeLimit"
	PriorityClassNotFound model.Cause = "PriorityClassNotFound"
	RuntimeClassNotFound  model.Cause = "RuntimeClassNotFound"
	FlavorNotFound        model.Cause = "FlavorNotFound"
	WorkloadNotFound      model.Cause = "WorkloadNotFound"
	WriteRefused          model.Cause = "WriteRefused"
	WrongQueue            model.Cause = "WrongQueue"
)

// Waiting returns the reason of a job that need only wait.
func Waiting(cause model.Cause, message string) *model.Reason {
	return &model.Reason{Verdict: model.Wait, Cause: cause, Message: message}
}

// Blocked returns the reason of a job for which somebody must change something.
func Blocked(cause model.Cause, message string) *model.Reason {
	return &model.Reason{Verdict: model.Blocked, Cause: cause, Message: message}
}

// Spell returns a reason as users read it and scripts parse it. It is a stored format:
//
//	Verdict (Cause): message
func Spell(reason *model.Reason) string {
	return fmt.Sprintf("%s (%s): %s", reason.Verdict, reason.Cause, reason.Message)
}

var spelled = regexp.MustCompile(`^(Waiting|Blocked|NeverFits) \((\w+)\): `)

// Reason returns the stored reason why wl has no quota, or nil.
func Reason(wl *kueue.Workload) *model.Reason {
	c := False(wl, kueue.WorkloadQuotaReserved)
	if c == nil {
		return nil
	}
	return Parse(c.Message)
}

// Parse undoes Spell. It returns nil for any other text.
func Parse(text string) *model.Reason {
	parts := spelled.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	return &model.Reason{Verdict: model.Verdict(parts[1]), Cause: model.Cause(parts[2]), Message: text[len(parts[0]):]}
}

// SetReason stores why the Workload has no quota. With dated, the message says when it was true. That is for one with
// amounts, which are not kept current, as that would cost a write for each waiting job whenever any job ends.
func (d Draft) SetReason(reason *model.Reason, dated bool) {
	message := Spell(reason)
	if dated {
		message += " (as of " + d.now.UTC().Format(time.RFC3339) + ")"
	}
	d.Set(kueue.WorkloadQuotaReserved, false, conditionReason(reason.Cause), message)
}

// conditionReason returns the reason that Kueue gives the QuotaReserved condition for a cause.
func conditionReason(cause model.Cause) string {
	switch cause {
	case model.LocalQueueNotFound, model.LocalQueueStopped,
		model.ClusterQueueNotFound, model.ClusterQueueInactive, DeviceClaims:
		return kueue.WorkloadInadmissible
	case model.OthersNotReady:
		return kueue.WorkloadWaiting
	case AdmissionGated:
		return kueue.WorkloadAdmissionGated
	default:
		return kueue.WorkloadPending
	}
}

// SummaryVerdict returns the verdict that a text of Summary or Spell starts with. For an eviction that is "Evicted".
func SummaryVerdict(summary string) (verdict model.Verdict, found bool) {
	word, _, found := strings.Cut(summary, " ")
	return model.Verdict(word), found
}

// Summary returns one line on why wl's job is not running, or "" if it may run or nothing is known yet.
func Summary(wl *kueue.Workload) string {
	if finished := True(wl, kueue.WorkloadFinished); finished != nil {
		return Spell(Blocked(model.Cause(finished.Reason), finished.Message))
	}

	// A job that is being deactivated is stopped at once, and would not say why until its pods had gone.
	// So this reports what the Workload is about to say.
	if Reserved(wl) && (!Active(wl) || True(wl, kueue.WorkloadDeactivationTarget) != nil) {
		soon := Edit(wl, time.Time{})
		soon.Deactivate()
		wl = soon.Workload
	}

	var parts []string
	if reason := Reason(wl); reason != nil {
		parts = append(parts, Spell(reason))
	}
	if evicted := True(wl, kueue.WorkloadEvicted); evicted != nil {
		parts = append(parts, fmt.Sprintf("Evicted (%s): %s", evicted.Reason, evicted.Message))
	} else if nominated := True(wl, NominatedCondition); nominated != nil {
		if nominated.Reason == Answered { // most jobs start before that, and are spared the write
			parts = append(parts, nominated.Message)
		}
	} else if unready := Unready(wl); Reserved(wl) && !Admitted(wl) && len(unready) > 0 {
		message := "quota is reserved, but these checks have not passed: " + strings.Join(unready, ", ")
		parts = append(parts, Spell(Waiting(AdmissionChecks, message)))
	} else if AwaitsPlacement(wl) {
		const message = "quota is reserved and nodes have been provisioned, but they have no room for its placement yet"
		parts = append(parts, Spell(Waiting(model.NoRoomOnNodes, message)))
	}
	return strings.Join(parts, ". ")
}
