// Package workloads takes each Workload through its life: it tells the engine what is stored,
// and stores what the engine, the job and the clock decide.
package workloads

import (
	"container/list"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/policies"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

type controller struct {
	*store.Cluster
	engine    *engine.Engine
	jobs      *jobs.Registry
	meter     *policies.Meter
	options   config.Options
	records   map[model.WorkloadID]*record
	claimants *store.Index[*kueue.Workload]
	// decided is raised when a record's decisions or reason change.
	decided *store.Signals[model.WorkloadID]
	// unstored holds each decision, oldest first.
	unstored list.List

	census *census
	slices *store.Index[*kueue.Workload]
	// retold is raised for a workload.Chain when the engine hears of one of its Workloads.
	retold *store.Signals[store.Key]
}

// record is what is known about a Workload and not stored. None of it need survive a restart:
// a decision that was never stored is made again.
type record struct {
	id  model.WorkloadID
	key store.Key
	// told is what the engine last heard, or nil.
	told *model.Workload
	// behind is set while the engine is told nothing new. extends is the admission that told's adds to, or nil.
	behind  bool
	extends *model.Admission
	// grown is the sum of those two, if there are both.
	grown *model.Admission
	// excess is what its pods take beyond told's admission. The engine charges that too.
	excess []model.Charge

	// The engine's decisions that are not stored yet. A decided claim of nil ends the stored one.
	admit        *model.Admission
	evict        *model.Eviction
	claim        *model.Claim
	claimDecided bool
	// void is set if the claim rests on a decision that the server has refused.
	void bool
	// inLine is the admission's or the claim's place among the unstored, or nil.
	inLine *list.Element

	// podsRead is the Workload's resourceVersion when its pods were last read from the server.
	podsRead string
	// rebuff is nil unless the server has refused a decision since the Workload last had quota.
	rebuff *rebuff

	// reason is the engine's latest; unexplained is since when the stored one has differed.
	reason      *model.Reason
	unexplained time.Time
	// standing and since are the stored Workload's, for the Viewer.
	standing unique.Handle[Standing]
	since    metav1.Time
	// classValue is the first value seen of a class that the Workload has no record of.
	classValue *int32
}

// Setup adds the controller to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, meter *policies.Meter, options config.Options) Viewer {
	c := &controller{
		Cluster: cluster, engine: l.Engine, jobs: registry, meter: meter, options: options,
		records: map[model.WorkloadID]*record{}, decided: store.NewSignals[model.WorkloadID](l.Tracker),
		claimants: cluster.Workloads.Index(claimants),
		slices:    cluster.Workloads.Index(slicesByChain), retold: store.NewSignals[store.Key](l.Tracker),
	}
	chains := l.Spawner("Pods", func(chain store.Key) loop.Task { return (&excess{controller: c, chain: chain}).run })
	c.census = newCensus(l.Tracker, cluster.Pods, chains.Ensure)
	l.OnStep(c.stepped)
	loop.Each(l, c.Workloads, func(key store.Key) func(*loop.Turn, *kueue.Workload) {
		var r *record
		return func(t *loop.Turn, stored *kueue.Workload) {
			if r != nil && (stored == nil || r.id != model.WorkloadID(stored.UID)) {
				t.Apply(model.DeleteWorkload(r.id))
				meter.Release(types.UID(r.id), t.Now)
				registry.ForgetStart(types.UID(r.id))
				c.leaveLine(r)
				delete(c.records, r.id)
				r = nil
			}
			if stored == nil {
				return
			}
			if r == nil {
				r = &record{id: model.WorkloadID(stored.UID), key: key}
				c.records[r.id] = r
			}
			c.decided.Await(r.id)
			r.sight(stored)
			// While a write's outcome is open, the engine must go on charging what it last heard.
			if r.behind = r.told != nil && t.Busy(c.Workloads, key); !r.behind {
				newPass(c, t, r, stored).run()
			} else {
				c.takeOver(t, r, stored)
			}
		}
	})
	return Viewer{c}
}

// takeOver charges all of a grown job to its new Workload once the earlier one has let go of its part.
// That cannot wait for an open write, as the engine would meanwhile give that part to another job.
func (c *controller) takeOver(t *loop.Turn, r *record, stored *kueue.Workload) {
	if r.grown == nil {
		return
	}
	if earlier := c.Workloads.Get(workload.Predecessor(stored)); earlier != nil && workload.HoldsQuota(earlier) {
		return
	}
	r.grown.Evicted = r.told.Admission.Evicted
	r.told = new(*r.told)
	r.told.Admission, r.extends, r.grown = r.grown, nil, nil
	t.Apply(r.charged())
}

func (c *controller) stepped(now time.Time, output *model.Output) {
	for _, d := range output.Decisions {
		r := c.records[d.Workload]
		switch {
		case d.Admit != nil:
			r.admit, r.claim, r.claimDecided = d.Admit, nil, false
		case d.Evict != nil:
			r.evict = d.Evict
		default:
			r.claim, r.claimDecided = d.Claim, true
		}
		if d.Admit != nil || d.Claim != nil {
			r.void = false
			c.line(r, now)
		}
		c.decided.Raise(r.id)
	}
	for _, waiting := range output.Reasons {
		c.records[waiting.Workload].reason = waiting.Reason
		c.decided.Raise(waiting.Workload)
	}
}
