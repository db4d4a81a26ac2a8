package pending_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/test/property"
)

func TestMain(m *testing.M) { property.Main(m, 200) }

type item = pending.Item[model.WorkloadID, struct{}]

func TestTheHeadIsTheBestThatIsNotHeld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var line pending.Line[model.WorkloadID, struct{}]
		var items []*item
		grouped := rapid.Bool().Draw(t, "grouped")
		few := rapid.Int32Range(0, 2)

		for i := range 60 {
			switch action := rapid.IntRange(0, 3).Draw(t, "action"); {
			case action < 2 || len(items) == 0:
				added := &item{Owner: model.WorkloadID(fmt.Sprint(i))}
				added.Rank = pending.Rank{
					ID: added.Owner, Priority: few.Draw(t, "priority"), Boost: few.Draw(t, "boost"), QueuedAt: model.Time(few.Draw(t, "time")),
				}
				items = append(items, added)
				if shape := []byte{byte(few.Draw(t, "shape"))}; grouped {
					line.AddToGroup(added, shape, fmt.Sprint(few.Draw(t, "user")))
				} else {
					line.Add(added, shape)
				}
			case action == 2 && grouped:
				line.SetStanding(rapid.SampledFrom(items).Draw(t, "moved").Group, pending.Standing{
					Share: float64(few.Draw(t, "share")), Since: model.Time(few.Draw(t, "since")),
					Held: rapid.SampledFrom([]model.Cause{"", "", model.UserLimitReached}).Draw(t, "held"),
				})
			default:
				gone := rapid.IntRange(0, len(items)-1).Draw(t, "removed")
				line.Remove(items[gone])
				items = slices.Delete(items, gone, gone+1)
			}
			line.Sort()

			inLine := slices.DeleteFunc(slices.Clone(items), func(i *item) bool { return i.Group != nil && i.Group.Held != "" })
			if line.Ready() != (len(inLine) > 0) {
				t.Fatalf("with %d in line, Ready is %v", len(inLine), line.Ready())
			}
			if len(inLine) == 0 {
				continue
			}
			best := slices.MinFunc(inLine, func(a, b *item) int { return a.Compare(&b.Rank) })
			if head := line.Head().Class.First(); head != best.ID {
				t.Fatalf("the head is %s, and the best is %s", head, best.ID)
			}
		}
	})
}

func TestAParkedClassIsPassedOverUntilAWakeOrAnOlderMember(t *testing.T) {
	var line pending.Line[model.WorkloadID, struct{}]
	add := func(id model.WorkloadID, shape string, at model.Time) {
		line.Add(&item{Owner: id, Rank: pending.Rank{ID: id, QueuedAt: at}}, []byte(shape))
	}
	expectHead := func(want model.WorkloadID) {
		t.Helper()
		if head := line.Head().Class.First(); head != want {
			t.Fatalf("the head is %s, not %s", head, want)
		}
	}
	add("large", "8", 2)
	add("small", "1", 9)

	line.Park(line.Head())
	add("newer", "8", 3)
	expectHead("small")
	line.Wake()
	expectHead("large")

	line.Park(line.Head())
	add("older", "8", 1)
	expectHead("older")
}
