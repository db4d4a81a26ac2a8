package lint

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// userPolicy judges the parts of a QueuePolicy that divide its queue between users.
func (c *checker) userPolicy(qp *allot.QueuePolicy, cq *kueue.ClusterQueue) {
	policy := translate.QueuePolicy(qp)
	c.defeatedByPreemption(qp, policy, translate.ClusterQueue(cq).Preemption)
	c.timeSlice(qp, policy)

	users := qp.Spec.Users
	if users == nil {
		return
	}
	if users.FairShare == nil && len(users.Limits)+len(users.Overrides) == 0 {
		c.add(Warning, noEffect, fieldOf(c, qp, "spec.users"),
			`users is empty, and so has no effect; add "fairShare: {}" or limits to it`)
	}
	c.unmatchedLimits(qp, cq)
	c.unreachableLimits(qp, policy, cq)
	c.overrides(qp, &policy.Users)
}

// defeatedByPreemption finds an order of the line that the queue's preemption undoes. The job that the order has put
// first starts, and is then evicted by the one that it has passed.
func (c *checker) defeatedByPreemption(qp *allot.QueuePolicy, policy *model.QueuePolicy, preemption model.Preemption) {
	if policy.Users.FairShare && preemption.WithinQueue == model.LowerOrNewerEqualPriority {
		c.add(Warning, orderDefeated, fieldOf(c, qp, "spec.users.fairShare"),
			"a job that fair share starts ahead of an older one can be preempted by that one, as withinClusterQueue "+
				"is LowerOrNewerEqualPriority; make it LowerPriority, and set timeSlice if jobs should take turns")
	}
	if policy.Ageing != (model.Ageing{}) && preemption.WithinQueue != model.Never && policy.MinimumRuntime == 0 {
		c.add(Warning, orderDefeated, fieldOf(c, qp, "spec.ageing"),
			"a job that ageing starts ahead of one of higher priority can be preempted by that one at once; "+
				"set minimumRuntime, or make the queue's withinClusterQueue Never")
	}
}

func (c *checker) timeSlice(qp *allot.QueuePolicy, policy *model.QueuePolicy) {
	where := fieldOf(c, qp, "spec.timeSlice")
	switch {
	case policy.TimeSlice == 0:
	case policy.TimeSlice < policy.MinimumRuntime:
		c.add(Warning, noEffect, where,
			"no job is preempted before the minimumRuntime of %s, so a slice lasts that long and not %s; "+
				"make timeSlice at least as long, or shorten minimumRuntime",
			spelling.Length(qp.Spec.MinimumRuntime.Duration), spelling.Length(qp.Spec.TimeSlice.Duration))
	case policy.MaxTimeLimit > 0 && policy.MaxTimeLimit <= policy.TimeSlice:
		c.add(Warning, noEffect, where,
			"the maxTimeLimit of %s stops each job by the end of its first slice; shorten timeSlice, or remove it",
			spelling.Length(qp.Spec.MaxTimeLimit.Duration))
	}
}

// unmatchedLimits finds the limits on resources that the queue lacks. One that is stored already can only be useless.
func (c *checker) unmatchedLimits(qp *allot.QueuePolicy, cq *kueue.ClusterQueue) {
	stored, _ := fieldOf(c, qp, "").Stored.(*allot.QueuePolicy)
	refused := translate.NewUnmatchedLimits(qp, stored, cq)
	for _, fault := range refused {
		c.add(Error, invalid, fieldOf(c, qp, fault.Field), "%s", fault)
	}
	if len(refused) > 0 {
		return
	}
	for _, fault := range translate.UnmatchedLimits(qp, cq) {
		c.add(Warning, noEffect, fieldOf(c, qp, fault.Field),
			"the limit on %q bounds nothing: %s", fault.BadValue, fault.Detail)
	}
}

// unreachableLimits finds the limits that leave one user all that the queue could hold. It leaves out overrides, in
// which a high limit is the way to say "none".
func (c *checker) unreachableLimits(qp *allot.QueuePolicy, policy *model.QueuePolicy, cq *kueue.ClusterQueue) {
	capacity := map[corev1.ResourceName]quota.Amount{}
	for flavor, own := range snapshot.Quotas(cq.Spec.ResourceGroups) {
		headroom := c.manager.Engine.Headroom(cq.Name, quota.Pair{Flavor: flavor.Name, Resource: own.Name})
		capacity[own.Name] = capacity[own.Name].Add(headroom.Capacity)
	}

	for _, limit := range policy.Users.Limits {
		if most := capacity[limit.Resource]; !most.IsZero() && !limit.Amount.Less(most) {
			c.add(Warning, noEffect, fieldOf(c, qp, "spec.users.limits"),
				"the limit of %s %s bounds nobody, as the whole queue can hold only %s; lower it, or remove it",
				spelling.Amount(limit.Resource, limit.Amount), limit.Resource, spelling.Amount(limit.Resource, most))
		}
	}
}

func (c *checker) overrides(qp *allot.QueuePolicy, users *model.UserPolicy) {
	for i, override := range qp.Spec.Users.Overrides {
		where := fieldOf(c, qp, fmt.Sprintf("spec.users.overrides[%d]", i))
		weight, limits := users.Of(override.Name)
		namespace, _, notAccount := serviceaccount.SplitUsername(override.Name)
		switch {
		case weight == model.DefaultWeight() && slices.Equal(limits, users.Limits):
			c.add(Warning, noEffect, where,
				"the override for %.100q changes nothing; give it another weight or other limits, or remove it",
				override.Name)
		case notAccount == nil:
			c.add(Warning, noEffect, where,
				"the override for %q does not apply to that ServiceAccount's jobs, as all of a namespace's "+
					"accounts are one user; for the jobs of namespace %s, name %q",
				override.Name, namespace, workload.NamespaceUser(namespace))
		}
	}
}
