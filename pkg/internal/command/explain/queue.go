package explain

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"allot.dev/allot/pkg/internal/analysis/overview"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// maxListed is how many of a queue's holders, and of its line, are printed.
const maxListed = 5

// queuePage lays out why a queue's jobs wait.
func queuePage(q *question.Queue) *display.Page {
	p := &display.Page{}
	summary := &q.Summary
	headline := fmt.Sprintf("%s has %d running and %d waiting", summary.Short(), summary.Running, summary.Waiting)
	if summary.Oldest != nil {
		headline += ", the oldest for " + spelling.Age(summary.Oldest.Time, q.Time.Time)
	}
	p.Line("%s", headline)
	rows := func(label string, texts ...string) {
		for _, text := range texts {
			p.Row("  "+label, text)
			label = ""
		}
	}

	if summary.Waiting > 0 || summary.Inactive != "" {
		rows("why", q.Message)
	}
	rows("order", q.Strategy)
	rows("quota", describeQuota(summary.Usage)...)
	rows("lent to", describeBorrowers(q)...)
	rows("budget", summary.Budgets...)
	rows("held by", describeEntries(q, q.Holders, summary.Running)...)
	rows("in line", describeEntries(q, q.Line, summary.Waiting)...)
	return p
}

func describeQuota(usage []overview.Usage) (lines []string) {
	for _, u := range usage {
		if u.Unavailable {
			continue
		}
		facts := []string{fmt.Sprintf("%s of %s %s used in %s", &u.Used, u.Quota, u.Resource, u.Flavor)}
		if !u.Borrowed.IsZero() {
			facts = append(facts, u.Borrowed.String()+" borrowed")
		}
		if !u.Lent.IsZero() && u.Reclaims {
			facts = append(facts, u.Lent.String()+" lent, which it may reclaim")
		} else if !u.Lent.IsZero() {
			facts = append(facts, u.Lent.String()+" lent, which it must wait for")
		}
		lines = append(lines, strings.Join(append(facts, u.Free.String()+" free"), "; "))
	}
	return lines
}

// describeBorrowers lists those that have what the queue has lent.
func describeBorrowers(q *question.Queue) (lines []string) {
	for _, u := range q.Summary.Usage {
		for _, b := range q.Borrowers {
			if u.Lent.IsZero() || b.Flavor != u.Flavor || b.Resource != u.Resource || len(lines) == maxListed {
				continue
			}
			who := b.ClusterQueue + " borrows"
			if b.ClusterQueue == "" {
				who = "other queues borrow"
			}
			lines = append(lines, fmt.Sprintf("%s %s %s in %s", who, &b.Borrowed, b.Resource, b.Flavor))
		}
	}
	return lines
}

func describeEntries(q *question.Queue, entries []question.Entry, total int32) (lines []string) {
	for _, e := range entries[:min(len(entries), maxListed)] {
		who := "a job of another namespace"
		if job := e.Job; job != nil {
			ref := snapshot.Ref{Kind: job.Kind, Name: job.Name}
			who = fmt.Sprintf("%s -n %s, of %s", ref.Short(), job.Namespace, job.User)
		}
		if e.Place > 0 {
			who = humanize.Ordinal(e.Place) + " " + who
		}

		line := who + ": " + spelling.Resources(e.Requests)
		switch {
		case e.Deadline != nil:
			line += "; at most " + spelling.Age(q.Time.Time, e.Deadline.Time) + " left"
		case e.EstimatedStart != nil:
			line += "; estimated to start in " + spelling.Age(q.Time.Time, e.EstimatedStart.Time)
		case e.State == question.Running:
			line += "; no time limit"
		case e.State != question.Waiting:
			line += "; " + string(e.State)
		}
		lines = append(lines, line)
	}
	if more := int(total) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}
