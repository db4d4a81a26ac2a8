package dispatch

// gateToOpen returns the nominee that may now preempt, or "". That is the one that has waited longest to, once no other
// is about to admit the job. A gate that is open holds the others back for RoundTime.
func (d *decider) gateToOpen() string {
	nominees := d.nominees()
	var first *Cluster
	for _, c := range nominees {
		if c.usable(d.now) && c.Answer == WouldPreempt && (first == nil || c.Since < first.Since) {
			first = c
		}
	}
	if first == nil {
		return ""
	}

	// An external dispatcher's rounds are not known, so the others' time to answer counts from the first answer.
	if d.Strategy == External && answered(nominees, Silent) && !d.reached(first.Since.Add(Patience)) {
		return ""
	}
	if !d.heardFrom(nominees) {
		return ""
	}
	return first.Name
}
