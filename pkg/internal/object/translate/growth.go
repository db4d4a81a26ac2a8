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

// Priced returns an elastic job's pod sets with the same requests for their old pods and their new ones, since an
// admission has only one size for each pod set. The two differ if, say, a LimitRange has changed. The higher counts,
// unless the pod set gets no new pods.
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
		addPriceRise(&extra[i], &held.PodSets[i])
	}
	return extra
}

// addPriceRise shares out among the new pods how much more the old ones will be charged, so that the engine checks
// that there is quota for that too.
func addPriceRise(extra *model.PodSet, held *model.Assignment) {
	if extra.Count == 0 {
		return
	}
	requests := slices.Clone(extra.Requests)
	for i, r := range requests {
		rise := r.Amount.Times(extra.Running)
		for _, c := range held.Charges {
			if c.Resource == r.Resource {
				rise = rise.Above(c.Amount)
			}
		}
		roundUp := quota.Units(int64(extra.Count) - 1)
		requests[i].Amount = r.Amount.Add(rise.Add(roundUp).Per(extra.Count))
	}
	if !slices.Equal(requests, extra.Requests) {
		// Otherwise the engine would charge the old pods the raised requests too, and might find the job too large.
		extra.Running = 0
	}
	charge(extra, requests)
}

// Grown returns the admission of whole pod sets, given that of their Growth.
func Grown(whole []model.PodSet, extra *model.Admission) *model.Admission {
	grown := withOwnCharges(extra)
	for i := range grown.PodSets {
		a := &grown.PodSets[i]
		a.Count = whole[i].Count
		for j, c := range a.Charges {
			a.Charges[j].Amount = perPod(&whole[i], c.Resource).Times(a.Count)
		}
	}
	return grown
}

// perPod returns what one pod requests of a resource that it is known to be charged.
func perPod(podSet *model.PodSet, resource corev1.ResourceName) quota.Amount {
	if resource == corev1.ResourcePods {
		return quota.Units(1)
	}
	at := slices.IndexFunc(podSet.Requests, func(r model.Request) bool { return r.Resource == resource })
	return podSet.Requests[at].Amount
}

// Beyond returns the part of an admission that an earlier one does not already hold.
func Beyond(whole, held *model.Admission) *model.Admission {
	if len(whole.PodSets) != len(held.PodSets) || whole.ClusterQueue != held.ClusterQueue {
		return whole
	}

	beyond := withOwnCharges(whole)
	for i := range beyond.PodSets {
		a, earlier := &beyond.PodSets[i], &held.PodSets[i]
		a.Count = max(0, a.Count-earlier.Count)
		for j, c := range a.Charges {
			same := func(h model.Charge) bool { return h.Flavor == c.Flavor && h.Resource == c.Resource }
			if at := slices.IndexFunc(earlier.Charges, same); at >= 0 {
				a.Charges[j].Amount = c.Amount.Above(earlier.Charges[at].Amount)
			}
		}
	}
	return beyond
}

// withOwnCharges returns a copy of an admission whose counts and charges may be changed. It has no placements, as an
// elastic job cannot be placed.
func withOwnCharges(a *model.Admission) *model.Admission {
	result := *a
	result.PodSets = make([]model.Assignment, len(a.PodSets))
	for i, p := range a.PodSets {
		result.PodSets[i] = model.Assignment{Name: p.Name, Count: p.Count, Charges: slices.Clone(p.Charges)}
	}
	return &result
}
