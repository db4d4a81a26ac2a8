package statement

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"allot.dev/allot/pkg/internal/controller/usage"
)

// Flags are what a user asks for. Empty ones select all.
type Flags struct {
	By, Since, Until                  string
	ClusterQueue, Namespace, Resource string
}

// Grouping is what lines are summed by, besides flavor and resource.
type Grouping string

// The groupings.
const (
	ByClusterQueue Grouping = "clusterqueue"
	ByNamespace    Grouping = "namespace"
	ByLocalQueue   Grouping = "localqueue"
)

var groupings = map[string]Grouping{
	"clusterqueue": ByClusterQueue, "cq": ByClusterQueue,
	"namespace": ByNamespace, "ns": ByNamespace,
	"localqueue": ByLocalQueue, "lq": ByLocalQueue,
}

func (g Grouping) group(key usage.Key) usage.Key {
	switch g {
	case ByClusterQueue:
		key.Namespace, key.LocalQueue = "", ""
	case ByNamespace:
		key.ClusterQueue, key.LocalQueue = "", ""
	case ByLocalQueue:
	}
	return key
}

// query is Flags that have been understood.
type query struct {
	Flags
	by Grouping
	// since and until are the first day and the last.
	since, until, now time.Time
}

// parse checks the flags. The days default to today, and to the start of the last day's month.
func (f Flags) parse(now time.Time) (query, error) {
	q := query{Flags: f, by: groupings[strings.ToLower(cmp.Or(f.By, string(ByClusterQueue)))], now: now}
	if q.by == "" {
		return q, fmt.Errorf("--by %s: write clusterqueue, namespace or localqueue", f.By)
	}
	today := now.UTC().Truncate(24 * time.Hour)
	var err error
	_, q.until, err = days("--until", cmp.Or(f.Until, "0d"), today)
	if err != nil {
		return q, err
	}

	q.since, _, err = days("--since", cmp.Or(f.Since, q.until.Format(month)), today)
	if err != nil {
		return q, err
	}
	if q.since.After(q.until) {
		return q, fmt.Errorf("--since %s is after the last day, %s; swap them, or set --until",
			q.since.Format(time.DateOnly), q.until.Format(time.DateOnly))
	}
	return q, nil
}

const month = "2006-01"

// days returns the first and the last day that a flag's text stands for.
func days(flag, text string, today time.Time) (first, last time.Time, err error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day, day, nil
	}
	if first, err := time.Parse(month, text); err == nil {
		return first, first.AddDate(0, 1, -1), nil
	}
	digits, inDays := strings.CutSuffix(text, "d")
	if ago, err := strconv.ParseUint(digits, 10, 16); err == nil && inDays {
		day := today.AddDate(0, 0, -int(ago))
		return day, day, nil
	}
	return first, last, fmt.Errorf("%s %s: usage is kept by whole days in UTC; "+
		"write a day (2026-03-31), a month (2026-03) or days ago (7d)", flag, text)
}

// months selects the records of the query's days, and those that budgets count. Beyond a year it selects all.
func (q query) months() string {
	if q.since.Before(q.now.AddDate(-1, 0, 0)) {
		return ""
	}
	since := slices.MinFunc([]time.Time{q.since, q.now.Add(-usage.Horizon)}, time.Time.Compare)
	return usage.Months(since, q.now.AddDate(0, 0, 1))
}

func (q query) selects(key usage.Key) bool {
	return matches(q.ClusterQueue, key.ClusterQueue) && matches(q.Namespace, key.Namespace) &&
		matches(q.Resource, string(key.Resource))
}

func matches(wanted, value string) bool { return wanted == "" || wanted == value }
