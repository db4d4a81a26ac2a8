package rehearsal

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Translate returns what the manager would tell its engine of those of a snapshot's Workloads that wait, so that
// another engine can be told the same. The rehearsal has only their own queues, so of what it has decided only the
// reasons count that are not the engine's.
func Translate(s *snapshot.Snapshot) (map[model.WorkloadID]*model.Workload, *Rehearsal, error) {
	r, err := Load(onlyOwnQueues(s))
	if err != nil {
		return nil, nil, err
	}
	waiting := map[model.WorkloadID]*model.Workload{}
	r.sandbox.Loop.BeforeStep(func() {
		for wl := range r.Workloads.All() {
			if w := r.Engine.Workload(model.WorkloadID(wl.UID)); w != nil && w.Admission == nil {
				waiting[w.ID] = w
			}
		}
	})
	return waiting, r, r.comeToRest(reasonDelay)
}

func onlyOwnQueues(s *snapshot.Snapshot) *snapshot.Snapshot {
	localQueues, clusterQueues := sets.New[string](), sets.New[string]()
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		localQueues.Insert(string(wl.Spec.QueueName))
		clusterQueues.Insert(ClusterQueue(s, wl))
	}
	return s.Only(func(e *snapshot.Entry) bool {
		switch e.Object.(type) {
		case *kueue.LocalQueue:
			return localQueues.Has(e.GetName())
		case *kueue.ClusterQueue, *allot.QueuePolicy:
			return clusterQueues.Has(e.GetName())
		case *kueue.Cohort, *corev1.Node:
			return false
		}
		return true
	})
}
