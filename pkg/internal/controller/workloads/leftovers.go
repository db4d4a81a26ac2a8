package workloads

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// cleanUpTimeout is how long a preemptor waits for an operator to remove an ended job's pods itself.
const cleanUpTimeout = 10 * time.Second

// claimants indexes the Workloads that have a claim, all under the empty value.
func claimants(wl *kueue.Workload) []string {
	if workload.True(wl, workload.ClaimCondition) == nil {
		return nil
	}
	return []string{""}
}

// reclaimAllButLeftovers gives back the quota of an ended job's pods, but for those that are still there.
func (u *update) reclaimAllButLeftovers() {
	if u.job == nil || !u.job.Lingering || u.job.Running || !u.options.Jobs.ReclaimablePods || !u.podsKnown() {
		return
	}
	left := map[kueue.PodSetReference]int32{}
	for _, pod := range u.PodsByWorkload.List(workload.Chain(u.stored).String()) {
		left[kueue.PodSetReference(pod.Labels[kueue.PodSetLabel])]++
	}
	u.job.Reclaimable = nil
	for _, podSet := range workload.Charged(u.stored) {
		gone := kueue.ReclaimablePod{Name: podSet.Name, Count: podSet.Count - left[podSet.Name]}
		u.job.Reclaimable = append(u.job.Reclaimable, gone)
	}
	u.reclaimPods()
}

// evictLeftovers has the pods removed that outlive their job, once their quota is called for. The engine
// takes that quota to be on its way back and evicts nobody for it, while a parameter server never exits.
func (u *update) evictLeftovers() {
	if u.job == nil || !u.job.Lingering || workload.Stopping(u.stored) {
		return
	}
	if u.enforceFirst((*update).enforceDrain, (*update).enforceClaims) {
		u.raiseLane(commit.Releases)
	}
}

// enforceClaims is the evictionRule for an ended job whose remaining pods hold quota that is claimed.
func (u *update) enforceClaims() bool {
	if !u.claimed(u.Turn, translate.Admission(u.stored)) {
		return false
	}
	u.evict(kueue.WorkloadEvictedByPreemption, "",
		"the job has ended, and another has claimed the quota that its remaining pods hold")
	return true
}

// claimed reports whether any claim has been waiting for quota of which the admission holds some.
func (c *controller) claimed(t *loop.Turn, held *model.Admission) bool {
	return slices.ContainsFunc(c.claimants.List(""), func(wl *kueue.Workload) bool {
		return c.waitsFor(t, workload.Claim(wl), held)
	})
}

func (c *controller) waitsFor(t *loop.Turn, claim *model.Claim, held *model.Admission) bool {
	claimed := func(charge model.Charge) bool {
		return !charge.Amount.IsZero() && slices.ContainsFunc(claim.Charges, func(kept model.Charge) bool {
			return kept.Flavor == charge.Flavor && kept.Resource == charge.Resource && !kept.Amount.IsZero()
		})
	}
	holdsClaimed := func(a model.Assignment) bool { return slices.ContainsFunc(a.Charges, claimed) }
	return claim != nil && c.shareQuota(claim.ClusterQueue, held.ClusterQueue) &&
		slices.ContainsFunc(held.PodSets, holdsClaimed) &&
		t.Reached(claim.Since.UTC().Add(cleanUpTimeout))
}

// shareQuota reports whether two ClusterQueues are one, or are in one tree of cohorts.
func (c *controller) shareQuota(a, b string) bool {
	above := func(queue string) []string {
		stored := ptr.Deref(c.ClusterQueues.Spec(store.Key{Name: queue}), kueue.ClusterQueue{})
		return c.Ancestry(stored.Spec.CohortName)
	}
	ours := above(a)
	return a == b || slices.ContainsFunc(above(b), func(cohort string) bool { return slices.Contains(ours, cohort) })
}
