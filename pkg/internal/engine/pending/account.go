package pending

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Totals is an amount of each resource over all flavors, in cores, bytes and whole units.
type Totals = map[corev1.ResourceName]float64

// Account is a LocalQueue's record under admission fair sharing. The zero value has used nothing.
type Account struct {
	// History is replaced, never changed, so it can be handed out.
	History *model.History
	usage   float64
}

// Usage returns the figure by which LocalQueues are ordered, as of the last Weigh.
func (a *Account) Usage() float64 { return a.usage }

// Sample moves the history towards what has been running since the last sample,
// and adds the entry penalty of what has just been admitted.
func (a *Account) Sample(o *model.AdmissionFairSharing, now model.Time, running, entered Totals) {
	next := &model.History{Consumed: Totals{}, At: now}
	if last := a.History; last != nil {
		// A history from ahead of the clock must not stand still until the clock has caught up.
		moved := decay(o, model.Duration(max(0, now-last.At)))
		for name, v := range last.Consumed {
			next.Consumed[name] = (1 - moved) * v
		}
		for name, v := range running {
			next.Consumed[name] += moved * v
		}
	}
	for name, v := range entered {
		next.Consumed[name] += decay(o, o.SamplingInterval) * v
	}
	a.History = next
}

// Weigh works out Usage from the history and from what is reserved but not yet admitted.
// Penalties are derived like this, not kept in a table, so none can outlive its workload.
func (a *Account) Weigh(o *model.AdmissionFairSharing, weight model.Weight, resourceWeights, reserved Totals) {
	if weight.IsZero() {
		a.usage = math.Inf(1)
		return
	}
	sum := decay(o, o.SamplingInterval) * weighted(resourceWeights, reserved)
	if a.History != nil {
		sum += weighted(resourceWeights, a.History.Consumed)
	}
	a.usage = sum * model.DefaultWeight().Float() / weight.Float()
}

func weighted(weights, totals Totals) (sum float64) {
	for _, name := range slices.Sorted(maps.Keys(totals)) { // a float sum depends on its order
		sum += weights[name] * totals[name]
	}
	return sum
}

// decay returns the part of a history that is forgotten over a span.
func decay(o *model.AdmissionFairSharing, span model.Duration) float64 {
	return 1 - math.Exp2(-float64(span)/float64(cmp.Or(o.HalfLife, model.DefaultHalfLife)))
}
