package engine

import (
	"allot.dev/allot/pkg/internal/engine/backfill"
	"allot.dev/allot/pkg/internal/engine/budget"
	"allot.dev/allot/pkg/internal/engine/fairness"
	"allot.dev/allot/pkg/internal/engine/minruntime"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// policies is the one list of policies. A new one is made here, and entered at each point that it needs.
// Package policy says what each point asks.
func (e *Engine) policies() policy.Points {
	e.budgets = budget.New(e.planner)
	usage := fairness.New(e.queues)
	bookings := backfill.New(e.planner, e.budgets)
	minimumRuntime := minruntime.New(e.planner)

	return policy.Points{
		Changes:     []queues.Observer{e.budgets, usage, bookings, minimumRuntime},
		Rank:        []queues.Ranker{usage},
		Order:       []queues.Strategy{bookings},
		MayStart:    []policy.StartRule{bookings},
		MayBeVictim: policy.VictimRules{minimumRuntime},
		Wake:        []policy.Timer{e.budgets, usage},
		Reasons:     []policy.Describer{e.budgets, bookings, minimumRuntime},
	}
}
