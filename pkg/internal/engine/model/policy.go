package model

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// QueuePolicy is how a ClusterQueue takes time and people into account. The zero value changes no decision.
type QueuePolicy struct {
	ClusterQueue string
	// Backfill replaces the queue's queueingStrategy (site/backfill.md).
	Backfill bool
	// ExpressLimit is the longest time limit of a workload in the express lane. It counts only with Backfill.
	ExpressLimit Duration
	// DefaultTimeLimit is for whoever makes new workloads. The engine does not read it.
	DefaultTimeLimit Duration
	// MinimumRuntime is how long a workload runs before it can be preempted (site/usage.md, "Minimum runtime").
	MinimumRuntime Duration
	// MaxTimeLimit, like DefaultTimeLimit, is not read by the engine.
	MaxTimeLimit Duration
	Budgets      []Budget
	Users        UserPolicy
	// TimeSlice, if above 0, is how long a workload runs before one of its own priority may take its turn.
	TimeSlice Duration
	Ageing    Ageing
}

// Budget bounds the resource-hours of a ClusterQueue in each period.
type Budget struct {
	Resource corev1.ResourceName
	// Flavor is empty for all flavors together.
	Flavor string
	// Hours and Used are in cores, bytes or whole units, times hours.
	Hours  float64
	Period Period
	// Hold admits nothing that uses the resource while the budget is spent.
	Hold bool
	// Used is what the period that holds At had used by then. The engine counts on from there,
	// or from its next step if At is 0.
	Used float64
	At   Time
}

// Covers reports whether the budget counts a resource in a flavor.
func (b *Budget) Covers(flavor string, resource corev1.ResourceName) bool {
	return b.Resource == resource && (b.Flavor == "" || b.Flavor == flavor)
}

// Spent reports whether nothing is left. It allows for the rounding errors in Used, which is a long sum of floats.
func (b *Budget) Spent() bool { return b.Used >= b.Hours*(1-1e-12) }

// Period is a day, week or month of the calendar, in UTC.
type Period string

// The periods. A week starts on Monday.
const (
	Day   Period = "Day"
	Week  Period = "Week"
	Month Period = "Month"
)

// Around returns the start of the period that holds t, and of the next.
func (p Period) Around(t Time) (start, end Time) {
	date := t.UTC()
	year, month, day := date.Date()
	midnight := func(month time.Month, day int) Time {
		return Time(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixNano())
	}

	switch p {
	case Week:
		monday := day - int(date.Weekday()+6)%7
		return midnight(month, monday), midnight(month, monday+7)
	case Month:
		return midnight(month, 1), midnight(month+1, 1)
	default:
		return midnight(month, day), midnight(month, day+1)
	}
}

// Estimate is when a waiting workload would start if every job ran to its limit and none arrived.
type Estimate struct {
	// Start is Forever if that is unknown.
	Start Time
	// Unlimited then lists the jobs without a limit that would hold what it needs, if that is why.
	Unlimited []WorkloadID
}
