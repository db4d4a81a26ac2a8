package validate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// The limits on one ClusterQueue.
const (
	maxFlavors        = 256
	maxResources      = 256
	maxQuotasPerGroup = 512
)

var groupsPath = specPath.Child("resourceGroups")

// ClusterQueue returns the defects of a queue.
func ClusterQueue(queue *kueue.ClusterQueue) field.ErrorList {
	spec := &queue.Spec
	owner := quotaOwner{isQueue: true, cohortField: "cohortName", inCohort: spec.CohortName != ""}
	errs := slices.Concat(
		resourceGroups(spec.ResourceGroups, owner),
		queueSize(spec.ResourceGroups),
		metavalidation.ValidateLabelSelector(spec.NamespaceSelector, metavalidation.LabelSelectorValidationOptions{},
			specPath.Child("namespaceSelector")),
		admissionChecks(spec),
		weight(spec.FairSharing),
	)
	// The v1beta1 schema takes any mode, and a misspelt one would be ignored.
	modes := []kueue.AdmissionMode{kueue.UsageBasedAdmissionFairSharing, kueue.NoAdmissionFairSharing}
	if scope := spec.AdmissionScope; scope != nil && !slices.Contains(modes, scope.AdmissionMode) {
		path := specPath.Child("admissionScope", "admissionMode")
		errs = append(errs, field.NotSupported(path, scope.AdmissionMode, modes))
	}
	return errs
}

func clusterQueueChange(queue, old *kueue.ClusterQueue) field.ErrorList {
	if equality.Semantic.DeepEqual(queue.Spec.ConcurrentAdmissionPolicy, old.Spec.ConcurrentAdmissionPolicy) {
		return nil
	}
	path := specPath.Child("concurrentAdmissionPolicy")
	return field.ErrorList{field.Forbidden(path, "is immutable; create another ClusterQueue")}
}

// Cohort returns the defects of a cohort.
func Cohort(cohort *kueue.Cohort) field.ErrorList {
	owner := quotaOwner{cohortField: "parentName", inCohort: cohort.Spec.ParentName != ""}
	return append(resourceGroups(cohort.Spec.ResourceGroups, owner), weight(cohort.Spec.FairSharing)...)
}

// A quotaOwner is the ClusterQueue or Cohort that some quota belongs to.
type quotaOwner struct {
	isQueue     bool
	inCohort    bool
	cohortField string
}

func resourceGroups(groups []kueue.ResourceGroup, owner quotaOwner) (errs field.ErrorList) {
	seenResources, seenFlavors := sets.New[corev1.ResourceName](), sets.New[kueue.ResourceFlavorReference]()
	for g, group := range groups {
		for r, name := range group.CoveredResources {
			path := groupsPath.Index(g).Child("coveredResources").Index(r)
			errs = append(errs, metavalidation.ValidateLabelName(string(name), path)...)
			if seenResources.Has(name) {
				errs = append(errs, field.Invalid(path, name,
					"is covered twice; list each resource once, in one group"))
			}
			seenResources.Insert(name)
		}

		for f, flavor := range group.Flavors {
			path := groupsPath.Index(g).Child("flavors").Index(f)
			if seenFlavors.Has(flavor.Name) {
				errs = append(errs, field.Invalid(path.Child("name"), flavor.Name,
					"is listed twice; put all of a flavor's resources in one group"))
			}
			seenFlavors.Insert(flavor.Name)

			names := make([]corev1.ResourceName, len(flavor.Resources))
			for r := range flavor.Resources {
				names[r] = flavor.Resources[r].Name
				errs = append(errs, owner.quota(&flavor.Resources[r], path.Child("resources").Index(r))...)
			}
			if !slices.Equal(names, group.CoveredResources) {
				detail := fmt.Sprintf("must list the group's coveredResources in the same order: %v",
					group.CoveredResources)
				errs = append(errs, field.Invalid(path.Child("resources"), names, detail))
			}
		}
	}
	return errs
}

func (owner quotaOwner) quota(quota *kueue.ResourceQuota, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		notNegative(quota.NominalQuota, path.Child("nominalQuota")),
		owner.limit(quota.BorrowingLimit, path.Child("borrowingLimit")),
		owner.limit(quota.LendingLimit, path.Child("lendingLimit")),
	)
	// A cohort also lends its children's quota, so its limit may exceed its own.
	if limit := quota.LendingLimit; owner.isQueue && limit != nil && limit.Cmp(quota.NominalQuota) > 0 {
		errs = append(errs, field.Invalid(path.Child("lendingLimit"), limit.String(),
			"must not exceed nominalQuota, which is "+quota.NominalQuota.String()))
	}
	return errs
}

func (owner quotaOwner) limit(limit *resource.Quantity, path *field.Path) field.ErrorList {
	if limit == nil {
		return nil
	}
	errs := notNegative(*limit, path)
	if !owner.inCohort {
		errs = append(errs, field.Invalid(path, limit.String(),
			fmt.Sprintf("needs a cohort to share with; set spec.%s or remove the limit", owner.cohortField)))
	}
	return errs
}

func notNegative(amount resource.Quantity, path *field.Path) field.ErrorList {
	if amount.Sign() >= 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, amount.String(), "must be 0 or more")}
}

func queueSize(groups []kueue.ResourceGroup) (errs field.ErrorList) {
	flavors, resources := 0, 0
	for g, group := range groups {
		flavors += len(group.Flavors)
		resources += len(group.CoveredResources)
		if quotas := len(group.Flavors) * len(group.CoveredResources); quotas > maxQuotasPerGroup {
			errs = append(errs, field.Invalid(groupsPath.Index(g), quotas,
				fmt.Sprintf("flavors times resources must not exceed %d; split the group", maxQuotasPerGroup)))
		}
	}

	if flavors > maxFlavors {
		errs = append(errs, field.Invalid(groupsPath, flavors,
			fmt.Sprintf("must have at most %d flavors in all; split the queue", maxFlavors)))
	}
	if resources > maxResources {
		errs = append(errs, field.Invalid(groupsPath, resources,
			fmt.Sprintf("must cover at most %d resources in all; split the queue", maxResources)))
	}
	return errs
}

func admissionChecks(spec *kueue.ClusterQueueSpec) (errs field.ErrorList) {
	if spec.AdmissionChecksStrategy == nil {
		return nil
	}
	flavors := sets.New[kueue.ResourceFlavorReference]()
	for _, group := range spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			flavors.Insert(flavor.Name)
		}
	}

	seen := sets.New[kueue.AdmissionCheckReference]()
	for i, rule := range spec.AdmissionChecksStrategy.AdmissionChecks {
		path := specPath.Child("admissionChecksStrategy", "admissionChecks").Index(i)
		if seen.Has(rule.Name) { // Only the v1beta1 schema lets this through.
			errs = append(errs, field.Invalid(path.Child("name"), rule.Name,
				"is listed twice; give each check one rule"))
		}
		seen.Insert(rule.Name)

		// The error holds both sets, so an update is excused only while both stay the same.
		if named := sets.New(rule.OnFlavors...); !flavors.IsSuperset(named) {
			detail := fmt.Sprintf("check %s names %v, but the queue's flavors are %v; "+
				"remove them here or add them to resourceGroups",
				rule.Name, sets.List(named.Difference(flavors)), sets.List(flavors))
			errs = append(errs, field.Invalid(path.Child("onFlavors"), sets.List(named), detail))
		}
	}
	return errs
}

func weight(sharing *kueue.FairSharing) field.ErrorList {
	// Parsing rounds anything smaller up to this, so two such weights could not be told apart.
	smallest := resource.NewScaledQuantity(1, resource.Nano)
	if sharing == nil || sharing.Weight == nil || sharing.Weight.IsZero() || sharing.Weight.Cmp(*smallest) > 0 {
		return nil
	}
	path := specPath.Child("fairSharing", "weight")
	return field.ErrorList{field.Invalid(path, sharing.Weight.String(), "must be 0, or greater than 1e-9")}
}
