package translate

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/workload"
)

// QueuePolicy translates a QueuePolicy. Its budgets are unused: the usage ledger knows better than its status.
func QueuePolicy(qp *allot.QueuePolicy) *model.QueuePolicy {
	spec := &qp.Spec
	policy := &model.QueuePolicy{
		ClusterQueue: qp.Name, DefaultTimeLimit: duration(spec.DefaultTimeLimit), MinimumRuntime: duration(spec.MinimumRuntime),
	}
	if spec.Backfill != nil {
		policy.Backfill, policy.ExpressLimit = true, duration(spec.Backfill.ExpressLimit)
	}
	for _, b := range spec.Budgets {
		policy.Budgets = append(policy.Budgets, model.Budget{
			Resource: b.Resource, Flavor: b.Flavor, Hours: b.Hours.AsApproximateFloat64(),
			Period: model.Period(b.Period), Hold: b.WhenExhausted != allot.BudgetWarn,
		})
	}
	return policy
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
