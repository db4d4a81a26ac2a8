package fairness

import (
	"math"
	"testing"

	"allot.dev/allot/pkg/internal/engine/model"
)

func TestAHistoryTakesThePenaltyAtOnceAndThenApproachesWhatRuns(t *testing.T) {
	o := &model.AdmissionFairSharing{HalfLife: 10 * model.Minute, SamplingInterval: 5 * model.Minute}
	ten := totals{"cpu": 10}
	admitted := sample(o, nil, 0, nil, ten)
	later := sample(o, admitted, model.Time(5*model.Minute), ten, nil)
	idle := sample(o, later, model.Time(15*model.Minute), nil, nil)

	for history, want := range map[*model.History]float64{admitted: 2.929, later: 5, idle: 2.5} {
		if got := history.Consumed["cpu"]; math.Abs(got-want) > 0.001 {
			t.Errorf("at %d the history has %.3f, not %v", history.At, got, want)
		}
	}
}
