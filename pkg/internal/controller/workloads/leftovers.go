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

// cleanUpPatience is how long a preemptor waits for an operator to remove an ended job's pods itself.
const cleanUpPatience = 10 * time.Second

// claimants indexes the Workloads that have a claim, all under the empty value.
func claimants(wl *kueue.Workload) []string {
	if workload.True(wl, workload.ClaimCondition) == nil {
		return nil
	}
	return []string{""}
}

// keepLeftovers gives back the quota of an ended job's pods, but for those that are still there.
func (p *pass) keepLeftovers() {
	if p.job == nil || !p.job.Lingering || p.job.Running || !p.options.Jobs.ReclaimablePods || !p.podsKnown() {
		return
	}
	left := map[kueue.PodSetReference]int32{}
	for _, pod := range p.PodsByWorkload.List(workload.Chain(p.stored).String()) {
		left[kueue.PodSetReference(pod.Labels[kueue.PodSetLabel])]++
	}
	p.job.Reclaimable = nil
	for _, podSet := range workload.Charged(p.stored) {
		p.job.Reclaimable = append(p.job.Reclaimable, kueue.ReclaimablePod{Name: podSet.Name, Count: podSet.Count - left[podSet.Name]})
	}
	p.reclaim()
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
	} else if p.claimed(p.Turn, held) {
		p.stop(kueue.WorkloadEvictedByPreemption, "", "the job has ended, and another has claimed the quota that its remaining pods hold")
		p.urge(commit.Releases)
	}
}

// claimed reports whether any claim has been waiting for quota of which the admission holds some.
func (c *controller) claimed(t *loop.Turn, held *model.Admission) bool {
	return slices.ContainsFunc(c.claimants.List(""), func(wl *kueue.Workload) bool { return c.waitsFor(t, workload.Claim(wl), held) })
}

func (c *controller) waitsFor(t *loop.Turn, claim *model.Claim, held *model.Admission) bool {
	claimed := func(charge model.Charge) bool {
		return !charge.Amount.IsZero() && slices.ContainsFunc(claim.Charges, func(kept model.Charge) bool {
			return kept.Flavor == charge.Flavor && kept.Resource == charge.Resource && !kept.Amount.IsZero()
		})
	}
	return claim != nil && c.share(claim.ClusterQueue, held.ClusterQueue) &&
		slices.ContainsFunc(held.PodSets, func(a model.Assignment) bool { return slices.ContainsFunc(a.Charges, claimed) }) &&
		t.Reached(claim.Since.UTC().Add(cleanUpPatience))
}

// share reports whether two ClusterQueues are one, or are in one tree of cohorts.
func (c *controller) share(a, b string) bool {
	above := func(queue string) []string {
		return c.Ancestry(ptr.Deref(c.ClusterQueues.Spec(store.Key{Name: queue}), kueue.ClusterQueue{}).Spec.CohortName)
	}
	ours := above(a)
	return a == b || slices.ContainsFunc(above(b), func(cohort string) bool { return slices.Contains(ours, cohort) })
}
