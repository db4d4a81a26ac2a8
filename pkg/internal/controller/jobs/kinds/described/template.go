package described

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"allot.dev/allot/pkg/internal/object/quantity"
)

// placeTemplate is jobs.Place for an unstructured template. It leaves alone what is already right, so fields that we do
// not know survive even within a toleration.
func placeTemplate(template map[string]any, from *corev1.PodTemplateSpec) {
	metadata, _ := template["metadata"].(map[string]any)
	hadMetadata := len(metadata) > 0
	placeMap(template, location{"metadata", "labels"}, from.Labels)
	placeMap(template, location{"metadata", "annotations"}, from.Annotations)
	placeMap(template, location{"spec", "nodeSelector"}, from.Spec.NodeSelector)
	placeList(template, location{"spec", "tolerations"}, from.Spec.Tolerations)
	placeList(template, location{"spec", "schedulingGates"}, from.Spec.SchedulingGates)
	if hadMetadata && len(metadata) == 0 {
		delete(template, "metadata")
	}
}

func placeMap(template map[string]any, at location, want map[string]string) {
	if len(want) == 0 {
		if have, _ := at.get(template).(map[string]any); len(have) > 0 {
			at.set(template, nil)
		}
		return
	}
	entries := make(map[string]any, len(want))
	for key, value := range want {
		entries[key] = value
	}
	at.set(template, entries)
}

func placeList[T corev1.Toleration | corev1.PodSchedulingGate](template map[string]any, at location, want []T) {
	have, _ := at.get(template).([]any)
	if len(want) == 0 {
		if len(have) > 0 {
			at.set(template, nil)
		}
		return
	}

	decoded, _ := quantity.Decode[[]T](have, nil)
	items := make([]any, len(want))
	for i := range want {
		same := slices.IndexFunc(decoded, func(item T) bool { return equality.Semantic.DeepEqual(item, want[i]) })
		if same < 0 {
			items[i], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&want[i]) // plain fields cannot fail
			continue
		}
		// Each is used once: two items may differ only in what we do not know.
		items[i] = have[same]
		have = slices.Delete(slices.Clone(have), same, same+1)
		decoded = slices.Delete(decoded, same, same+1)
	}
	at.set(template, items)
}
