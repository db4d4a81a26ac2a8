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
	for _, section := range sectionsOf(s) {
		for _, r := range section.Rows {
			label := r.Name
			if section.Noun != "" && !r.Rest {
				label = section.Noun + " " + r.Name
			}
			for p, g := range r.Groups {
				line(label, s.Policies[p].Name, cells(g))
				label = ""
			}
		}
	}

	if users := s.Policies[0].Users; users != nil {
		page.Row()
		page.Line("Users: %s", count(float64(users.Count)))
	}
	for _, p := range s.Policies {
		if p.Users != nil && p.Users.MeanWaits != nil {
			page.Line("  Under %s, %s.", p.Name, describeUsers(p.Users))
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

// describeUsers says how the users fared, of whom at least one has had a job started.
func describeUsers(users *simulator.Users) string {
	return fmt.Sprintf("the median user waited %s on average, and the user who waited longest %s",
		length(users.MeanWaits.Median), length(users.MeanWaits.Longest))
}

// describeStuck says how many jobs are stuck, and why.
func describeStuck(s simulator.Stuck) string {
	return fmt.Sprintf("%s never started, such as %.60q: %s", count(float64(s.Jobs)), s.Example, s.Message)
}
