package workload

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// CorrectionsAnnotation holds, as a JSON list of Correction, a job's pods as its operator really
// runs them. The pod sets themselves must stay as Kueue builds them, or it would stop the job after a move.
const CorrectionsAnnotation = "allot.dev/charged-pod-sets"

// Correction is a pod set's true size. It is a stored format.
type Correction struct {
	Name  kueue.PodSetReference `json:"name"`
	Count int32                 `json:"count"`
	// Spec has only what decides the pod's requests.
	Spec corev1.PodSpec `json:"spec"`
}

// Sizes returns the sizes that the pod sets themselves state.
func Sizes(podSets []kueue.PodSet) []Correction {
	resources := func(containers []corev1.Container) (result []corev1.Container) {
		for _, c := range containers {
			kept := corev1.Container{Name: c.Name, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
			result = append(result, kept)
		}
		return result
	}
	sizes := make([]Correction, len(podSets))
	for i := range podSets {
		spec := &podSets[i].Template.Spec
		sizes[i] = Correction{Name: podSets[i].Name, Count: podSets[i].Count, Spec: corev1.PodSpec{
			InitContainers:   resources(spec.InitContainers),
			Containers:       resources(spec.Containers),
			Resources:        spec.Resources,
			Overhead:         spec.Overhead,
			RuntimeClassName: spec.RuntimeClassName,
			ResourceClaims:   spec.ResourceClaims,
		}}
	}
	return sizes
}

// Encode returns the value of CorrectionsAnnotation.
func Encode(corrections []Correction) string {
	data, _ := json.Marshal(corrections) //nolint:errchkjson // nothing in these types can fail to encode
	return string(data)
}

// Charged returns the true size of each of wl's pod sets, in their order.
func Charged(wl *kueue.Workload) []Correction {
	sizes := Sizes(wl.Spec.PodSets)
	text := wl.Annotations[CorrectionsAnnotation]
	if text == "" {
		return sizes
	}
	stored, err := quantity.DecodeJSON[[]Correction]([]byte(text))
	if err != nil {
		return sizes
	}

	for i := range min(len(sizes), len(stored)) {
		if stored[i].Name == sizes[i].Name && stored[i].Count >= 0 {
			sizes[i] = stored[i]
		}
	}
	return sizes
}
