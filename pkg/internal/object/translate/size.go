package translate

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Size is what a Workload's pods ask for, before a cluster's LimitRanges and transformations.
type Size struct {
	Pods int32
	// Each is nil if the pods differ.
	Total, Each corev1.ResourceList
}

// SizeOf returns the size that a Workload was admitted at or, without an admission, that it asks for.
func SizeOf(wl *kueue.Workload) Size {
	type amounts = map[corev1.ResourceName]quota.Amount
	var size Size
	var each amounts
	total, alike := amounts{}, true
	for _, podSet := range workload.Charged(wl) {
		if assigned := workload.Assignment(wl, podSet.Name); assigned != nil {
			podSet.Count = ptr.Deref(assigned.Count, podSet.Count)
		}
		if podSet.Count == 0 {
			continue
		}
		requests, _ := new(Environment).Requests(&podSet.Spec) // what is invalid asks for nothing
		one := amounts{}
		for _, r := range requests {
			one[r.Resource] = r.Amount
			total[r.Resource] = total[r.Resource].Add(r.Amount.Times(podSet.Count))
		}
		alike = alike && (size.Pods == 0 || maps.Equal(one, each))
		size.Pods += podSet.Count
		each = one
	}

	list := func(from amounts) corev1.ResourceList {
		result := corev1.ResourceList{}
		for name, amount := range from {
			result[name] = amount.Quantity(name)
		}
		return result
	}
	size.Total = list(total)
	if alike && size.Pods > 0 {
		size.Each = list(each)
	}
	return size
}
