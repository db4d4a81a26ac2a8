package usage

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"allot.dev/allot/pkg/internal/analysis/statement"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/controller/usage"
)

// names returns the cells that tell a line from the others.
func names(s *statement.Statement, l statement.Line) []string {
	return append(map[statement.Grouping][]string{
		statement.ByClusterQueue: {l.ClusterQueue},
		statement.ByNamespace:    {l.Namespace},
		statement.ByLocalQueue:   {l.ClusterQueue, l.Namespace, l.LocalQueue},
	}[s.By], l.Flavor, string(l.Resource))
}

func headers(s *statement.Statement) []string {
	titles := statement.Line{
		ClusterQueue: "clusterqueue", Namespace: "namespace", LocalQueue: "localqueue",
		Flavor: "flavor", Resource: "resource",
	}
	return append(names(s, titles), "hours")
}

// Page returns the statement for people.
func Page(s *statement.Statement) *display.Page {
	var p display.Page
	if len(s.Usage) == 0 {
		p.Line("No usage is recorded from %s to %s (UTC).", s.Since, s.Until)
	} else {
		p.Line("Resource-hours from %s to %s (UTC)", s.Since, s.Until)
		p.Row(strings.Fields(strings.ToUpper(strings.Join(headers(s), " ")))...)
	}

	for _, l := range s.Usage {
		p.Row(append(names(s, l), usage.Spell(l.Resource, l.Hours))...)
	}
	if len(s.Budgets) > 0 {
		p.Line("")
		p.Line("Budgets in their current period")
		p.Row("CLUSTERQUEUE", "FLAVOR", "RESOURCE", "PERIOD", "HOURS", "USED", "LEFT", "WHEN EXHAUSTED", "RESETS")
	}

	for _, b := range s.Budgets {
		p.Row(b.ClusterQueue, cmp.Or(b.Flavor, "<all>"), string(b.Resource), string(b.Period),
			usage.Spell(b.Resource, b.Hours),
			usage.Spell(b.Resource, b.UsedHours), usage.Spell(b.Resource, b.LeftHours),
			string(b.WhenExhausted), b.ResetsAt.Format(time.DateOnly))
	}
	return &p
}

// WriteCSV writes the lines, each with the budget that has least left of those that count it.
func WriteCSV(out io.Writer, s *statement.Statement) error {
	number := func(hours float64) string { return strconv.FormatFloat(hours, 'f', -1, 64) }
	budgets := slices.SortedStableFunc(slices.Values(s.Budgets), func(a, b statement.Budget) int {
		return cmp.Compare(a.LeftHours, b.LeftHours)
	})
	rows := [][]string{append(headers(s), "budget_period", "budget_hours", "budget_left_hours")}
	for _, l := range s.Usage {
		var row []string
		for _, name := range names(s, l) {
			row = append(row, trace.Guard(name))
		}
		against := make([]string, 3)
		at := slices.IndexFunc(budgets, func(b statement.Budget) bool {
			inFlavor := b.Flavor == "" || b.Flavor == l.Flavor
			return b.ClusterQueue == l.ClusterQueue && b.Resource == l.Resource && inFlavor
		})
		if at >= 0 {
			against = []string{string(budgets[at].Period), number(budgets[at].Hours), number(budgets[at].LeftHours)}
		}
		rows = append(rows, slices.Concat(row, []string{number(l.Hours)}, against))
	}
	return csv.NewWriter(out).WriteAll(rows)
}
