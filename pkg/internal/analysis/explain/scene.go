package explain

import (
	"cmp"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// scene is the scheduler at rest, as far as one waiting Workload is concerned.
type scene struct {
	// starting is how the Workload is judged at present, if it has quota at rest. Then only users is set besides.
	starting *engine.Explanation
	// engine has the Workload, all that hold quota, and those that wait and make a difference.
	engine *engine.Engine
	reason *model.Reason
	// line, users and budgets are those of its ClusterQueue.
	line     []*model.Workload
	users    []model.UserStatus
	budgets  []model.Budget
	estimate func() estimate
}

// estimate is the engine's, unless the forecast has not got that far.
type estimate struct {
	model.Estimate
	// pending is true if it goes on, and abandoned if it does not.
	pending, abandoned bool
}

// outcome is what becomes of a Workload in a changed snapshot.
type outcome struct {
	started bool
	evicted int
	reason  *model.Reason
}

// comeToRest returns the Workload's scene, and moves the snapshot on to it:
// what happens anyway is no doing of a suggestion's.
func (q *explainer) comeToRest(present *rehearsal.Rehearsal, wl *kueue.Workload) (*scene, error) {
	if q.Live != nil {
		return q.Live.scene(q.s, wl)
	}
	settled, err := rehearsal.Settle(withoutUnrelated(q.s, present, wl.Namespace))
	if err != nil {
		return nil, err
	}

	id := model.WorkloadID(wl.UID)
	if now := settled.Workload(wl); now != nil && workload.Reserved(now) {
		return &scene{starting: new(present.Engine.Explain(id)), users: present.Engine.Users(q.ClusterQueue)}, nil
	}
	at := &scene{
		engine: settled.Engine, reason: settled.Reason(wl),
		users: settled.Engine.Users(q.ClusterQueue), budgets: settled.Budgets(q.ClusterQueue),
		estimate: func() estimate { return estimate{Estimate: settled.Engine.Estimate(id)} },
	}
	for _, other := range settled.Engine.Order(q.ClusterQueue) {
		at.line = append(at.line, settled.Engine.Workload(other))
	}
	if at.reason != nil {
		q.s = settled.Snapshot()
	}
	return at, nil
}

// withoutUnrelated spares each rehearsal the Workloads that share no quota with any queue of the namespace.
func withoutUnrelated(s *snapshot.Snapshot, present *rehearsal.Rehearsal, namespace string) *snapshot.Snapshot {
	// Then a job of any queue can be in the way: by not being ready, or by the nodes that it is placed on.
	if s.Options.Scheduling.BlockAdmission || s.HasTopology() {
		return s
	}
	reached := map[string]bool{}
	for _, name := range snapshot.Names[*kueue.LocalQueue](s, namespace) {
		own := string(snapshot.Get[*kueue.LocalQueue](s, namespace, name).Spec.ClusterQueue)
		for _, other := range snapshot.Names[*kueue.ClusterQueue](s, "") {
			reached[other] = reached[other] || present.Engine.SameTree(own, other)
		}
	}
	var others []client.Object
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		if wl.Namespace != namespace && !reached[rehearsal.ClusterQueue(s, wl)] {
			others = append(others, wl)
		}
	}
	return s.Without(others...)
}

// try returns what becomes of a Workload in a changed snapshot.
func (q *explainer) try(s *snapshot.Snapshot, wl *kueue.Workload) (outcome, error) {
	if q.Live != nil {
		return q.Live.try(s, cmp.Or(snapshot.Get[*kueue.Workload](s, wl.Namespace, wl.Name), wl))
	}
	r, err := rehearsal.Decide(s)
	if err != nil {
		return outcome{}, err
	}
	now := r.Workload(wl)
	started := now != nil && workload.HoldsQuota(now) && !workload.Stopping(now)
	return outcome{started: started, evicted: len(r.Evicted), reason: r.Reason(wl)}, nil
}

// neighbour returns the job of a Workload, if that is in the namespace of the one asked about.
// It is the only way from the engine's workloads to a name.
func (q *explainer) neighbour(id model.WorkloadID) (job snapshot.Ref, named bool) {
	if q.Live != nil {
		job = q.Live.Job(id)
		return job, job.Namespace == q.Job.Namespace
	}
	if q.jobs == nil {
		q.jobs = map[model.WorkloadID]snapshot.Ref{}
		for _, wl := range q.workloads {
			q.jobs[model.WorkloadID(wl.UID)] = snapshot.JobOf(wl)
		}
	}
	return q.jobs[id], q.jobs[id].Namespace == q.Job.Namespace
}
