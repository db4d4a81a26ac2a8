// Package queues tells the engine about what administrators set up, and reports its status back:
// ClusterQueues, LocalQueues, Cohorts, flavors, checks and namespaces.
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
	l.OnStep(c.stepped)

	// The leader keeps the history of usage in the status, which a follower must therefore read.
	localQueue := func(key store.Key) *kueue.LocalQueue {
		if !l.Deciding() {
			return c.LocalQueues.Get(key)
		}
		return c.LocalQueues.Spec(key)
	}
	feed(l, c.Namespaces, c.Namespaces.Spec, translate.Namespace, byName[model.DeleteNamespace])
	feed(l, c.Flavors, c.Flavors.Spec, translate.Flavor, byName[model.DeleteFlavor])
	feed(l, c.Checks, c.Checks.Get, translate.Check, byName[model.DeleteCheck])
	feed(l, c.Cohorts, c.Cohorts.Spec, translate.Cohort, byName[model.DeleteCohort])
	feed(l, c.ClusterQueues, c.ClusterQueues.Spec, translate.ClusterQueue, byName[model.DeleteClusterQueue])
	feed(l, c.LocalQueues, localQueue, translate.LocalQueue, func(key store.Key) model.Event { return model.DeleteLocalQueue(key) })

	report(l, c.ClusterQueues, c.clusterQueueChanged, c.clusterQueueStatus)
	report(l, c.LocalQueues, c.localQueueChanged, c.localQueueStatus)
	report(l, c.Cohorts, c.cohortChanged, c.cohortStatus)

	protect(l, c.ClusterQueues, c.holdsQuota)
	protect(l, c.Flavors, c.ClusterQueues.Index(flavorsOf).Has)
	protect(l, c.Checks, c.ClusterQueues.Index(func(cq *kueue.ClusterQueue) []string { return translate.ClusterQueue(cq).Checks }).Has)
	protect(l, c.Topologies, c.Flavors.Index(topologyOf).Has)

	loop.Each(l, c.Namespaces, c.labelNamespace)
}

func (c *controller) stepped(_ time.Time, output *model.Output) {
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

// feed keeps the engine's copy of each object current.
func feed[T object, E model.Event](l *loop.Loop, table *store.Table[T], read func(store.Key) T, set func(T) E, deleted func(store.Key) model.Event) {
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

func byName[E interface {
	~string
	model.Event
}](key store.Key) model.Event {
	return E(key.Name)
}
