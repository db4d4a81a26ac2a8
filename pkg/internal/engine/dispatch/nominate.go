package dispatch

import (
	"slices"
	"time"

	"allot.dev/allot/pkg/internal/engine/model"
)

const (
	// Patience is how long a cluster has to answer before the job goes on without its answer.
	Patience = model.Duration(5 * time.Second)
	// RoundTime is the time between two rounds of the incremental dispatcher. It is also how long a cluster may take
	// to preempt, or to pass its checks, before another is tried.
	RoundTime = model.Duration(5 * time.Minute)
	// maxCopies is how many copies of a job best-fit keeps. The first keeps its place in line while others are tried.
	maxCopies = 2
	// A cluster that was asked in vain and shows room is asked again after firstRetry, and then after a RoundTime.
	firstRetry   = 6 * Patience
	timedRetries = 2
)

// Strategy is a way to choose the clusters that are asked.
type Strategy uint8

// The strategies.
const (
	// AllAtOnce asks every cluster.
	AllAtOnce Strategy = iota
	// Incremental asks a few more in each round.
	Incremental
	// BestFit asks the one that can start the job soonest, and the next if that does not.
	BestFit
	// External leaves the choice to another controller.
	External
)

// Policy is a manager's way to dispatch.
type Policy struct {
	Strategy Strategy
	// StepSize is how many clusters a round of Incremental adds.
	StepSize int
}

// Decision is what to do next about a job that no cluster has admitted.
type Decision struct {
	// Nominated are the clusters that are to have a copy, and Since is the job's new Since.
	Nominated []string
	Since     model.Time
	// Open names the cluster whose preemption gate is to be opened, if any.
	Open string
	// Wake is when to decide again although nothing has changed. Zero means never.
	Wake model.Time
}

// decider makes one Decision.
type decider struct {
	Policy
	*Job
	now  model.Time
	wake model.Time
}

// Decide returns what to do next. It changes nothing but the job's Dropped.
func (p Policy) Decide(job *Job, now model.Time) Decision {
	d := &decider{Policy: p, Job: job, now: now}
	for i := range job.Clusters {
		d.reached(job.Clusters[i].BarredUntil)
	}

	decision := Decision{Nominated: job.Nominated, Since: job.Since}
	if p.Strategy != External {
		decision.Nominated = names(d.nominate())
	}
	added := slices.ContainsFunc(decision.Nominated, func(name string) bool {
		return !slices.Contains(job.Nominated, name)
	})
	if added {
		decision.Since = now
	} else if len(decision.Nominated) == len(job.Nominated) {
		decision.Open = d.gateToOpen()
	}
	d.awaitRetries()
	decision.Wake = d.wake
	return decision
}

// reached reports whether the time has come. If not, the decision is made again then.
func (d *decider) reached(at model.Time) bool {
	if at > d.now {
		d.wake = earliest(d.wake, at)
	}
	return at <= d.now
}

// drop notes that the cluster was asked in vain.
func (d *decider) drop(c *Cluster) {
	if d.Dropped == nil {
		d.Dropped = map[string]Drop{}
	}
	d.Dropped[c.Name] = Drop{
		At: d.now, Prospect: c.Prospect, Declined: c.Answer == Declined, Times: d.Dropped[c.Name].Times + 1,
	}
}

// awaitRetries has the decision made again when a dropped cluster that shows room may be asked once more. That room
// may have been taken and freed since, and no news is to come. Only the first tries are timed, so that they end.
func (d *decider) awaitRetries() {
	for i := range d.Clusters {
		c := &d.Clusters[i]
		if drop, dropped := d.Dropped[c.Name]; dropped && drop.Times <= timedRetries && c.Prospect == HasRoom {
			d.reached(drop.retryAt())
		}
	}
}

// nominate returns either one ungated cluster, or the strategy's choice among the gated ones.
func (d *decider) nominate() []*Cluster {
	// A cluster that is out of reach stays nominated, or every outage would cost its copies their places in line.
	kept := slices.DeleteFunc(d.nominees(), func(c *Cluster) bool { return c.Unfit || c.BarredUntil > d.now })
	// One that is still connecting may be ungated, and be preempting.
	if slices.ContainsFunc(kept, func(c *Cluster) bool { return c.Reach == Connecting }) &&
		slices.ContainsFunc(d.Clusters, func(c Cluster) bool { return c.Ungated }) {
		return kept
	}

	if at := slices.IndexFunc(kept, func(c *Cluster) bool { return c.Ungated }); at >= 0 {
		next := d.insteadOf(kept[at])
		if next == nil {
			return kept[at : at+1]
		}
		d.drop(kept[at])
		if next.Ungated {
			return []*Cluster{next}
		}
		kept = nil
	} else if next := d.ungatedInsteadOf(kept); next != nil {
		for _, c := range kept {
			d.drop(c)
		}
		return []*Cluster{next}
	}

	switch d.Strategy {
	case Incremental:
		return d.addRound(kept)
	case BestFit:
		return d.addBest(kept)
	default:
		return d.addAll(kept)
	}
}

// insteadOf returns the cluster that takes over from an ungated one, or nil. An ungated one does not say that it is
// preempting, so it is left early only for one with room.
func (d *decider) insteadOf(c *Cluster) *Cluster {
	next := d.best(d.now, func(other *Cluster) bool { return d.untried(other, d.now) })
	switch {
	case next == nil || !c.hopeful():
		return next
	case next.Prospect == HasRoom && d.heardFrom([]*Cluster{c}):
		return next
	case next.Prospect != Unlikely && d.reached(d.Since.Add(RoundTime)):
		return next
	}
	return nil
}

// ungatedInsteadOf returns the ungated cluster that takes over from the gated nominees, or nil.
func (d *decider) ungatedInsteadOf(kept []*Cluster) *Cluster {
	if len(kept) == 0 {
		first := d.best(d.now, func(*Cluster) bool { return true })
		if first != nil && first.Ungated {
			return first
		}
		return nil
	}

	next := d.best(d.now, func(c *Cluster) bool { return d.untried(c, d.now) })
	if next == nil || !next.Ungated || !d.promises(next, kept) || !d.heardFrom(kept) {
		return nil
	}
	return next
}

// promises reports whether a cluster looks better than nominees that have not admitted the job.
func (d *decider) promises(c *Cluster, nominees []*Cluster) bool {
	switch {
	case c.Prospect <= Unknown:
		return true
	case c.Prospect == CanPreempt:
		return !answered(nominees, WouldPreempt)
	}
	return !slices.ContainsFunc(nominees, (*Cluster).hopeful)
}

// heardFrom reports whether none of the nominees is about to admit the job: each has said so, or has had its time.
func (d *decider) heardFrom(nominees []*Cluster) bool {
	heard := true
	for _, c := range nominees {
		switch {
		case c.Reach == Connecting:
			heard = false
		case c.Reach == Unreachable:
		case c.Answer == Silent && !d.reached(d.Since.Add(Patience)):
			heard = false
		case (c.Answer == Reserved || c.Answer == Preempting) && !d.reached(c.Since.Add(RoundTime)):
			heard = false
		}
	}
	return heard
}

func (d *decider) addAll(kept []*Cluster) []*Cluster {
	var all []*Cluster
	for i := range d.Clusters {
		c := &d.Clusters[i]
		if c.usable(d.now) && !c.Ungated || slices.Contains(kept, c) {
			all = append(all, c)
		}
	}
	return all
}

// addRound adds the next clusters in the job's order, connected or not, if their round has come.
func (d *decider) addRound(kept []*Cluster) []*Cluster {
	var rest []*Cluster
	for i := range d.Clusters {
		c := &d.Clusters[i]
		if !c.Ungated && !c.Unfit && c.BarredUntil <= d.now && !slices.Contains(kept, c) {
			rest = append(rest, c)
		}
	}
	if len(rest) == 0 {
		return kept
	}
	if len(kept) == 0 || d.reached(d.Since.Add(RoundTime)) {
		return append(kept, rest[:min(d.StepSize, len(rest))]...)
	}

	// Nobody is preempted while a cluster of a later round has room.
	if answered(kept, WouldPreempt) {
		next := d.best(d.now, func(c *Cluster) bool { return slices.Contains(rest, c) })
		if next != nil && next.Prospect == HasRoom {
			return append(kept, next)
		}
	}
	return kept
}

func (d *decider) addBest(kept []*Cluster) []*Cluster {
	if len(kept) == 0 {
		if first := d.best(d.now, func(c *Cluster) bool { return !c.Ungated }); first != nil {
			return []*Cluster{first}
		}
		return nil
	}

	next := d.best(d.now, func(c *Cluster) bool { return !c.Ungated && d.untried(c, d.now) })
	if next == nil || !d.heardFrom(kept) {
		return kept
	}
	hopeful := slices.DeleteFunc(slices.Clone(kept), func(c *Cluster) bool { return !c.hopeful() })
	spare := len(hopeful) < maxCopies && next.Prospect != Unlikely
	if !spare && !d.promises(next, kept) {
		return kept
	}

	// One that could preempt is the last to be given up.
	if at := slices.IndexFunc(hopeful, func(c *Cluster) bool { return c.Answer == WouldPreempt }); at > 0 {
		hopeful[0], hopeful[at] = hopeful[at], hopeful[0]
	}
	hopeful = hopeful[:min(len(hopeful), maxCopies-1)]
	for _, c := range kept {
		if !slices.Contains(hopeful, c) {
			d.drop(c)
		}
	}
	return append(hopeful, next)
}
