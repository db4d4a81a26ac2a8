package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

var headlines = map[explain.Verdict]struct {
	verb, words string
	colour      display.Colour
}{
	explain.Running:    {"is ", "RUNNING", display.Green},
	explain.Waiting:    {"is ", "WAITING", display.Yellow},
	explain.Blocked:    {"is ", "BLOCKED", display.Red},
	explain.NeverFits:  {"", "NEVER FITS", display.Red},
	explain.NotRunning: {"is ", "ADMITTED BUT NOT RUNNING", display.Yellow},
	explain.Evicted:    {"was ", "EVICTED", display.Yellow},
	explain.TimedOut:   {"", "TIMED OUT", display.Red},
	explain.Finished:   {"has ", "FINISHED", display.Green},
}

// Page lays the report out for people.
func Page(r *explain.Report) *display.Page {
	p := &display.Page{}
	p.Paint(headlines[r.Verdict].words, headlines[r.Verdict].colour)
	p.Line("%s", headline(r))
	row := func(label, text string) {
		if text != "" {
			p.Row("  "+label, text)
		}
	}

	row("evicted", r.Eviction)
	if !r.Itemized {
		row(messageLabel(r.Verdict), r.Message)
	}
	for _, cluster := range r.Clusters {
		row("cluster "+cluster.Name, cluster.Message)
	}
	if r.Needs != nil {
		row("needs", needs(r))
	}

	row("user", user(r))
	if r.Ageing != nil {
		row("ageing", r.Ageing.Message)
	}
	row("time slice", r.TimeSlice)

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

// user leaves out the stand-in name of a job that no person is known to have submitted, unless that name matters.
func user(r *explain.Report) string {
	switch {
	case r.Standing != nil:
		return r.User + " " + r.Standing.Message
	case r.User == workload.NamespaceUser(r.Job.Namespace):
		return ""
	}
	return r.User
}

func messageLabel(verdict explain.Verdict) string {
	switch verdict {
	case explain.Evicted:
		return "now"
	case explain.Running, explain.Finished:
		return "state"
	}
	return "why"
}

func headline(r *explain.Report) string {
	text := r.Job.Short() + " " + headlines[r.Verdict].verb + headlines[r.Verdict].words
	if r.Verdict == explain.Waiting && r.Cause == model.InsufficientQuota {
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
	case r.Verdict == explain.Evicted || r.Verdict == explain.TimedOut || r.Verdict == explain.Finished:
		text += " " + spelling.Age(r.Since.Time, r.Now) + " ago"
	default:
		facts = append(facts, "for "+spelling.Age(r.Since.Time, r.Now))
	}

	if len(facts) > 0 {
		text += ": " + strings.Join(facts, ", ")
	}
	return text
}

// needs gives the totals, and how the pods make up the most important of them.
func needs(r *explain.Report) string {
	if len(r.PodSets) == 0 || len(r.PodSets) == 1 && r.PodSets[0].Count == 1 {
		return spelling.Resources(r.Needs)
	}

	others := quotav1.RemoveZeros(r.Needs)
	var first corev1.ResourceName
	if len(others) > 0 {
		first = slices.MinFunc(quotav1.ResourceNames(others), spelling.ByImportance)
		delete(others, first)
	}

	var parts []string
	for _, podSet := range r.PodSets {
		pods := spelling.Count(podSet.Count, "pod")
		if len(r.PodSets) > 1 {
			pods = fmt.Sprintf("%s %d", podSet.Name, podSet.Count)
		}
		parts = append(parts, fmt.Sprintf("%s x %s", pods, new(podSet.Requests[first])))
	}

	text := spelling.Resources(corev1.ResourceList{first: r.Needs[first]}) + " (" + strings.Join(parts, ", ") + ")"
	if len(others) > 0 {
		text += ", " + spelling.Resources(others)
	}
	return text
}
