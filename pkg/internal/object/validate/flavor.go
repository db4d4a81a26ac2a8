package validate

import (
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// ResourceFlavor returns the defects of a flavor.
func ResourceFlavor(flavor *kueue.ResourceFlavor) field.ErrorList {
	errs := metavalidation.ValidateLabels(flavor.Spec.NodeLabels, specPath.Child("nodeLabels"))
	seen := map[corev1.Taint]bool{}
	for i, taint := range flavor.Spec.NodeTaints {
		path := specPath.Child("nodeTaints").Index(i)
		errs = append(errs, metavalidation.ValidateLabelName(taint.Key, path.Child("key"))...)
		errs = append(errs, labelValue(taint.Value, path.Child("value"))...)
		identity := corev1.Taint{Key: taint.Key, Effect: taint.Effect}
		if seen[identity] {
			errs = append(errs, field.Invalid(path, identity.ToString(),
				"is listed twice; keep one taint for each key and effect"))
		}
		seen[identity] = true
	}
	return append(errs, tolerations(flavor.Spec.Tolerations, specPath.Child("tolerations"))...)
}

// tolerations leaves operators and effects to the schema.
func tolerations(list []corev1.Toleration, path *field.Path) (errs field.ErrorList) {
	for i, toleration := range list {
		if toleration.Key != "" {
			errs = append(errs, metavalidation.ValidateLabelName(toleration.Key, path.Index(i).Child("key"))...)
		}
		errs = append(errs, labelValue(toleration.Value, path.Index(i).Child("value"))...)
	}
	return errs
}

func labelValue(value string, path *field.Path) (errs field.ErrorList) {
	for _, problem := range validation.IsValidLabelValue(value) {
		errs = append(errs, field.Invalid(path, value, problem))
	}
	return errs
}
