// Package engine is the engine: a deterministic state machine that decides who starts and who is evicted.
//
// Events change its inputs and mark the cohort trees they concern. A step then runs rounds in each marked tree:
// every queue puts forward its head, the heads are planned against the same state, ordered, and carried out.
// A tree is at rest when a round changes nothing, and only then do its waiting workloads get their reasons.
//
// Start with round.go, then head.go; glance.go only makes them faster.
// claims.go keeps freed quota for preemptors, claimants.go starts them, and loops.go ends preemption loops.
// bookings.go and backfill.go are what a queue does instead of its strategy when its policy asks for backfill,
// and promises.go is what it then says.
// placing.go is what flavors with a topology add.
package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Engine decides admissions and evictions. It is not safe for concurrent use.
type Engine struct {
	options    model.Options
	cache      *state.Cache
	queues     map[string]*clusterQueue
	locals     map[model.LocalQueueID]*localQueue
	namespaces map[string]*namespace
	workloads  map[model.WorkloadID]*workload

	now model.Time
	// stepped is false until the first step. Until then, shedIn counts down the events before the next shed.
	stepped bool
	shedIn  int
	// changing counts the calls that are changing the state, for good or on trial. A panic leaves it above 0.
	changing int
	// busy lists the trees that have work to do, in turn order.
	busy []*tree
	// unready counts the admissions whose pods are not ready, and held lists the trees that wait for them.
	unready int
	held    []*tree
	// expiring lists the claims whose victims have all gone.
	expiring []*claim
	// alarmed lists the trees that wait for a time, and budgeted the queues with a budget.
	alarmed  []*tree
	budgeted []*clusterQueue
	// placing lists the trees with a flavor that has a topology, and nodesVersion is what they last heard of the nodes.
	placing      []*tree
	nodesVersion uint64
	// nextSample is when usage is next sampled, and entered lists the queues with admissions since the last step.
	nextSample model.Time
	entered    []*localQueue
	// tick orders displacements and outside changes. See loops.go.
	tick uint64
	// thorough turns glance.go off, for tests.
	thorough bool

	// What the next Output reports.
	out           model.Output
	touchedQueues []*clusterQueue
	touchedLocals []*localQueue
	unrouted      []*workload

	// Scratch space.
	assigner flavor.Assigner
	searcher preempt.Searcher
	fronts   []front
	turns    pending.Heap[*contender]
	timeline state.Timeline
	classes  []*class
	shape    []byte
}

// New returns an engine that knows no objects.
func New(options model.Options) *Engine {
	return &Engine{
		options:    options,
		cache:      state.New(),
		queues:     map[string]*clusterQueue{},
		locals:     map[model.LocalQueueID]*localQueue{},
		namespaces: map[string]*namespace{},
		workloads:  map[model.WorkloadID]*workload{},
		assigner:   flavor.Assigner{FairSharing: len(options.FairSharing) > 0},
		searcher:   preempt.Searcher{Options: options, Protection: minimumRuntime{}},
	}
}

// Intact reports whether every change that was begun has been finished.
// After a panic it may not be so, and then no decision or figure of the engine's can be trusted again.
func (e *Engine) Intact() bool { return e.changing == 0 }

// Apply takes in one change. It decides nothing.
func (e *Engine) Apply(event model.Event) {
	e.changing++
	switch ev := event.(type) {
	case *model.Workload:
		e.setWorkload(ev)
	case model.DeleteWorkload:
		e.deleteWorkload(model.WorkloadID(ev))
	case *model.LocalQueue:
		e.setLocalQueue(ev.ID, ev)
	case model.DeleteLocalQueue:
		e.setLocalQueue(model.LocalQueueID(ev), nil)
	case *model.ClusterQueue:
		e.cache.SetQueue(e.clusterQueue(ev.Name).Queue, ev)
	case model.DeleteClusterQueue:
		if q := e.queues[string(ev)]; q != nil {
			e.cache.SetQueue(q.Queue, nil)
		}
	case *model.QueuePolicy:
		e.setPolicy(e.clusterQueue(ev.ClusterQueue), *ev)
	case model.DeleteQueuePolicy:
		if q := e.queues[string(ev)]; q != nil {
			e.setPolicy(q, model.QueuePolicy{})
		}
	case *model.Cohort:
		e.cache.SetCohort(ev.Name, ev)
	case model.DeleteCohort:
		e.cache.SetCohort(string(ev), nil)
	case *model.Flavor:
		e.cache.SetFlavor(ev.Name, ev)
	case model.DeleteFlavor:
		e.cache.SetFlavor(string(ev), nil)
	case *model.Topology:
		e.cache.SetTopology(ev.Name, ev)
	case model.DeleteTopology:
		e.cache.SetTopology(string(ev), nil)
	case *model.Node:
		e.cache.Nodes.Set(ev.Name, ev)
	case model.DeleteNode:
		e.cache.Nodes.Set(string(ev), nil)
	case *model.Check:
		e.cache.SetCheck(ev.Name, ev)
	case model.DeleteCheck:
		e.cache.SetCheck(string(ev), nil)
	case *model.Namespace:
		e.setNamespace(ev.Name, ev)
	case model.DeleteNamespace:
		e.setNamespace(string(ev), nil)
	}
	if !e.stepped {
		e.shedIn--
		if e.shedIn < 0 {
			e.shed()
		}
	}
	e.changing--
}

// Step decides what can be decided at this time. It stops after the round in which it has tried budget heads,
// so it always runs one. How the work is split among steps changes no decision within a tree.
func (e *Engine) Step(now model.Time, budget int) model.Output {
	e.changing++
	e.now, e.stepped = now, true
	e.meter()
	e.refresh()
	e.sample()
	e.expire()
	e.ring()
	e.followNodes()
	if e.options.BlockAdmission {
		e.orderTrees()
	}
	for tried := 0; len(e.busy) > 0 && tried < max(budget, 1); {
		t := e.busy[0]
		e.busy[0], e.busy = nil, e.busy[1:]
		if t.Stale {
			continue
		}
		heads, more := e.advance(t)
		if tried += heads; more {
			e.busy = append(e.busy, t)
		} else {
			t.busy = false
			e.report(t)
		}
		e.followNodes()
	}
	e.reportUnrouted()
	e.reportTouched()
	out := e.out
	// Growing a list anew for each step would take several times its memory.
	out.Decisions = append([]model.Decision(nil), out.Decisions...)
	clear(e.out.Decisions)
	e.out = model.Output{Decisions: e.out.Decisions[:0]}
	e.readRates()
	if out.More, out.Wake = len(e.busy) > 0, e.nextAlarm(); e.nextSample != 0 {
		out.Wake = min(out.Wake, e.nextSample)
	}
	if out.Wake == model.Forever {
		out.Wake = 0
	}
	e.changing--
	return out
}

func (e *Engine) decide(w *workload, d model.Decision) {
	d.Workload = w.ID
	e.out.Decisions = append(e.out.Decisions, d)
}

// nextAlarm returns when the mere passing of time may next change a decision or a reason.
func (e *Engine) nextAlarm() model.Time {
	e.expiring = slices.DeleteFunc(e.expiring, func(c *claim) bool { return c.State() == state.Gone })
	wake := e.nextBudgetChange()
	for _, c := range e.expiring {
		wake = min(wake, c.expires)
	}
	for _, t := range e.alarmed {
		wake = min(wake, t.alarm)
	}
	return wake
}

// seconds rounds a time down to what the API stores.
func seconds(t model.Time) model.Time { return t - t%model.Time(model.Second) }
