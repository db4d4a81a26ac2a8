package described

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"allot.dev/allot/pkg/internal/object/quantity"
)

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
	known, _ := quantity.Decode[[]T](have, nil)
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
