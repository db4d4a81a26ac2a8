package policies

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// How soon a status is written again for its figures alone: once they stand still, once they have
// moved by a hundredth of a budget, and otherwise.
const (
	settledPause = 5 * time.Second
	movedPause   = time.Minute
	longestPause = 10 * time.Minute
)

// maxFaultsShown keeps a message within the length that a condition may have.
const maxFaultsShown = 10

// status returns the status of a policy whose budgets have been counted. The queue may be nil.
func status(
	stored *allot.QueuePolicy, queue *kueue.ClusterQueue, policy *model.QueuePolicy, now time.Time,
) allot.QueuePolicyStatus {
	s := allot.QueuePolicyStatus{Conditions: slices.Clone(stored.Status.Conditions)}
	set := func(kind string, status metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&s.Conditions, metav1.Condition{
			Type: kind, Status: status, Reason: reason, Message: message,
			ObservedGeneration: stored.Generation, LastTransitionTime: metav1.NewTime(now),
		})
	}

	if queue == nil {
		set(allot.QueuePolicyActive, metav1.ConditionFalse, allot.QueuePolicyClusterQueueNotFound,
			fmt.Sprintf("ClusterQueue %s does not exist; create it, or name the policy after its queue", stored.Name))
	} else if faults := translate.UnmatchedBudgets(stored, queue); faults != nil {
		set(allot.QueuePolicyActive, metav1.ConditionFalse, allot.QueuePolicyBudgetUnmatched,
			faults.ToAggregate().Error()+". The rest of the policy applies")
	} else if faults := translate.UnmatchedLimits(stored, queue); faults != nil {
		shown := faults[:min(len(faults), maxFaultsShown)]
		set(allot.QueuePolicyActive, metav1.ConditionFalse, allot.QueuePolicyLimitUnmatched,
			shown.ToAggregate().Error()+". The rest of the policy applies")
	} else {
		set(allot.QueuePolicyActive, metav1.ConditionTrue, allot.QueuePolicyReady, inForce(policy))
	}
	if len(policy.Budgets) == 0 {
		meta.RemoveStatusCondition(&s.Conditions, allot.QueuePolicyBudgetSpent)
		return s
	}

	s.CountedAt = new(metav1.NewTime(now.Truncate(time.Second)))
	var spent []string
	var holding string
	for _, b := range policy.Budgets {
		budget := allot.BudgetStatus{
			Resource: b.Resource, Flavor: b.Flavor, Period: allot.BudgetPeriod(b.Period),
			UsedHours: usage.Spell(b.Resource, b.Used), LeftHours: usage.Spell(b.Resource, usage.Left(&b)),
		}
		// Without it, an idle queue's status need not be written each period.
		if b.Used > 0 {
			budget.ResetsAt = new(metav1.NewTime(usage.Resets(&b)))
		}
		s.Budgets = append(s.Budgets, budget)

		if b.Spent() {
			spent = append(spent, usage.Describe(&b))
		}
		if b.Spent() && b.Hold {
			holding = allot.QueuePolicyHolding
		}
	}

	if spent == nil {
		set(allot.QueuePolicyBudgetSpent, metav1.ConditionFalse, allot.QueuePolicyWithinBudget,
			"Every budget has hours left")
	} else {
		set(allot.QueuePolicyBudgetSpent, metav1.ConditionTrue, cmp.Or(holding, allot.QueuePolicyWarning),
			strings.Join(spent, ". "))
	}
	return s
}

// inForce lists the parts that are on. The API server drops a bare "backfill:" without a word, and this shows it.
func inForce(policy *model.QueuePolicy) string {
	var parts []string
	add := func(on bool, part string) {
		if on {
			parts = append(parts, part)
		}
	}
	add(policy.Backfill, "backfill")
	add(policy.ExpressLimit > 0, "express lane")
	add(policy.DefaultTimeLimit > 0, "default time limit")
	add(policy.MaxTimeLimit > 0, "maximum time limit")
	add(policy.MinimumRuntime > 0, "minimum runtime")
	add(len(policy.Budgets) > 0, "budgets")
	add(policy.Users.FairShare, "fair share")
	add(len(policy.Users.Limits) > 0, "user limits")
	add(len(policy.Users.Overrides) > 0, "user overrides")
	add(policy.TimeSlice > 0, "time slices")
	add(policy.Ageing.By > 0, "ageing")
	if parts == nil {
		return `The policy sets nothing; for backfill alone, write "backfill: {}"`
	}
	return "In force: " + strings.Join(parts, ", ")
}

// worthWriting reports whether a status is to be written now, and otherwise has the task run when it may be.
// Writing every difference would never end, as the figures of a running queue always differ.
func worthWriting(t *loop.Turn, stored, next *allot.QueuePolicyStatus, policy *model.QueuePolicy, running bool) bool {
	samePeriod := func(a, b allot.BudgetStatus) bool { return a.ResetsAt.Equal(b.ResetsAt) }
	if !equality.Semantic.DeepEqual(stored.Conditions, next.Conditions) ||
		!slices.EqualFunc(stored.Budgets, next.Budgets, samePeriod) ||
		(stored.CountedAt == nil) != (next.CountedAt == nil) {
		return true
	}

	if running {
		t.Reached(t.Now.Add(movedPause))
	}
	if equality.Semantic.DeepEqual(stored.Budgets, next.Budgets) {
		return false
	}

	pause := longestPause
	for i, b := range policy.Budgets {
		shown, err := quantity.Parse(stored.Budgets[i].UsedHours)
		if err != nil || math.Abs(b.Used-shown.AsApproximateFloat64()) >= b.Hours/100 {
			pause = movedPause
		}
	}
	if !running {
		pause = settledPause
	}
	return elapsed(t, stored.CountedAt.Time, pause)
}
