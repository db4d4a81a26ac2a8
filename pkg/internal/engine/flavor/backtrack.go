package flavor

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/quota"
)

// MaxTries bounds the flavors that one search through combinations may judge.
const MaxTries = 512

// backtrack looks for a better plan where the greedy one cannot start now: an early pod set may have taken the only
// flavor that a later one can use, or the best flavor for each pair may have no victims for the whole.
// It takes the first combination that is free now or, failing that, the first that is viable.
func (a *Assigner) backtrack(p *Plan) {
	if len(a.demand.choices) == 1 && !a.demand.NeedsPlacement() && (p.Mode != NoVictims || !a.promising) { // then the scan has seen all there is
		return
	}
	finder, start := a.finder, Plan{cut: a.cut}
	a.finder, a.tries = nil, MaxTries
	found := a.extend(p, &start)
	if a.finder, a.tries = finder, MaxTries; !found && finder != nil && !p.Viable() {
		a.extend(p, &start)
	}
}

// extend completes a partial plan, depth first, and copies the first viable one to out.
func (a *Assigner) extend(out, partial *Plan) bool {
	if len(partial.picks) == len(a.demand.choices) {
		if a.finish(partial); partial.Viable() {
			out.set(partial)
		}
		return partial.Viable()
	}
	c := &a.demand.choices[len(partial.picks)]
	var next Plan
	for i := range c.options {
		if a.tries--; a.tries < 0 {
			return false
		}
		if v := a.judge(c, &c.options[i], partial.Use); v.mode < NoVictims {
			next.set(partial)
			if a.take(&next, c, i, v); a.extend(out, &next) {
				return true
			}
		}
	}
	return false
}

// possible reports whether the fewest pods allowed could fit in an empty tree. If the search runs out, they may.
func (d *Demand) possible() bool {
	tries := MaxTries
	var place func(choices []choice, taken quota.Use) bool
	place = func(choices []choice, taken quota.Use) bool {
		if len(choices) == 0 {
			return true
		}
		c := &choices[0]
		return slices.ContainsFunc(c.options, func(o option) bool {
			if tries--; tries < 0 {
				return true
			}
			use := slices.Clone(taken)
			for i, column := range o.columns {
				use = use.Plus(column, d.amount(&c.needs[i], d.slack))
			}
			return !slices.ContainsFunc(use, func(p quota.Part) bool { return exceeds(d.Node, p) }) && place(choices[1:], use)
		})
	}
	return place(d.choices, nil)
}

// Excesses lists what the first pod set that fits no flavor even on its own asks beyond the queue's capacity.
func (d *Demand) Excesses() []Finding {
	for _, c := range d.choices {
		var found []Finding
		fits := slices.ContainsFunc(c.options, func(o option) bool {
			before := len(found)
			for i, column := range o.columns {
				if p := (quota.Part{Column: column, Amount: d.amount(&c.needs[i], d.slack)}); exceeds(d.Node, p) {
					found = append(found, d.finding(&c, p, NoFit))
				}
			}
			return len(found) == before
		})
		if !fits {
			return found
		}
	}
	return nil
}
