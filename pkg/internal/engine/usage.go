package engine

import (
	"cmp"
	"maps"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// This file is admission fair sharing: it keeps each LocalQueue's account up to date.

// openAccount starts from the stored history, and has the next sample taken when that one's is due.
func (e *Engine) openAccount(l *localQueue) {
	o := e.options.AdmissionFairSharing
	if o == nil {
		return
	}
	if l.entered != nil { // the stored history has that already
		*l.entered = state.Tally{}
	}
	e.touchLocal(l)
	if l.account.History = l.spec.History; l.spec.History == nil {
		e.enter(l, nil)
	} else if due := l.spec.History.At.Add(o.SamplingInterval); e.nextSample == 0 || due < e.nextSample {
		e.nextSample = due
	}
}

// enter has an admission's penalty moved into the history at the next step, which knows the time.
func (e *Engine) enter(l *localQueue, charges []model.Charge) {
	if e.options.AdmissionFairSharing == nil {
		return
	}
	if l.entered == nil {
		l.entered, e.entered = &state.Tally{}, append(e.entered, l)
	}
	l.entered.Add(charges, true)
}

// sample updates the histories of the queues with new admissions and, once an interval, all.
func (e *Engine) sample() {
	o := e.options.AdmissionFairSharing
	if o == nil {
		return
	}
	due := e.entered
	e.entered = nil
	interval := max(o.SamplingInterval, model.Second)
	e.nextSample = min(e.nextSample, e.now.Add(interval)) // a stored history may be from ahead of the clock
	if e.nextSample != 0 && e.nextSample <= e.now {
		e.nextSample = 0
		due = slices.SortedFunc(maps.Values(e.locals), func(a, b *localQueue) int {
			return cmp.Or(cmp.Compare(a.id.Namespace, b.id.Namespace), cmp.Compare(a.id.Name, b.id.Name))
		})
	}
	for _, l := range due {
		running, _ := l.tally.Totals()
		entered, _ := cmp.Or(l.entered, &state.Tally{}).Totals()
		if l.entered = nil; l.spec == nil {
			continue
		}
		for name, amount := range entered {
			running[name] = max(0, running[name]-amount)
		}
		l.account.Sample(o, e.now, running, entered)
		e.weigh(l)
		e.touchLocal(l)
		if e.nextSample == 0 {
			e.nextSample = e.now.Add(interval)
		}
	}
}

// reweigh follows a change to a ClusterQueue's quota. The caller reorders its line.
func (e *Engine) reweigh(q *clusterQueue) {
	o := e.options.AdmissionFairSharing
	if o == nil || q.Spec == nil {
		return
	}
	q.weights = pending.Totals{}
	for resource, amount := range q.Quota() {
		switch weight, listed := o.Weights[resource]; {
		case listed:
			q.weights[resource] = weight
		case len(o.Weights) > 0 && !quota.IsBytes(resource):
			q.weights[resource] = 1
		case amount > 0:
			q.weights[resource] = 1 / amount
		}
	}
	for _, l := range q.locals {
		_, reserved := l.tally.Totals()
		l.account.Weigh(o, l.spec.Weight, q.weights, reserved)
	}
}

// weigh recomputes a LocalQueue's usage, and with it the order of its ClusterQueue.
func (e *Engine) weigh(l *localQueue) {
	o := e.options.AdmissionFairSharing
	if o == nil || l.spec == nil {
		return
	}
	before := l.account.Usage()
	_, reserved := l.tally.Totals()
	if l.account.Weigh(o, l.spec.Weight, l.queue.weights, reserved); l.account.Usage() == before || !l.path.byUsage {
		return
	}
	q := l.path.into
	q.line.Reorder()
	e.activate(q)
	if len(q.Claims) > 0 { // who precedes a claimant may have changed
		e.wake(q.tree)
	}
}
