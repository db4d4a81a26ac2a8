package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// These follow a job's way: from a ClusterQueue here, through LocalQueues of the same name, to the workers' queues.

// ConfigOf reports whether a ClusterQueue has a check that sends jobs to workers, and returns its config, or nil.
func (m *Monitor) ConfigOf(queue *kueue.ClusterQueue) (_ *kueue.MultiKueueConfig, dispatches bool) {
	if queue.Spec.AdmissionChecksStrategy == nil {
		return nil, false
	}
	for _, rule := range queue.Spec.AdmissionChecksStrategy.AdmissionChecks {
		check := m.cluster.Checks.Spec(store.Key{Name: string(rule.Name)})
		if check != nil && check.Spec.ControllerName == kueue.MultiKueueControllerName {
			name, _ := ConfigName(check)
			return m.workers.Configs.Spec(store.Key{Name: name}), true
		}
	}
	return nil, false
}

// LocalQueuesOf returns the keys of the LocalQueues that lead to a ClusterQueue here. The slice must not be kept.
func (m *Monitor) LocalQueuesOf(clusterQueue string) []store.Key {
	return m.localQueues.Keys(clusterQueue)
}

// Namesake returns the key of the LocalQueue on a worker that takes the jobs of one here.
func Namesake(w *workers.Worker, local store.Key) store.Key {
	return store.Key{Namespace: local.Namespace, Name: w.LocalName(local.Name)}
}

// QueuesBehind returns the worker's ClusterQueues that take the jobs of some LocalQueues here, each once.
func QueuesBehind(w *workers.Worker, locals []store.Key) (queues []*kueue.ClusterQueue) {
	for _, local := range locals {
		namesake := w.LocalQueues.Spec(Namesake(w, local))
		if namesake == nil {
			continue
		}
		queue := w.ClusterQueues.Spec(store.Key{Name: string(namesake.Spec.ClusterQueue)})
		if queue != nil && !slices.Contains(queues, queue) {
			queues = append(queues, queue)
		}
	}
	return queues
}

// RunningOn returns the keys of the Workloads whose jobs a worker runs. The slice must not be kept.
func (m *Monitor) RunningOn(name string) []store.Key { return m.running.Keys(name) }

func byClusterQueue(local *kueue.LocalQueue) []string {
	return []string{string(local.Spec.ClusterQueue)}
}

func byWorker(wl *kueue.Workload) []string {
	if wl.Status.ClusterName == nil || workload.True(wl, kueue.WorkloadFinished) != nil {
		return nil
	}
	return []string{*wl.Status.ClusterName}
}

// namespaces are the names of those that a worker has.
type namespaces struct {
	worker *workers.Worker
	table  *store.Table[*corev1.Namespace]
}

// keepNamespaces has the namespaces of a cluster's worker watched, for as long as there is one.
func (m *Monitor) keepNamespaces(name string, exists bool) {
	w := m.workers.Get(name)
	watched, has := m.namespaces[name]
	if has && (!exists || watched.worker != w) {
		watched.worker.Unwatch(watched.table)
		delete(m.namespaces, name)
	}
	if !exists || w == nil || watched.worker == w {
		return
	}
	table := store.NewTable[*corev1.Namespace](m.tracker, store.Resource{
		Kind: corev1.SchemeGroupVersion.WithKind("Namespace"), Plural: "namespaces", Strip: keepName,
	})
	w.Watch(table)
	m.namespaces[name] = namespaces{w, table}
}

func keepName(obj client.Object) {
	if ns, ok := obj.(*corev1.Namespace); ok {
		*ns = corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns.Name, ResourceVersion: ns.ResourceVersion}}
	}
}

// LacksNamespace reports whether a worker is known not to have a namespace. The manager may lack the right to know.
func (m *Monitor) LacksNamespace(worker, namespace string) bool {
	watched, has := m.namespaces[worker]
	return has && watched.table.Listed() && watched.table.Get(store.Key{Name: namespace}) == nil
}
