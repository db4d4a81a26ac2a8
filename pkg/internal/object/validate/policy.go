package validate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
)

// QueuePolicy checks spec.users. The schema has the rules for the rest, but cannot afford those for quantities.
func QueuePolicy(qp *allot.QueuePolicy) field.ErrorList {
	users := qp.Spec.Users
	if users == nil {
		return nil
	}

	path := specPath.Child("users")
	errs := userLimits(users.Limits, path.Child("limits"))
	compared := users.FairShare != nil || qp.Spec.TimeSlice != nil
	listed := map[string]bool{}
	for i, o := range users.Overrides {
		at := path.Child("overrides").Index(i)
		if listed[o.Name] {
			errs = append(errs, field.Invalid(at.Child("name"), o.Name, "has an override already; merge the two"))
		}
		listed[o.Name] = true

		errs = append(errs, userLimits(o.Limits, at.Child("limits"))...)
		switch {
		case o.Weight == nil:
		case o.Weight.Sign() < 0:
			errs = append(errs, field.Invalid(at.Child("weight"), o.Weight.String(),
				"must not be negative; use 0.5 for half a share, or 0 to have the user go last"))
		case !compared:
			errs = append(errs, field.Forbidden(at.Child("weight"),
				`does nothing without fair share or time slices; add "fairShare: {}" to users, or remove the weight`))
		}
	}
	return errs
}

func userLimits(limits corev1.ResourceList, path *field.Path) (errs field.ErrorList) {
	for name, limit := range limits {
		if len(validation.IsQualifiedName(string(name))) > 0 {
			errs = append(errs, field.Invalid(path, string(name),
				"must be the name of a resource, such as cpu or nvidia.com/gpu"))
		} else if limit.Sign() < 0 {
			errs = append(errs, field.Invalid(path.Key(string(name)), limit.String(),
				fmt.Sprintf("must not be negative; use 0 to allow none, or leave %s out for no limit", name)))
		}
	}
	return errs
}
