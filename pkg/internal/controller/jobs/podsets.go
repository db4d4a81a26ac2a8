package jobs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// Stored returns pod sets as a Workload stores them.
func (r *Registry) Stored(podSets []kueue.PodSet) []kueue.PodSet {
	podSets = slices.Clone(podSets)
	for i := range podSets {
		spec := &podSets[i].Template.Spec
		spec.InitContainers, spec.Containers = withDistinctEnv(spec.InitContainers), withDistinctEnv(spec.Containers)
		if request, err := topologyRequest(&podSets[i].Template); err == nil {
			podSets[i].TopologyRequest = request
		}
		if !r.options.PartialAdmission {
			podSets[i].MinCount = nil
		}
	}
	return podSets
}

// withDistinctEnv keeps, of each variable, the last definition in the place of the first.
// Kueue's schema allows a name only once, and it stops a job whose Workload differs from what it would build.
func withDistinctEnv(containers []corev1.Container) []corev1.Container {
	result := containers
	for i := range containers {
		env := containers[i].Env
		if len(env) < 2 {
			continue
		}
		places, distinct := make(map[string]int, len(env)), make([]corev1.EnvVar, 0, len(env))
		for _, variable := range env {
			if at, seen := places[variable.Name]; seen {
				distinct[at] = variable
			} else {
				places[variable.Name], distinct = len(distinct), append(distinct, variable)
			}
		}
		if len(distinct) < len(env) {
			result = slices.Clone(result)
			result[i].Env = distinct
		}
	}
	return result
}
