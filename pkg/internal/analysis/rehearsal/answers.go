package rehearsal

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Reason returns why wl has no quota, with the amounts of this moment, or nil.
func (r *Rehearsal) Reason(wl *kueue.Workload) *model.Reason {
	if reason := r.Engine.Reason(model.WorkloadID(wl.UID)); reason != nil {
		return reason
	}
	if current := r.Workload(wl); current != nil {
		return workload.Reason(current)
	}
	return nil
}

// Budgets returns a ClusterQueue's budgets, with what they have used.
func (r *Rehearsal) Budgets(clusterQueue string) []model.Budget {
	stored := r.QueuePolicies.Get(store.Key{Name: clusterQueue})
	if stored == nil {
		return nil
	}
	policy := translate.QueuePolicy(stored)
	r.sandbox.Meter.Ledger.Count(policy, r.sandbox.now)
	return policy.Budgets
}

// PodSets returns what wl asks for.
func (r *Rehearsal) PodSets(wl *kueue.Workload) []model.PodSet {
	podSets, _ := translate.PodSets(wl, r.Environment(wl.Namespace, r.from.Options.Resources))
	return podSets
}

// Requests returns what wl holds or, if it has no quota, asks for in all.
func (r *Rehearsal) Requests(wl *kueue.Workload) corev1.ResourceList {
	totals := map[corev1.ResourceName]quota.Amount{}
	switch {
	case workload.Reserved(wl):
		for _, podSet := range translate.Admission(wl).PodSets {
			for _, c := range podSet.Charges {
				totals[c.Resource] = totals[c.Resource].Add(c.Amount)
			}
		}
	case r.from.Missing != "" && len(wl.Status.ResourceRequests) > 0:
		// The manager knows of LimitRanges and transformations that the snapshot may not.
		for _, podSet := range wl.Status.ResourceRequests {
			for name, amount := range podSet.Resources {
				totals[name] = totals[name].Add(quota.FromQuantity(name, amount))
			}
		}
	default:
		for _, podSet := range r.PodSets(wl) {
			for _, request := range podSet.Requests {
				totals[request.Resource] = totals[request.Resource].Add(request.Amount.Times(podSet.Count))
			}
		}
	}

	list := corev1.ResourceList{}
	for name, amount := range totals {
		list[name] = amount.Quantity(name)
	}
	return list
}

// NeverFitting returns why each Workload that could not start even in an empty cluster cannot,
// whether it waits or still holds quota from better days.
func NeverFitting(s *snapshot.Snapshot) (map[types.UID]*model.Reason, error) {
	var requeued []client.Object
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		if workload.HoldsQuota(wl) {
			wl = wl.DeepCopy()
			wl.Status = kueue.WorkloadStatus{ReclaimablePods: wl.Status.ReclaimablePods}
			requeued = append(requeued, wl)
		}
	}

	// A queue that is being deleted goes once it is empty, and what it lends goes with it.
	var leaving []client.Object
	for _, queue := range snapshot.All[*kueue.ClusterQueue](s) {
		if queue.DeletionTimestamp != nil {
			leaving = append(leaving, queue)
		}
	}

	// What can never fit does not depend on the order of arrival, and playing that would preempt job after job.
	r, err := Decide(s.Without(leaving...).With(requeued...).WithPods(nil).AfterArrivals())
	if err != nil {
		return nil, err
	}
	reasons := map[types.UID]*model.Reason{}
	for wl := range r.Workloads.All() {
		if reason := r.Engine.Reason(model.WorkloadID(wl.UID)); reason != nil && reason.Verdict == model.NeverFits {
			reasons[wl.UID] = reason
		}
	}
	return reasons, nil
}

// IsUserLimit reports whether the cause is a limit on what one user may hold.
func IsUserLimit(cause model.Cause) bool {
	return cause == model.UserLimitReached || cause == model.ExceedsUserLimit
}

// TimedOut reports whether wl was stopped for good because it had used up its time limit.
func TimedOut(wl *kueue.Workload) bool {
	if target := workload.True(wl, kueue.WorkloadDeactivationTarget); target != nil {
		return target.Reason == kueue.WorkloadMaximumExecutionTimeExceeded
	}
	return !workload.Finished(wl) && workload.DeactivatedByManager(wl) != nil &&
		workload.LastEviction(wl).UnderlyingCause == kueue.WorkloadMaximumExecutionTimeExceeded
}

// Flavors returns the flavors that wl holds quota in, by name.
func Flavors(wl *kueue.Workload) []string {
	flavors := sets.New[string]()
	for _, podSet := range ptr.Deref(wl.Status.Admission, kueue.Admission{}).PodSetAssignments {
		for _, flavor := range podSet.Flavors {
			flavors.Insert(string(flavor))
		}
	}
	return sets.List(flavors)
}

// ClusterQueue returns the name of the queue in which wl holds quota or waits, or "".
func ClusterQueue(s *snapshot.Snapshot, wl *kueue.Workload) string {
	if wl.Status.Admission != nil {
		return string(wl.Status.Admission.ClusterQueue)
	}
	if local := snapshot.Get[*kueue.LocalQueue](s, wl.Namespace, string(wl.Spec.QueueName)); local != nil {
		return string(local.Spec.ClusterQueue)
	}
	return ""
}
