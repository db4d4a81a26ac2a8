package flavor

import "allot.dev/allot/pkg/internal/engine/quota"

// Fixed reports whether there is just one way to run the workload, and that takes only quota.
func (d *Demand) Fixed() bool {
	return d.Inadmissible == "" && !d.Flexible && d.slack == 0 && !d.NeedsPlacement()
}

// Use returns what a Fixed demand takes.
func (d *Demand) Use() (use quota.Use) {
	for _, c := range d.choices {
		for i, column := range c.options[0].columns {
			use = use.Plus(column, c.needs[i].full)
		}
	}
	return use
}

// AssignFixed makes p the plan to run a Fixed demand, which takes use, from what is free.
func (p *Plan) AssignFixed(d *Demand, use quota.Use) {
	p.reset(0)
	p.Use, p.picks = append(p.Use, use...), append(p.picks, make([]int, len(d.choices))...)
}
