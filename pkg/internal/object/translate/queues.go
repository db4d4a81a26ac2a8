package translate

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Reasons of a ClusterQueue's Active condition that are Allot's own.
const (
	notSupported = "NotSupported"
	invalidSpec  = "InvalidSpec"
)

// Namespace translates a Namespace.
func Namespace(ns *corev1.Namespace) *model.Namespace {
	return &model.Namespace{Name: ns.Name, Labels: ns.Labels}
}

// Flavor translates a ResourceFlavor.
func Flavor(rf *kueue.ResourceFlavor) *model.Flavor {
	return &model.Flavor{
		Name: rf.Name, NodeLabels: rf.Spec.NodeLabels, Taints: rf.Spec.NodeTaints, Tolerations: rf.Spec.Tolerations,
		Topology: string(ptr.Deref(rf.Spec.TopologyName, "")),
	}
}

// Check translates an AdmissionCheck.
func Check(ac *kueue.AdmissionCheck) *model.Check {
	controller := ac.Spec.ControllerName
	return &model.Check{
		Name:       ac.Name,
		Active:     meta.IsStatusConditionTrue(ac.Status.Conditions, kueue.AdmissionCheckActive),
		Provisions: controller == kueue.ProvisioningRequestControllerName,
		Dispatches: controller == kueue.MultiKueueControllerName,
	}
}

// Cohort translates a Cohort.
func Cohort(c *kueue.Cohort) *model.Cohort {
	return &model.Cohort{
		Name:   c.Name,
		Parent: string(c.Spec.ParentName),
		Groups: groups(c.Spec.ResourceGroups),
		Weight: weight(c.Spec.FairSharing),
	}
}

// ClusterQueue translates a ClusterQueue.
func ClusterQueue(cq *kueue.ClusterQueue) *model.ClusterQueue {
	spec := &cq.Spec
	fungibility := ptr.Deref(spec.FlavorFungibility, kueue.FlavorFungibility{})
	preemption := ptr.Deref(spec.Preemption, kueue.ClusterQueuePreemption{})
	borrowing := ptr.Deref(preemption.BorrowWithinCohort, kueue.BorrowWithinCohort{})
	scope := ptr.Deref(spec.AdmissionScope, kueue.AdmissionScope{})

	queue := &model.ClusterQueue{
		Name:       cq.Name,
		Cohort:     string(spec.CohortName),
		Groups:     groups(spec.ResourceGroups),
		Weight:     weight(spec.FairSharing),
		StrictFIFO: spec.QueueingStrategy == kueue.StrictFIFO,
		Fungibility: model.Fungibility{
			TryNextWhenBorrowing:    fungibility.WhenCanBorrow == kueue.TryNextFlavor,
			StopWhenPreempting:      fungibility.WhenCanPreempt == kueue.MayStopSearch,
			PreemptionOverBorrowing: ptr.Deref(fungibility.Preference, "") == kueue.PreemptionOverBorrowing,
		},
		Preemption: model.Preemption{
			WithinQueue:          policies[preemption.WithinClusterQueue],
			Reclaim:              policies[preemption.ReclaimWithinCohort],
			WhileBorrowing:       borrowing.Policy == kueue.BorrowWithinCohortPolicyLowerPriority,
			MaxPriorityThreshold: borrowing.MaxPriorityThreshold,
		},
		OrderByUsage: scope.AdmissionMode == kueue.UsageBasedAdmissionFairSharing,
		Stopped:      Stopped(spec.StopPolicy),
		Terminating:  cq.DeletionTimestamp != nil,
	}

	for _, rule := range ptr.Deref(spec.AdmissionChecksStrategy, kueue.AdmissionChecksStrategy{}).AdmissionChecks {
		queue.Checks = append(queue.Checks, string(rule.Name))
		for _, flavor := range rule.OnFlavors {
			if queue.OnFlavors == nil {
				queue.OnFlavors = map[string][]string{}
			}
			queue.OnFlavors[string(rule.Name)] = append(queue.OnFlavors[string(rule.Name)], string(flavor))
		}
	}

	// A queue that asks for what cannot be honoured is made inactive, and says why.
	var err error
	queue.Namespaces, err = metav1.LabelSelectorAsSelector(spec.NamespaceSelector)
	switch {
	case err != nil:
		queue.Namespaces = labels.Nothing()
		queue.Unusable = &model.Problem{Reason: invalidSpec,
			Message: "spec.namespaceSelector is invalid: " + err.Error()}
	case spec.ConcurrentAdmissionPolicy != nil:
		queue.Unusable = &model.Problem{Reason: notSupported,
			Message: "Allot does not have concurrent admission; " +
				"create the queue without spec.concurrentAdmissionPolicy"}
	case len(queue.Checks) > workload.MaxChecks:
		queue.Unusable = &model.Problem{Reason: invalidSpec, Message: fmt.Sprintf(
			"spec.admissionChecksStrategy has %d checks, and a Workload can record %d; remove some",
			len(queue.Checks), workload.MaxChecks)}
	}
	return queue
}

// LocalQueue translates a LocalQueue.
func LocalQueue(lq *kueue.LocalQueue) *model.LocalQueue {
	queue := &model.LocalQueue{
		ID:           model.LocalQueueID{Namespace: lq.Namespace, Name: lq.Name},
		ClusterQueue: string(lq.Spec.ClusterQueue),
		Stopped:      Stopped(lq.Spec.StopPolicy),
		Weight:       weight(lq.Spec.FairSharing),
	}
	if sharing := lq.Status.FairSharing; sharing != nil && sharing.AdmissionFairSharingStatus != nil {
		stored := sharing.AdmissionFairSharingStatus
		queue.History = &model.History{At: Time(stored.LastUpdate.Time), Consumed: map[corev1.ResourceName]float64{}}
		for name, amount := range stored.ConsumedResources {
			queue.History.Consumed[name] = min(max(0, amount.AsApproximateFloat64()), math.MaxFloat32)
		}
	}
	return queue
}

// Stopped reports whether a stop policy keeps a queue from admitting.
func Stopped(policy *kueue.StopPolicy) bool { return ptr.Deref(policy, kueue.None) != kueue.None }

var policies = map[kueue.PreemptionPolicy]model.Policy{
	kueue.PreemptionPolicyLowerPriority:             model.LowerPriority,
	kueue.PreemptionPolicyLowerOrNewerEqualPriority: model.LowerOrNewerEqualPriority,
	kueue.PreemptionPolicyAny:                       model.Any,
}

// groups matches quotas to resources by name, and takes each resource and flavor only where it is first listed.
// The webhook demands one order and no repeats, but an object that was stored while it was away may have neither.
func groups(stored []kueue.ResourceGroup) []model.ResourceGroup {
	var result []model.ResourceGroup
	resources, flavors := map[corev1.ResourceName]bool{}, map[kueue.ResourceFlavorReference]bool{}
	for _, g := range stored {
		var group model.ResourceGroup
		for _, name := range g.CoveredResources {
			if !resources[name] {
				resources[name] = true
				group.Resources = append(group.Resources, name)
			}
		}
		for _, f := range g.Flavors {
			if !flavors[f.Name] {
				flavors[f.Name] = true
				group.Flavors = append(group.Flavors, flavorQuota(f, group.Resources))
			}
		}
		if len(group.Resources) > 0 && len(group.Flavors) > 0 {
			result = append(result, group)
		}
	}
	return result
}

func flavorQuota(stored kueue.FlavorQuotas, resources []corev1.ResourceName) model.FlavorQuota {
	flavor := model.FlavorQuota{Flavor: string(stored.Name), Quotas: make([]model.Quota, len(resources))}
	for i, name := range resources {
		for _, r := range stored.Resources {
			if r.Name == name {
				flavor.Quotas[i] = model.Quota{
					Nominal:        *quotaAmount(name, &r.NominalQuota),
					BorrowingLimit: quotaAmount(name, r.BorrowingLimit),
					LendingLimit:   quotaAmount(name, r.LendingLimit),
				}
			}
		}
	}
	return flavor
}

func weight(sharing *kueue.FairSharing) model.Weight {
	if sharing == nil || sharing.Weight == nil {
		return model.DefaultWeight()
	}
	return quota.FromQuantity("", product(*sharing.Weight, billion))
}
