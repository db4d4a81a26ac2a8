package list

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/queues"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// readForPositions reads the whole cluster only if an order depends on more than the namespace's own Workloads.
// It also returns the LocalQueues whose order depends on what the user may not read.
func (l *Lister) readForPositions(ctx context.Context) (*snapshot.Snapshot, sets.Set[store.Key], error) {
	s, err := l.Cluster.ReadQueued(ctx, l.Namespace)
	if err != nil {
		return nil, nil, err
	}
	uncertain := withUncertainOrder(s)
	if len(uncertain) == 0 {
		return s, nil, nil
	}

	whole, err := l.Cluster.Read(ctx, nil)
	switch {
	case apierrors.IsForbidden(err):
		return s, uncertain, nil
	case err != nil:
		return nil, nil, err
	case whole.Missing != "":
		return s, uncertain, nil
	}
	return whole, nil, nil
}

// withUncertainOrder returns the LocalQueues whose order depends on a QueuePolicy, or on the manager's configuration:
// on where it puts a job that did not get ready, or on whether it can count a job's devices.
func withUncertainOrder(s *snapshot.Snapshot) sets.Set[store.Key] {
	uncertain := sets.New[store.Key]()
	claims := func(podSet kueue.PodSet) bool { return len(podSet.Template.Spec.ResourceClaims) > 0 }
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		requeued := !workload.QueuedAt(wl, true).Equal(workload.QueuedAt(wl, false))
		local := snapshot.Get[*kueue.LocalQueue](s, wl.Namespace, string(wl.Spec.QueueName))
		byPolicy := local != nil && meta.IsStatusConditionTrue(local.Status.Conditions, queues.OrderedByPolicyCondition)
		if workload.Queued(wl) && (requeued || byPolicy || slices.ContainsFunc(wl.Spec.PodSets, claims)) {
			uncertain.Insert(localQueueOf(wl))
		}
	}
	return uncertain
}

func localQueueOf(wl *kueue.Workload) store.Key {
	return store.Key{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)}
}

// positions counts for each waiting Workload those ahead of it in its LocalQueue, or has "?" if that is uncertain.
func positions(s *snapshot.Snapshot, uncertain sets.Set[store.Key]) (map[types.UID]string, error) {
	rehearse := rehearsal.Load
	ages := func(policy *allot.QueuePolicy) bool { return policy.Spec.Ageing != nil }
	if slices.ContainsFunc(snapshot.All[*allot.QueuePolicy](s), ages) {
		rehearse = rehearsal.Decide // the engine learns the time only when it decides
	}
	r, err := rehearse(s)
	if err != nil {
		return nil, err
	}
	clusterQueues := sets.New[string]()
	for _, lq := range snapshot.All[*kueue.LocalQueue](s) {
		clusterQueues.Insert(string(lq.Spec.ClusterQueue))
	}

	localOf := map[types.UID]store.Key{}
	for wl := range r.Workloads.All() {
		localOf[wl.UID] = localQueueOf(wl)
	}
	ahead, counts := map[types.UID]string{}, map[store.Key]int{}
	for queue := range clusterQueues {
		for _, id := range r.Engine.Order(queue) {
			uid := types.UID(id)
			ahead[uid] = fmt.Sprint(counts[localOf[uid]])
			counts[localOf[uid]]++
			if uncertain.Has(localOf[uid]) {
				ahead[uid] = "?"
			}
		}
	}
	return ahead, nil
}
