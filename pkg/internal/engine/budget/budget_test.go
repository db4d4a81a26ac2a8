package budget

import (
	"testing"

	"allot.dev/allot/pkg/internal/engine/model"
)

func hour(n model.Time) model.Time { return n * model.Time(model.Hour) }

func TestAMeterCountsEachHourOnceAndStartsAnewEachPeriod(t *testing.T) {
	m := meter{Budget: model.Budget{Hours: 10, Period: model.Day}, rate: 2}
	for _, step := range []struct {
		now, change model.Time
		used        float64
	}{
		{hour(1), hour(6), 0},
		{hour(4), hour(6), 6},
		{hour(2), hour(6), 6}, // the clock went back
		{hour(7), hour(24), 12},
		{hour(25), hour(29), 2},
	} {
		m.countTo(step.now)
		if m.Used != step.used || m.nextChange() != step.change {
			t.Errorf("at %s: %v hours are used, until %s", step.now.Stamp(), m.Used, m.nextChange().Stamp())
		}
	}
}
