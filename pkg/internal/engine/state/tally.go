package state

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Tally sums the admissions of a ClusterQueue or a LocalQueue, for its status.
// Unlike a ledger it is by name, so it needs no tree. The zero value is empty.
type Tally struct {
	// Both include the Strays, which are no Workloads.
	Reserving, Admitted int32
	Strays              int32
	sums                []model.Usage
}

// Add counts an admission.
func (t *Tally) Add(charges []model.Charge, admitted bool) {
	t.shift(charges, admitted, 1, quota.Amount.Add)
}

// Sub undoes Add.
func (t *Tally) Sub(charges []model.Charge, admitted bool) {
	t.shift(charges, admitted, -1, quota.Amount.Sub)
}

func (t *Tally) shift(charges []model.Charge, admitted bool, count int32, op func(a, b quota.Amount) quota.Amount) {
	t.Reserving += count
	if admitted {
		t.Admitted += count
	}
	for _, c := range charges {
		i := t.find(c.Flavor, c.Resource)
		if i < 0 {
			i = len(t.sums)
			t.sums = append(t.sums, model.Usage{Flavor: c.Flavor, Resource: c.Resource})
		}
		sum := &t.sums[i]
		sum.Reserved = op(sum.Reserved, c.Amount)
		if admitted {
			sum.Admitted = op(sum.Admitted, c.Amount)
		}
	}
}

func (t *Tally) find(flavor string, resource corev1.ResourceName) int {
	for i := range t.sums {
		if t.sums[i].Resource == resource && t.sums[i].Flavor == flavor {
			return i
		}
	}
	return -1
}

// Equal reports whether two tallies have counted the same.
func (t *Tally) Equal(other *Tally) bool {
	differs := func(u model.Usage) bool { return t.Of(u.Flavor, u.Resource) != other.Of(u.Flavor, u.Resource) }
	return t.Reserving == other.Reserving && t.Admitted == other.Admitted && t.Strays == other.Strays &&
		!slices.ContainsFunc(t.sums, differs) && !slices.ContainsFunc(other.sums, differs)
}

// Of returns the usage of one pair.
func (t *Tally) Of(flavor string, resource corev1.ResourceName) model.Usage {
	if i := t.find(flavor, resource); i >= 0 {
		return t.sums[i]
	}
	return model.Usage{Flavor: flavor, Resource: resource}
}

// Usage lists every pair of the groups: flavors in their order, resources by name.
func (t *Tally) Usage(groups []model.ResourceGroup) []model.Usage {
	var usage []model.Usage
	for _, g := range groups {
		resources := slices.Sorted(slices.Values(g.Resources))
		for _, f := range g.Flavors {
			for _, r := range resources {
				usage = append(usage, t.Of(f.Flavor, r))
			}
		}
	}
	return usage
}

// Sums returns the usage of every pair that has been counted. The caller must not change it.
func (t *Tally) Sums() []model.Usage { return t.sums }

// InWholeUnits returns an amount in cores, bytes or devices, as budgets and histories count it.
func InWholeUnits(resource corev1.ResourceName, amount quota.Amount) float64 {
	if resource == corev1.ResourceCPU {
		return amount.Float() / 1000
	}
	return amount.Float()
}

// TotalQuota returns a queue's nominal quota of each resource that it covers, over all flavors.
// Of a resource that it can only borrow, that is the most that it could hold.
func (q *Queue) TotalQuota() map[corev1.ResourceName]quota.Amount {
	nominal, capacity := map[corev1.ResourceName]quota.Amount{}, map[corev1.ResourceName]quota.Amount{}
	for _, u := range q.Tally.Usage(q.Spec.Groups) {
		column, _ := q.Node.Tree.Column(quota.Pair{Flavor: u.Flavor, Resource: u.Resource})
		nominal[u.Resource] = nominal[u.Resource].Add(q.Node.Quota(column))
		capacity[u.Resource] = capacity[u.Resource].Add(q.Node.Capacity(column))
	}
	for resource, amount := range nominal {
		if amount.IsZero() {
			nominal[resource] = capacity[resource]
		}
	}
	return nominal
}
