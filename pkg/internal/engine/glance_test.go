package engine_test

import (
	"cmp"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Unlike the comparison with the reference, this one covers reasons and policies, and events between any two rounds.
func TestGlancingChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, rapid.Bool().Draw(t, "timed"))
		h.twin = engine.NewThorough(h.options)
		h.reboot()
		for range 14 {
			h.submit()
		}
		for range 10 {
			h.happen()
			for range pick(h, 1, 2, 3, 20) {
				got, want := h.engine.Step(h.now, 1), h.twin.Step(h.now, 1)
				for _, out := range []model.Output{got, want} {
					slices.SortStableFunc(out.Reasons, func(a, b model.Waiting) int { return cmp.Compare(a.Workload, b.Workload) })
				}
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("it gave\n%v\n%+v\nand without glancing\n%v\n%+v", describe(got.Decisions), got, describe(want.Decisions), want)
				}
				h.store(got.Decisions)
			}
		}
	})
}
