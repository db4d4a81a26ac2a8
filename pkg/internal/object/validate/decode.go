package validate

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// decode fills an object with as much of its JSON as is sound, and reports the rest. It reads on
// past a defect so that an update to a defective object can still be compared with it.
func decode[T any](raw []byte, into *T) field.ErrorList {
	var tree map[string]any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(raw, &tree); err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("<root>"), field.OmitValueType{}, err.Error())}
	}

	errs := Quantities(tree)
	templates := takeTemplates(tree)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(tree, into); err != nil {
		return append(errs, field.Invalid(field.NewPath("<root>"), field.OmitValueType{}, err.Error()))
	}
	if workload, ok := any(into).(*kueue.Workload); ok {
		for i := range workload.Spec.PodSets {
			path := podSetsPath.Index(i).Child("template")
			errs = append(errs, decodeTemplate(templates[i], &workload.Spec.PodSets[i].Template, path)...)
		}
	}
	return errs
}

// Quantities reports, and replaces with zero, an object's quantities that are not safe to decode.
func Quantities(object map[string]any) field.ErrorList {
	return slices.Concat(
		screenQuantities(object["spec"], specPath, false),
		screenQuantities(object["status"], statusPath, false),
	)
}

// takeTemplates removes the pod sets' templates, so that each can be decoded, and fail, on its own.
func takeTemplates(tree map[string]any) map[int]any {
	value, _, _ := unstructured.NestedFieldNoCopy(tree, "spec", "podSets")
	podSets, _ := value.([]any)
	templates := map[int]any{}
	for i, item := range podSets {
		podSet, _ := item.(map[string]any)
		templates[i] = podSet["template"]
		delete(podSet, "template")
	}
	return templates
}

// decodeTemplate does the work of the schema, which holds a template as an opaque object.
func decodeTemplate(tree any, into *corev1.PodTemplateSpec, path *field.Path) (errs field.ErrorList) {
	raw, err := json.Marshal(tree)
	if err != nil {
		return field.ErrorList{field.InternalError(path, err)}
	}

	unknown, err := kjson.UnmarshalStrict(raw, into, kjson.DisallowUnknownFields)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mistyped.Field != "" {
			path = path.Child(mistyped.Field)
		}
		detail := fmt.Sprintf("must be %s, but is written as %s", typeInWords(mistyped.Type), mistyped.Value)
		return field.ErrorList{field.TypeInvalid(path, field.OmitValueType{}, detail)}
	}
	if err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}

	for _, err := range unknown {
		if stray, ok := errors.AsType[kjson.FieldError](err); ok {
			errs = append(errs, field.Forbidden(path.Child(stray.FieldPath()),
				"a pod template has no such field; check its spelling and indentation"))
		}
	}
	return errs
}

func typeInWords(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string, in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a whole number that fits " + t.Kind().String()
	}
}

var (
	// The fields, in these kinds and in a pod template, that hold a quantity or a map of them.
	quantityFields = []string{
		"nominalQuota", "borrowingLimit", "lendingLimit", "weight", "total", "borrowed", "sizeLimit", "divisor",
	}
	quantityMapFields = []string{"requests", "limits", "overhead", "resourceUsage"}
	// The fields whose keys users choose, and so may happen to be one of those.
	stringMapFields = []string{
		"labels", "annotations", "nodeSelector", "nodeLabels", "matchLabels", "flavors",
		"volumeAttributes", "options", "userAnnotations",
	}

	longExponent = regexp.MustCompile(`[eE][+-]?\d{3}`)
)

const maxQuantityLength = 100

// screenQuantities reports, and replaces with zero, the quantities that are not safe to decode. The
// decoder would name no field for a malformed one, and would work for minutes on 1e-999999999.
func screenQuantities(value any, path *field.Path, allQuantities bool) (errs field.ErrorList) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			errs = append(errs, screenQuantities(item, path.Index(i), false)...)
		}
	case map[string]any:
		for key, child := range value {
			_, isMap := child.(map[string]any)
			switch {
			case allQuantities || slices.Contains(quantityFields, key):
				if problem := quantityProblem(child); problem != "" {
					at := path.Child(key)
					if allQuantities {
						at = path.Key(key)
					}
					errs = append(errs, field.Invalid(at, child, problem))
					value[key] = "0"
				}
			case !isMap || !slices.Contains(stringMapFields, key):
				// "resources" is a map of quantities in the status, and holds such maps in a template.
				holdsQuantities := slices.Contains(quantityMapFields, key) ||
					key == "resources" && path.Root() == statusPath
				errs = append(errs, screenQuantities(child, path.Child(key), holdsQuantities)...)
			}
		}
	}
	return errs
}

func quantityProblem(value any) string {
	if value == nil {
		return ""
	}
	text := strings.TrimSpace(fmt.Sprint(value))
	if len(text) > maxQuantityLength || longExponent.MatchString(text) {
		return "is out of range; use at most 100 characters and an exponent of two digits"
	}
	if _, err := resource.ParseQuantity(text); err != nil {
		return "must be a quantity, such as 2, 500m or 16Gi"
	}
	return ""
}
