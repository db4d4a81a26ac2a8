package engine

import (
	"allot.dev/allot/pkg/internal/engine/ageing"
	"allot.dev/allot/pkg/internal/engine/backfill"
	"allot.dev/allot/pkg/internal/engine/budget"
	"allot.dev/allot/pkg/internal/engine/fairness"
	"allot.dev/allot/pkg/internal/engine/minruntime"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/preemptiongate"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/timeslice"
	"allot.dev/allot/pkg/internal/engine/users"
)

// policies is the one list of policies. A new one is made here, and entered at each point that it needs.
// Package policy says what each point asks.
func (e *Engine) policies() policy.Points {
	e.budgets = budget.New(e.planner)
	usage := fairness.New(e.queues)
	bookings := backfill.New(e.planner, e.budgets)
	minimumRuntime := minruntime.New(e.planner)
	e.users = users.New(e.planner)
	slices := timeslice.New(e.planner, e.users)
	e.ageing = ageing.New(e.queues)
	gates := preemptiongate.Policy{}

	return policy.Points{
		Changes:     []queues.Observer{e.budgets, usage, bookings, minimumRuntime, e.users, slices, e.ageing},
		Rank:        []queues.Ranker{usage},
		Boost:       []queues.Booster{e.ageing},
		Group:       []queues.Grouper{e.users},
		Order:       []queues.Strategy{bookings},
		MayStart:    []policy.StartRule{e.users, bookings},
		MayPreempt:  []policy.PreemptRule{gates},
		MayBeVictim: policy.VictimRules{minimumRuntime},
		TakeTurns:   slices,
		Wake:        []policy.Timer{e.budgets, usage, e.ageing},
		Reasons:     []policy.Describer{e.budgets, bookings, e.users, slices, minimumRuntime, gates},
	}
}
