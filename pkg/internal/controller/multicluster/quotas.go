package multicluster

import (
	"iter"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// These read the amounts of a worker's ClusterQueue.

func quotas(q *kueue.ClusterQueue) iter.Seq2[quota.Pair, *kueue.ResourceQuota] {
	return func(yield func(quota.Pair, *kueue.ResourceQuota) bool) {
		for _, group := range q.Spec.ResourceGroups {
			for _, flavor := range group.Flavors {
				for i, r := range flavor.Resources {
					if !yield(quota.Pair{Flavor: string(flavor.Name), Resource: r.Name}, &flavor.Resources[i]) {
						return
					}
				}
			}
		}
	}
}

func nominal(q *kueue.ClusterQueue) dispatch.Amounts {
	amounts := dispatch.Amounts{}
	for pair, r := range quotas(q) {
		amounts.Add(pair, quota.FromQuantity(r.Name, r.NominalQuota))
	}
	return amounts
}

func reserved(q *kueue.ClusterQueue) dispatch.Amounts {
	amounts := dispatch.Amounts{}
	for _, flavor := range q.Status.FlavorsReservation {
		for _, r := range flavor.Resources {
			amounts.Add(quota.Pair{Flavor: string(flavor.Name), Resource: r.Name}, quota.FromQuantity(r.Name, r.Total))
		}
	}
	return amounts
}

// ceiling returns what a queue could hold, given what the other queues of its cohort can spare or have borrowed.
// It leaves out the cohorts above that, and their own quota.
func ceiling(w *workers.Worker, q *kueue.ClusterQueue) dispatch.Amounts {
	spare := map[quota.Pair]quota.Amount{}
	for other := range w.ClusterQueues.All() {
		if q.Spec.CohortName == "" {
			break
		}
		if other.Spec.CohortName != q.Spec.CohortName || other.Name == q.Name {
			continue
		}
		used := reserved(other)
		for pair, r := range quotas(other) {
			free := quota.FromQuantity(r.Name, r.NominalQuota).Sub(used[pair])
			if r.LendingLimit != nil {
				free = free.Min(quota.FromQuantity(r.Name, *r.LendingLimit))
			}
			spare[pair] = spare[pair].Add(free)
		}
	}

	amounts := dispatch.Amounts{}
	for pair, r := range quotas(q) {
		borrowed := spare[pair]
		if r.BorrowingLimit != nil {
			borrowed = borrowed.Min(quota.FromQuantity(r.Name, *r.BorrowingLimit))
		}
		amounts.Add(pair, quota.FromQuantity(r.Name, r.NominalQuota).Add(borrowed))
	}
	return amounts
}
