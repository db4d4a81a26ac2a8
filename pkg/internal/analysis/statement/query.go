package statement

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/history"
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
	ByUser         Grouping = "user"
	ByDay          Grouping = "day"
	ByFlavor       Grouping = "flavor"
)

var groupings = map[string]Grouping{
	"clusterqueue": ByClusterQueue, "cq": ByClusterQueue,
	"namespace": ByNamespace, "ns": ByNamespace,
	"localqueue": ByLocalQueue, "lq": ByLocalQueue,
	"user": ByUser, "day": ByDay, "flavor": ByFlavor,
}

// Dimensions returns what tells a line from the others, besides its flavor and resource.
func (g Grouping) Dimensions() []history.Dimension {
	return map[Grouping][]history.Dimension{
		ByClusterQueue: {history.ClusterQueue},
		ByNamespace:    {history.Namespace},
		ByLocalQueue:   {history.ClusterQueue, history.Namespace, history.LocalQueue},
		ByUser:         {history.User},
		ByDay:          {history.Day},
	}[g]
}

// ByTeam reports whether the lines are those of queues or namespaces.
func (g Grouping) ByTeam() bool { return g == ByClusterQueue || g == ByNamespace || g == ByLocalQueue }

// group returns the names of the line that a day's total counts in.
func (g Grouping) group(day string, key usage.Key) Names {
	names := Names{Flavor: key.Flavor, Resource: key.Resource}
	switch g {
	case ByClusterQueue:
		names.ClusterQueue = key.ClusterQueue
	case ByNamespace:
		names.Namespace = key.Namespace
	case ByLocalQueue:
		names.ClusterQueue, names.Namespace, names.LocalQueue = key.ClusterQueue, key.Namespace, key.LocalQueue
	case ByDay:
		names.Day = day
	case ByUser, ByFlavor:
	}
	return names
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
		return q, fmt.Errorf("--by %s: write clusterqueue, namespace, localqueue, user, day or flavor", f.By)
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

// Span returns the times that --since and --until stand for in a question about ended jobs, or nil for an empty one.
// A day or a month is taken whole.
func Span(since, until string, now time.Time) (from, to *metav1.Time, err error) {
	from, _, err = moments("--since", since, now)
	if err != nil {
		return nil, nil, err
	}
	_, to, err = moments("--until", until, now)
	if err == nil && from != nil && to != nil && !from.Before(to) {
		err = fmt.Errorf("--since %s is not before --until %s; swap them", since, until)
	}
	return from, to, err
}

// moments returns the beginning and the end of what a flag's text stands for.
func moments(flag, text string, now time.Time) (begins, ends *metav1.Time, err error) {
	if text == "" {
		return nil, nil, nil
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return &metav1.Time{Time: at}, &metav1.Time{Time: at}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return &metav1.Time{Time: now.Add(-ago)}, &metav1.Time{Time: now.Add(-ago)}, nil
	}
	first, last, err := days(flag, text, now.UTC().Truncate(24*time.Hour))
	if err != nil {
		return nil, nil, fmt.Errorf("%s %s: write a day in UTC (2026-03-31), a month (2026-03), "+
			"days or hours ago (7d, 12h), or a time (2026-03-31T08:00:00Z)", flag, text)
	}
	return &metav1.Time{Time: first}, &metav1.Time{Time: last.AddDate(0, 0, 1)}, nil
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
