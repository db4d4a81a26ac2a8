package report

import (
	"slices"

	"allot.dev/allot/pkg/internal/analysis/simulator"
)

// longestName is how many characters of a user's name are shown. One long name would widen every row.
const longestName = 60

// section is one way to divide the jobs.
type section struct {
	// Title stands above the rows on the web page, and Noun before each row's name in a terminal.
	Title, Noun string
	Rows        []row
}

// row is one group of jobs under each policy. A policy that has no such group has nil.
type row struct {
	Name string
	// Rest is true for the row that adds up the groups that have none of their own.
	Rest   bool
	Groups []*simulator.Group
}

// sectionsOf lines up the policies' groups. It leaves out the teams and the flavors if they would repeat other rows.
func sectionsOf(s *simulator.Summary) []section {
	overall := align(s, func(p *simulator.Policy) []simulator.Group { return []simulator.Group{p.Overall} })
	teams := align(s, func(p *simulator.Policy) []simulator.Group { return p.Teams })
	queues := align(s, func(p *simulator.Policy) []simulator.Group { return p.Queues })
	flavors := align(s, func(p *simulator.Policy) []simulator.Group { return p.Flavors })
	sizes := align(s, func(p *simulator.Policy) []simulator.Group { return p.Sizes })

	sections := []section{{Title: "Overall", Rows: overall}}
	if slices.ContainsFunc(s.Policies, func(p simulator.Policy) bool { return len(p.Teams) < len(p.Queues) }) {
		sections = append(sections, section{Title: "By team", Noun: "team", Rows: teams})
	}
	sections = append(sections, section{Title: "By queue", Noun: "queue", Rows: queues})
	if len(flavors) > 1 {
		sections = append(sections, section{Title: "By flavor", Noun: "flavor", Rows: flavors})
	}
	sections = append(sections, section{Title: "By size", Rows: sizes})
	if s.Policies[0].Users != nil {
		sections = append(sections, section{Title: "By user", Noun: "user", Rows: userRows(s)})
	}
	return sections
}

func align(s *simulator.Summary, groups func(*simulator.Policy) []simulator.Group) (rows []row) {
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

func userRows(s *simulator.Summary) []row {
	rows := align(s, func(p *simulator.Policy) []simulator.Group { return p.Users.Heaviest })
	for i := range rows {
		rows[i].Name = userLabel(rows[i].Name)
	}
	if s.Policies[0].Users.Others == nil {
		return rows
	}

	// They are not aligned by name with the rest, since a user may have any name.
	others := row{Name: s.Policies[0].Users.Others.Name, Rest: true}
	for _, p := range s.Policies {
		others.Groups = append(others.Groups, p.Users.Others)
	}
	return append(rows, others)
}

func userLabel(name string) string {
	switch characters := []rune(name); {
	case name == "":
		return "(none)"
	case len(characters) > longestName:
		// The names from one identity provider may differ only at the end.
		return string(characters[:longestName/2]) + "…" + string(characters[len(characters)-longestName/2+1:])
	}
	return name
}
