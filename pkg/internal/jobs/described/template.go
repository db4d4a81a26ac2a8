package described

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Decode reads part of an unstructured object into a type that may hold quantities. The path is for the error.
func Decode[T any](value any, path *field.Path) (T, *field.Error) {
	var typed T
	if err := screen(value, path, false); err != nil {
		return typed, err
	}
	// By way of JSON, whose errors name the field and which refuses a number that does not fit.
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &typed)
	}
	if err != nil {
		return *new(T), field.Invalid(path, field.OmitValueType{}, err.Error())
	}
	return typed, nil
}

var (
	quantityFields = []string{"requests", "minRequests", "limits", "overhead", "sizeLimit", "divisor"}
	// Parsing 1e-999999999 takes minutes, and a CRD's pattern lets it through.
	slowQuantity = regexp.MustCompile(`^\s*[+-]?([\d.]*[eE][+-]?\d{3}|[\d.]{100})`)
)

// screen finds a quantity that is not safe to parse.
func screen(value any, path *field.Path, quantities bool) *field.Error {
	switch value := value.(type) {
	case string:
		if quantities && slowQuantity.MatchString(value) {
			return field.Invalid(path, field.OmitValueType{}, "is out of range; use fewer than 100 digits and an exponent of at most two")
		}
	case []any:
		for i, item := range value {
			if err := screen(item, path.Index(i), false); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := screen(value[key], path.Child(key), quantities || slices.Contains(quantityFields, key)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Place is jobs.Place for an unstructured template. It leaves alone what is already right, so
// fields that we do not know survive even within a toleration.
func Place(template map[string]any, from *corev1.PodTemplateSpec) {
	metadata, _ := template["metadata"].(map[string]any)
	hadMetadata := len(metadata) > 0
	placeMap(template, place{"metadata", "labels"}, from.Labels)
	placeMap(template, place{"metadata", "annotations"}, from.Annotations)
	placeMap(template, place{"spec", "nodeSelector"}, from.Spec.NodeSelector)
	placeList(template, place{"spec", "tolerations"}, from.Spec.Tolerations)
	placeList(template, place{"spec", "schedulingGates"}, from.Spec.SchedulingGates)
	if hadMetadata && len(metadata) == 0 {
		delete(template, "metadata")
	}
}

func placeMap(template map[string]any, at place, want map[string]string) {
	entries := make(map[string]any, len(want))
	for key, value := range want {
		entries[key] = value
	}
	if have, _ := at.get(template).(map[string]any); len(want) > 0 {
		at.set(template, entries)
	} else if len(have) > 0 {
		at.set(template, nil)
	}
}

func placeList[T corev1.Toleration | corev1.PodSchedulingGate](template map[string]any, at place, want []T) {
	have, _ := at.get(template).([]any)
	known, _ := Decode[[]T](have, nil)
	items := make([]any, len(want))
	for i := range want {
		if same := slices.IndexFunc(known, func(item T) bool { return equality.Semantic.DeepEqual(item, want[i]) }); same >= 0 {
			// Each is used once: two items may differ only in what we do not know.
			items[i] = have[same]
			have, known = slices.Delete(slices.Clone(have), same, same+1), slices.Delete(known, same, same+1)
		} else {
			items[i], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&want[i]) // plain fields cannot fail
		}
	}
	if len(want) > 0 {
		at.set(template, items)
	} else if len(have) > 0 {
		at.set(template, nil)
	}
}

// raise lifts a container's requests to at least the floor. A limit stands in for a missing request
// if the result is to be charged, since adding a lower request would hide it.
func raise(container *corev1.Container, floor corev1.ResourceList, charged bool) {
	requests := corev1.ResourceList{}
	maps.Copy(requests, container.Resources.Requests)
	for name, least := range floor {
		have, set := requests[name]
		if !set && charged {
			have = container.Resources.Limits[name]
		}
		if requests[name] = have; have.Cmp(least) < 0 {
			requests[name] = least.DeepCopy()
		}
	}
	container.Resources.Requests = requests
}

func unreadable(path *field.Path, what string, err error) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, fmt.Sprintf("cannot work out %s: %v", what, err))
}
