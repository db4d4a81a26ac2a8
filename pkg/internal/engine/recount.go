package engine

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// holding returns the workload's admission or claim, or nil.
func (w *workload) holding() *state.Holder {
	switch {
	case w != nil && w.admission != nil:
		return &w.admission.Holder
	case w != nil && w.claim != nil:
		return &w.claim.Holder
	}
	return nil
}

// Holders lists the workloads that have an admission or a claim. Stray pods are none.
func (e *Engine) Holders() (ids []model.WorkloadID) {
	for id, w := range e.workloads {
		if w.holding() != nil && (w.admission == nil || !w.admission.stray) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Charges reports whether the engine charges a workload just what its Admission or Claim says, or nothing if it has neither.
func (e *Engine) Charges(spec *model.Workload) bool {
	h := e.workloads[spec.ID].holding()
	is := func(claim bool, queue string, charges []model.Charge) bool {
		return h != nil && (h.State() == state.Claiming) == claim && h.Queue.Name == queue && slices.Equal(summed(h.Charges), summed(charges))
	}
	switch {
	case spec.Admission != nil:
		return is(false, spec.Admission.ClusterQueue, chargesOf(spec.Admission.PodSets))
	case spec.Claim != nil:
		return is(true, spec.Claim.ClusterQueue, spec.Claim.Charges)
	}
	return h == nil
}

// Recount reports whether every running total is the sum of what the workloads hold. If not, it makes them so.
func (e *Engine) Recount() (sound bool) {
	e.refresh()
	var holders []*state.Holder
	var admitted []*workload
	for _, w := range e.workloads {
		if h := w.holding(); h != nil {
			holders = append(holders, h)
		}
		if w.admission != nil {
			admitted = append(admitted, w)
		}
	}
	if sound = e.retally(admitted) && e.cache.Balances(holders); !sound {
		slices.SortFunc(holders, func(a, b *state.Holder) int { return cmp.Compare(a.ID, b.ID) })
		e.cache.Recharge(holders)
		e.refresh() // which has everything tried and reported again
	}
	return sound
}

// retally sums the admissions anew, and reports whether that changed nothing.
func (e *Engine) retally(admitted []*workload) (same bool) {
	sums, unready := map[*state.Tally]*state.Tally{}, 0
	for _, q := range e.queues {
		sums[&q.Tally] = &state.Tally{}
	}
	for _, l := range e.locals {
		sums[&l.tally] = &state.Tally{}
	}
	for _, w := range admitted {
		a := w.admission
		sums[&a.queue.Tally].Add(a.Charges, a.admitted)
		sums[&w.local.tally].Add(a.Charges, a.admitted)
		if a.stray {
			sums[&a.queue.Tally].Strays++
			sums[&w.local.tally].Strays++
		}
		if !a.ready {
			unready++
		}
	}
	same, e.unready = e.unready == unready, unready
	for kept, sum := range sums {
		if !kept.Equal(sum) {
			same, *kept = false, *sum
		}
	}
	return same
}
