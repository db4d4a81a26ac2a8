package queues

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// addToTotals counts a workload's admission in all that sums admissions, apart from the ledgers.
func (s *Set) addToTotals(w *Workload) {
	a := w.Admission
	a.addTo(&a.Queue.Tally)
	a.addTo(&w.LocalQueue.Tally)
	s.unready += a.unready()
	s.totalsChanged(w)
}

// takeFromTotals undoes addToTotals.
func (s *Set) takeFromTotals(w *Workload) {
	a := w.Admission
	a.takeFrom(&a.Queue.Tally)
	a.takeFrom(&w.LocalQueue.Tally)
	s.unready -= a.unready()
	s.totalsChanged(w)
}

func (s *Set) totalsChanged(w *Workload) {
	for _, o := range s.Policies.observersOf(w.Admission.ClusterQueue) {
		o.UsageChanged(w)
	}
	s.TouchLocalQueue(w.LocalQueue)
	s.touchClusterQueue(w.Admission.ClusterQueue)
}

func (a *Admission) addTo(t *state.Tally) {
	t.Add(a.Charges, a.Admitted)
	if a.Stray {
		t.Strays++
	}
}

func (a *Admission) takeFrom(t *state.Tally) {
	t.Sub(a.Charges, a.Admitted)
	if a.Stray {
		t.Strays--
	}
}

// unready returns what the admission adds to Set.unready.
func (a *Admission) unready() int {
	if a.PodsReady {
		return 0
	}
	return 1
}

// Recount reports whether every running total is the sum of what the workloads hold. If not, it makes them so.
func (s *Set) Recount() (sound bool) {
	s.Refresh()
	var holders []*state.Holder
	for _, w := range s.workloads {
		if h := w.Holder(); h != nil {
			holders = append(holders, h)
		}
	}
	totalsWereRight := s.recountTotals()
	if totalsWereRight && s.Cache.Balances(holders) {
		return true
	}

	slices.SortFunc(holders, func(a, b *state.Holder) int { return cmp.Compare(a.ID, b.ID) })
	s.Cache.Recharge(holders)
	s.Refresh() // which has everything tried and reported again
	return false
}

// recountTotals sums the admissions anew, and reports whether that changed nothing.
func (s *Set) recountTotals() (same bool) {
	sums := map[*state.Tally]*state.Tally{}
	for _, q := range s.clusterQueues {
		sums[&q.Tally] = &state.Tally{}
	}
	for _, l := range s.localQueues {
		sums[&l.Tally] = &state.Tally{}
	}
	unready := 0
	for _, w := range s.workloads {
		if a := w.Admission; a != nil {
			a.addTo(sums[&a.Queue.Tally])
			a.addTo(sums[&w.LocalQueue.Tally])
			unready += a.unready()
		}
	}

	same = s.unready == unready
	s.unready = unready
	for kept, sum := range sums {
		if !kept.Equal(sum) {
			same = false
			*kept = *sum
		}
	}
	return same
}

// ChargesOf returns the charges of all pod sets. The caller must not change them.
func ChargesOf(podSets []model.Assignment) []model.Charge {
	if len(podSets) == 1 {
		return podSets[0].Charges
	}
	var charges []model.Charge
	for _, p := range podSets {
		charges = append(charges, p.Charges...)
	}
	return charges
}

// Sum adds up the charges of each flavor and resource, in the order of a stored claim.
func Sum(charges []model.Charge) []model.Charge {
	var sums []model.Charge
	for _, c := range charges {
		i, found := slices.BinarySearchFunc(sums, c, func(a, b model.Charge) int {
			return cmp.Or(cmp.Compare(a.Flavor, b.Flavor), cmp.Compare(a.Resource, b.Resource))
		})
		if found {
			sums[i].Amount = sums[i].Amount.Add(c.Amount)
		} else {
			sums = slices.Insert(sums, i, c)
		}
	}
	return sums
}

// covers reports whether some charges are at least the others, in every flavor and resource.
func covers(charges, others []model.Charge) bool {
	var tally state.Tally
	tally.Add(charges, false)
	return !slices.ContainsFunc(Sum(others), func(c model.Charge) bool {
		return tally.Of(c.Flavor, c.Resource).Reserved.Less(c.Amount)
	})
}
