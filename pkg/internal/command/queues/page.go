package queues

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/analysis/overview"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// barWidth is the length of a bar that stands for a queue's whole quota. Borrowing adds up to half as much again.
const barWidth = 8

// layout is a page in the making.
type layout struct {
	*overview.Report
	page   *display.Page
	placed map[string]bool
	// remarks follow the table, which they would stretch.
	remarks []string
}

// page lays the report out for people.
func page(report *overview.Report) *display.Page {
	l := &layout{Report: report, page: &display.Page{}, placed: map[string]bool{}}
	if len(report.Queues) == 0 {
		l.page.Line("There are no queues.")
	} else {
		l.page.Row("QUEUE", "FLAVOR", "RESOURCE", "USED/QUOTA", "", "BORROWED", "FREE TO USE", "WAITING", "OLDEST")
	}

	// What is left after the roots is in a cycle, or hangs from one.
	for _, roots := range []bool{true, false} {
		for _, c := range report.Cohorts {
			if !l.placed[c.Name] && (c.Parent == "") == roots {
				l.cohort(c, "", "")
			}
		}
	}

	for _, q := range report.Queues {
		if q.Cohort == "" {
			l.queue(q, "", "")
		}
	}
	l.remarks = append(l.remarks, report.Nodes...)
	for _, note := range report.Notes {
		l.remarks = append(l.remarks, "note: "+note)
	}

	if len(l.remarks) > 0 {
		l.page.Line("")
	}
	for _, remark := range l.remarks {
		l.page.Line("%s", remark)
	}
	l.page.Paint("(inactive)", display.Red)
	return l.page
}

// cohort lays out a subtree. Its first row begins with branch, and the others with trunk.
func (l *layout) cohort(c overview.Cohort, branch, trunk string) {
	l.placed[c.Name] = true
	cohorts := slices.DeleteFunc(slices.Clone(l.Cohorts), func(child overview.Cohort) bool {
		return child.Parent != c.Name || l.placed[child.Name]
	})
	queues := slices.DeleteFunc(slices.Clone(l.Queues), func(q overview.Queue) bool { return q.Cohort != c.Name })
	var own []overview.Usage
	for _, pool := range c.Quotas {
		own = append(own, overview.Usage{
			Flavor: pool.Flavor, Resource: pool.Resource, Quota: &pool.Quota, Unavailable: pool.Quota.IsZero(),
		})
	}

	var rows [][]string
	for _, u := range l.shown(own) {
		rows = append(rows, []string{u.Flavor, string(u.Resource), "shared", u.Quota.String()})
	}
	l.rows(branch+c.Name, trunk+"│", rows)
	for i := range len(cohorts) + len(queues) {
		fork, onward := "├─ ", "│  "
		if i == len(cohorts)+len(queues)-1 {
			fork, onward = "└─ ", "   "
		}
		if i < len(cohorts) {
			l.cohort(cohorts[i], trunk+fork, trunk+onward)
		} else {
			l.queue(queues[i-len(cohorts)], trunk+fork, trunk+onward)
		}
	}
}

func (l *layout) queue(q overview.Queue, branch, trunk string) {
	name := path.Join(q.Namespace, q.Name)
	for _, budget := range q.Budgets {
		l.remarks = append(l.remarks, name+" has a budget of "+budget)
	}
	if q.TimedOut > 0 {
		l.remarks = append(l.remarks,
			fmt.Sprintf(`%s has %s that timed out; "allot list workload --status timedout" names them`,
				name, spelling.Count(q.TimedOut, "job")))
	}

	if q.Inactive != "" {
		l.remarks = append(l.remarks, name+" is inactive: "+q.Inactive)
		name += " (inactive)"
	}
	var rows [][]string
	for _, u := range l.shown(q.Usage) {
		row := []string{u.Flavor, string(u.Resource), u.Used.String(), "", "", ""}
		if u.Quota != nil {
			row = append(row[:2], bar(u), u.Used.String()+"/"+u.Quota.String(), orDash(u.Borrowed), free(u))
		}
		rows = append(rows, row)
	}

	if rows == nil {
		rows = [][]string{{"-", "-", "", "", "", ""}}
	}
	waiting := fmt.Sprint(q.Waiting)
	oldest := ""
	if shown := l.shown(q.Usage); len(shown) > 0 && q.Waiting > 0 {
		waiting += fmt.Sprintf(" (%s)", new(q.Demand[shown[0].Resource]))
	}

	if q.Oldest != nil {
		oldest = spelling.Age(q.Oldest.Time, l.Now)
	}
	rows[0] = append(rows[0], waiting, oldest)
	l.rows(branch+name, trunk, rows)
}

// rows pads each row to the table's width: a short one would end its columns.
func (l *layout) rows(first, others string, rows [][]string) {
	if rows == nil {
		rows = [][]string{nil}
	}
	for _, row := range rows {
		cells := make([]string, 9)
		cells[0] = first
		first = others
		copy(cells[1:], row)
		l.page.Row(cells...)
	}
}

// shown leaves out, unless they were asked for, what a queue cannot have and all else beside accelerators.
func (l *layout) shown(all []overview.Usage) []overview.Usage {
	if len(l.Resources) > 0 {
		return all
	}
	all = slices.DeleteFunc(slices.Clone(all), func(u overview.Usage) bool { return u.Unavailable })
	if slices.ContainsFunc(all, func(u overview.Usage) bool { return spelling.IsAccelerator(u.Resource) }) {
		return slices.DeleteFunc(all, func(u overview.Usage) bool { return !spelling.IsAccelerator(u.Resource) })
	}
	return all
}

func bar(u overview.Usage) string {
	used, whole := u.Used.AsApproximateFloat64(), u.Quota.AsApproximateFloat64()
	if whole == 0 {
		return strings.Repeat("▓", barWidth/2*u.Used.Sign())
	}
	cells := int(math.Ceil(min(used/whole, 1.5) * barWidth))
	return strings.Repeat("█", min(cells, barWidth)) +
		strings.Repeat("░", max(0, barWidth-cells)) +
		strings.Repeat("▓", max(0, cells-barWidth))
}

func free(u overview.Usage) string {
	switch {
	case u.Free == nil:
		return "?"
	case u.Lent.IsZero():
		return u.Free.String()
	case u.Reclaims:
		return fmt.Sprintf("%s (+%s to reclaim)", u.Free, u.Lent)
	}
	return fmt.Sprintf("%s (%s lent)", u.Free, u.Lent)
}

func orDash(amount *resource.Quantity) string {
	if amount.IsZero() {
		return "-"
	}
	return amount.String()
}
