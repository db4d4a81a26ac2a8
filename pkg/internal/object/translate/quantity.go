package translate

import (
	"time"

	"gopkg.in/inf.v0"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

var (
	billion = resource.MustParse("1G")
	// vast is above quota.Ceiling in every unit.
	vast = resource.MustParse("1e30")
	// maxQuota is 2^80. The quotas of 65,536 queues add up to no more than quota.Ceiling,
	// and the largest quantity with a suffix, in millis, is still exact.
	maxQuota = quota.Units(1 << 60).Times(1 << 20)
)

// Time translates a time.
func Time(t time.Time) model.Time { return model.Time(t.UnixNano()) }

func quotaAmount(name corev1.ResourceName, q *resource.Quantity) *quota.Amount {
	if q == nil {
		return nil
	}
	return new(quota.FromQuantity(name, *q).Min(maxQuota))
}

// boundedCopy returns a copy of q within ±1e30, which is cheap to compute with. Adding 1 to 1e999999999 is not.
func boundedCopy(q resource.Quantity) resource.Quantity {
	switch size := q.AsApproximateFloat64(); {
	case q.IsZero():
		return resource.Quantity{}
	case size > 1e30:
		return vast.DeepCopy()
	case size < -1e30:
		negative := vast.DeepCopy()
		negative.Neg()
		return negative
	}
	return q.DeepCopy()
}

func product(a, b resource.Quantity) resource.Quantity {
	a, b = boundedCopy(a), boundedCopy(b)
	return *resource.NewDecimalQuantity(*new(inf.Dec).Mul(a.AsDec(), b.AsDec()), resource.DecimalSI)
}

// fill gives list the defaults for the resources that it lacks, rounded up to millis as the API server stores them.
func fill(list, defaults corev1.ResourceList) corev1.ResourceList {
	for name, q := range defaults {
		if _, set := list[name]; !set {
			if list == nil {
				list = corev1.ResourceList{}
			}
			q = boundedCopy(q)
			q.RoundUp(resource.Milli)
			list[name] = q
		}
	}
	return list
}
