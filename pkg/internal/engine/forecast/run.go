package forecast

import (
	"math"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

// headsPerAdvance keeps one Advance short, however many shapes wait.
const headsPerAdvance = 256

// Run is a forecast for all workloads at once, which its caller moves on a step at a time.
// Unlike Start it uses up the engine that it is given.
type Run struct {
	future
	// Admissions has the first that each workload has been given so far. At is when.
	Admissions map[model.WorkloadID]*model.Admission
	// steps counts the calls of Advance, and over is set by the last that has any effect.
	steps int
	over  bool
}

// Rest is what happens at once, if every new victim stops without delay.
type Rest struct {
	// Reasons has the last that each workload was given.
	Reasons map[model.WorkloadID]*model.Reason
	// Evicted lists the victims, once each.
	Evicted []model.WorkloadID
}

// NewRun returns a forecast that begins now.
func NewRun(engine Engine, now model.Time) *Run {
	return &Run{
		future:     future{Engine: engine, now: now, lastEnd: now},
		Admissions: map[model.WorkloadID]*model.Admission{},
	}
}

// EndStopping takes the jobs that have been told to stop to have done so.
func (r *Run) EndStopping() {
	for _, w := range r.admitted() {
		if w.Admission.State() == state.Stopping {
			r.Queues.Apply(model.DeleteWorkload(w.ID))
		}
	}
}

// Settle makes every decision that needs no time to pass. It comes before any Advance.
func (r *Run) Settle() Rest {
	rest := Rest{Reasons: map[model.WorkloadID]*model.Reason{}}
	for range maxSteps {
		out := r.Step(r.now, math.MaxInt)
		for _, waiting := range out.Reasons {
			rest.Reasons[waiting.Workload] = waiting.Reason
		}
		for _, d := range out.Decisions {
			r.followAtOnce(d)
			if d.Evict != nil {
				rest.Evicted = append(rest.Evicted, d.Workload)
			}
		}
		if len(out.Decisions) == 0 {
			break
		}
	}
	slices.Sort(rest.Evicted)
	rest.Evicted = slices.Compact(rest.Evicted)
	return rest
}

func (r *Run) followAtOnce(d model.Decision) {
	w := r.Queues.Workload(d.Workload)
	switch {
	case d.Evict != nil:
		delete(r.Admissions, d.Workload)
		var lostTurn model.Time
		if d.Evict.Reason == model.TimeSlice {
			lostTurn = r.now
		}
		r.requeue(w, lostTurn)
	case d.Admit != nil && w.Admission.State() == state.Running:
		r.Admissions[d.Workload] = d.Admit
		r.Queues.Apply(asEvent(w, r.now))
	}
}

// admitted returns the workloads that have an admission, as a list that events do not change.
func (r *Run) admitted() (list []*queues.Workload) {
	for w := range r.Queues.Workloads() {
		if w.Admission != nil {
			list = append(list, w)
		}
	}
	return list
}

// Advance does a little more of the forecast, and reports whether there may be more.
func (r *Run) Advance() (more bool) {
	if r.over {
		return false
	}
	if r.steps == 0 {
		for _, w := range r.admitted() {
			r.set(asEvent(w, r.now), nil)
		}
	}
	r.steps++

	out := r.Step(r.now, headsPerAdvance)
	r.follow(out.Decisions)
	for _, d := range out.Decisions {
		if d.Admit != nil && r.Admissions[d.Workload] == nil {
			r.Admissions[d.Workload] = d.Admit
		}
	}
	more = out.More || r.moveOn(&out)
	r.over = !more || r.steps >= maxSteps
	return !r.over
}

// Over reports whether nothing more will happen.
func (r *Run) Over() bool { return r.over }

// InTheWay lists the jobs without a time limit that hold what a workload needs, once the run is over.
func (r *Run) InTheWay(id model.WorkloadID) []model.WorkloadID {
	w := r.Queues.Workload(id)
	if w == nil || w.Class == nil && w.Claim == nil || w.LocalQueue.Route.Into == nil || r.steps >= maxSteps {
		return nil
	}
	return r.inTheWay(w)
}

// Holders returns the workloads that have an admission or a claim.
func (r *Run) Holders() (holders []*model.Workload) {
	for w := range r.Queues.Workloads() {
		if w.Holder() != nil {
			holders = append(holders, AsItStands(w))
		}
	}
	return holders
}

// Line returns the workloads of a line's order, and its leaders: the first two of each shape, priority and user.
// No other can start before a leader has, even if one of the two is taken away.
func (r *Run) Line(order []model.WorkloadID) (line, leaders []*model.Workload) {
	type kin struct {
		class *queues.Class
		group *queues.Group
	}
	seen := map[kin]int{}
	line = make([]*model.Workload, len(order))
	for i, id := range order {
		w := r.Queues.Workload(id)
		line[i] = AsItStands(w)
		if key := (kin{w.Class, w.Group}); w.Class != nil && seen[key] < 2 {
			seen[key]++
			leaders = append(leaders, line[i])
		}
	}
	return line, leaders
}
