package explain

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// limitsNeeded returns the limits that the job's user needs in order to hold the jobs too, where those are above the
// present ones. It returns none unless a limit is what keeps the job waiting.
func (q *explainer) limitsNeeded(jobs []*model.Workload) corev1.ResourceList {
	if q.Standing == nil || !rehearsal.IsUserLimit(q.Cause) {
		return nil
	}
	asked := map[corev1.ResourceName]quota.Amount{}
	for _, w := range jobs {
		for _, podSet := range w.PodSets {
			asked[corev1.ResourcePods] = asked[corev1.ResourcePods].Add(quota.Units(int64(podSet.Count)))
			for _, request := range podSet.Requests {
				asked[request.Resource] = asked[request.Resource].Add(request.Amount.Times(podSet.Count))
			}
		}
	}
	total := q.Standing.Held
	for name, amount := range asked {
		total = quotav1.Add(total, corev1.ResourceList{name: amount.Quantity(name)})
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
func (q *explainer) limitedResource(at *scene, wl *kueue.Workload) corev1.ResourceName {
	needed := q.ownLimitsNeeded(at, wl)
	if len(needed) == 0 {
		return ""
	}
	return slices.MinFunc(quotav1.ResourceNames(needed), spelling.ByImportance)
}

// tryHigherLimit offers an override that lets the job start. If a higher limit is not enough, it says what else the job
// would wait for.
func (q *explainer) tryHigherLimit(t *trials, at *scene) {
	own := q.ownLimitsNeeded(at, t.wl)
	if len(own) == 0 {
		return
	}
	// The user's earlier jobs may be the first to take what a higher limit allows.
	withEarlier := q.limitsNeeded(q.usersJobsUpTo(at, t.wl))
	tries := slices.CompactFunc([]corev1.ResourceList{own, withEarlier}, quotav1.Equals)
	for _, limits := range tries {
		message := q.describeOverride(limits)
		suggestion := Suggestion{Change: "UserLimit", Name: q.User, Amounts: limits, Message: message}
		offered := t.offer(q.Report, suggestion, q.withOverride(limits))
		if offered {
			return
		}
	}

	result, err := t.try(q.withOverride(withEarlier), t.wl)
	t.err = cmp.Or(t.err, err)
	if reason := result.reason; reason != nil && !rehearsal.IsUserLimit(reason.Cause) {
		q.Notes = append(q.Notes, fmt.Sprintf("%s, no limit would hold it back, but it would not start yet: %s",
			q.describeOverride(withEarlier), reason.Message))
	}
}

// usersJobsUpTo returns the waiting workloads of the job's user in the order of the line, ending with the job's own.
// It returns none if that is in no line.
func (q *explainer) usersJobsUpTo(at *scene, wl *kueue.Workload) (jobs []*model.Workload) {
	for _, w := range at.line {
		if w.User == q.User {
			jobs = append(jobs, w)
		}
		if w.ID == model.WorkloadID(wl.UID) {
			return jobs
		}
	}
	return nil
}

// ownLimitsNeeded is limitsNeeded for the job alone.
func (q *explainer) ownLimitsNeeded(at *scene, wl *kueue.Workload) corev1.ResourceList {
	jobs := q.usersJobsUpTo(at, wl)
	return q.limitsNeeded(jobs[max(0, len(jobs)-1):])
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
