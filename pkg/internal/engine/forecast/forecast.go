// Package forecast estimates when a waiting workload will start, by running a copy of the engine forward in time.
//
// It has no scheduling rule of its own. It plays the cluster: jobs end at their limits, victims stop after their grace
// period, admission checks pass and pods are ready at once, and nothing arrives. The original is never changed.
//
// Start does that for one workload. For many askers, Images copies the engine once, and a Run forecasts for all.
package forecast

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

const (
	// horizon is how long a forecast goes on once nothing is left to end: longer than any budget's period.
	horizon = 32 * 24 * model.Hour
	// maxSteps bounds the work of one forecast.
	maxSteps = 1 << 20
)

// Present is the engine as of its last step.
type Present struct {
	Queues *queues.Set
	Now    model.Time
	// Budgets returns a queue's budgets, with what is used of them.
	Budgets func(*queues.ClusterQueue) []model.Budget
}

// Engine is a new engine, with the options of the present one.
type Engine struct {
	Queues *queues.Set
	Step   func(now model.Time, budget int) model.Output
	// NextChange returns when, after the last step, time alone may next change a decision. Unlike the step's Wake, it
	// leaves out periodic bookkeeping.
	NextChange func() model.Time
}

// future is a copy of the engine, and when the admissions in it end.
type future struct {
	Engine
	now  model.Time
	ends pending.Heap[*end]
	// lastEnd is the last time at which an admission was due to end.
	lastEnd model.Time
}

type end struct {
	at model.Time
	// The end is void once the workload has another admission.
	workload  *queues.Workload
	admission *queues.Admission
	// returns is true if the workload then waits again.
	returns bool
	// lostTurn is when it was evicted for a time slice, or 0.
	lostTurn model.Time
}

// Before implements pending.Ordered.
func (e *end) Before(other *end) bool {
	return e.at < other.at || e.at == other.at && e.admission.ID < other.admission.ID
}

// Moved implements pending.Ordered.
func (*end) Moved(int) {}

// Start copies the present into an empty engine, and runs that until a workload starts.
func Start(id model.WorkloadID, present Present, empty Engine) model.Estimate {
	w := present.Queues.Workload(id)
	if w == nil || w.Admission != nil || w.Spec.Paused || w.LocalQueue.Route.Into == nil {
		return model.Estimate{Start: model.Forever}
	}
	f := &future{Engine: empty, now: present.Now, lastEnd: present.Now}
	f.copy(present, w.ClusterQueue().Tree)
	return f.runUntilAdmitted(f.Queues.Workload(id))
}

func (f *future) runUntilAdmitted(w *queues.Workload) model.Estimate {
	for range maxSteps {
		out := f.step()
		if w.Admission != nil {
			return model.Estimate{Start: f.now}
		}
		more := f.moveOn(&out)
		if !more {
			return model.Estimate{Start: model.Forever, Unlimited: f.inTheWay(w)}
		}
	}
	return model.Estimate{Start: model.Forever}
}

func (f *future) step() model.Output {
	out := f.Step(f.now, math.MaxInt)
	f.follow(out.Decisions)
	return out
}

// moveOn goes to the time of the next step and ends what is due by then. It reports whether anything can still happen.
func (f *future) moveOn(last *model.Output) bool {
	next := f.NextChange()
	switch {
	case len(last.Decisions) > 0:
		next = f.now
	case len(f.ends) > 0:
		f.lastEnd = f.ends[0].at
		next = f.lastEnd
		if last.Wake != 0 {
			next = min(next, last.Wake)
		}
	case next > f.lastEnd.Add(horizon):
		return false
	}
	f.now = max(f.now, next)
	f.endDue()
	return true
}

// follow starts and stops jobs as the engine has decided.
func (f *future) follow(decisions []model.Decision) {
	for _, d := range decisions {
		w := f.Queues.Workload(d.Workload)
		// One that was admitted and is no longer running has an eviction further on.
		if d.Evict != nil || d.Admit != nil && w.Admission.State() == state.Running {
			f.set(asEvent(w, f.now), d.Evict)
		}
	}
}

// set applies a workload, and notes when its admission ends. With an eviction, it will then wait again.
func (f *future) set(spec *model.Workload, eviction *model.Eviction) {
	f.Queues.Apply(spec)
	w := f.Queues.Workload(spec.ID)
	a := w.Admission
	if a == nil {
		return
	}
	at := a.Ends
	if a.State() == state.Stopping {
		at = min(at, f.now.Add(spec.Grace))
	}
	if at == model.Forever {
		return
	}

	e := &end{at: at, workload: w, admission: a, returns: eviction != nil && at < a.Ends}
	if eviction != nil && eviction.Reason == model.TimeSlice {
		e.lostTurn = f.now
	}
	f.ends.Push(e)
}

func (f *future) endDue() {
	for len(f.ends) > 0 && f.ends[0].at <= f.now {
		e := f.ends[0]
		f.ends.Remove(0)
		switch {
		case e.workload.Admission != e.admission:
		case e.returns:
			f.requeue(e.workload, e.lostTurn)
		default:
			f.Queues.Apply(model.DeleteWorkload(e.admission.ID))
		}
	}
}

func (f *future) requeue(w *queues.Workload, lostTurn model.Time) {
	spec := *w.Spec
	spec.Admission = nil
	if lostTurn != 0 {
		spec.QueuedAt = lostTurn
		spec.LostTurn = true
	}
	if len(spec.PodSets) == 0 { // the engine is not told them while a workload holds quota
		spec.PodSets = Requested(w.Admission.PodSets)
	}
	f.Queues.Apply(&spec)
}

// Requested returns pod sets that ask for what was assigned.
func Requested(assigned []model.Assignment) (podSets []model.PodSet) {
	for _, a := range assigned {
		if a.Placement != nil {
			podSets = append(podSets, *a.Placement.Pods)
			continue
		}
		p := model.PodSet{Name: a.Name, Count: a.Count}
		for _, c := range a.Charges {
			if c.Resource != corev1.ResourcePods {
				p.Requests = append(p.Requests, model.Request{Resource: c.Resource, Amount: c.Amount.Per(a.Count)})
			}
		}
		podSets = append(podSets, p)
	}
	return podSets
}

// inTheWay lists what still holds quota that a waiting workload could use.
func (f *future) inTheWay(w *queues.Workload) (ids []model.WorkloadID) {
	d := f.Queues.Demand(w.ClusterQueue(), w.Notes(), w)
	if d.Inadmissible != "" {
		return nil
	}
	for other := range f.Queues.Workloads() {
		if other.Admission != nil && d.CanUse(other.Admission.Use) {
			ids = append(ids, other.ID)
		}
	}
	slices.Sort(ids)
	return ids
}
