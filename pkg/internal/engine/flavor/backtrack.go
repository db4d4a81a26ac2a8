package flavor

// MaxTries bounds the flavors that one search through combinations may evaluate.
const MaxTries = 512

// backtrack looks for a better plan where the greedy one cannot start now. An early pod set may have taken the only
// flavor that a later one can use, or the best flavor for each resource may have no victims for the whole request.
//
// It takes the first combination that is free now. Failing that, it keeps a greedy plan that is viable, and otherwise
// takes the first combination that is.
func (a *Assigner) backtrack(p *Plan) {
	// With a single choice the scan has seen every combination. Only finish can have failed where it saw no cause.
	finishFailed := p.Mode == NoVictims && a.viableAlone
	if len(a.demand.choices) == 1 && !a.demand.NeedsPlacement() && !finishFailed {
		return
	}

	empty := Plan{cut: a.cut}
	finder := a.finder
	a.finder = nil
	a.triesLeft = MaxTries
	foundFree := a.extend(p, &empty)
	a.finder = finder

	if !foundFree && finder != nil && !p.Viable() {
		a.triesLeft = MaxTries
		a.extend(p, &empty)
	}
}

// extend completes a partial plan, depth first. It copies the first viable plan to out, and reports whether it did.
func (a *Assigner) extend(out, partial *Plan) bool {
	if len(partial.picks) == len(a.demand.choices) {
		a.finish(partial)
		if !partial.Viable() {
			return false
		}
		out.copyFrom(partial)
		return true
	}

	c := &a.demand.choices[len(partial.picks)]
	var next Plan
	for i := range c.options {
		if a.triesLeft == 0 {
			return false
		}
		a.triesLeft--

		e := a.evaluate(c, &c.options[i], partial.Use)
		if e.mode >= NoVictims {
			continue
		}
		next.copyFrom(partial)
		a.addPick(&next, c, i, e)
		if a.extend(out, &next) {
			return true
		}
	}
	return false
}
