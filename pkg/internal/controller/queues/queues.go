package queues

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

type controller struct {
	*store.Cluster
	engine *engine.Engine
	jobs   config.Jobs
	// Each is raised when the engine's status of such an object may have changed.
	clusterQueueChanged, localQueueChanged, cohortChanged *store.Signals[store.Key]
}

// Setup adds the controllers to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, jobs config.Jobs) {
	c := &controller{
		Cluster: cluster, engine: l.Engine, jobs: jobs,
		clusterQueueChanged: store.NewSignals[store.Key](l.Tracker),
		localQueueChanged:   store.NewSignals[store.Key](l.Tracker),
		cohortChanged:       store.NewSignals[store.Key](l.Tracker),
	}
	l.OnStep(c.wakeStatusTasks)

	// The leader keeps the history of usage in the status, which a follower must therefore read.
	localQueue := func(key store.Key) *kueue.LocalQueue {
		if !l.Deciding() {
			return c.LocalQueues.Get(key)
		}
		return c.LocalQueues.Spec(key)
	}
	keepInEngine(l, c.Namespaces, c.Namespaces.Spec, translate.Namespace, byName[model.DeleteNamespace])
	keepInEngine(l, c.Flavors, c.Flavors.Spec, translate.Flavor, byName[model.DeleteFlavor])
	keepInEngine(l, c.Checks, c.Checks.Get, translate.Check, byName[model.DeleteCheck])
	keepInEngine(l, c.Cohorts, c.Cohorts.Spec, translate.Cohort, byName[model.DeleteCohort])
	keepInEngine(l, c.ClusterQueues, c.ClusterQueues.Spec, translate.ClusterQueue, byName[model.DeleteClusterQueue])
	keepInEngine(l, c.LocalQueues, localQueue, translate.LocalQueue, func(key store.Key) model.Event {
		return model.DeleteLocalQueue(key)
	})

	keepStatus(l, c.ClusterQueues, c.clusterQueueChanged, c.clusterQueueStatus)
	keepStatus(l, c.LocalQueues, c.localQueueChanged, c.localQueueStatus)
	keepStatus(l, c.Cohorts, c.cohortChanged, c.cohortStatus)

	keepFinalizer(l, c.ClusterQueues, c.holdsQuota)
	keepFinalizer(l, c.Flavors, c.ClusterQueues.Index(flavorsOf).Has)
	keepFinalizer(l, c.Checks, c.ClusterQueues.Index(checksOf).Has)
	keepFinalizer(l, c.Topologies, c.Flavors.Index(topologyOf).Has)

	loop.Each(l, c.Namespaces, c.labelNamespace)
}

func (c *controller) wakeStatusTasks(_ time.Time, output *model.Output) {
	for _, name := range output.ClusterQueues {
		c.clusterQueueChanged.Raise(store.Key{Name: name})
	}
	for _, id := range output.LocalQueues {
		c.localQueueChanged.Raise(store.Key(id))
	}
	for _, name := range output.Cohorts {
		c.cohortChanged.Raise(store.Key{Name: name})
	}
}

// object is a pointer to an API object, which may be nil.
type object interface {
	comparable
	client.Object
}

// keepInEngine keeps the engine's copy of each object current. Most kinds are read by their spec alone,
// so that our own writes of their status do not come back as changes.
func keepInEngine[T object, E model.Event](
	l *loop.Loop, table *store.Table[T], read func(store.Key) T, set func(T) E, deleted func(store.Key) model.Event,
) {
	table.OnNew(l.Spawner(table.Resource().Kind.Kind, func(key store.Key) loop.Task {
		return func(t *loop.Turn) bool {
			var none T
			obj := read(key)
			if obj == none {
				t.Apply(deleted(key))
				return false
			}
			t.Apply(set(obj))
			return true
		}
	}).Ensure)
}

// byName returns the event that deletes a cluster-wide object.
func byName[E interface {
	~string
	model.Event
}](key store.Key) model.Event {
	return E(key.Name)
}
