package explain

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/ptr"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// limitsNeeded returns the limits that the job's user needs in order to hold the jobs too, where those are above the
// present ones. It returns none unless a limit is what keeps the job waiting.
func (q *explainer) limitsNeeded(r *rehearsal.Rehearsal, jobs ...*kueue.Workload) corev1.ResourceList {
	if q.Standing == nil || !rehearsal.IsUserLimit(q.Cause) {
		return nil
	}
	total := q.Standing.Held
	for _, wl := range jobs {
		asked := r.Requests(wl)
		var pods int64
		for _, podSet := range r.PodSets(wl) {
			pods += int64(podSet.Count)
		}
		asked[corev1.ResourcePods] = *resource.NewQuantity(pods, resource.DecimalSI)
		total = quotav1.Add(total, asked)
	}

	needed := corev1.ResourceList{}
	for name, limit := range q.Standing.Limits {
		if limit.Cmp(total[name]) < 0 {
			needed[name] = total[name]
		}
	}
	return needed
}

// limitedResource returns the most important resource of which the job would take its user over a limit, or "".
func (q *explainer) limitedResource(r *rehearsal.Rehearsal, wl *kueue.Workload) corev1.ResourceName {
	needed := q.limitsNeeded(r, wl)
	if len(needed) == 0 {
		return ""
	}
	return slices.MinFunc(quotav1.ResourceNames(needed), spelling.ByImportance)
}

// tryHigherLimit offers an override that lets the job start. If a higher limit is not enough, it says what else the job
// would wait for.
func (q *explainer) tryHigherLimit(t *trials, r *rehearsal.Rehearsal) {
	own := q.limitsNeeded(r, t.wl)
	if len(own) == 0 {
		return
	}
	// The user's earlier jobs may be the first to take what a higher limit allows.
	withEarlier := q.limitsNeeded(r, q.waitingUpTo(t.wl)...)
	tries := slices.CompactFunc([]corev1.ResourceList{own, withEarlier}, quotav1.Equals)
	for _, limits := range tries {
		message := q.describeOverride(limits)
		suggestion := Suggestion{Change: "UserLimit", Name: q.User, Amounts: limits, Message: message}
		offered := t.offer(q.Report, suggestion, q.withOverride(limits))
		if offered {
			return
		}
	}

	settled, err := rehearsal.Settle(q.withOverride(withEarlier))
	if err != nil {
		t.err = cmp.Or(t.err, err)
		return
	}
	if reason := settled.Reason(t.wl); reason != nil && !rehearsal.IsUserLimit(reason.Cause) {
		q.Notes = append(q.Notes, fmt.Sprintf("%s, no limit would hold it back, but it would not start yet: %s",
			q.describeOverride(withEarlier), reason.Message))
	}
}

// waitingUpTo returns a Workload and those of its user that wait in its queue with a higher priority, or with the same
// one for longer. That is only a guess at which go first, for a rehearsal to confirm.
func (q *explainer) waitingUpTo(wl *kueue.Workload) []*kueue.Workload {
	jobs := []*kueue.Workload{wl}
	for _, other := range snapshot.All[*kueue.Workload](q.s) {
		if other.UID == wl.UID || !workload.Queued(other) || workload.User(other) != q.User ||
			rehearsal.ClusterQueue(q.s, other) != q.ClusterQueue {
			continue
		}
		order := cmp.Or(cmp.Compare(ptr.Deref(wl.Spec.Priority, 0), ptr.Deref(other.Spec.Priority, 0)),
			workload.QueuedAt(other, false).Compare(workload.QueuedAt(wl, false)))
		if order <= 0 {
			jobs = append(jobs, other)
		}
	}
	return jobs
}

func (q *explainer) describeOverride(limits corev1.ResourceList) string {
	return fmt.Sprintf("if QueuePolicy %s gives %q a limit of %s in users.overrides",
		q.ClusterQueue, q.User, spelling.Resources(limits))
}

// withOverride returns the snapshot in which the job's user has these limits, and otherwise the terms of before.
func (q *explainer) withOverride(limits corev1.ResourceList) *snapshot.Snapshot {
	policy := snapshot.Get[*allot.QueuePolicy](q.s, "", q.ClusterQueue).DeepCopy()
	users := policy.Spec.Users
	at := slices.IndexFunc(users.Overrides, func(o allot.UserOverride) bool { return o.Name == q.User })
	if at < 0 {
		at = len(users.Overrides)
		users.Overrides = append(users.Overrides, allot.UserOverride{Name: q.User})
	}

	merged := corev1.ResourceList{}
	maps.Copy(merged, users.Overrides[at].Limits)
	maps.Copy(merged, limits)
	users.Overrides[at].Limits = merged
	return q.s.With(policy)
}

// tryMaxTimeLimit offers the longest time limit that the queue allows, to a job that has a longer one.
func (q *explainer) tryMaxTimeLimit(t *trials) {
	if q.Cause == workload.ExceedsMaxTimeLimit {
		q.offerTimeLimit(t, q.maxTimeLimit())
	}
}

// maxTimeLimit returns the queue's in seconds, or 0.
func (q *explainer) maxTimeLimit() int32 {
	return int32(min(time.Duration(q.policy().MaxTimeLimit)/time.Second, math.MaxInt32))
}
