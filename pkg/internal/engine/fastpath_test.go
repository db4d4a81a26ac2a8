package engine_test

import (
	"cmp"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/test/property"
)

// Unlike the comparison with the reference, this one covers reasons and policies, and events between any two rounds.
func TestFastPathsChangeNothing(t *testing.T) {
	property.Fewer(t, 2)
	rapid.Check(t, func(t *rapid.T) {
		h := newHistoryOf(t, features{timed: rapid.Bool().Draw(t, "timed"), users: rapid.IntRange(0, 3).Draw(t, "users") == 3})
		h.twins = map[string]*engine.Engine{}
		for name := range engine.FastPaths {
			h.twins[name] = nil
		}
		h.reboot()
		for range 14 {
			h.submit()
		}
		for range 10 {
			h.happen()
			for range pick(h, 1, 2, 3, 20) {
				got := playRound(h.engine, h.now)
				for name, twin := range h.twins {
					if want := playRound(twin, h.now); !reflect.DeepEqual(got, want) {
						t.Fatalf("it gave\n%v\n%+v\nand without %s\n%v\n%+v",
							describe(got.Decisions), got, name, describe(want.Decisions), want)
					}
				}
				h.store(got.Decisions)
			}
		}
	})
}

// playRound takes the shortest step. The order of its reasons means nothing.
func playRound(e *engine.Engine, now model.Time) model.Output {
	out := e.Step(now, 1)
	slices.SortStableFunc(out.Reasons, func(a, b model.Waiting) int { return cmp.Compare(a.Workload, b.Workload) })
	return out
}
