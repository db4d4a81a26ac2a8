package engine_test

import (
	"math"
	"testing"

	"allot.dev/allot/pkg/internal/engine/model"
)

// These are the benchmarks' scenarios with budgets in counts, which unlike times are the same on every machine.

func atMost(t *testing.T, what string, got, budget float64) {
	t.Helper()
	if t.Logf("%s: %.1f", what, got); got > budget {
		t.Errorf("that is over the budget of %v", budget)
	}
}

func TestCostOfWaitingAndStarting(t *testing.T) {
	const count = 20_000
	before := heapInUse()
	f := newFarm(model.Options{}, 40, 50, model.Preemption{})
	backlog := f.backlog(count)
	f.fill(backlog)
	atMost(t, "bytes a waiting workload", float64(heapInUse()-before)/count, 900)
	atMost(t, "allocations for a repeated event and an idle step",
		testing.AllocsPerRun(100, func() { f.engine.Apply(backlog[count-1]); f.step(1) }), 0)
	allocations := testing.AllocsPerRun(1, func() {
		for _, d := range f.running {
			f.engine.Apply(model.DeleteWorkload(d.Workload))
		}
		f.running = f.step(math.MaxInt).Decisions
	})
	atMost(t, "allocations an admission", allocations/float64(len(f.running)), 8)
}

func TestCostOfPreempting(t *testing.T) {
	for _, options := range []model.Options{{}, {FairSharing: bothStrategies}} {
		f, byID := newBorrowedFarm(options, 100)
		var evictions int
		allocations := testing.AllocsPerRun(1, func() { evictions = f.reclaim(200, byID) })
		atMost(t, "allocations a preemption, with its submission, start and reasons", allocations/float64(evictions), 100)
	}
}

func TestAFinishBehindABacklogStartsOneAndTellsNobodyElse(t *testing.T) {
	for _, preemption := range []model.Preemption{{}, preemptAll} {
		f := newBlockedFarm(3000, preemption)
		last := f.submitHeir(0)
		f.engine.Apply(model.DeleteWorkload(f.running[0].Workload))
		out := f.step(math.MaxInt)
		if len(out.Decisions) != 1 || out.Decisions[0].Workload != last.ID || len(out.Reasons) > 0 || len(out.ClusterQueues) > 2 {
			t.Errorf("it decided %v, gave %d reasons and touched %v", describe(out.Decisions), len(out.Reasons), out.ClusterQueues)
		}
		f.running = f.running[1:]
		atMost(t, "allocations a submission and hand-over", testing.AllocsPerRun(5, func() { f.submitHeir(0); f.handOver(0, func() {}) }), 200)
	}
}
