package engine_test

import "allot.dev/allot/pkg/internal/engine/model"

// player lets time pass in a cluster: jobs end, and victims stop.
type player struct {
	*cluster
	// lasts has the run times that are not the job's limit, and evicted when each victim was told to stop.
	lasts   map[model.WorkloadID]model.Duration
	evicted map[model.WorkloadID]model.Time
	onStep  func(model.Output)
}

func newPlayer(c *cluster) *player {
	return &player{cluster: c, lasts: map[model.WorkloadID]model.Duration{}, evicted: map[model.WorkloadID]model.Time{}}
}

// leaves returns when an admitted job's pods are gone, and whether it has finished then.
func (p *player) leaves(w *model.Workload) (at model.Time, finished bool) {
	at = model.Forever
	if lasts, early := p.lasts[w.ID]; early {
		at = w.Admission.At.Add(lasts)
	} else if w.Limit > 0 {
		at = w.Admission.At.Add(w.Limit + w.Grace)
	}
	if stops := p.evicted[w.ID].Add(w.Grace); w.Admission.Evicted && stops < at {
		return stops, false
	}
	return at, true
}

// playUntil does all that is due before a time. Within an instant, jobs end before the engine steps.
func (p *player) playUntil(until model.Time) {
	for steps := 0; p.now < until; steps++ {
		if steps > 10_000 {
			p.t.Fatalf("the cluster never comes to rest")
		}
		p.endDue()
		out := p.step()
		for _, d := range out.Decisions {
			if d.Evict != nil {
				p.evicted[d.Workload] = p.now
			}
		}
		p.onStep(out)
		next := until
		if p.wake != 0 {
			next = min(next, p.wake)
		}
		for _, w := range p.workloads {
			if w.Admission != nil {
				at, _ := p.leaves(w)
				next = min(next, at)
			}
		}
		if next == model.Forever {
			return
		}
		p.now = max(p.now, next)
	}
}

func (p *player) endDue() {
	for _, w := range p.sorted() {
		if w.Admission == nil {
			continue
		}
		if at, finished := p.leaves(w); at <= p.now && finished {
			p.send(model.DeleteWorkload(w.ID))
		} else if at <= p.now {
			p.release(w.ID)
		}
	}
}
