// Package policy names the points at which a policy meets the round.
//
// A policy is a rule that Kueue's admission cycle does not have, such as backfill or a budget. It lives in a package of
// its own, keeps its own state, implements the interfaces of the points that it needs, and is entered under each in the
// list in engine/policies.go. The round calls policies only through those. Package minruntime is the smallest example.
//
// There are three ways to keep a job from starting. A StartRule refuses a plan, as backfill does. A Grouping holds some
// jobs out of the line, as a user's limit does. A Timer may take flavors away from a whole queue, as a budget does.
//
// Like the rest of the engine, a policy is deterministic, and no limit may depend on memory that a restart would lose.
// Where a queue does not ask for it, it changes no decision.
package policy

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/plan"
	"allot.dev/allot/pkg/internal/engine/preempt"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Points lists the policies at each point, in the order in which they are asked.
type Points struct {
	// Changes: what has happened?
	Changes []queues.Observer
	// Rank: in which order does a queue's line stand? The first answer counts.
	Rank []queues.Ranker
	// Boost: how far up its line has a workload moved? The answers add up.
	Boost []queues.Booster
	// Group: where does each user stand among those of one priority, and who is held out of the line?
	// The first answer counts.
	Group []queues.Grouper
	// Order: which workload does a queue put forward? The first answer counts.
	Order []queues.Strategy
	// MayStart: may this head start as planned? All must agree.
	MayStart []StartRule
	// MayPreempt: may this head displace anybody? All must agree.
	MayPreempt []PreemptRule
	// MayBeVictim: may this workload be preempted yet? All must agree.
	MayBeVictim VictimRules
	// TakeTurns: may a workload preempt others of its own queue and priority? There is one such rule.
	TakeTurns TurnRule
	// Wake: when must the engine step again, even if nothing happens?
	Wake []Timer
	// Reasons: what is a workload told that a policy holds back? The first answer counts.
	Reasons []Describer
}

// StartRule may keep a workload from starting although there is quota for it.
//
// It is asked only in the trees where it has set HasStartRules, in Observer.TreeBuilt. A refusal counts for the head's
// whole class, which is tried again whenever the tree is woken or one of its lines changes. So a rule that concerns
// only some of a class, such as one user's jobs, holds those out of the line instead: see Points.Group.
type StartRule interface {
	// Restrict is given a head with a viable plan. If it limits what the head may take, it sets Restricted, and may
	// plan again with the given search. To refuse the head, it also sets the plan's Mode to NoFit and gives a Cause.
	// It leaves the ledgers as they were. A head without a Class has just lost a claim, and asks for another.
	Restrict(h *plan.Head, search *preempt.Searcher)
	// KeepsClaim reports whether a claim may still be used. The terms may have changed since it was made.
	KeepsClaim(c *queues.Claim) bool
}

// PreemptRule may keep a workload from carrying out a plan that has victims. The workload takes any free quota that
// will do, and otherwise waits like one that has found no victims.
// The answer must be the same for its whole class.
type PreemptRule interface {
	// Forbids returns why the workload may not preempt, or "".
	Forbids(w *queues.Workload) model.Cause
}

// TurnRule offers further victims in the queues where it has set TakesTurns, in Observer.TreeBuilt.
type TurnRule interface {
	preempt.Turns
	// Classmates is given a head that has found no victims. It returns, in order, those of its class that might,
	// because they have another user. It has the tree woken when that answer can next change.
	Classmates(h *plan.Head) []*queues.Workload
}

// VictimRules protects a workload until the last of its rules lets go.
// The round wakes the tree at that time, and says VictimsProtected meanwhile.
type VictimRules []preempt.Protection

// Applies implements preempt.Protection.
func (rules VictimRules) Applies(preemptor *state.Queue) bool {
	if preemptor.Policy.ClusterQueue == "" { // every head asks, and most queues have no QueuePolicy
		return false
	}
	return slices.ContainsFunc(rules, func(rule preempt.Protection) bool { return rule.Applies(preemptor) })
}

// Until implements preempt.Protection.
func (rules VictimRules) Until(candidate *state.Holder, preemptor *state.Queue) model.Time {
	until := Unprotected
	for _, rule := range rules {
		if rule.Applies(preemptor) {
			until = max(until, rule.Until(candidate, preemptor))
		}
	}
	return until
}

// Unprotected is earlier than any time.
const Unprotected = -model.Forever - 1

// Timer is a policy whose state changes as time passes.
type Timer interface {
	// BeginStep brings it up to now, before anything is decided. The clock may have gone back.
	BeginStep(now model.Time)
	// EndStep returns when it next needs a step.
	EndStep() Alarm
}

// Alarm is when a policy needs a step.
type Alarm struct {
	// At is Forever if it needs none.
	At model.Time
	// Periodic is true for bookkeeping that goes on for ever, which a forecast does not wait for.
	Periodic bool
}

// Describer words the causes that a policy gives.
type Describer interface {
	// Describe returns the reason of a workload that waits in a queue, or nil to leave the cause to others.
	Describe(w *queues.Workload, q *queues.ClusterQueue, cause model.Cause) *model.Reason
}
