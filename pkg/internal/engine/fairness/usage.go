package fairness

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// totals is an amount of each resource over all flavors, in cores, bytes and whole units.
type totals = map[corev1.ResourceName]float64

// totalsOf returns what is admitted, and what is only reserved.
func totalsOf(t *state.Tally) (admitted, reserved totals) {
	admitted, reserved = totals{}, totals{}
	for _, sum := range t.Sums() {
		admitted[sum.Resource] += state.InWholeUnits(sum.Resource, sum.Admitted)
		reserved[sum.Resource] += state.InWholeUnits(sum.Resource, sum.Reserved.Sub(sum.Admitted))
	}
	return admitted, reserved
}

// faded returns the part of a history that is forgotten over a span.
func faded(o *model.AdmissionFairSharing, span model.Duration) float64 {
	return 1 - math.Exp2(-float64(span)/float64(cmp.Or(o.HalfLife, model.DefaultHalfLife)))
}

// sample moves a history, which may be nil, towards what has been running since, and adds the penalty of what has just
// been admitted.
func sample(o *model.AdmissionFairSharing, last *model.History, now model.Time, running, fresh totals) *model.History {
	next := &model.History{Consumed: totals{}, At: now}
	if last != nil {
		// A history from ahead of the clock must not stand still until the clock has caught up.
		moved := faded(o, model.Duration(max(0, now-last.At)))
		for name, amount := range last.Consumed {
			next.Consumed[name] = (1 - moved) * amount
		}
		for name, amount := range running {
			next.Consumed[name] += moved * amount
		}
	}
	for name, amount := range fresh {
		next.Consumed[name] += faded(o, o.SamplingInterval) * amount
	}
	return next
}

// usage returns the figure by which a LocalQueue of a given weight is ordered.
func usage(o *model.AdmissionFairSharing, past *model.History, reserved, prices totals, weight model.Weight) float64 {
	if weight.IsZero() {
		return math.Inf(1)
	}
	sum := faded(o, o.SamplingInterval) * price(prices, reserved)
	if past != nil {
		sum += price(prices, past.Consumed)
	}
	return sum * model.DefaultWeight().Float() / weight.Float()
}

func price(prices, amounts totals) (sum float64) {
	for _, name := range slices.Sorted(maps.Keys(amounts)) { // a float sum depends on its order
		sum += prices[name] * amounts[name]
	}
	return sum
}

// pricesIn returns what one unit of each resource counts for in a ClusterQueue. One without a configured weight counts
// by its share of the quota: at a weight of 1 a byte, memory would drown all else.
func pricesIn(o *model.AdmissionFairSharing, q *state.Queue) totals {
	prices := totals{}
	for resource, total := range q.TotalQuota() {
		amount := state.InWholeUnits(resource, total)
		switch weight, listed := o.Weights[resource]; {
		case listed:
			prices[resource] = weight
		case len(o.Weights) > 0 && !quota.IsBytes(resource):
			prices[resource] = 1
		case amount > 0:
			prices[resource] = 1 / amount
		}
	}
	return prices
}
