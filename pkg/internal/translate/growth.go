package translate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/quota"
)

// An elastic job grows by a second Workload that states its whole new size. While the first holds
// quota, the engine is told only of the difference, so it needs no rule for resizing.

// Growth returns what the pod sets need beyond an admission, in that admission's flavors.
func Growth(whole []model.PodSet, held *model.Admission) []model.PodSet {
	extra := slices.Clone(whole)
	for i := range min(len(extra), len(held.PodSets)) {
		extra[i].Running = min(extra[i].Count, held.PodSets[i].Count)
		extra[i].Count -= extra[i].Running
		for _, charge := range held.PodSets[i].Charges {
			extra[i].Flavors = append(extra[i].Flavors, charge.Flavor)
		}
		slices.Sort(extra[i].Flavors)
		extra[i].Flavors = slices.Compact(extra[i].Flavors)
	}
	return extra
}

// Grown returns the admission of whole pod sets, given that of their Growth.
func Grown(whole []model.PodSet, extra *model.Admission) *model.Admission {
	return recharge(extra, func(i int, c model.Charge) quota.Amount {
		perPod := quota.Units(1)
		if c.Resource != corev1.ResourcePods {
			perPod = whole[i].Requests[slices.IndexFunc(whole[i].Requests, func(r model.Request) bool { return r.Resource == c.Resource })].Amount
		}
		return perPod.Times(whole[i].Count)
	}, func(i int) int32 { return whole[i].Count })
}

// Beyond returns the part of an admission that an earlier one does not already hold.
func Beyond(whole, held *model.Admission) *model.Admission {
	if len(whole.PodSets) != len(held.PodSets) || whole.ClusterQueue != held.ClusterQueue {
		return whole
	}
	return recharge(whole, func(i int, c model.Charge) quota.Amount {
		for _, h := range held.PodSets[i].Charges {
			if h.Flavor == c.Flavor && h.Resource == c.Resource {
				return c.Amount.Sub(h.Amount).Max(quota.Amount{})
			}
		}
		return c.Amount
	}, func(i int) int32 { return max(0, whole.PodSets[i].Count-held.PodSets[i].Count) })
}

func recharge(a *model.Admission, amount func(podSet int, c model.Charge) quota.Amount, count func(podSet int) int32) *model.Admission {
	result := *a
	result.PodSets = make([]model.Assignment, len(a.PodSets))
	for i, podSet := range a.PodSets {
		result.PodSets[i] = model.Assignment{Name: podSet.Name, Count: count(i), Charges: slices.Clone(podSet.Charges)}
		for j, c := range podSet.Charges {
			result.PodSets[i].Charges[j].Amount = amount(i, c)
		}
	}
	return &result
}
