package health

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	active = kueue.MultiKueueClusterActive
	// maxNamed is how many clusters a check's message names.
	maxNamed = 5
)

// Monitor watches over the workers. Only the loop's goroutine may use it.
type Monitor struct {
	cluster *store.Cluster
	workers *workers.Set
	options config.MultiKueue
	tracker *store.Tracker

	// localQueues is keyed by the name of the ClusterQueue, and running and namespaces by that of the worker.
	localQueues *store.Index[*kueue.LocalQueue]
	running     *store.Index[*kueue.Workload]
	namespaces  map[string]namespaces
}

// Setup adds the tasks that keep the Active conditions to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, set *workers.Set, options config.MultiKueue) *Monitor {
	m := &Monitor{
		cluster: cluster, workers: set, options: options, tracker: l.Tracker,
		localQueues: cluster.LocalQueues.Index(byClusterQueue),
		running:     cluster.Workloads.Index(byWorker),
		namespaces:  map[string]namespaces{},
	}
	loop.Each(l, set.Clusters, func(key store.Key) func(*loop.Turn, *kueue.MultiKueueCluster) {
		return func(t *loop.Turn, stored *kueue.MultiKueueCluster) {
			m.keepNamespaces(key.Name, stored != nil)
			m.keepCluster(t, stored)
		}
	})
	loop.Each(l, cluster.Checks, func(store.Key) func(*loop.Turn, *kueue.AdmissionCheck) { return m.keepCheck })
	return m
}

func condition(status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: active, Status: status, Reason: reason, Message: message}
}

// setActive reports whether the conditions have changed. The time of the last transition stays unless the status does.
func setActive(conditions *[]metav1.Condition, c metav1.Condition, generation int64, now time.Time) bool {
	c.ObservedGeneration = generation
	c.LastTransitionTime = metav1.NewTime(now)
	return meta.SetStatusCondition(conditions, c)
}

func (m *Monitor) keepCluster(t *loop.Turn, stored *kueue.MultiKueueCluster) {
	if stored == nil {
		return
	}
	was := meta.FindStatusCondition(stored.Status.Conditions, active)
	is, known := m.clusterCondition(stored.Name, was)
	next := stored.DeepCopy()
	if !known || !setActive(&next.Status.Conditions, is, stored.Generation, t.Now) {
		return
	}

	write := commit.Write{Lane: commit.Creations, Verb: commit.UpdateStatus, Table: m.workers.Clusters}
	write.Old, write.New = stored, next
	if was == nil || was.Status != is.Status {
		down := is.Status == metav1.ConditionFalse
		write.Notes = []commit.Note{{Warning: down, Reason: is.Reason, Message: is.Message}}
	}
	t.Write(write)
}

// clusterCondition returns what a worker's Active condition should be. That is unknown while it is being connected to.
func (m *Monitor) clusterCondition(name string, was *metav1.Condition) (_ metav1.Condition, known bool) {
	if !m.options.Enabled {
		return condition(metav1.ConditionFalse, connectionFailed, gateOff), true
	}
	w := m.workers.Get(name)
	if w == nil {
		return metav1.Condition{}, false
	}
	switch state, cause := w.State(); state {
	case workers.Connecting:
		return metav1.Condition{}, false
	case workers.Unreachable:
		reason, message := Explain(cause)
		return condition(metav1.ConditionFalse, reason, message), true
	}

	message := "Connected"
	missing, settled := MissingKinds(w)
	if !settled && was != nil && was.Status == metav1.ConditionTrue {
		return metav1.Condition{}, false
	}
	if settled && len(missing) > 0 {
		var kinds []string
		for _, lack := range missing {
			kinds = append(kinds, fmt.Sprintf("%s (%s)", lack.Kind, lack.Why))
		}
		message += ", but takes no " + strings.Join(kinds, ", ")
	}
	return condition(metav1.ConditionTrue, active, message), true
}

// LostAt returns when a worker that is not connected counts as lost. That is unknown until its outage is stored.
func (m *Monitor) LostAt(name string) (_ time.Time, known bool) {
	cluster := m.workers.Clusters.Get(store.Key{Name: name})
	if cluster == nil {
		return time.Time{}, false
	}
	stored := meta.FindStatusCondition(cluster.Status.Conditions, active)
	if stored == nil || stored.Status != metav1.ConditionFalse {
		return time.Time{}, false
	}
	return stored.LastTransitionTime.Add(m.options.WorkerLostTimeout), true
}

func (m *Monitor) keepCheck(t *loop.Turn, stored *kueue.AdmissionCheck) {
	if stored == nil || stored.Spec.ControllerName != kueue.MultiKueueControllerName {
		return
	}
	if !m.workers.Configs.Listed() || !m.workers.Clusters.Listed() {
		return
	}
	next := stored.DeepCopy()
	if setActive(&next.Status.Conditions, m.checkCondition(stored), stored.Generation, t.Now) {
		write := commit.Write{Lane: commit.Creations, Verb: commit.UpdateStatus, Table: m.cluster.Checks}
		write.Old, write.New = stored, next
		t.Write(write)
	}
}

const gateOff = "the manager's feature gate MultiKueue is off"

func (m *Monitor) checkCondition(check *kueue.AdmissionCheck) metav1.Condition {
	const badConfig = "BadConfig"
	name, named := ConfigName(check)
	workerList := m.workers.Configs.Spec(store.Key{Name: name})
	switch {
	case !m.options.Enabled:
		return condition(metav1.ConditionFalse, badConfig, gateOff)
	case !named:
		return condition(metav1.ConditionFalse, badConfig,
			"spec.parameters must name a MultiKueueConfig of the apiGroup "+kueue.GroupVersion.Group)
	case workerList == nil:
		return condition(metav1.ConditionFalse, badConfig,
			fmt.Sprintf("MultiKueueConfig %q does not exist; create it", name))
	}

	var unusable []string
	for _, name := range workerList.Spec.Clusters {
		if why := m.whyUnusable(name); why != "" {
			unusable = append(unusable, fmt.Sprintf("%s (%s)", name, why))
		}
	}
	all := len(workerList.Spec.Clusters)
	if len(unusable) == 0 {
		return condition(metav1.ConditionTrue, active, "Every cluster is connected")
	}
	message := fmt.Sprintf("%d of %d clusters are connected, and not %s", all-len(unusable), all, firstFew(unusable))
	if len(unusable) == all {
		return condition(metav1.ConditionFalse, "NoUsableClusters", "No cluster is connected: "+firstFew(unusable))
	}
	return condition(metav1.ConditionTrue, "SomeActiveClusters", message)
}

// whyUnusable returns "" for a cluster that is stored as active.
func (m *Monitor) whyUnusable(name string) string {
	cluster := m.workers.Clusters.Get(store.Key{Name: name})
	if cluster == nil {
		return "no such MultiKueueCluster"
	}
	switch stored := meta.FindStatusCondition(cluster.Status.Conditions, active); {
	case stored == nil:
		return "connecting"
	case stored.Status != metav1.ConditionTrue:
		return stored.Reason
	}
	return ""
}

func firstFew(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
}

// ConfigName returns the MultiKueueConfig that a check's parameters name, if they name one.
func ConfigName(check *kueue.AdmissionCheck) (name string, named bool) {
	ref := check.Spec.Parameters
	if ref == nil || ref.APIGroup != kueue.GroupVersion.Group || ref.Kind != "MultiKueueConfig" {
		return "", false
	}
	return ref.Name, true
}
