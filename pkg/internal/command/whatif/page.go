package whatif

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"allot.dev/allot/pkg/internal/analysis/preview"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// maxRows keeps one long list from hiding the others.
const maxRows = 20

// page lays the report out for people.
func page(r *preview.Report) *display.Page {
	p := &display.Page{}
	empty := true
	section := func(count int, noun, outcome string, colour display.Colour, row func(int) (string, string)) {
		if count == 0 {
			return
		}
		empty = false
		p.Paint(outcome, colour)
		p.Line("%s would %s", spelling.Count(count, noun), outcome)
		for i := range min(count, maxRows) {
			name, detail := row(i)
			p.Row("  "+name, detail)
		}
		if count > maxRows {
			p.Line("  and %d more, which -o yaml lists", count-maxRows)
		}
	}

	jobs := func(list []preview.Job, outcome string, colour display.Colour) {
		section(len(list), "job", outcome, colour, func(i int) (string, string) {
			return list[i].Job.String(), detail(&list[i])
		})
	}
	jobs(r.Deleted, "be DELETED", display.Red)
	jobs(r.Started, "START", display.Green)
	jobs(r.Evicted, "be EVICTED", display.Red)
	jobs(r.Waiting, "WAIT", display.Yellow)
	jobs(r.Blocked, "be BLOCKED", display.Red)
	jobs(r.NeverFit, "NEVER FIT", display.Red)
	section(len(r.OverQuota), "quota", "be EXCEEDED", display.Yellow, func(i int) (string, string) {
		e := &r.OverQuota[i]
		return "ClusterQueue " + e.ClusterQueue,
			fmt.Sprintf("holds %s %s in flavor %s, and may hold %s; its jobs run on",
				&e.Used, e.Resource, e.Flavor, &e.Allowed)
	})

	section(len(r.OverLimit), "limit", "be EXCEEDED", display.Yellow, func(i int) (string, string) {
		e := &r.OverLimit[i]
		return "user " + e.User, fmt.Sprintf("holds %s %s in ClusterQueue %s, and may hold %s; their jobs run on",
			&e.Held, e.Resource, e.ClusterQueue, &e.Limit)
	})
	section(len(r.MovedUp), "job", "MOVE UP", display.Green, func(i int) (string, string) {
		m := &r.MovedUp[i]
		return m.Job.String(), fmt.Sprintf("from %s to %s in ClusterQueue %s, as a job of %s",
			humanize.Ordinal(m.From), humanize.Ordinal(m.To), m.ClusterQueue, m.User)
	})
	section(len(r.Inactive), "queue", "be INACTIVE", display.Red, func(i int) (string, string) {
		return "ClusterQueue " + r.Inactive[i].ClusterQueue, r.Inactive[i].Message
	})
	if empty {
		p.Line("No job would start, stop or be kept out, and no queue would be over its quota.")
	}
	for _, note := range r.Notes {
		p.Line("note: %s", note)
	}
	return p
}

func detail(j *preview.Job) string {
	switch {
	case j.Running:
		return "it runs on, but once stopped " + j.Message
	case j.Message != "":
		return j.Message
	case len(j.Flavors) > 0:
		return fmt.Sprintf("with %s in flavor %s", spelling.Resources(j.Needs), strings.Join(j.Flavors, " and "))
	}
	return "with no quota"
}
