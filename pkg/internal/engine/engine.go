package engine

import (
	"allot.dev/allot/pkg/internal/engine/ageing"
	"allot.dev/allot/pkg/internal/engine/budget"
	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/reason"
	"allot.dev/allot/pkg/internal/engine/status"
	"allot.dev/allot/pkg/internal/engine/users"
)

// ClaimLife is how long a claim outlives its last victim, if its workload cannot start.
const ClaimLife = queues.ClaimLife

// Engine decides admissions and evictions. It is not safe for concurrent use.
type Engine struct {
	// Reader answers questions about queues and cohorts.
	status.Reader

	queues    *queues.Set
	planner   *plan.Planner
	scheduler *scheduler
	reasons   *reason.Reporter
	timers    []policy.Timer
	budgets   *budget.Policy
	users     *users.Policy
	ageing    *ageing.Policy
	// nextChange is when, as of the last step, time alone may next change a decision or a reason.
	nextChange model.Time
}

// New returns an engine that knows no objects.
func New(options model.Options) *Engine {
	set := queues.New(options)
	e := &Engine{Reader: status.NewReader(set), queues: set, planner: plan.NewPlanner(set)}

	points := e.policies()
	set.Policies = queues.Policies{
		Observers:  points.Changes,
		Rankers:    points.Rank,
		Boosters:   points.Boost,
		Groupers:   points.Group,
		Strategies: points.Order,
	}
	e.planner.Victims.Protection = points.MayBeVictim
	e.planner.Victims.Turns = points.TakeTurns
	e.scheduler = newScheduler(e.planner, points)
	e.timers = points.Wake
	e.reasons = reason.NewReporter(e.planner, points.Reasons)
	return e
}

// Apply takes in one change. It decides nothing.
func (e *Engine) Apply(event model.Event) { e.queues.Apply(event) }

// Step decides what can be decided at this time. It stops after the round in which it has tried budget heads,
// so it always plays one. How the work is split among steps changes no decision within a tree.
func (e *Engine) Step(now model.Time, budget int) model.Output {
	e.queues.BeginChange()
	e.beginStep(now)

	agenda := &e.queues.Agenda
	for tried := 0; agenda.HasWork() && tried < max(budget, 1); {
		t := agenda.Next()
		if t.Stale { // its successor is on the agenda too
			e.scheduler.endRounds(t)
			continue
		}
		heads, more := e.scheduler.advance(t)
		tried += heads
		if more {
			agenda.Continue(t)
		} else {
			agenda.Rest(t)
			e.scheduler.endRounds(t)
			e.reasons.Report(t)
		}
		agenda.FollowNodes(e.queues.Cache.Nodes)
	}

	out := e.endStep()
	e.queues.EndChange()
	return out
}

// beginStep puts on the agenda all that edits, and the passing of time, have made worth trying.
func (e *Engine) beginStep(now model.Time) {
	e.planner.Now = now
	e.queues.Lead()
	for _, timer := range e.timers {
		timer.BeginStep(now)
		e.queues.Refresh() // a policy may change what a queue is allowed
	}
	e.scheduler.expireClaims()

	agenda := &e.queues.Agenda
	agenda.WakeDue(now)
	agenda.FollowNodes(e.queues.Cache.Nodes)
	if e.queues.Options.BlockAdmission {
		if !e.queues.AdmissionBlocked() {
			agenda.PodsReady()
		}
		agenda.SortByRank() // one reservation blocks all others, so only here do trees compete
	}
}

func (e *Engine) endStep() model.Output {
	out := model.Output{
		Decisions: e.scheduler.takeDecisions(),
		Reasons:   e.reasons.Take(),
		More:      e.queues.Agenda.HasWork(),
	}
	e.queues.ReportTouched(&out)

	e.nextChange = min(e.queues.NextExpiry(), e.queues.Agenda.NextAlarm())
	wake := e.nextChange
	for _, timer := range e.timers {
		alarm := timer.EndStep()
		wake = min(wake, alarm.At)
		if !alarm.Periodic {
			e.nextChange = min(e.nextChange, alarm.At)
		}
	}
	if wake != model.Forever {
		out.Wake = wake
	}
	return out
}

// Follow tells the time to an engine that takes no steps, so that its Order and its Explain are the leader's.
// It decides nothing.
func (e *Engine) Follow(now model.Time) {
	if e.queues.Leading() {
		return
	}
	e.queues.BeginChange()
	e.planner.Now = now
	e.queues.Refresh()
	e.ageing.BeginStep(now)
	e.queues.EndChange()
}

// Intact reports whether every change that was begun has been finished.
// After a panic it may not be so, and then no decision or figure of the engine's can be trusted again.
func (e *Engine) Intact() bool { return e.queues.Intact() }

// Recount reports whether every running total is the sum of what the workloads hold. If not, it makes them so.
func (e *Engine) Recount() (sound bool) { return e.queues.Recount() }

// Reason returns the reason last reported for a waiting workload, with its amounts as they are now.
// Unlike Explain, it costs the same however many wait.
func (e *Engine) Reason(id model.WorkloadID) *model.Reason {
	e.queues.Refresh()
	if w := e.queues.Workload(id); w != nil {
		return e.reasons.Current(w)
	}
	return nil
}

// Budgets returns a ClusterQueue's budgets as of the last step.
func (e *Engine) Budgets(clusterQueue string) []model.Budget {
	return e.budgets.Of(e.queues.ClusterQueue(clusterQueue))
}

// Users returns, by name, those who hold or wait for quota in a ClusterQueue whose policy tells users apart.
func (e *Engine) Users(clusterQueue string) []model.UserStatus {
	e.queues.Refresh()
	return e.users.Statuses(e.queues.ClusterQueue(clusterQueue))
}

// Estimate returns when a waiting workload would start, if every job ran to its limit and none arrived.
func (e *Engine) Estimate(id model.WorkloadID) model.Estimate {
	e.queues.Refresh()
	present := forecast.Present{Queues: e.queues, Now: e.planner.Now, Budgets: e.budgets.Of}
	return forecast.Start(id, present, New(e.queues.Options).forForecast())
}

// Repair returns an admission's pod sets with the pending ones placed, and with other nodes for the pods
// of a lost one, if that is not "". It returns nil if there is no room. Nothing is taken until an event says so.
func (e *Engine) Repair(id model.WorkloadID, podSets []model.Assignment, lost string) []model.Assignment {
	e.queues.Refresh()
	e.queues.BeginChange()
	if w := e.queues.Workload(id); w != nil && w.Admission != nil {
		w.Admission.Allocation.CountIn(false, false)
		defer w.Admission.RestoreAllocation()
	}
	repaired := e.queues.Cache.Nodes.Repair(podSets, lost)
	e.queues.EndChange()
	return repaired
}
