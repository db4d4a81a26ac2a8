package workloads

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/commit"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/translate"
	"allot.dev/allot/pkg/internal/workload"
)

// cleanUpPatience is how long a preemptor waits for an operator to remove an ended job's pods itself.
const cleanUpPatience = 10 * time.Second

// claimants indexes the Workloads that have a claim, all under the empty value.
func claimants(wl *kueue.Workload) []string {
	if workload.True(wl, workload.ClaimCondition) == nil {
		return nil
	}
	return []string{""}
}

// evictLeftovers has the pods removed that outlive their job, once their quota is called for. The engine
// takes that quota to be on its way back and evicts nobody for it, while a parameter server never exits.
func (p *pass) evictLeftovers() {
	if p.job == nil || !p.job.Lingering || workload.Stopping(p.stored) {
		return
	}
	held := translate.Admission(p.stored)
	if p.enforceDrain(p.ClusterQueues.Spec(store.Key{Name: held.ClusterQueue})) {
		p.urge(commit.Releases)
	} else if slices.ContainsFunc(p.claimants.List(""), func(wl *kueue.Workload) bool { return p.waitsFor(workload.Claim(wl), held) }) {
		p.stop(kueue.WorkloadEvictedByPreemption, "", "the job has ended, and another has claimed the quota that its remaining pods hold")
		p.urge(commit.Releases)
	}
}

// waitsFor reports whether a claim has been waiting for quota of which the admission holds some.
func (p *pass) waitsFor(claim *model.Claim, held *model.Admission) bool {
	claimed := func(charge model.Charge) bool {
		return !charge.Amount.IsZero() && slices.ContainsFunc(claim.Charges, func(c model.Charge) bool {
			return c.Flavor == charge.Flavor && c.Resource == charge.Resource && !c.Amount.IsZero()
		})
	}
	return claim != nil && p.share(claim.ClusterQueue, held.ClusterQueue) &&
		slices.ContainsFunc(held.PodSets, func(a model.Assignment) bool { return slices.ContainsFunc(a.Charges, claimed) }) &&
		p.Reached(claim.Since.UTC().Add(cleanUpPatience))
}

// share reports whether two ClusterQueues are one, or are in one tree of cohorts.
func (p *pass) share(a, b string) bool {
	above := func(queue string) []string {
		return p.Ancestry(ptr.Deref(p.ClusterQueues.Spec(store.Key{Name: queue}), kueue.ClusterQueue{}).Spec.CohortName)
	}
	ours := above(a)
	return a == b || slices.ContainsFunc(above(b), func(cohort string) bool { return slices.Contains(ours, cohort) })
}
