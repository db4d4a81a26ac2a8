// Package budget is the policy that bounds the resource-hours of a ClusterQueue in each day, week or month.
//
// It counts on from the figure in each QueuePolicy event. While a budget that holds is spent, it withholds the flavors
// that the budget covers from the queue, so the round needs no rule for it. What already runs is never stopped.
package budget

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Policy meets the round at Changes, Wake and Reasons.
type Policy struct {
	queues.IgnoreChanges
	planner *plan.Planner
	// meters has an entry for each queue with a budget.
	meters map[*queues.ClusterQueue][]meter
}

// meter counts what is used of one budget.
type meter struct {
	model.Budget
	// rate is what has counted against it since the last step. It is not known until a step has ended.
	rate      float64
	rateKnown bool
}

// New returns the policy.
func New(planner *plan.Planner) *Policy {
	return &Policy{planner: planner, meters: map[*queues.ClusterQueue][]meter{}}
}

// Of returns a queue's budgets as of the last step.
func (p *Policy) Of(q *queues.ClusterQueue) (budgets []model.Budget) {
	for _, m := range p.meters[q] {
		budgets = append(budgets, m.Budget)
	}
	return budgets
}

// PolicySet implements queues.Observer. Which budgets are spent is left to the next step, which knows the time.
func (p *Policy) PolicySet(q *queues.ClusterQueue, spec model.QueuePolicy) {
	delete(p.meters, q)
	for _, b := range spec.Budgets {
		p.meters[q] = append(p.meters[q], meter{Budget: b})
	}
	if len(spec.Budgets) == 0 {
		p.planner.Queues.Cache.SetSpent(q.Queue, nil)
	}
}

// BeginStep implements policy.Timer.
func (p *Policy) BeginStep(now model.Time) {
	for q, meters := range p.meters {
		var spent []model.Budget
		for i := range meters {
			m := &meters[i]
			if !m.rateKnown {
				m.readRate(q)
			}
			m.countTo(now)
			if m.Hold && m.Spent() { // without Used, which would make each step an edit
				b := model.Budget{Resource: m.Resource, Flavor: m.Flavor, Hours: m.Hours, Period: m.Period}
				spent = append(spent, b)
			}
		}
		p.planner.Queues.Cache.SetSpent(q.Queue, spent)
	}
}

// EndStep implements policy.Timer. What a step leaves running is what runs until the next, because the events that
// change it come just before that one.
func (p *Policy) EndStep() policy.Alarm {
	next := model.Forever
	for q, meters := range p.meters {
		for i := range meters {
			m := &meters[i]
			m.readRate(q)
			if m.Hold && len(q.Line.Places()) > 0 {
				next = min(next, m.nextChange())
			}
		}
	}
	return policy.Alarm{At: next}
}

func (m *meter) readRate(q *queues.ClusterQueue) {
	m.rate = 0
	for _, sum := range q.Tally.Sums() {
		if m.Covers(sum.Flavor, sum.Resource) {
			m.rate += state.InWholeUnits(sum.Resource, sum.Reserved)
		}
	}
	m.rateKnown = true
}

// countTo never goes back, so a clock that does counts nothing twice.
func (m *meter) countTo(now model.Time) {
	if m.At == 0 {
		m.At = now
	}
	if now <= m.At {
		return
	}
	if start, _ := m.Period.Around(now); m.At < start {
		m.Used = 0
		m.At = start
	}
	m.Used += m.rate * float64(now-m.At) / float64(model.Hour)
	m.At = now
}

// nextChange returns when the budget may next become spent, or cease to be.
func (m *meter) nextChange() model.Time {
	_, periodEnd := m.Period.Around(m.At)
	if m.Spent() {
		return periodEnd
	}
	if m.rate == 0 {
		return model.Forever
	}
	secondsLeft := math.Ceil((m.Hours - m.Used) / m.rate * 3600)
	if secondsLeft < float64(periodEnd-m.At)/float64(model.Second) {
		return m.At.Add(model.Duration(secondsLeft) * model.Second)
	}
	return periodEnd
}

// MayWithhold reports whether a queue has a budget that, once spent, would keep it from one of these charges.
func (p *Policy) MayWithhold(q *queues.ClusterQueue, charges []model.Charge) bool {
	return slices.ContainsFunc(p.meters[q], func(m meter) bool {
		covered := func(c model.Charge) bool { return m.Covers(c.Flavor, c.Resource) }
		return m.Hold && slices.ContainsFunc(charges, covered)
	})
}

// Describe implements policy.Describer.
func (p *Policy) Describe(w *queues.Workload, q *queues.ClusterQueue, cause model.Cause) *model.Reason {
	if cause != model.BudgetSpent {
		return nil
	}
	b := p.planner.Queues.Demand(q, w.Notes(), w).SpentBudget
	what := string(b.Resource)
	if b.Flavor != "" {
		what += " in flavor " + b.Flavor
	}
	_, end := b.Period.Around(p.planner.Now)
	message := fmt.Sprintf("ClusterQueue %s has spent its budget for the %s (%s h of %s); the next begins at %s",
		q.Name, strings.ToLower(string(b.Period)), strconv.FormatFloat(b.Hours, 'f', -1, 64), what, end.Stamp())
	return &model.Reason{Verdict: model.Wait, Cause: cause, Message: message}
}
