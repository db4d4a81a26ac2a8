package workloads

import (
	"container/list"

	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/policies"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// controller is what the tasks of all Workloads share.
type controller struct {
	*store.Cluster
	engine  *engine.Engine
	jobs    *jobs.Registry
	meter   *policies.Meter
	options config.Options
	// recorder is nil unless a history is kept.
	recorder Recorder
	// dispatcher is nil unless jobs may be sent to worker clusters.
	dispatcher Dispatcher

	records map[model.WorkloadID]*record
	// decided is raised when a record's decisions or reason change.
	decided *store.Signals[model.WorkloadID]
	// unstored holds an unstoredDecision for each admission and claim that is not stored yet, oldest first.
	unstored list.List
	// claimants lists the Workloads with a stored claim, under the empty value.
	claimants *store.Index[*kueue.Workload]

	podCounts *podCounts
	// slices lists an elastic job's later Workloads, under their workload.Chain.
	slices *store.Index[*kueue.Workload]
	// chainApplied is raised for a workload.Chain when the engine hears of one of its Workloads.
	chainApplied *store.Signals[store.Key]
}

// Setup adds the controller to the loop: one task for each Workload, and one for each job that has pods.
func Setup(
	l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, meter *policies.Meter, options config.Options,
) Viewer {
	c := &controller{
		Cluster: cluster, engine: l.Engine, jobs: registry, meter: meter, options: options,
		records:      map[model.WorkloadID]*record{},
		decided:      store.NewSignals[model.WorkloadID](l.Tracker),
		claimants:    cluster.Workloads.Index(claimants),
		slices:       cluster.Workloads.Index(slicesByChain),
		chainApplied: store.NewSignals[store.Key](l.Tracker),
	}
	excessTasks := l.Spawner("Pods", func(chain store.Key) loop.Task {
		return (&excessTask{controller: c, chain: chain}).run
	})
	c.podCounts = newPodCounts(l.Tracker, cluster.Pods, excessTasks.Ensure)

	l.OnStep(c.recordDecisions)
	loop.Each(l, c.Workloads, c.workloadTask)
	return Viewer{c}
}

// workloadTask returns the task of the Workload with that name. Stored is nil once it has gone.
func (c *controller) workloadTask(key store.Key) func(t *loop.Turn, stored *kueue.Workload) {
	var r *record
	return func(t *loop.Turn, stored *kueue.Workload) {
		// The name may have passed to a new Workload between two runs.
		if r != nil && (stored == nil || r.id != model.WorkloadID(stored.UID)) {
			c.forget(t, r)
			r = nil
		}
		if stored == nil {
			return
		}
		if r == nil {
			r = c.newRecord(stored)
		}
		c.decided.Await(r.id)
		r.keepView(stored)

		// While a write's outcome is open, the engine must go on charging what it last heard:
		// the stored Workload may lack an admission that has in fact landed.
		r.writeInFlight = r.inEngine != nil && t.Busy(c.Workloads, key)
		if r.writeInFlight {
			c.takeOverCharge(t, r, stored)
			return
		}
		newUpdate(c, t, r, stored).run()
	}
}

// forget drops all that is kept about a Workload that has gone.
func (c *controller) forget(t *loop.Turn, r *record) {
	t.Apply(model.DeleteWorkload(r.id))
	c.meter.Release(types.UID(r.id), t.Now)
	c.jobs.ForgetStart(types.UID(r.id))
	c.removeUnstored(r)
	delete(c.records, r.id)
}
