package report

import (
	"fmt"
	"slices"
	"strings"

	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/command/display"
)

// headings names the cells of a group.
func headings(s *simulator.Summary) []string {
	hours := simulator.UnitOf(s.Resource).Name + "-hours"
	return []string{
		"Jobs", "Mean wait", "Median", "P95", "Longest", "Utilisation", hours,
		"Evictions", "Hours lost", "Timed out", "Never started",
	}
}

// cells spells a group's figures. A nil group has none.
func cells(g *simulator.Group) []string {
	if g == nil {
		return append([]string{"0"}, slices.Repeat([]string{"-"}, 10)...)
	}
	waits := []string{"-", "-", "-", "-"}
	if w := g.Wait; w != nil {
		waits = []string{length(w.Mean), length(w.Median), length(w.P95), length(w.Longest)}
	}
	return slices.Concat([]string{count(float64(g.Jobs))}, waits, []string{
		percent(g), count(g.ResourceHours), count(float64(g.Evictions)), count(g.LostHours),
		count(float64(g.TimedOut)), count(float64(g.NeverStarted)),
	})
}

// percent spells a group's utilisation.
func percent(g *simulator.Group) string {
	if g.Utilisation == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", *g.Utilisation*100)
}

// Page returns the summary as a table.
func Page(s *simulator.Summary) *display.Page {
	page := &display.Page{}
	page.Line("%s jobs from %s, measured in %s", count(float64(s.Jobs)), s.Trace, s.Resource)
	page.Row()
	line := func(group, policy string, figures []string) {
		labels := []string{group}
		if len(s.Policies) > 1 {
			labels = append(labels, policy)
		}
		page.Row(append(labels, figures...)...)
	}

	titles := headings(s)
	for i := range titles {
		titles[i] = strings.ToUpper(titles[i])
	}
	line("GROUP", "POLICY", titles)
	overall, queues, sizes := rowsOf(s)
	for i := range queues {
		queues[i].Name = "queue " + queues[i].Name
	}

	for _, r := range slices.Concat(overall, queues, sizes) {
		for p, g := range r.Groups {
			line(r.Name, s.Policies[p].Name, cells(g))
			r.Name = ""
		}
	}
	for _, p := range s.Policies {
		if len(p.NeverStarted) > 0 {
			page.Row()
			page.Line("Under %s:", p.Name)
		}
		for _, stuck := range p.NeverStarted {
			page.Line("  %s", describeStuck(stuck))
		}
	}
	return page
}

// row is one group of jobs under each policy. A policy that has no such group has nil.
type row struct {
	Name   string
	Groups []*simulator.Group
}

// rowsOf lines up the policies' groups: all jobs, those of each queue, and those of each size.
func rowsOf(s *simulator.Summary) (overall, queues, sizes []row) {
	align := func(groups func(*simulator.Policy) []simulator.Group) (rows []row) {
		places := map[string]int{}
		for p := range s.Policies {
			for _, g := range groups(&s.Policies[p]) {
				if _, known := places[g.Name]; !known {
					places[g.Name] = len(rows)
					rows = append(rows, row{Name: g.Name, Groups: make([]*simulator.Group, len(s.Policies))})
				}
				rows[places[g.Name]].Groups[p] = &g
			}
		}
		return rows
	}
	overall = align(func(p *simulator.Policy) []simulator.Group { return []simulator.Group{p.Overall} })
	queues = align(func(p *simulator.Policy) []simulator.Group { return p.Queues })
	sizes = align(func(p *simulator.Policy) []simulator.Group { return p.Sizes })
	return overall, queues, sizes
}

// describeStuck says how many jobs are stuck, and why.
func describeStuck(s simulator.Stuck) string {
	return fmt.Sprintf("%s never started, such as %.60q: %s", count(float64(s.Jobs)), s.Example, s.Message)
}
