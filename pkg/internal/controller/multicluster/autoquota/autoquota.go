package autoquota

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/health"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// Condition is on every ClusterQueue that sends jobs to workers.
	Condition = "MultiKueueManagerQuotaAutomation"

	automated    = "QuotaAutomated"
	notRequested = "NotRequested"
	unsupported  = "UnsupportedConfiguration"

	// fallDelay is how long a sum must stay lower before it is written. A worker's queue that is deleted and made
	// again, or a LocalQueue that is seen before its ClusterQueue, then changes nothing.
	fallDelay = 5 * time.Second
	// maxMessage bounds a message that may name many workers and flavors.
	maxMessage = 2000
)

type controller struct {
	queues  *store.Table[*kueue.ClusterQueue]
	workers *workers.Set
	monitor *health.Monitor
	options config.MultiKueue
}

// Setup adds a task for each ClusterQueue to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, set *workers.Set, monitor *health.Monitor, options config.MultiKueue) {
	c := &controller{queues: cluster.ClusterQueues, workers: set, monitor: monitor, options: options}
	c.queues.OnNew(l.Spawner("Quota automation", func(key store.Key) loop.Task {
		return (&task{controller: c, key: key}).run
	}).Ensure)
}

type task struct {
	*controller
	key store.Key
	// lowerSince is when the sum fell below the stored quota, or zero.
	lowerSince time.Time
}

func (k *task) run(t *loop.Turn) (alive bool) {
	// Only the spec is read: the status of a busy queue is written twice a second.
	queue := k.queues.Spec(k.key)
	if queue == nil {
		return false
	}
	if queue.DeletionTimestamp != nil || !k.workers.Configs.Listed() || !k.workers.Clusters.Listed() {
		return true
	}

	workerList, dispatches := k.monitor.ConfigOf(queue)
	switch {
	case !dispatches:
		k.report(t, queue, nil)
	case workerList == nil:
		k.report(t, queue, off(unsupported, "The queue's AdmissionCheck has no MultiKueueConfig"))
	case ptr.Deref(workerList.Spec.QuotaManagement, "") != kueue.QuotaManagementAutomated:
		k.report(t, queue, off(notRequested, "The quota is set by hand"))
	case !k.options.AutomateQuota || !k.options.Enabled:
		k.report(t, queue, off(unsupported, "The feature gate MultiKueue or MultiKueueManagerQuotaAutomation is off"))
	default:
		k.follow(t, queue, workerList.Spec.Clusters)
		return true
	}
	k.lowerSince = time.Time{}
	return true
}

func off(reason, message string) *metav1.Condition {
	return &metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func (k *task) follow(t *loop.Turn, queue *kueue.ClusterQueue, clusters []string) {
	s, complete := k.gather(t, queue, clusters)
	wanted := s.quotas(queue.Spec.ResourceGroups)
	raised := atLeast(wanted, queue.Spec.ResourceGroups)
	if !complete || equality.Semantic.DeepEqual(raised, wanted) {
		k.lowerSince = time.Time{}
		wanted = raised
	} else {
		k.lowerSince = cmp.Or(k.lowerSince, t.Now)
		if !t.Reached(k.lowerSince.Add(fallDelay)) {
			wanted = raised
		}
	}

	if !equality.Semantic.DeepEqual(wanted, queue.Spec.ResourceGroups) {
		k.queues.Get(k.key) // so that the write is made anew for each later version
		note := commit.Note{Reason: automated, Message: "Set the nominal quota to " + spell(wanted)}
		change := func(next *kueue.ClusterQueue) { next.Spec.ResourceGroups = wanted }
		refusal := t.Write(commit.Edit(commit.Creations, k.queues, queue, change, note))
		if refusal != nil && !t.Reached(refusal.Until) {
			k.report(t, queue, off(unsupported, "The quota cannot be written: "+refusal.String()))
		}
		return
	}

	// While a worker has yet to be read, as after a restart, what was said of it last is the best that is known.
	if complete || !meta.IsStatusConditionTrue(queue.Status.Conditions, Condition) {
		message := s.describe(queue.Spec.ResourceGroups)
		k.report(t, queue, &metav1.Condition{Status: metav1.ConditionTrue, Reason: automated, Message: message})
	}
}

// gather returns what the workers offer a queue. It is not complete while one that counts has yet to be read.
func (k *task) gather(t *loop.Turn, queue *kueue.ClusterQueue, clusters []string) (s *supply, complete bool) {
	s, complete = &supply{}, true
	locals := k.monitor.LocalQueuesOf(queue.Name)
	for _, name := range clusters {
		w := k.workers.Get(name)
		switch {
		case k.workers.Clusters.Spec(store.Key{Name: name}) == nil:
			s.leaveOut(name, "does not exist")
		case k.lost(t, name):
			s.leaveOut(name, "is lost")
		case w == nil:
			complete = false
		case w.ClusterQueues.Listed() && w.LocalQueues.Listed():
			s.add(name, health.QueuesBehind(w, locals))
		case health.HidesQueues(w):
			s.leaveOut(name, "does not let the manager read its queues")
		default:
			complete = false
		}
	}
	return s, complete
}

// lost goes by the stored condition alone, as the requeueing of the worker's jobs does.
func (k *task) lost(t *loop.Turn, name string) bool {
	at, down := k.monitor.LostAt(name)
	return down && t.Reached(at)
}

// report keeps the queue's Condition, or removes it if given nil.
func (k *task) report(t *loop.Turn, queue *kueue.ClusterQueue, condition *metav1.Condition) {
	next := queue.DeepCopy()
	var changed bool
	if condition == nil {
		changed = meta.RemoveStatusCondition(&next.Status.Conditions, Condition)
	} else {
		condition.Type = Condition
		condition.Message = spelling.Clip(condition.Message, maxMessage)
		condition.ObservedGeneration = queue.Generation
		condition.LastTransitionTime = metav1.NewTime(t.Now)
		changed = meta.SetStatusCondition(&next.Status.Conditions, *condition)
	}
	if changed {
		k.queues.Get(k.key) // so that the write is made anew for each later version
		t.Write(commit.Write{Lane: commit.Statuses, Verb: commit.UpdateStatus, Table: k.queues, Old: queue, New: next})
	}
}
