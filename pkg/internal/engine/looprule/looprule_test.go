package looprule_test

import (
	"maps"
	"slices"
	"testing"

	"allot.dev/allot/pkg/internal/engine/looprule"
	"allot.dev/allot/pkg/internal/engine/model"
)

// chain has a displace b, and b displace c, each in a queue of its own.
type chain struct {
	clock      looprule.Clock
	a, b, c    *looprule.Past
	qa, qb, qc *looprule.Queue
}

func newChain() *chain {
	x := &chain{
		a: &looprule.Past{ID: "a"}, b: &looprule.Past{ID: "b"}, c: &looprule.Past{ID: "c"},
		qa: &looprule.Queue{}, qb: &looprule.Queue{}, qc: &looprule.Queue{},
	}
	x.clock.Displace(x.a, x.qa, x.b, x.qb)
	x.clock.Displace(x.b, x.qb, x.c, x.qc)
	return x
}

func expectUntouchable(t *testing.T, p *looprule.Past, want ...model.WorkloadID) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(p.Untouchable())); !slices.Equal(got, want) {
		t.Errorf("%s may not displace %v, but it should be %v", p.ID, got, want)
	}
}

func TestNobodyDisplacesWhoHasDisplacedThemThroughOthers(t *testing.T) {
	x := newChain()
	expectUntouchable(t, x.a)
	expectUntouchable(t, x.c, "a", "b")
}

func TestAnOutsideChangeEndsWhatConcernsItsQueue(t *testing.T) {
	x := newChain()
	x.clock.OutsideChange(x.qa)
	expectUntouchable(t, x.b)
	expectUntouchable(t, x.c, "b")
}

func TestADeletedWorkloadBreaksTheChain(t *testing.T) {
	x := newChain()
	x.b.Delete()
	expectUntouchable(t, x.c)
}

func TestAnExpiredClaimSparesItsVictims(t *testing.T) {
	x := newChain()
	x.a.ClaimExpired()
	if !x.a.Untouchable()["b"] {
		t.Error("a may evict b again")
	}
}
