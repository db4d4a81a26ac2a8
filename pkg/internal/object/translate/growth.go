package translate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// An elastic job grows by a second Workload that states its whole new size. While the first holds
// quota, the engine is told only of the difference, so it needs no rule for resizing.

// Priced returns an elastic job's pod sets with one price for their old pods and their new ones, as an admission
// must have. The two differ if a LimitRange has changed, say. The higher counts, unless a set gets no new pods.
func Priced(whole []model.PodSet, held *model.Admission) []model.PodSet {
	priced := slices.Clone(whole)
	for i := range min(len(priced), len(held.PodSets)) {
		podSet, running := &priced[i], &held.PodSets[i]
		if running.Count == 0 {
			continue
		}
		prices := map[corev1.ResourceName]quota.Amount{}
		if podSet.Count > running.Count {
			for _, r := range podSet.Requests {
				prices[r.Resource] = r.Amount
			}
		}
		for _, c := range running.Charges {
			prices[c.Resource] = prices[c.Resource].Max(c.Amount.Per(running.Count))
		}
		delete(prices, corev1.ResourcePods)
		var requests []model.Request
		for _, name := range slices.Sorted(maps.Keys(prices)) {
			requests = append(requests, model.Request{Resource: name, Amount: prices[name]})
		}
		charge(podSet, requests)
	}
	return priced
}

// charge changes what a pod is charged, and not what it takes of a node.
func charge(podSet *model.PodSet, requests []model.Request) {
	if podSet.Footprint == nil && !slices.Equal(requests, podSet.Requests) {
		podSet.Footprint = podSet.Requests
	}
	podSet.Requests = requests
}

// Growth returns what Priced pod sets need beyond an admission, in that admission's flavors.
func Growth(whole []model.PodSet, held *model.Admission) []model.PodSet {
	extra := slices.Clone(whole)
	for i := range min(len(extra), len(held.PodSets)) {
		extra[i].Running = min(extra[i].Count, held.PodSets[i].Count)
		extra[i].Count -= extra[i].Running
		for _, c := range held.PodSets[i].Charges {
			extra[i].Flavors = append(extra[i].Flavors, c.Flavor)
		}
		slices.Sort(extra[i].Flavors)
		extra[i].Flavors = slices.Compact(extra[i].Flavors)
		addArrears(&extra[i], &held.PodSets[i])
	}
	return extra
}

// addArrears shares out among the new pods what the old ones will be charged more, so that the engine checks that too.
func addArrears(extra *model.PodSet, held *model.Assignment) {
	if extra.Count == 0 {
		return
	}
	requests := slices.Clone(extra.Requests)
	for i, r := range requests {
		arrears := r.Amount.Times(extra.Running)
		for _, c := range held.Charges {
			if c.Resource == r.Resource {
				arrears = arrears.Above(c.Amount)
			}
		}
		roundUp := quota.Units(int64(extra.Count) - 1)
		requests[i].Amount = r.Amount.Add(arrears.Add(roundUp).Per(extra.Count))
	}
	if !slices.Equal(requests, extra.Requests) {
		extra.Running = 0 // or the engine would take the old pods to be as dear, and the job to be too large
	}
	charge(extra, requests)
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
