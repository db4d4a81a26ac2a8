package preview

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// Report lists only what the change would bring about. Its JSON is a stable interface.
type Report struct {
	// Started has the jobs that would get quota. One that would move to other quota is in Evicted too.
	Started   []Job      `json:"started,omitempty"`
	Evicted   []Job      `json:"evicted,omitempty"`
	Deleted   []Job      `json:"deleted,omitempty"`
	Waiting   []Job      `json:"waiting,omitempty"`
	Blocked   []Job      `json:"blocked,omitempty"`
	NeverFit  []Job      `json:"neverFit,omitempty"`
	OverQuota []Excess   `json:"overQuota,omitempty"`
	Inactive  []Inactive `json:"inactive,omitempty"`
	Notes     []string   `json:"notes,omitempty"`
}

// Job is one that the change concerns.
type Job struct {
	Job          snapshot.Ref        `json:"job"`
	ClusterQueue string              `json:"clusterQueue,omitempty"`
	Needs        corev1.ResourceList `json:"needs,omitempty"`
	Flavors      []string            `json:"flavors,omitempty"`
	Cause        model.Cause         `json:"cause,omitempty"`
	Message      string              `json:"message,omitempty"`
	// Running is true for one that would run on, but could not start again.
	Running bool `json:"running,omitempty"`
}

// Excess is what a queue would hold beyond what it may.
type Excess struct {
	ClusterQueue string              `json:"clusterQueue"`
	Flavor       string              `json:"flavor"`
	Resource     corev1.ResourceName `json:"resource"`
	Used         resource.Quantity   `json:"used"`
	Quota        resource.Quantity   `json:"quota"`
	// Allowed is its quota and what is left for it to borrow.
	Allowed resource.Quantity `json:"allowed"`
}

// Inactive is a queue that would admit nothing.
type Inactive struct {
	ClusterQueue string `json:"clusterQueue"`
	Reason       string `json:"reason"`
	Message      string `json:"message"`
}

// maxRows keeps one long list from hiding the others.
const maxRows = 20

// Page lays the report out for people.
func (r *Report) Page() *display.Page {
	p, empty := &display.Page{}, true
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
	jobs := func(list []Job, outcome string, colour display.Colour) {
		section(len(list), "job", outcome, colour, func(i int) (string, string) { return list[i].Job.String(), list[i].detail() })
	}
	jobs(r.Deleted, "be DELETED", display.Red)
	jobs(r.Started, "START", display.Green)
	jobs(r.Evicted, "be EVICTED", display.Red)
	jobs(r.Waiting, "WAIT", display.Yellow)
	jobs(r.Blocked, "be BLOCKED", display.Red)
	jobs(r.NeverFit, "NEVER FIT", display.Red)
	section(len(r.OverQuota), "quota", "be EXCEEDED", display.Yellow, func(i int) (string, string) {
		e := &r.OverQuota[i]
		return "ClusterQueue " + e.ClusterQueue, fmt.Sprintf("holds %s %s in flavor %s, and may hold %s; its jobs run on", &e.Used, e.Resource, e.Flavor, &e.Allowed)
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

func (j *Job) detail() string {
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
