// Package forecast estimates when a waiting workload will start, by running a copy of the engine forward in time.
//
// It has no scheduling rule of its own. It plays the cluster: jobs end at their limits, victims stop after their grace
// period, admission checks pass and pods are ready at once, and nothing arrives. The original is never changed.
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
	f := &future{Engine: empty, now: present.Now}
	f.copy(present, w.ClusterQueue().Tree)
	return f.runUntilAdmitted(f.Queues.Workload(id))
}

func (f *future) runUntilAdmitted(w *queues.Workload) model.Estimate {
	lastEnd := f.now
	for range maxSteps {
		out := f.Step(f.now, math.MaxInt)
		f.follow(out.Decisions)
		if w.Admission != nil {
			return model.Estimate{Start: f.now}
		}

		next := f.NextChange()
		switch {
		case len(out.Decisions) > 0:
			next = f.now
		case len(f.ends) > 0:
			lastEnd = f.ends[0].at
			next = lastEnd
			if out.Wake != 0 {
				next = min(next, out.Wake)
			}
		case next > lastEnd.Add(horizon):
			return model.Estimate{Start: model.Forever, Unlimited: f.inTheWay(w)}
		}
		f.now = max(f.now, next)
		f.endDue()
	}
	return model.Estimate{Start: model.Forever}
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
		spec.PodSets = requested(w.Admission.PodSets)
	}
	f.Queues.Apply(&spec)
}

// requested returns pod sets that ask for what was assigned.
func requested(assigned []model.Assignment) (podSets []model.PodSet) {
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
