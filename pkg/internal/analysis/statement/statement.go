package statement

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
)

// Statement is what was used in a range of days. Hours are cores, bytes or whole units, times hours.
type Statement struct {
	Since   string   `json:"since"`
	Until   string   `json:"until"`
	Usage   []Line   `json:"usage"`
	Budgets []Budget `json:"budgets"`
	// Totals has a line for each resource. It is absent from a statement by team that has neither prices nor a history.
	Totals []Line `json:"totals,omitempty"`
	// Costs has what each group owes for all its resources, and Cost the sum. Both are absent without prices.
	Costs []Cost   `json:"costs,omitempty"`
	Cost  *float64 `json:"cost,omitempty"`
	// Gaps are those of the history, if that was read.
	Gaps []history.Gap `json:"gaps,omitempty"`
	// Split is true if the lines have their own and borrowed hours.
	Split bool `json:"-"`
	// Notes say what is left out.
	Notes []string `json:"-"`
	// By says which of a Line's names are set.
	By Grouping `json:"-"`
}

// Line is one group's use of one resource in one flavor.
type Line struct {
	Names
	Hours float64 `json:"hours"`
	// OwnHours and BorrowedHours add up to Hours. They take a history.
	OwnHours      *float64 `json:"ownHours,omitempty"`
	BorrowedHours *float64 `json:"borrowedHours,omitempty"`
	// Cost is absent if there is no price for the line.
	Cost *float64 `json:"cost,omitempty"`
}

// Names tell a line from the others. In a statement by user, the User is empty for hours that have none.
type Names struct {
	Day          string              `json:"day,omitempty"`
	ClusterQueue string              `json:"clusterQueue,omitempty"`
	Namespace    string              `json:"namespace,omitempty"`
	LocalQueue   string              `json:"localQueue,omitempty"`
	User         string              `json:"user,omitempty"`
	Flavor       string              `json:"flavor,omitempty"`
	Resource     corev1.ResourceName `json:"resource,omitempty"`
}

// Budget is a budget in its current period, whatever the statement's days.
type Budget struct {
	ClusterQueue  string              `json:"clusterQueue"`
	Flavor        string              `json:"flavor,omitempty"`
	Resource      corev1.ResourceName `json:"resource"`
	Period        model.Period        `json:"period"`
	Hours         float64             `json:"hours"`
	UsedHours     float64             `json:"usedHours"`
	LeftHours     float64             `json:"leftHours"`
	WhenExhausted allot.BudgetAction  `json:"whenExhausted"`
	ResetsAt      time.Time           `json:"resetsAt"`
}

// totals takes records one at a time, so that a year of them need not be in memory.
type totals struct {
	query
	sums map[Names]quota.Amount
	// used has the ClusterQueues that are in the sums.
	used map[string]bool
	// skipped has the keys of those days that the flags leave out.
	skipped map[usage.Key]bool
	// ledger has what budgets count.
	ledger *usage.Ledger
}

func newTotals(q query) *totals {
	return &totals{
		query: q, sums: map[Names]quota.Amount{}, used: map[string]bool{},
		skipped: map[usage.Key]bool{}, ledger: usage.NewLedger(),
	}
}

func (t *totals) add(record *allot.UsageRecord) {
	day := usage.Day(record)
	if day.After(t.now.Add(-usage.Horizon)) {
		t.ledger.SetRecord(nil, record)
	}
	if day.Before(t.since) || day.After(t.until) {
		return
	}
	for _, total := range record.Totals {
		if key := usage.KeyOf(&total); t.selects(key) {
			group := t.by.group(record.Day, key)
			t.sums[group] = t.sums[group].Add(usage.Seconds(&total))
			t.used[key.ClusterQueue] = true
		} else {
			t.skipped[key] = true
		}
	}
}

func (q query) blank() *Statement {
	return &Statement{
		Since: q.since.Format(time.DateOnly), Until: q.until.Format(time.DateOnly),
		Usage: []Line{}, Budgets: []Budget{}, By: q.by,
	}
}

// addTotals sums the lines by resource.
func (s *Statement) addTotals() {
	s.Totals = nil
	if s.By.ByTeam() && !s.Split && s.Cost == nil {
		return
	}
	add := func(sum, more *float64) *float64 {
		if more == nil {
			return sum
		}
		return new(round(ptr.Deref(sum, 0) + *more))
	}
	for _, l := range s.Usage {
		at := slices.IndexFunc(s.Totals, func(total Line) bool { return total.Resource == l.Resource })
		if at < 0 {
			at = len(s.Totals)
			s.Totals = append(s.Totals, Line{Names: Names{Resource: l.Resource}})
		}
		total := &s.Totals[at]
		total.Hours = round(total.Hours + l.Hours)
		total.OwnHours = add(total.OwnHours, l.OwnHours)
		total.BorrowedHours = add(total.BorrowedHours, l.BorrowedHours)
		total.Cost = add(total.Cost, l.Cost)
	}
	slices.SortFunc(s.Totals, func(a, b Line) int { return compare(a.Names, b.Names) })
}

func (t *totals) statement(policies []*allot.QueuePolicy) *Statement {
	s := t.blank()
	for _, names := range slices.SortedFunc(maps.Keys(t.sums), compare) {
		s.Usage = append(s.Usage, Line{Names: names, Hours: round(usage.Hours(names.Resource, t.sums[names]))})
	}
	s.addTotals()

	for _, policy := range policies {
		if t.Namespace == "" || t.used[policy.Name] {
			s.addBudgets(policy, t.ledger, t.query)
		}
	}
	if len(s.Usage) == 0 {
		s.Notes = slices.Concat(
			t.unmatched("--clusterqueue", t.ClusterQueue, func(k usage.Key) string { return k.ClusterQueue }),
			t.unmatched("--namespace", t.Namespace, func(k usage.Key) string { return k.Namespace }),
			t.unmatched("--resource", t.Resource, func(k usage.Key) string { return string(k.Resource) }))
	}
	return s
}

// unmatched keeps a misspelt name from passing for one that used nothing.
func (t *totals) unmatched(flag, value string, nameIn func(usage.Key) string) []string {
	names := map[string]bool{}
	for key := range t.skipped {
		names[nameIn(key)] = true
	}
	if value == "" || len(names) == 0 || names[value] {
		return nil
	}
	others := slices.Sorted(maps.Keys(names))
	like := cmp.Or(spelling.Nearest(value, others), others[0])
	if at := slices.IndexFunc(others, func(name string) bool { return strings.HasSuffix(name, "/"+value) }); at >= 0 {
		like = others[at] // gpu is nearest to cpu
	}
	return []string{
		fmt.Sprintf("%s %s is not in those days' records; they have others, such as %s.", flag, value, like),
	}
}

func (s *Statement) addBudgets(stored *allot.QueuePolicy, ledger *usage.Ledger, q query) {
	policy := translate.QueuePolicy(stored)
	ledger.Count(policy, q.now)
	for i, b := range policy.Budgets {
		if !matches(q.ClusterQueue, stored.Name) || !matches(q.Resource, string(b.Resource)) {
			continue
		}
		// The status learns at once that a budget is spent, and the records up to a minute later.
		for _, shown := range stored.Status.Budgets {
			used, err := quantity.Parse(shown.UsedHours)
			if err == nil && shown.Resource == b.Resource && shown.Flavor == b.Flavor &&
				shown.Period == stored.Spec.Budgets[i].Period &&
				shown.ResetsAt != nil && shown.ResetsAt.Time.Equal(usage.Resets(&b)) {
				b.Used = max(b.Used, used.AsApproximateFloat64())
			}
		}
		s.Budgets = append(s.Budgets, Budget{
			ClusterQueue: stored.Name, Flavor: b.Flavor, Resource: b.Resource, Period: b.Period,
			Hours: round(b.Hours), UsedHours: round(b.Used), LeftHours: round(usage.Left(&b)),
			WhenExhausted: stored.Spec.Budgets[i].WhenExhausted, ResetsAt: usage.Resets(&b),
		})
	}
}

func compare(a, b Names) int {
	return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.ClusterQueue, b.ClusterQueue),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.LocalQueue, b.LocalQueue), cmp.Compare(a.User, b.User),
		spelling.ByImportance(a.Resource, b.Resource), cmp.Compare(a.Flavor, b.Flavor))
}

// round keeps six decimals, which tell one second from the next.
func round(hours float64) float64 { return math.Round(hours*1e6) / 1e6 }
