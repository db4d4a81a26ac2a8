package workload

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

// ClaimCondition is true while quota is kept for a preemptor. Its message is a stored format:
//
//	Kept in ClusterQueue NAME: FLAVOR/RESOURCE=AMOUNT, FLAVOR/RESOURCE=AMOUNT
//
// No part can hold a space, comma or "=", and a flavor's name has no slash.
const ClaimCondition = "allot.dev/QuotaClaimed"

const claimPrefix = "Kept in ClusterQueue "

// Claim returns wl's stored claim, or nil if it has none that can be read.
func Claim(wl *kueue.Workload) *model.Claim {
	c := True(wl, ClaimCondition)
	if c == nil {
		return nil
	}
	rest, prefixed := strings.CutPrefix(c.Message, claimPrefix)
	queue, list, listed := strings.Cut(rest, ": ")
	if !prefixed || !listed {
		return nil
	}

	claim := &model.Claim{ClusterQueue: queue, Since: model.Time(c.LastTransitionTime.UnixNano())}
	for item := range strings.SplitSeq(list, ", ") {
		charge, ok := parseCharge(item)
		if !ok {
			return nil
		}
		claim.Charges = append(claim.Charges, charge)
	}
	return claim
}

// HasClaim reports whether wl stores just this claim; nil asks whether it stores none.
func HasClaim(wl *kueue.Workload, claim *model.Claim) bool {
	c := Condition(wl, ClaimCondition)
	if c == nil || claim == nil {
		return c == nil && claim == nil
	}
	return c.Status == metav1.ConditionTrue && c.Message == claimMessage(claim)
}

// SetClaim stores a claim, or removes it if nil.
func (d Draft) SetClaim(claim *model.Claim) {
	if HasClaim(d.Workload, claim) {
		return
	}
	d.Remove(ClaimCondition)
	if claim != nil {
		d.Set(ClaimCondition, true, "Preempting", claimMessage(claim))
		since := time.Unix(0, int64(claim.Since)).Truncate(time.Second)
		Condition(d.Workload, ClaimCondition).LastTransitionTime = metav1.NewTime(since)
	}
}

func claimMessage(claim *model.Claim) string {
	items := make([]string, len(claim.Charges))
	for i, c := range claim.Charges {
		items[i] = spellCharge(c)
	}
	return claimPrefix + claim.ClusterQueue + ": " + strings.Join(items, ", ")
}
