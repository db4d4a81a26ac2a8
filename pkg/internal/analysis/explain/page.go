package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
)

var headlines = map[Verdict]struct {
	verb, words string
	colour      display.Colour
}{
	Running:    {"is ", "RUNNING", display.Green},
	Waiting:    {"is ", "WAITING", display.Yellow},
	Blocked:    {"is ", "BLOCKED", display.Red},
	NeverFits:  {"", "NEVER FITS", display.Red},
	NotRunning: {"is ", "ADMITTED BUT NOT RUNNING", display.Yellow},
	Evicted:    {"was ", "EVICTED", display.Yellow},
	TimedOut:   {"", "TIMED OUT", display.Red},
	Finished:   {"has ", "FINISHED", display.Green},
}

// Page lays the report out for people.
func (r *Report) Page() *display.Page {
	p := &display.Page{}
	p.Paint(headlines[r.Verdict].words, headlines[r.Verdict].colour)
	p.Line("%s", r.headline())
	row := func(label, text string) {
		if text != "" {
			p.Row("  "+label, text)
		}
	}
	row("evicted", r.Eviction)
	if !r.itemized {
		row(cmp.Or(map[Verdict]string{Evicted: "now", Running: "state", Finished: "state"}[r.Verdict], "why"), r.Message)
	}
	if r.Needs != nil {
		row("needs", r.needs())
	}
	for _, f := range r.Flavors {
		row("flavor "+f.Name, f.Message)
	}
	for _, shortfall := range r.Nodes {
		row("nodes", shortfall)
	}
	for _, budget := range r.Budgets {
		row("budget", budget)
	}
	if r.Start != nil {
		row("start", r.Start.Message)
	}
	row("advice", r.Advice)
	label := "starts now"
	for _, s := range r.Suggestions {
		row(label, s.Message)
		label = "or"
	}
	for _, note := range r.Notes {
		row("note", note)
	}
	label = "history"
	for _, e := range r.History {
		row(label, fmt.Sprintf("%s  %s", e.Time.Local().Format(time.DateTime), e.Message))
		label = ""
	}
	return p
}

func (r *Report) headline() string {
	text := r.Job.Short() + " " + headlines[r.Verdict].verb + headlines[r.Verdict].words
	if r.Verdict == Waiting && r.Cause == model.InsufficientQuota {
		text += " for quota"
	}
	var facts []string
	if r.LocalQueue != "" {
		place := "in " + r.Job.Namespace + "/" + r.LocalQueue
		if r.Position > 0 {
			place = humanize.Ordinal(r.Position) + " " + place
		}
		if r.ClusterQueue != "" {
			place += " (ClusterQueue " + r.ClusterQueue + ")"
		}
		facts = append(facts, place)
	}
	switch {
	case r.Since == nil:
	case r.Verdict == Evicted || r.Verdict == TimedOut || r.Verdict == Finished:
		text += " " + spelling.Age(r.Since.Time, r.now) + " ago"
	default:
		facts = append(facts, "for "+spelling.Age(r.Since.Time, r.now))
	}
	if len(facts) > 0 {
		text += ": " + strings.Join(facts, ", ")
	}
	return text
}

// needs gives the totals, and how the first of them is made up.
func (r *Report) needs() string {
	whole := spelling.Resources(r.Needs)
	first, rest, more := strings.Cut(whole, ", ")
	_, name, _ := strings.Cut(first, " ")
	if len(r.PodSets) == 0 || len(r.PodSets) == 1 && r.PodSets[0].Count == 1 {
		return whole
	}
	var parts []string
	for _, podSet := range r.PodSets {
		part := fmt.Sprintf("%s x %s", spelling.Count(podSet.Count, "pod"), new(podSet.Requests[corev1.ResourceName(name)]))
		if len(r.PodSets) > 1 {
			part = fmt.Sprintf("%s %d x %s", podSet.Name, podSet.Count, new(podSet.Requests[corev1.ResourceName(name)]))
		}
		parts = append(parts, part)
	}
	if first += " (" + strings.Join(parts, ", ") + ")"; more {
		first += ", " + rest
	}
	return first
}
