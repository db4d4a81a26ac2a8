package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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
		MinimumRuntime:   duration(spec.MinimumRuntime),
	}
	if spec.Backfill != nil {
		policy.Backfill = true
		policy.ExpressLimit = duration(spec.Backfill.ExpressLimit)
	}
	for _, b := range spec.Budgets {
		policy.Budgets = append(policy.Budgets, model.Budget{
			Resource: b.Resource, Flavor: b.Flavor, Hours: b.Hours.AsApproximateFloat64(),
			Period: model.Period(b.Period), Hold: b.WhenExhausted != allot.BudgetWarn,
		})
	}
	return policy
}

// UnmatchedBudgets returns the budgets that count nothing, as the queue has no such quota.
func UnmatchedBudgets(qp *allot.QueuePolicy, cq *kueue.ClusterQueue) (faults field.ErrorList) {
	flavors := map[string][]string{} // by resource
	for _, group := range cq.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, quota := range flavor.Resources {
				flavors[string(quota.Name)] = append(flavors[string(quota.Name)], string(flavor.Name))
			}
		}
	}

	for i, b := range qp.Spec.Budgets {
		fault := func(name, value, lacks string, others []string) {
			detail := fmt.Sprintf("ClusterQueue %s %s", cq.Name, lacks)
			if len(others) > 0 {
				detail += "; name one that it has, such as " + cmp.Or(spelling.Nearest(value, others), others[0])
			}
			path := field.NewPath("spec", "budgets").Index(i).Child(name)
			faults = append(faults, field.Invalid(path, value, detail))
		}
		switch offered := flavors[string(b.Resource)]; {
		case offered == nil:
			fault("resource", string(b.Resource), "has no quota of this resource", slices.Sorted(maps.Keys(flavors)))
		case b.Flavor != "" && !slices.Contains(offered, b.Flavor):
			fault("flavor", b.Flavor, "has no "+string(b.Resource)+" in this flavor", offered)
		}
	}
	return faults
}

// DefaultLimit returns the value of workload.DefaultLimitAnnotation under a policy, which may be nil.
func DefaultLimit(qp *allot.QueuePolicy) string {
	if qp == nil {
		return ""
	}
	return workload.Seconds(int64(duration(qp.Spec.DefaultTimeLimit) / model.Second))
}

func duration(d *metav1.Duration) model.Duration {
	if d == nil {
		return 0
	}
	return model.Duration(d.Duration)
}
