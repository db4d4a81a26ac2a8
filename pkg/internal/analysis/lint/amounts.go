package lint

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
)

// amounts finds quotas in the wrong unit, and those that are missing.
func (c *checker) amounts() {
	for where, groups := range c.quotaOwners() {
		for place, q := range snapshot.Quotas(groups) {
			fields := []string{"nominalQuota", "borrowingLimit", "lendingLimit"}
			for i, amount := range []*resource.Quantity{&q.NominalQuota, q.BorrowingLimit, q.LendingLimit} {
				if severity, message := unitMistake(q.Name, amount); message != "" {
					c.add(severity, wrongUnit, location{where, place.Field + "." + fields[i]},
						"in flavor %s, the %s of %s", place.Name, fields[i], message)
				}
			}
		}
	}
	for _, cq := range snapshot.All[*kueue.ClusterQueue](c.s) {
		c.coverage(cq)
	}
}

func (c *checker) quotaOwners() map[*snapshot.Entry][]kueue.ResourceGroup {
	owners := map[*snapshot.Entry][]kueue.ResourceGroup{}
	for _, cq := range snapshot.All[*kueue.ClusterQueue](c.s) {
		owners[fieldOf(c, cq, "").Entry] = cq.Spec.ResourceGroups
	}
	for _, cohort := range snapshot.All[*kueue.Cohort](c.s) {
		owners[fieldOf(c, cohort, "").Entry] = cohort.Spec.ResourceGroups
	}
	return owners
}

// unitMistake says what is wrong with an amount's unit, if anything.
func unitMistake(name corev1.ResourceName, amount *resource.Quantity) (Severity, string) {
	if amount == nil || amount.Sign() <= 0 {
		return "", ""
	}
	bytes := name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
	subject := fmt.Sprintf("%s %s", amount, name)
	value := amount.AsApproximateFloat64()
	_, whole := amount.AsScale(0)
	switch {
	case bytes && value < 1<<20 && !whole:
		return Error, fmt.Sprintf("%s is in thousandths of a byte; write %sMi for mebibytes",
			subject, strings.TrimSuffix(amount.String(), "m"))
	case bytes && value < 1<<20:
		return Warning, subject + " is in bytes, too few for any pod; write it with the unit Mi or Gi"
	// A million cores may stand for no limit.
	case name == corev1.ResourceCPU &&
		(amount.Format == resource.BinarySI || strings.HasSuffix(amount.String(), "M") && value > 1e7):
		return Warning, subject + " has a unit of memory; write cores, or thousandths of one with a small m"
	case spelling.IsAccelerator(name) && !whole:
		return Warning, subject + " is a fraction, and pods ask only for whole ones; write a whole number"
	}
	return "", ""
}

// coverage finds a queue for accelerators that would turn away any job that also asks for cpu or memory.
func (c *checker) coverage(cq *kueue.ClusterQueue) {
	var covered []corev1.ResourceName
	for _, group := range cq.Spec.ResourceGroups {
		covered = append(covered, group.CoveredResources...)
	}
	accelerator := slices.IndexFunc(covered, spelling.IsAccelerator)
	if accelerator < 0 || c.s.Options.Scheduling.IgnoreUndeclared {
		return
	}

	one := resource.MustParse("1")
	environment := translate.Environment{Resources: c.s.Options.Resources}
	charged, _ := environment.Requests(&corev1.PodSpec{Containers: []corev1.Container{{
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: one, corev1.ResourceMemory: one},
		},
	}}})
	var missing []string
	for _, request := range charged {
		if !slices.Contains(covered, request.Resource) {
			missing = append(missing, string(request.Resource))
		}
	}

	if len(missing) > 0 {
		c.add(Warning, uncoveredResource, fieldOf(c, cq, "spec.resourceGroups[0].coveredResources"),
			"it covers %s but not %s, so a job that also asks for that never fits; "+
				"add a quota, or list it in the manager's resources.excludeResourcePrefixes",
			covered[accelerator], strings.Join(missing, " or "))
	}
}
