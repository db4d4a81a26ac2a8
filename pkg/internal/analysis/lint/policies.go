package lint

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
)

// policies finds settings that do nothing, or not what their author will expect.
func (c *checker) policies() {
	options := c.s.Options.Scheduling
	queues := snapshot.All[*kueue.ClusterQueue](c.s)
	fair := len(options.FairSharing) > 0
	byUsage := options.AdmissionFairSharing != nil
	for _, cq := range queues {
		spec := translate.ClusterQueue(cq)
		c.requireSetting(spec.Weight != model.DefaultWeight() && !fair,
			fieldOf(c, cq, "spec.fairSharing.weight"), "its weight", "fairSharing")
		c.requireSetting(spec.OrderByUsage && !byUsage,
			fieldOf(c, cq, "spec.admissionScope"), "its admissionScope", "admissionFairSharing")
		switch {
		case spec.Cohort == "" && spec.Preemption.Reclaim != model.Never:
			c.add(Warning, noEffect, fieldOf(c, cq, "spec.preemption.reclaimWithinCohort"),
				"reclaimWithinCohort has no effect, as it is in no cohort; set cohortName, or remove the policy")
		case spec.Cohort == "" || cq.Spec.NamespaceSelector == nil:
		case spec.Preemption.Reclaim == model.Never:
			c.unreclaimableQuota(cq, queues)
		case !spec.Preemption.WhileBorrowing && !fair:
			c.defeatedReclaim(cq, spec)
		}
	}

	for _, cohort := range snapshot.All[*kueue.Cohort](c.s) {
		c.requireSetting(translate.Cohort(cohort).Weight != model.DefaultWeight() && !fair,
			fieldOf(c, cohort, "spec.fairSharing.weight"), "its weight", "fairSharing")
	}
	for _, lq := range snapshot.All[*kueue.LocalQueue](c.s) {
		c.requireSetting(translate.LocalQueue(lq).Weight != model.DefaultWeight() && !byUsage,
			fieldOf(c, lq, "spec.fairSharing.weight"), "its weight", "admissionFairSharing")
	}

	for _, qp := range snapshot.All[*allot.QueuePolicy](c.s) {
		found := c.checkReference(fieldOf(c, qp, "metadata.name"), snapshot.KindOf[*kueue.ClusterQueue](), "", qp.Name)
		if !found {
			continue
		}
		cq := snapshot.Get[*kueue.ClusterQueue](c.s, "", qp.Name)
		for _, fault := range translate.UnmatchedBudgets(qp, cq) {
			c.add(Warning, noEffect, fieldOf(c, qp, fault.Field),
				"the budget for %q counts nothing: %s", fault.BadValue, fault.Detail)
		}
		c.userPolicy(qp, cq)
	}
}

// requireSetting makes a finding of a field that lacks its setting in the manager's configuration.
func (c *checker) requireSetting(lacking bool, where location, what, setting string) {
	fix := "turn that on, or remove the field"
	if c.s.Configuration == nil {
		fix = "if that is on, name the file with --config"
	}
	if lacking {
		c.add(Warning, noEffect, where, "%s has no effect without %s in the manager's configuration; %s",
			what, setting, fix)
	}
}

// unreclaimableQuota finds the first quota that another queue can borrow, and keep.
func (c *checker) unreclaimableQuota(cq *kueue.ClusterQueue, queues []*kueue.ClusterQueue) {
	engine := c.manager.Engine
	for flavor, own := range snapshot.Quotas(cq.Spec.ResourceGroups) {
		if own.NominalQuota.IsZero() || own.LendingLimit != nil {
			continue // whoever sets a limit has weighed what may be away
		}
		for _, other := range queues {
			if other == cq || !engine.SameTree(cq.Name, other.Name) {
				continue
			}
			h := engine.Headroom(other.Name, quota.Pair{Flavor: flavor.Name, Resource: own.Name})
			if h.Nominal.Less(h.Capacity) {
				c.add(Warning, noReclaim, fieldOf(c, cq, "spec.cohortName"),
					"%s can borrow its %s, which it cannot take back before those jobs end; "+
						"set preemption.reclaimWithinCohort to Any, or set a lendingLimit", other.Name, own.Name)
				return
			}
		}
	}
}

// defeatedReclaim finds an accelerator whose jobs must all borrow something else. A job that borrows reclaims nothing.
func (c *checker) defeatedReclaim(cq *kueue.ClusterQueue, spec *model.ClusterQueue) {
	for flavor, own := range snapshot.Quotas(cq.Spec.ResourceGroups) {
		if !spelling.IsAccelerator(own.Name) || own.NominalQuota.IsZero() {
			continue
		}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if mustBorrow(spec, name, quota.Pair{Flavor: flavor.Name, Resource: own.Name}) {
				c.add(Warning, reclaimDefeated, fieldOf(c, cq, flavor.Field),
					"it cannot reclaim its %s in flavor %s, as those jobs must also borrow %s "+
						"and borrowWithinCohort is Never; give it a nominalQuota of %[3]s",
					own.Name, flavor.Name, name)
				return
			}
		}
	}
}

// mustBorrow reports whether the queue covers a resource, but has none in any flavor that goes with the accelerator.
func mustBorrow(spec *model.ClusterQueue, name corev1.ResourceName, accelerator quota.Pair) bool {
	for _, group := range spec.Groups {
		if i := slices.Index(group.Resources, name); i >= 0 {
			together := slices.Contains(group.Resources, accelerator.Resource)
			return !slices.ContainsFunc(group.Flavors, func(f model.FlavorQuota) bool {
				return (!together || f.Flavor == accelerator.Flavor) && !f.Quotas[i].Nominal.IsZero()
			})
		}
	}
	return false
}
