package jobs

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/config"
	"allot.dev/allot/pkg/internal/loop"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

// Registry runs the life cycle for the kinds that are added to it.
type Registry struct {
	cluster *store.Cluster
	loop    *loop.Loop
	options config.Jobs
	kinds   map[schema.GroupKind]*registered
	// globalDefaults lists the default PriorityClasses under the empty value.
	globalDefaults *store.Index[*schedulingv1.PriorityClass]
}

type registered struct {
	Kind
	table store.Objects
}

// NewRegistry returns a registry without kinds.
func NewRegistry(l *loop.Loop, cluster *store.Cluster, options config.Jobs) *Registry {
	return &Registry{
		cluster: cluster, loop: l, options: options, kinds: map[schema.GroupKind]*registered{},
		globalDefaults: cluster.PriorityClasses.Index(func(class *schedulingv1.PriorityClass) []string {
			if class.GlobalDefault {
				return []string{""}
			}
			return nil
		}),
	}
}

// Add starts managing a kind's jobs.
func (r *Registry) Add(kind Kind) {
	k := &registered{Kind: kind, table: kind.Table(r.loop.Tracker)}
	name := k.table.Resource().Kind
	r.kinds[name.GroupKind()] = k
	r.loop.Watch(k.table)
	k.table.OnNew(r.loop.Spawner(name.Kind, func(key store.Key) loop.Task {
		var sighting sighting
		return func(t *loop.Turn) bool {
			obj, exists := k.table.Lookup(key)
			if exists {
				(&life{Registry: r, Turn: t, kind: k, job: k.Job(obj), sighting: &sighting}).advance()
			}
			return exists
		}
	}).Ensure)
}

// ownerOf returns wl's controlling owner, and its kind if that is one of ours.
func (r *Registry) ownerOf(wl *kueue.Workload) (*metav1.OwnerReference, *registered) {
	owner := metav1.GetControllerOfNoCopy(wl)
	if owner == nil {
		return nil, nil
	}
	return owner, r.kinds[schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()]
}

// workloadOf returns the job's Workload, or nil, and any others that the job owns.
// They are found by owner, never by name: a name proves nothing, and another manager may have chosen it.
func (r *Registry) workloadOf(job metav1.Object) (chosen *kueue.Workload, others []*kueue.Workload) {
	rank := func(wl *kueue.Workload) int {
		switch {
		case wl.DeletionTimestamp == nil && workload.HoldsQuota(wl):
			return 3
		case workload.HoldsQuota(wl):
			return 2
		case wl.DeletionTimestamp == nil:
			return 1
		}
		return 0
	}
	for _, wl := range r.cluster.WorkloadsByOwner.List(string(job.GetUID())) {
		if wl.Namespace != job.GetNamespace() {
			continue
		}
		if chosen == nil || rank(wl) > rank(chosen) {
			chosen, wl = wl, chosen
		}
		if wl != nil {
			others = append(others, wl)
		}
	}
	return chosen, others
}

// PodsGone reports whether every pod that was started under the named Workload has ended or is past
// its grace period. A job's own count leaves out pods that are terminating, and they still hold nodes.
func (r *Registry) PodsGone(t *loop.Turn, wl store.Key) bool {
	gone := func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && t.Reached(pod.DeletionTimestamp.Time)
	}
	for _, pod := range r.cluster.PodsByWorkload.List(wl.String()) {
		if !gone(pod) {
			return false
		}
	}
	return true
}
