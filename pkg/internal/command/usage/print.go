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

var titles = statement.Names{
	Day: "day", ClusterQueue: "clusterqueue", Namespace: "namespace", LocalQueue: "localqueue", User: "user",
	Flavor: "flavor", Resource: "resource",
}

// group returns the cells that say whose a line is.
func group(s *statement.Statement, n statement.Names) []string {
	return map[statement.Grouping][]string{
		statement.ByClusterQueue: {n.ClusterQueue},
		statement.ByNamespace:    {n.Namespace},
		statement.ByLocalQueue:   {n.ClusterQueue, n.Namespace, n.LocalQueue},
		statement.ByUser:         {cmp.Or(n.User, "<unknown>")},
		statement.ByDay:          {n.Day},
	}[s.By]
}

// names returns the cells that tell a line from the others.
func names(s *statement.Statement, n statement.Names) []string {
	return append(group(s, n), n.Flavor, string(n.Resource))
}

func upper(cells []string) []string { return strings.Fields(strings.ToUpper(strings.Join(cells, " "))) }

func money(amount *float64) string {
	if amount == nil {
		return ""
	}
	return strconv.FormatFloat(*amount, 'f', 2, 64)
}

// Page returns the statement for people.
func Page(s *statement.Statement) *display.Page {
	var p display.Page
	if len(s.Usage) == 0 {
		p.Line("No usage is recorded from %s to %s (UTC).", s.Since, s.Until)
	} else {
		p.Line("Resource-hours from %s to %s (UTC)", s.Since, s.Until)
		addLines(&p, s)
	}
	if len(s.Costs) > 0 {
		addCosts(&p, s)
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

func addLines(p *display.Page, s *statement.Statement) {
	header := append(names(s, titles), "hours")
	if s.Split {
		header = append(header, "own", "borrowed")
	}
	if s.Cost != nil {
		header = append(header, "cost")
	}
	p.Row(upper(header)...)

	add := func(cells []string, l statement.Line) {
		cells = append(cells, usage.Spell(l.Resource, l.Hours))
		if s.Split {
			cells = append(cells, usage.Spell(l.Resource, *l.OwnHours), usage.Spell(l.Resource, *l.BorrowedHours))
		}
		if s.Cost != nil {
			cells = append(cells, cmp.Or(money(l.Cost), "-"))
		}
		p.Row(cells...)
	}
	for _, l := range s.Usage {
		add(names(s, l.Names), l)
	}
	for _, total := range s.Totals {
		cells := names(s, total.Names)
		cells[0] = "<total>"
		add(cells, total)
	}
}

func addCosts(p *display.Page, s *statement.Statement) {
	payer := func(n statement.Names) []string {
		if s.By == statement.ByFlavor {
			return []string{n.Flavor}
		}
		return group(s, n)
	}
	p.Line("")
	p.Row(upper(append(payer(titles), "cost"))...)
	for _, c := range s.Costs {
		p.Row(append(payer(c.Names), money(&c.Cost))...)
	}
	total := payer(statement.Names{})
	total[0] = "<total>"
	p.Row(append(total, money(s.Cost))...)
}

func number(hours float64) string { return strconv.FormatFloat(hours, 'f', -1, 64) }

// WriteCSV writes the lines, and no totals, which a sum over a column would count again.
// Columns that only some statements have come last, for the programs that find the others by their places.
func WriteCSV(out io.Writer, s *statement.Statement) error {
	header := append(names(s, titles), "hours")
	if s.By.ByTeam() {
		header = append(header, "budget_period", "budget_hours", "budget_left_hours")
	}
	if s.Split {
		header = append(header, "own_hours", "borrowed_hours")
	}
	if s.Cost != nil {
		header = append(header, "cost")
	}

	rows := [][]string{header}
	for _, l := range s.Usage {
		var row []string
		for _, name := range names(s, l.Names) {
			row = append(row, trace.Guard(name))
		}
		row = append(row, number(l.Hours))
		if s.By.ByTeam() {
			row = append(row, budgetCells(s.Budgets, l.Names)...)
		}
		if s.Split {
			row = append(row, number(*l.OwnHours), number(*l.BorrowedHours))
		}
		if s.Cost != nil {
			row = append(row, money(l.Cost))
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// budgetCells are about the budget that has least left of those that count a line.
func budgetCells(budgets []statement.Budget, n statement.Names) []string {
	counting := slices.DeleteFunc(slices.Clone(budgets), func(b statement.Budget) bool {
		return b.ClusterQueue != n.ClusterQueue || b.Resource != n.Resource || b.Flavor != "" && b.Flavor != n.Flavor
	})
	if len(counting) == 0 {
		return make([]string, 3)
	}
	b := slices.MinFunc(counting, func(a, b statement.Budget) int { return cmp.Compare(a.LeftHours, b.LeftHours) })
	return []string{string(b.Period), number(b.Hours), number(b.LeftHours)}
}
