package rehearsal

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/workload"
)

// endPods removes the pods of a Workload that has been told to stop, as jobs are taken to do so at once.
func (st *stage) endPods(wl *kueue.Workload) {
	if !workload.HoldsQuota(wl) || !workload.Stopping(wl) {
		return
	}
	for _, pod := range slices.Clone(st.Cluster.PodsByWorkload.List(workload.Chain(wl).String())) {
		st.observe(st.Cluster.Pods, pod.DeepCopy(), true)
	}
}

// endStopping removes the pods that were on their way out when the snapshot was taken.
func (st *stage) endStopping() {
	for wl := range st.Cluster.Workloads.All() {
		st.endPods(wl)
	}
	st.pods = nil
	for pod := range st.Cluster.Pods.All() {
		if pod.DeletionTimestamp == nil {
			st.pods = append(st.pods, pod)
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

// podsNow returns those that the played API server still has.
func (st *stage) podsNow() snapshot.Pods {
	pods := snapshot.Pods{}
	for pod := range st.Cluster.Pods.All() {
		pod = pod.DeepCopy()
		pod.ResourceVersion = "1" // the next rehearsal counts from the start again
		pods.Add(pod)
	}
	return pods
}
