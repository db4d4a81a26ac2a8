package engine

import (
	"math"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// budget is a Budget that the engine counts on.
type budget struct {
	model.Budget
	// rate is what has counted against it since the last step, if that is known.
	rate  float64
	known bool
}

func (e *Engine) setPolicy(q *clusterQueue, policy model.QueuePolicy) {
	if len(q.budgets) > 0 {
		e.budgeted = without(e.budgeted, q)
	}
	q.budgets = nil
	for _, b := range policy.Budgets {
		q.budgets = append(q.budgets, budget{Budget: b})
	}
	if policy.Budgets = nil; len(q.budgets) > 0 {
		// Which of them hold is for the next step to say, which knows the time.
		e.budgeted, policy.Budgets = append(e.budgeted, q), q.Policy.Budgets
	}
	if e.cache.SetPolicy(q.Queue, policy); q.Spec == nil {
		e.touchQueue(q)
	}
}

// meter brings the budgets up to now, and has those that are spent hold their queues back.
func (e *Engine) meter() {
	for _, q := range e.budgeted {
		policy := q.Policy
		policy.Budgets = nil
		for i := range q.budgets {
			b := &q.budgets[i]
			if !b.known {
				b.rate = q.Tally.Against(&b.Budget)
			}
			if b.countTo(e.now); b.Hold && b.Spent() {
				policy.Budgets = append(policy.Budgets, model.Budget{Resource: b.Resource, Flavor: b.Flavor, Hours: b.Hours, Period: b.Period})
			}
		}
		if !slices.Equal(policy.Budgets, q.Policy.Budgets) {
			e.cache.SetPolicy(q.Queue, policy)
		}
	}
}

// countTo never goes back, so a clock that does counts nothing twice.
func (b *budget) countTo(now model.Time) {
	if b.At == 0 {
		b.At = now
	}
	if now <= b.At {
		return
	}
	if start, _ := b.Period.Around(now); b.At < start {
		b.Used, b.At = 0, start
	}
	b.Used, b.At = b.Used+b.rate*float64(now-b.At)/float64(model.Hour), now
}

// readRates notes what a step leaves running. Events that change it come just before the next step.
func (e *Engine) readRates() {
	for _, q := range e.budgeted {
		for i := range q.budgets {
			b := &q.budgets[i]
			b.rate, b.known = q.Tally.Against(&b.Budget), true
		}
	}
}

// nextBudgetChange returns when a budget next begins or ceases to hold its queue back.
func (e *Engine) nextBudgetChange() model.Time {
	next := model.Forever
	for _, q := range e.budgeted {
		for i := range q.budgets {
			b := &q.budgets[i]
			if !b.Hold || len(q.line.Places()) == 0 || !b.Spent() && b.rate == 0 {
				continue
			}
			_, change := b.Period.Around(b.At)
			if left := math.Ceil((b.Hours - b.Used) / b.rate * 3600); !b.Spent() && left < float64(change-b.At)/float64(model.Second) {
				change = b.At.Add(model.Duration(left) * model.Second)
			}
			next = min(next, change)
		}
	}
	return next
}

// Budgets returns a ClusterQueue's budgets as of the last step.
func (e *Engine) Budgets(clusterQueue string) (budgets []model.Budget) {
	if q := e.queues[clusterQueue]; q != nil {
		for _, b := range q.budgets {
			budgets = append(budgets, b.Budget)
		}
	}
	return budgets
}
