package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

type column struct {
	header string
	cell   func(question.Job) string
	hidden bool
}

// page lays the list out for people.
func (c *jobsCommand) page(list *question.JobList) *display.Page {
	p := &display.Page{}
	if len(list.Jobs) == 0 {
		p.Line("%s", c.none(list))
		return p
	}
	otherQueue := func(j question.Job) bool { return j.LocalQueue != list.Jobs[0].LocalQueue }
	inWorker := func(j question.Job) bool { return j.Cluster != "" }
	columns := slices.DeleteFunc([]column{
		{"NAMESPACE", func(j question.Job) string { return j.Namespace }, !c.AllNamespaces},
		{"KIND", func(j question.Job) string { return j.Kind }, false},
		{"NAME", name, false},
		{"USER", user, false},
		{"QUEUE", func(j question.Job) string { return j.LocalQueue }, !slices.ContainsFunc(list.Jobs, otherQueue)},
		{"STATE", state, false},
		{"REASON", func(j question.Job) string { return string(j.Reason) }, false},
		{"GPUS", func(j question.Job) string { return humanize.Ftoa(j.GPUs) }, false},
		{"FLAVOR", func(j question.Job) string { return strings.Join(j.Flavors, ",") }, false},
		{"CLUSTER", func(j question.Job) string { return j.Cluster }, !slices.ContainsFunc(list.Jobs, inWorker)},
		{"PRIORITY", func(j question.Job) string { return cmp.Or(j.PriorityClass, fmt.Sprint(j.Priority)) }, false},
		{"PLACE", place, false},
		{"TIME", func(j question.Job) string { return timing(j, list.Time.Time) }, false},
	}, func(c column) bool { return c.hidden })

	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = column.header
	}
	p.Row(cells...)
	for _, job := range list.Jobs {
		for i, column := range columns {
			cells[i] = cmp.Or(column.cell(job), "-")
		}
		p.Row(cells...)
	}

	if c.limit > 0 && list.Total > c.limit {
		p.Line("... and %d more, which --limit 0 shows", list.Total-c.limit)
	}
	p.Paint(string(question.Running), display.Green)
	for _, bad := range []question.State{question.Blocked, question.NeverFits, question.TimedOut} {
		p.Paint(string(bad), display.Red)
	}
	return p
}

// none is what stands in place of an empty table.
func (c *jobsCommand) none(list *question.JobList) string {
	where := "in namespace " + c.query.Namespace
	if c.AllNamespaces {
		where = "in any namespace that you may see"
	}
	text := "No jobs found " + where + "."
	if ended := list.States[question.Succeeded] + list.States[question.Failed]; ended > 0 && len(c.states) == 0 {
		text += fmt.Sprintf(" Add --state all to see %s that ended.", spelling.Count(ended, "job"))
	}
	return text
}

func name(j question.Job) string {
	if j.Array != nil {
		return fmt.Sprintf("%s[%d]", j.Name, j.Array.Size)
	}
	return j.Name
}

// user shortens the long name that stands for all of a namespace's ServiceAccounts.
func user(j question.Job) string {
	if j.User == workload.NamespaceUser(j.Namespace) {
		return "(namespace)"
	}
	return j.User
}

// state counts an array's elements, unless all are in one state.
func state(j question.Job) string {
	if j.Array == nil || j.Array.States[j.State] == j.Array.Size {
		return string(j.State)
	}
	var parts []string
	for _, state := range question.States {
		if count := j.Array.States[state]; count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", state))
		}
	}
	return strings.Join(parts, ", ")
}

func place(j question.Job) string {
	if j.Array != nil {
		j.Place = cmp.Or(j.Array.NextPlace, j.Place)
	}
	if j.Place == 0 {
		return ""
	}
	return strconv.Itoa(j.Place)
}

// timing says when a job starts or must end. An array that both runs and waits is about its next start.
func timing(j question.Job, now time.Time) string {
	start, waits := j.EstimatedStart, j.State == question.Waiting
	if j.Array != nil && j.Array.States[question.Waiting] > 0 {
		start, waits = cmp.Or(j.Array.NextStart, start), true
	}
	switch {
	case waits && start != nil && start.Sub(now) < time.Second:
		return "starts now"
	case waits && start != nil:
		return "starts in " + spelling.Age(now, start.Time)
	case waits && j.Estimating:
		return "estimating"
	case waits:
		return "start unknown"
	case j.Ended != nil:
		return "ended " + spelling.Age(j.Ended.Time, now) + " ago"
	case j.State != question.Running:
		return ""
	case j.Deadline != nil:
		return spelling.Age(now, j.Deadline.Time) + " left"
	case j.Started != nil:
		return "ran " + spelling.Age(j.Started.Time, now) + ", no limit"
	}
	return ""
}
