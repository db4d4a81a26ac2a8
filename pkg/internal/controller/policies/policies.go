package policies

import (
	"slices"
	"time"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// recountInterval spares a busy queue a recount for each job. In between, the engine counts on by itself.
const recountInterval = time.Second

// Setup adds the controllers to the loop. The meter must be told what Workloads hold.
func Setup(l *loop.Loop, cluster *store.Cluster) *Meter {
	meter := newMeter(l)
	loop.Each(l, cluster.QueuePolicies, func(key store.Key) func(*loop.Turn, *allot.QueuePolicy) {
		return (&policyTask{Cluster: cluster, meter: meter, key: key}).run
	})
	return meter
}

// policyTask looks after one policy.
type policyTask struct {
	*store.Cluster
	meter *Meter
	key   store.Key
	// subscribedAt is when it last asked to hear of changes in usage.
	subscribedAt time.Time
}

func (p *policyTask) run(t *loop.Turn, stored *allot.QueuePolicy) {
	if stored == nil {
		t.Apply(model.DeleteQueuePolicy(p.key.Name))
		return
	}

	policy := translate.QueuePolicy(stored)
	held := p.meter.Ledger.Count(policy, t.Now)
	t.Apply(policy)
	p.meter.events.Await(clockLeapt) // which the engine would count as time that has passed

	// A new leader counts again before its first decision, when every Workload has been seen.
	if !t.Deciding() {
		return
	}
	if len(policy.Budgets) > 0 && elapsed(t, p.subscribedAt, recountInterval) {
		p.subscribedAt = t.Now
		p.meter.changed.Await(p.key.Name)
	}
	for i := range policy.Budgets {
		wakeWhenSpentOrReset(t, &policy.Budgets[i], held[i])
	}

	next := *stored
	next.Status = status(stored, p.ClusterQueues.Spec(p.key), policy, t.Now)
	running := slices.ContainsFunc(held, func(n float64) bool { return n > 0 })
	if worthWriting(t, &stored.Status, &next.Status, policy, running) {
		t.Write(commit.Write{
			Lane: commit.Statuses, Verb: commit.UpdateStatus, Table: p.QueuePolicies, Old: stored, New: &next,
		})
	}
}

// wakeWhenSpentOrReset has the task run when the budget is next spent, at the rate held, or reset.
func wakeWhenSpentOrReset(t *loop.Turn, b *model.Budget, held float64) {
	resets := usage.Resets(b)
	t.Reached(resets)
	if hours := usage.Left(b) / held; !b.Spent() && hours < resets.Sub(t.Now).Hours() {
		t.Reached(t.Now.Add(time.Duration(hours*float64(time.Hour)) + time.Millisecond))
	}
}

// elapsed is Turn.Reached for the end of a pause, which a clock that steps back must not prolong.
func elapsed(t *loop.Turn, since time.Time, pause time.Duration) bool {
	return since.After(t.Now) || t.Reached(since.Add(pause))
}
