package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// QueuePolicy translates a QueuePolicy. It leaves each budget's Used at 0, for the usage ledger to fill in.
func QueuePolicy(qp *allot.QueuePolicy) *model.QueuePolicy {
	spec := &qp.Spec
	policy := &model.QueuePolicy{
		ClusterQueue:     qp.Name,
		DefaultTimeLimit: duration(spec.DefaultTimeLimit),
		MaxTimeLimit:     duration(spec.MaxTimeLimit),
		MinimumRuntime:   duration(spec.MinimumRuntime),
		TimeSlice:        duration(spec.TimeSlice),
		Users:            userPolicy(spec.Users),
	}
	if spec.Backfill != nil {
		policy.Backfill = true
		policy.ExpressLimit = duration(spec.Backfill.ExpressLimit)
	}
	if a := spec.Ageing; a != nil && duration(a.Every) > 0 && a.By > 0 && a.UpTo > 0 {
		policy.Ageing = model.Ageing{Every: duration(a.Every), By: a.By, UpTo: a.UpTo}
	}
	for _, b := range spec.Budgets {
		policy.Budgets = append(policy.Budgets, model.Budget{
			Resource: b.Resource, Flavor: b.Flavor, Hours: b.Hours.AsApproximateFloat64(),
			Period: model.Period(b.Period), Hold: b.WhenExhausted != allot.BudgetWarn,
		})
	}
	return policy
}

// userPolicy takes each user where the name is first listed: a policy that was stored while the webhook was away
// may list one twice.
func userPolicy(users *allot.UserPolicy) model.UserPolicy {
	if users == nil {
		return model.UserPolicy{}
	}

	var overrides []model.UserOverride
	for _, o := range users.Overrides {
		overrides = append(overrides, model.UserOverride{
			Name: o.Name, Weight: weight(&kueue.FairSharing{Weight: o.Weight}), Limits: userLimits(o.Limits),
		})
	}
	slices.SortStableFunc(overrides, func(a, b model.UserOverride) int { return cmp.Compare(a.Name, b.Name) })
	overrides = slices.CompactFunc(overrides, func(a, b model.UserOverride) bool { return a.Name == b.Name })

	return model.UserPolicy{FairShare: users.FairShare != nil, Limits: userLimits(users.Limits), Overrides: overrides}
}

func userLimits(stored corev1.ResourceList) []model.Request {
	var limits []model.Request
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		limits = append(limits, model.Request{Resource: name, Amount: *quotaAmount(name, new(stored[name]))})
	}
	return limits
}

// ResourceList returns the engine's amounts as the API spells them.
func ResourceList(amounts []model.Request) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, a := range amounts {
		list[a.Resource] = a.Amount.Quantity(a.Resource)
	}
	return list
}

// UnmatchedBudgets returns the budgets that count nothing, as the queue has no such quota.
func UnmatchedBudgets(qp *allot.QueuePolicy, cq *kueue.ClusterQueue) (faults field.ErrorList) {
	flavors := flavorsByResource(cq)
	for i, b := range qp.Spec.Budgets {
		path := field.NewPath("spec", "budgets").Index(i)
		switch offered := flavors[string(b.Resource)]; {
		case offered == nil:
			faults = append(faults, lacksResource(path.Child("resource"), b.Resource, cq, flavors))
		case b.Flavor != "" && !slices.Contains(offered, b.Flavor):
			lack := "has no " + string(b.Resource) + " in this flavor"
			faults = append(faults, unmatched(path.Child("flavor"), b.Flavor, cq, lack, offered))
		}
	}
	return faults
}

// UnmatchedLimits returns the users' limits that bound nothing, as the queue has no quota of their resource.
// Each such resource is reported once, where it is first named, and is the fault's BadValue.
func UnmatchedLimits(qp *allot.QueuePolicy, cq *kueue.ClusterQueue) (faults field.ErrorList) {
	users := qp.Spec.Users
	if users == nil {
		return nil
	}

	flavors := flavorsByResource(cq)
	reported := map[corev1.ResourceName]bool{}
	check := func(limits corev1.ResourceList, path *field.Path) {
		for _, name := range slices.Sorted(maps.Keys(limits)) {
			if flavors[string(name)] == nil && !reported[name] {
				reported[name] = true
				faults = append(faults, lacksResource(path, name, cq, flavors))
			}
		}
	}

	path := field.NewPath("spec", "users")
	check(users.Limits, path.Child("limits"))
	for i, o := range users.Overrides {
		check(o.Limits, path.Child("overrides").Index(i).Child("limits"))
	}
	return faults
}

// NewUnmatchedLimits returns those of the UnmatchedLimits that are refused: the ones that the stored policy, which may
// be nil, does not have. A queue may lose a resource later, and that must not freeze its policy.
func NewUnmatchedLimits(qp, stored *allot.QueuePolicy, cq *kueue.ClusterQueue) field.ErrorList {
	var before field.ErrorList
	if stored != nil {
		before = UnmatchedLimits(stored, cq)
	}
	return slices.DeleteFunc(UnmatchedLimits(qp, cq), func(fault *field.Error) bool {
		return slices.ContainsFunc(before, func(known *field.Error) bool { return known.BadValue == fault.BadValue })
	})
}

func flavorsByResource(cq *kueue.ClusterQueue) map[string][]string {
	flavors := map[string][]string{}
	for _, group := range cq.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, quota := range flavor.Resources {
				flavors[string(quota.Name)] = append(flavors[string(quota.Name)], string(flavor.Name))
			}
		}
	}
	return flavors
}

func lacksResource(
	path *field.Path, name corev1.ResourceName, cq *kueue.ClusterQueue, flavors map[string][]string,
) *field.Error {
	return unmatched(path, string(name), cq, "has no quota of this resource", slices.Sorted(maps.Keys(flavors)))
}

// unmatched says what the queue lacks, and suggests the nearest of what it has.
func unmatched(path *field.Path, value string, cq *kueue.ClusterQueue, lack string, others []string) *field.Error {
	detail := fmt.Sprintf("ClusterQueue %s %s", cq.Name, lack)
	if len(others) > 0 {
		detail += "; name one that it has, such as " + cmp.Or(spelling.Nearest(value, others), others[0])
	}
	return field.Invalid(path, value, detail)
}

// DefaultLimit returns the value of workload.DefaultLimitAnnotation under a policy, which may be nil.
func DefaultLimit(qp *allot.QueuePolicy) string {
	if qp == nil {
		return ""
	}
	limit := DefaultLimitOf(duration(qp.Spec.DefaultTimeLimit), duration(qp.Spec.MaxTimeLimit))
	return workload.Seconds(int64(limit / model.Second))
}

// DefaultLimitOf returns the limit of a job that states none, given a policy's two settings. Each is 0 for none.
func DefaultLimitOf(defaultTimeLimit, maxTimeLimit model.Duration) model.Duration {
	return cmp.Or(defaultTimeLimit, maxTimeLimit)
}

// MaxLimit returns the maxTimeLimit of a policy, which may be nil, in whole seconds. It is 0 if there is none.
func MaxLimit(qp *allot.QueuePolicy) time.Duration {
	if qp == nil {
		return 0
	}
	return time.Duration(duration(qp.Spec.MaxTimeLimit)).Truncate(time.Second)
}

func duration(d *metav1.Duration) model.Duration {
	if d == nil {
		return 0
	}
	return model.Duration(d.Duration)
}
