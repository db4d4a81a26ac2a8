package topology

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

const (
	workerIndex    = "leaderworkerset.sigs.k8s.io/worker-index"
	jobSetReplicas = "jobset.sigs.k8s.io/replicatedjob-replicas"
)

// The labels by which operators number a pod within its group, and its group within the pod set.
// The first that a pod has counts.
var (
	indexLabels = []string{
		kueue.PodGroupPodIndexLabel, "ray.io/replica-host-index", "training.kubeflow.org/replica-index", workerIndex,
		batchv1.JobCompletionIndexAnnotation, appsv1.PodIndexLabel,
	}
	groupLabels = []string{"jobset.sigs.k8s.io/job-index", "ray.io/worker-group-replica-index"}
)

// ranks returns each pod's place in its pod set, or a negative number if it has none.
// That is its index within its group, after the pods of all the groups before.
func ranks(wl *kueue.Workload, podSet *model.PodSet, pods []*corev1.Pod) []int64 {
	at := slices.IndexFunc(wl.Spec.PodSets, func(p kueue.PodSet) bool { return string(p.Name) == podSet.Name })
	stored := wl.Spec.PodSets[at]
	request := ptr.Deref(stored.TopologyRequest, kueue.PodSetTopologyRequest{})

	ranks, groups := make([]int64, len(pods)), make([]int64, len(pods))
	var size, groupCount int64
	for i, pod := range pods {
		label, index := number(pod.Labels, request.PodIndexLabel, indexLabels)
		offset, _ := strconv.ParseInt(pod.Annotations[kueue.PodIndexOffsetAnnotation], 10, 32)
		if label == workerIndex && len(wl.Spec.PodSets) > 1 && index > 0 {
			offset = 1 // the leader is 0, and has a pod set of its own
		}
		ranks[i] = index - offset
		size = max(size, index+1)

		_, groups[i] = number(pod.Labels, request.SubGroupIndexLabel, groupLabels)
		groupCount, _ = strconv.ParseInt(pod.Labels[jobSetReplicas], 10, 32)
		if label == "" && groups[i] >= 0 { // a group of one
			ranks[i] = 0
			size = max(size, 1)
		}
	}

	// KubeRay does not say how large a group is, but one that is to stay together is a slice.
	groupCount = cmp.Or(int64(ptr.Deref(request.SubGroupCount, 0)), groupCount)
	if groupCount > 0 {
		size = int64(stored.Count) / groupCount
	} else if t := podSet.Topology; t != nil && len(t.Slices) > 0 {
		size = max(size, int64(t.Slices[0].Size))
	}

	for i := range ranks {
		if ranks[i] >= 0 {
			ranks[i] += max(0, groups[i]) * size
		}
	}
	return ranks
}

// number returns the label that the Workload names, or else the first of the usual ones, and its value.
// Without one, it returns "" and -1.
func number(labels map[string]string, named *string, usual []string) (string, int64) {
	// Every plain pod's Workload names the first of the usual labels, whichever its pods have.
	if named != nil && *named != kueue.PodGroupPodIndexLabel {
		usual = []string{*named}
	}
	for _, label := range usual {
		if n, err := strconv.ParseInt(labels[label], 10, 32); err == nil && n >= 0 {
			return label, n
		}
	}
	return "", -1
}
