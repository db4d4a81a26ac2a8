package jobs

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// StoredPodSets returns a job's pod sets as a Workload stores them.
func (r *Registry) StoredPodSets(podSets []kueue.PodSet) []kueue.PodSet {
	podSets = slices.Clone(podSets)
	for i := range podSets {
		spec := &podSets[i].Template.Spec
		spec.InitContainers = withDistinctEnv(spec.InitContainers)
		spec.Containers = withDistinctEnv(spec.Containers)
		if request, err := topologyRequest(&podSets[i].Template); err == nil {
			podSets[i].TopologyRequest = withRanks(request, podSets[i].TopologyRequest)
		}
		if !r.options.PartialAdmission {
			podSets[i].MinCount = nil
		}
	}
	return podSets
}

// withRanks adds to a topology request the labels by which a kind numbers its pods. Either argument may be nil.
// Allot knows those labels itself, but a Kueue that is sent the Workload, or takes it over, does not.
func withRanks(request, ranks *kueue.PodSetTopologyRequest) *kueue.PodSetTopologyRequest {
	if request == nil || ranks == nil {
		return cmp.Or(request, ranks)
	}
	request.PodIndexLabel = cmp.Or(request.PodIndexLabel, ranks.PodIndexLabel)
	request.SubGroupIndexLabel = ranks.SubGroupIndexLabel
	request.SubGroupCount = ranks.SubGroupCount
	return request
}

// RankedBy returns the TopologyRequest of a pod set whose pods are numbered by a label.
func RankedBy(label string) *kueue.PodSetTopologyRequest {
	return &kueue.PodSetTopologyRequest{PodIndexLabel: &label}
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
		positions := make(map[string]int, len(env))
		distinct := make([]corev1.EnvVar, 0, len(env))
		for _, variable := range env {
			if at, seen := positions[variable.Name]; seen {
				distinct[at] = variable
				continue
			}
			positions[variable.Name] = len(distinct)
			distinct = append(distinct, variable)
		}
		if len(distinct) < len(env) {
			result = slices.Clone(result) // the containers are the stored job's
			result[i].Env = distinct
		}
	}
	return result
}

// chargedSizes returns the job's pod sets as they are charged.
func chargedSizes(job Job) []workload.Correction {
	if charged := job.Charged(); charged != nil {
		return workload.Sizes(charged)
	}
	return workload.Sizes(job.PodSets())
}

func podSetNamed(podSets []kueue.PodSet, name string) *kueue.PodSet {
	at := slices.IndexFunc(podSets, func(p kueue.PodSet) bool { return string(p.Name) == name })
	if at < 0 {
		return nil
	}
	return &podSets[at]
}
