package flavor

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// narrow takes out the options that no release of quota would make usable, and returns why that leaves no way to
// admit the workload, or "". The causes that a person must fix come before a budget, which time will renew.
func (d *Demand) narrow(spent []model.Budget) model.Cause {
	switch {
	case len(d.Uncovered) > 0:
		return model.ResourceNotCovered
	case slices.ContainsFunc(d.choices, func(c choice) bool { return len(c.options) == 0 }):
		return model.NoMatchingFlavor
	case !d.fitsEmptyQueue():
		return model.ExceedsMaximumQuota
	}

	if d.NeedsPlacement() {
		anyWay := d.narrowToEmptyNodes()
		if !anyWay {
			return model.ExceedsNodes
		}
	}

	d.excludeSpent(spent)
	if d.SpentBudget != nil && !d.fitsEmptyQueue() {
		return model.BudgetSpent
	}
	return ""
}

// fitsEmptyQueue reports whether some combination of flavors could hold the fewest pods allowed, if nothing else ran.
// A search that runs out of tries says yes, since a workload must not be told that it can never fit unless it is so.
func (d *Demand) fitsEmptyQueue() bool {
	triesLeft := MaxTries
	tooLarge := func(p quota.Part) bool { return exceedsCapacity(d.Node, p) }

	var fits func(choices []choice, taken quota.Use) bool
	fits = func(choices []choice, taken quota.Use) bool {
		if len(choices) == 0 {
			return true
		}
		c := &choices[0]
		for _, o := range c.options {
			if triesLeft == 0 {
				return true
			}
			triesLeft--

			use := slices.Clone(taken)
			for i, column := range o.columns {
				use = use.Plus(column, d.amount(&c.needs[i], d.maxCut))
			}
			if !slices.ContainsFunc(use, tooLarge) && fits(choices[1:], use) {
				return true
			}
		}
		return false
	}
	return fits(d.choices, nil)
}

// Excesses explains ExceedsMaximumQuota. For the first choice that fits no flavor even on its own, it lists what is
// asked beyond the queue's capacity. It returns nil if each choice fits alone.
func (d *Demand) Excesses() []Finding {
	for _, c := range d.choices {
		var excesses []Finding
		anyFits := false
		for _, o := range c.options {
			before := len(excesses)
			for i, column := range o.columns {
				part := quota.Part{Column: column, Amount: d.amount(&c.needs[i], d.maxCut)}
				if exceedsCapacity(d.Node, part) {
					excesses = append(excesses, d.finding(&c, part, NoFit))
				}
			}
			anyFits = anyFits || len(excesses) == before
		}
		if !anyFits {
			return excesses
		}
	}
	return nil
}

// narrowToEmptyNodes takes out the flavors whose nodes could not hold the fewest pods allowed even if they were empty.
// It reports whether any way to admit the workload is left.
func (d *Demand) narrowToEmptyNodes() bool {
	tooLarge := func(wants []topology.Want) bool {
		if d.nodes.Fits(wants, topology.Empty) {
			return false
		}
		d.NodeShortfalls = append(d.NodeShortfalls, d.nodes.Shortfall(wants, topology.Empty))
		return true
	}

	d.Flexible = false
	for i := range d.choices {
		c := &d.choices[i]
		c.options = slices.DeleteFunc(c.options, func(o option) bool {
			return tooLarge(d.appendWants(nil, c, &o, d.maxCut))
		})
		if len(c.options) == 0 {
			return false
		}
		d.Flexible = d.Flexible || len(c.options) > 1
	}
	if !d.fitsEmptyQueue() {
		return false
	}

	// Each choice fits alone. Where they have just one combination, it is cheap to ask whether they fit together.
	if d.Flexible || len(d.choices) <= 1 {
		return true
	}
	only := Plan{picks: make([]int, len(d.choices)), cut: d.maxCut}
	return !tooLarge(d.wants(&only))
}

// excludeSpent takes out the options that would draw on a budget that is spent (site/usage.md, "Budgets").
func (d *Demand) excludeSpent(spent []model.Budget) {
	for i := range spent {
		budget := &spent[i]
		for j := range d.choices {
			c := &d.choices[j]
			d.exclude(c, func(o option) Mismatch {
				counted := func(n need) bool { return budget.Covers(o.flavor, n.resource) && !n.full.IsZero() }
				if !slices.ContainsFunc(c.needs, counted) {
					return nil
				}
				d.SpentBudget = cmp.Or(d.SpentBudget, budget)
				return BudgetSpent{budget.Resource}
			})
		}
	}
}
