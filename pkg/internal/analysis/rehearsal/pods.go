package rehearsal

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/workload"
)

// endPods removes the pods of a Workload that has been told to stop, as jobs are taken to do so at once.
func (sb *sandbox) endPods(wl *kueue.Workload) {
	if !workload.HoldsQuota(wl) || !workload.Stopping(wl) {
		return
	}
	for _, pod := range slices.Clone(sb.Cluster.PodsByWorkload.List(workload.Chain(wl).String())) {
		sb.observe(sb.Cluster.Pods, pod.DeepCopy(), true)
	}
}

// endStopping removes the pods that were on their way out when the snapshot was taken.
func (sb *sandbox) endStopping() {
	for wl := range sb.Cluster.Workloads.All() {
		sb.endPods(wl)
	}
	sb.pods = nil
	for pod := range sb.Cluster.Pods.All() {
		if pod.DeletionTimestamp == nil {
			sb.pods = append(sb.pods, pod)
		}
	}
}

func flatten(pods snapshot.Pods) (all []client.Object) {
	for _, chain := range pods {
		for _, pod := range chain {
			all = append(all, pod)
		}
	}
	slices.SortFunc(all, func(a, b client.Object) int {
		return slices.Compare([]string{a.GetNamespace(), a.GetName()}, []string{b.GetNamespace(), b.GetName()})
	})
	return all
}

// podsNow returns those that the sandbox's API server still has.
func (sb *sandbox) podsNow() snapshot.Pods {
	pods := snapshot.Pods{}
	for pod := range sb.Cluster.Pods.All() {
		pod = pod.DeepCopy()
		pod.ResourceVersion = "1" // the next rehearsal counts from the start again
		pods.Add(pod)
	}
	return pods
}
