package multicluster

import (
	"cmp"
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// These read the amounts of a worker's ClusterQueue.

func quotas(q *kueue.ClusterQueue) iter.Seq2[quota.Pair, *kueue.ResourceQuota] {
	return quotasOf(q.Spec.ResourceGroups)
}

func quotasOf(groups []kueue.ResourceGroup) iter.Seq2[quota.Pair, *kueue.ResourceQuota] {
	return func(yield func(quota.Pair, *kueue.ResourceQuota) bool) {
		for _, group := range groups {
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

// ceiling returns what a queue could hold, given what the other queues of its cohort tree hold.
// If the manager may not read the worker's Cohorts, the tree ends at the queue's own.
func ceiling(w *workers.Worker, q *kueue.ClusterQueue) dispatch.Amounts {
	f := forest{worker: w, cohorts: map[kueue.CohortReference]*quota.Node{}, roots: map[*quota.Node]*quota.Node{}}
	own := f.add(q.Spec.CohortName, q.Spec.ResourceGroups)
	others := map[*quota.Node]*kueue.ClusterQueue{}
	if q.Spec.CohortName != "" {
		for cohort := range w.Cohorts.All() {
			f.cohort(kueue.CohortReference(cohort.Name))
		}
		for other := range w.ClusterQueues.All() {
			if other.Name != q.Name && f.roots[f.cohort(other.Spec.CohortName)] == f.roots[own] {
				others[f.add(other.Spec.CohortName, other.Spec.ResourceGroups)] = other
			}
		}
	}

	tree := quota.NewTree(f.roots[own])
	for node, other := range others {
		for pair, amount := range reserved(other) {
			if column, known := tree.Column(pair); known {
				node.Add(quota.Held, quota.Use{{Column: column, Amount: amount}})
			}
		}
	}
	amounts := dispatch.Amounts{}
	for pair := range quotas(q) {
		column, _ := tree.Column(pair)
		amounts.Add(pair, own.Free(quota.Held, column))
	}
	return amounts
}

// forest has a worker's cohorts and queues as nodes of the engine's quota trees.
type forest struct {
	worker  *workers.Worker
	cohorts map[kueue.CohortReference]*quota.Node
	// roots has the top of each node's tree.
	roots map[*quota.Node]*quota.Node
}

// cohort returns the node of a cohort, or nil for the empty name.
func (f forest) cohort(name kueue.CohortReference) *quota.Node {
	if node, seen := f.cohorts[name]; seen || name == "" {
		return node
	}
	f.cohorts[name] = nil // which ends a cycle of parents

	var spec kueue.CohortSpec
	if stored := f.worker.Cohorts.Get(store.Key{Name: string(name)}); stored != nil {
		spec = stored.Spec
	}
	f.cohorts[name] = f.add(spec.ParentName, spec.ResourceGroups)
	return f.cohorts[name]
}

func (f forest) add(cohort kueue.CohortReference, groups []kueue.ResourceGroup) *quota.Node {
	var limits []quota.Limits
	for pair, r := range quotasOf(groups) {
		limits = append(limits, quota.Limits{
			Pair: pair, Nominal: quota.FromQuantity(r.Name, r.NominalQuota),
			Borrowing: limit(r.Name, r.BorrowingLimit), Lending: limit(r.Name, r.LendingLimit),
		})
	}
	parent := f.cohort(cohort)
	node := quota.NewNode(parent, quota.Amount{}, limits)
	f.roots[node] = cmp.Or(f.roots[parent], node)
	return node
}

func limit(name corev1.ResourceName, quantity *resource.Quantity) *quota.Amount {
	if quantity == nil {
		return nil
	}
	return new(quota.FromQuantity(name, *quantity))
}
