package engine_test

import (
	"math"
	"testing"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
)

func TestARecountRepairsEveryTotal(t *testing.T) {
	for name := range engine.Corruptions {
		t.Run(name, func(t *testing.T) {
			f := newFarm(model.Options{}, 2, 2, model.Preemption{})
			f.fill([]*model.Workload{f.workload(0, 1, 0)})
			f.engine.Corrupt(name, f.running[0].Workload)
			if f.engine.Recount() {
				t.Fatal("it found nothing")
			}
			if !f.engine.Recount() {
				t.Fatal("it did not repair what it found")
			}
			for range 5 {
				f.engine.Apply(f.workload(1, 1, 0))
			}
			if started := f.step(math.MaxInt).Decisions; len(started) != 3 {
				t.Errorf("with 3 cpu free, it decided %v", describe(started))
			}
		})
	}
}
