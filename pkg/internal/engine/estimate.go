package engine

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/state"
)

const (
	// horizon is how long an estimate goes on once nothing is left to end: longer than any budget's period.
	horizon = 32 * 24 * model.Hour
	// maxEstimateSteps bounds the work of one estimate.
	maxEstimateSteps = 1 << 20
)

// Estimate runs a copy of the engine forward from its last step, with jobs ending at their limits and no arrivals,
// until a waiting workload starts. It takes admission checks to pass, and pods to be ready, at once.
func (e *Engine) Estimate(id model.WorkloadID) model.Estimate {
	e.refresh()
	w := e.workloads[id]
	if w == nil || w.admission != nil || w.spec.Paused || w.local.path.into == nil {
		return model.Estimate{Start: model.Forever}
	}
	f := e.fork(w.queue().tree)
	lastEnd := f.now
	for range maxEstimateSteps {
		out := f.Step(f.now, math.MaxInt)
		if f.follow(out.Decisions); f.workloads[id].admission != nil {
			return model.Estimate{Start: f.now}
		}
		next := f.nextAlarm()
		switch {
		case len(out.Decisions) > 0:
			next = f.now
		case len(f.ends) > 0:
			if next, lastEnd = f.ends[0].at, f.ends[0].at; out.Wake != 0 {
				next = min(next, out.Wake)
			}
		case next > lastEnd.Add(horizon):
			return model.Estimate{Start: model.Forever, Unlimited: f.inTheWay(f.workloads[id])}
		}
		f.now = max(f.now, next)
		f.endDue()
	}
	return model.Estimate{Start: model.Forever}
}

// future is a copy of an engine, and when the admissions in it end.
type future struct {
	*Engine
	ends pending.Heap[*end]
}

type end struct {
	at model.Time
	// The end is void once the workload has another admission.
	workload  *workload
	admission *admission
	// returns is true if the workload then waits again.
	returns bool
}

// Before implements pending.Ordered.
func (e *end) Before(other *end) bool {
	return e.at < other.at || e.at == other.at && e.admission.ID < other.admission.ID
}

// Moved implements pending.Ordered.
func (*end) Moved(int) {}

// fork copies the settings, and the workloads of one tree and of those that it shares nodes with.
func (e *Engine) fork(t *tree) *future {
	f := &future{Engine: New(e.options)}
	f.now = e.now
	events := e.cache.Events()
	for name, ns := range e.namespaces {
		events = append(events, &model.Namespace{Name: name, Labels: ns.labels})
	}
	queues := t.queues
	if t.places {
		events, queues = append(events, e.cache.Nodes.Events()...), nil
		for _, other := range e.placing {
			if !other.Stale {
				queues = append(queues, other.queues...)
			}
		}
	}
	for _, q := range queues {
		if q.Spec != nil {
			policy := q.Policy
			policy.ClusterQueue, policy.Budgets = q.Name, e.Budgets(q.Name)
			events = append(events, q.Spec, &policy)
		}
		for _, l := range q.locals {
			spec := *l.spec
			spec.History = l.account.History
			events = append(events, &spec)
		}
	}
	for _, event := range events {
		f.Apply(event)
	}
	for _, id := range slices.Sorted(maps.Keys(e.workloads)) {
		if w := e.workloads[id]; w.queue() != nil && (w.queue().tree == t || t.places && w.queue().tree.places) {
			f.set(w.asEvent(f.now), false)
		}
	}
	f.refresh()
	for id, w := range f.workloads {
		f.remember(w, e.workloads[id])
	}
	return f
}

// remember gives the copy of a workload what the engine knows of the original beyond its events.
func (f *future) remember(w, original *workload) {
	w.saved, w.served = original.saved, original.served
	if c := original.claim; c != nil && c.expires != 0 {
		w.claim.expires, f.expiring = c.expires, append(f.expiring, w.claim)
	}
	copied := func(all []displacement) (copies []displacement) {
		for _, d := range all {
			if by := f.workloads[d.by.ID]; by != nil && !d.lapsed() {
				copies = append(copies, displacement{by, f.clusterQueue(d.winner.Name), f.clusterQueue(d.loser.Name), f.tick})
			}
		}
		return copies
	}
	if p := original.past; p != nil {
		w.past = &past{copied(p.displacedBy), copied(p.displaced)}
	}
}

// asEvent returns the workload with the engine's decisions applied, and running if it holds quota.
func (w *workload) asEvent(now model.Time) *model.Workload {
	spec := *w.spec
	spec.Admission, spec.Claim = nil, nil
	if c := w.claim; c != nil {
		spec.Claim = &model.Claim{ClusterQueue: c.queue.Name, Charges: c.Charges, Since: c.At}
	}
	if a := w.admission; a != nil {
		spec.Admission = &model.Admission{
			ClusterQueue: a.queue.Name, PodSets: a.podSets, At: a.At, Started: min(a.Started, now),
			Admitted: true, PodsReady: true, Evicted: a.State() == state.Stopping, Stray: a.stray,
		}
	}
	return &spec
}

// set applies a workload, and notes when its admission ends. With victim, one that is stopping will wait again.
func (f *future) set(spec *model.Workload, victim bool) {
	f.Apply(spec)
	w := f.workloads[spec.ID]
	if a := w.admission; a != nil {
		at := a.Ends
		if a.State() == state.Stopping {
			at = min(at, f.now.Add(spec.Grace))
		}
		if at != model.Forever {
			f.ends.Push(&end{at: at, workload: w, admission: a, returns: victim && at < a.Ends})
		}
	}
}

func (f *future) follow(decisions []model.Decision) {
	for _, d := range decisions {
		if d.Admit != nil || d.Evict != nil {
			f.set(f.workloads[d.Workload].asEvent(f.now), true)
		}
	}
}

func (f *future) endDue() {
	for len(f.ends) > 0 && f.ends[0].at <= f.now {
		e := f.ends[0]
		if f.ends.Remove(0); e.workload.admission != e.admission {
			continue
		}
		if !e.returns {
			f.Apply(model.DeleteWorkload(e.admission.ID))
			continue
		}
		spec := *e.workload.spec
		if spec.Admission = nil; len(spec.PodSets) == 0 {
			spec.PodSets = requested(e.admission.podSets)
		}
		f.Apply(&spec)
	}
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
func (f *future) inTheWay(w *workload) (ids []model.WorkloadID) {
	d := f.demand(w.queue(), w.notes(), w)
	for _, id := range slices.Sorted(maps.Keys(f.workloads)) {
		if a := f.workloads[id].admission; a != nil && d.Inadmissible == "" && d.CanUse(a.Use) {
			ids = append(ids, id)
		}
	}
	return ids
}
