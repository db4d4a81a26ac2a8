package translate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Environment is what decides a pod's needs besides its template. The zero value adds nothing.
type Environment struct {
	Resources config.Resources
	// LimitRanges are those of the pod's namespace, by name.
	LimitRanges []*corev1.LimitRange
	// RuntimeClass returns one, or nil. If it is not set, a pod's class is not looked at.
	RuntimeClass func(name string) *nodev1.RuntimeClass
	// DeviceClasses, if set, returns the classes that offer an extended resource, by name.
	DeviceClasses func(corev1.ResourceName) []*resourcev1.DeviceClass
	// ClaimTemplate returns one of the namespace's, or nil. If it is not set, claims are not looked at.
	ClaimTemplate func(name string) *resourcev1.ResourceClaimTemplate
}

// Made returns the environment of pods that exist. The API server has filled those in for good,
// whatever has become of the LimitRanges and RuntimeClasses since.
func (e *Environment) Made() *Environment {
	made := *e
	made.LimitRanges = nil
	made.RuntimeClass = nil
	made.Resources.PodLevelDropped = false
	return &made
}

// For returns the environment of wl's pod sets, which are templates or copies of pods.
func (e *Environment) For(wl *kueue.Workload) *Environment {
	if workload.OfPods(wl) {
		return e.Made()
	}
	return e
}

// Needs returns the requests and the constraints on nodes of the pod that the API server makes of a template.
// The error is a ClaimError, or says why the server would refuse the pod. The needs are then a best guess.
func (e *Environment) Needs(template *corev1.PodSpec) (model.PodSet, error) {
	pod, refusal := e.create(template)
	needs := model.PodSet{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		needs.Affinity = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}

	total := podresources.PodRequests(pod, podresources.PodResourcesOptions{})
	delete(total, corev1.ResourcePods)
	charged := e.chargeExtended(e.transform(total))
	uncounted := e.chargeClaims(template.ResourceClaims, charged)
	delete(charged, corev1.ResourcePods)

	needs.Requests = Amounts(charged)
	if footprint := Amounts(total); !slices.Equal(footprint, needs.Requests) {
		needs.Footprint = footprint
	}
	return needs, cmp.Or(uncounted, refusal)
}

// Requests returns what one pod is charged, sorted by resource, and the error of Needs.
func (e *Environment) Requests(template *corev1.PodSpec) ([]model.Request, error) {
	needs, err := e.Needs(template)
	return needs.Requests, err
}

// transform returns the requests without the excluded ones, and transformed. Each transformation reads the
// original requests, so they do not chain, and a resource that is excluded from quota still multiplies.
func (e *Environment) transform(requests corev1.ResourceList) corev1.ResourceList {
	excluded := func(name corev1.ResourceName) bool {
		return slices.ContainsFunc(e.Resources.ExcludePrefixes, func(prefix string) bool {
			return strings.HasPrefix(string(name), prefix)
		})
	}
	result := maps.Clone(requests)
	maps.DeleteFunc(result, func(name corev1.ResourceName, _ resource.Quantity) bool { return excluded(name) })

	outputs := corev1.ResourceList{}
	for _, t := range e.Resources.Transformations {
		input, present := requests[t.Input]
		if !present || excluded(t.Input) {
			continue
		}
		if multiplier, present := requests[t.MultiplyBy]; present {
			input = product(input, multiplier)
		}
		for name, factor := range t.Outputs {
			addTo(outputs, name, product(input, factor))
		}
		if t.Replace {
			delete(result, t.Input)
		}
	}

	// A negative factor can cancel other outputs, but never lowers what the pod requests itself.
	for name, amount := range outputs {
		if amount.Sign() < 0 {
			amount = resource.Quantity{}
		}
		addTo(result, name, amount)
	}
	return result
}
