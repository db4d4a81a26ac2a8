package simulator

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/command/display"
)

// Headings names the Cells of a group.
func (s *Summary) Headings() []string {
	hours := UnitOf(s.Resource).Name + "-hours"
	return []string{"Jobs", "Mean wait", "Median", "P95", "Longest", "Utilisation", hours, "Evictions", "Hours lost", "Timed out", "Never started"}
}

// Cells spells a group's figures. A nil group has none.
func (g *Group) Cells() []string {
	if g == nil {
		return append([]string{"0"}, slices.Repeat([]string{"-"}, 10)...)
	}
	waits := []string{"-", "-", "-", "-"}
	if w := g.Wait; w != nil {
		waits = []string{Length(w.Mean), Length(w.Median), Length(w.P95), Length(w.Longest)}
	}
	return slices.Concat([]string{Count(float64(g.Jobs))}, waits, []string{
		g.Percent(), Count(g.ResourceHours), Count(float64(g.Evictions)), Count(g.LostHours), Count(float64(g.TimedOut)), Count(float64(g.NeverStarted)),
	})
}

// Percent spells a group's utilisation.
func (g *Group) Percent() string {
	if g.Utilisation == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", *g.Utilisation*100)
}

// Page returns the summary as a table.
func (s *Summary) Page() *display.Page {
	page := &display.Page{}
	page.Line("%s jobs from %s, measured in %s", Count(float64(s.Jobs)), s.Trace, s.Resource)
	page.Row()
	line := func(group, policy string, cells []string) {
		labels := []string{group}
		if len(s.Policies) > 1 {
			labels = append(labels, policy)
		}
		page.Row(append(labels, cells...)...)
	}
	headings := s.Headings()
	for i := range headings {
		headings[i] = strings.ToUpper(headings[i])
	}
	line("GROUP", "POLICY", headings)
	overall, queues, sizes := s.Rows()
	for i := range queues {
		queues[i].Name = "queue " + queues[i].Name
	}
	for _, row := range slices.Concat(overall, queues, sizes) {
		for p, g := range row.Groups {
			line(row.Name, s.Policies[p].Name, g.Cells())
			row.Name = ""
		}
	}
	for _, p := range s.Policies {
		if len(p.NeverStarted) > 0 {
			page.Row()
			page.Line("Under %s:", p.Name)
		}
		for _, stuck := range p.NeverStarted {
			page.Line("  %s", stuck)
		}
	}
	return page
}

// Queues returns a function that names a job's LocalQueue, with its namespace only where the name is not unique.
func (r *Result) Queues() func(job int) string {
	labels := r.Setup.directory().labels
	return func(job int) string { return labels[r.demand(job).queue] }
}

// WriteJobs writes a CSV row for each job, in the trace's order. One that never started has no start, end or wait.
func (r *Result) WriteJobs(w io.Writer) error {
	out, queueOf := csv.NewWriter(display.Escaping(w)), r.Queues()
	row := []string{"name", "queue", "submit", "start", "end", "wait", "evictions"}
	_ = out.Write(row) // Error reports it
	for i, outcome := range r.Jobs {
		spec := &r.Trace.Jobs[i]
		row = append(row[:0], trace.Guard(spec.Name), trace.Guard(queueOf(i)), trace.Seconds(spec.Submit), "", "", "", strconv.Itoa(int(outcome.Evictions)))
		if outcome.Ran {
			row[3], row[4], row[5] = trace.Seconds(outcome.Start), trace.Seconds(outcome.End), trace.Seconds(r.Wait(i))
		}
		_ = out.Write(row)
	}
	out.Flush()
	return out.Error()
}
