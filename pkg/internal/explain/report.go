// Package explain says why a job is not running, and what would start it.
package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/display"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/snapshot"
)

// Verdict is the short answer.
type Verdict string

// The verdicts.
const (
	Running    Verdict = "Running"
	Waiting            = Verdict(model.Wait)
	Blocked            = Verdict(model.Blocked)
	NeverFits          = Verdict(model.NeverFits)
	NotRunning Verdict = "AdmittedButNotRunning"
	Evicted    Verdict = "Evicted"
	Finished   Verdict = "Finished"
)

// The causes that only this package gives.
const (
	noQueueLabel      model.Cause = "NoQueueLabel"
	notManaged        model.Cause = "NotManaged"
	refused           model.Cause = "Refused"
	undecided         model.Cause = "NotDecidedYet"
	podsUnschedulable model.Cause = "PodsUnschedulable"
	podsNotReady      model.Cause = "PodsNotReady"
)

// Report is the answer. Its JSON is a stable interface.
type Report struct {
	Job      snapshot.Ref `json:"job"`
	Workload string       `json:"workload,omitempty"`
	Verdict  Verdict      `json:"verdict"`
	Cause    model.Cause  `json:"cause,omitempty"`
	Message  string       `json:"message,omitempty"`
	// Since is absent for a job that has yet to be submitted.
	Since        *metav1.Time `json:"since,omitempty"`
	LocalQueue   string       `json:"localQueue,omitempty"`
	ClusterQueue string       `json:"clusterQueue,omitempty"`
	// Position counts from 1, among the jobs that wait in the ClusterQueue.
	Position int                 `json:"position,omitempty"`
	Needs    corev1.ResourceList `json:"needs,omitempty"`
	PodSets  []PodSet            `json:"podSets,omitempty"`
	Flavors  []Flavor            `json:"flavors,omitempty"`
	Start    *Start              `json:"start,omitempty"`
	// Budgets describes those of the queue that the job would draw on.
	Budgets []string `json:"budgets,omitempty"`
	// Eviction says why it was stopped, if it has had no quota since.
	Eviction    string       `json:"eviction,omitempty"`
	Notes       []string     `json:"notes,omitempty"`
	Suggestions []Suggestion `json:"suggestions,omitempty"`
	History     []Event      `json:"history,omitempty"`

	now time.Time
	// itemized is true if Flavors say all that Message does.
	itemized bool
}

// Start is when the job would start if every other ran to its time limit and none arrived.
type Start struct {
	// By is absent if that is unknown. Unlimited then counts the jobs without a limit that are in the way.
	By        *metav1.Time `json:"by,omitempty"`
	Unlimited int          `json:"unlimited,omitempty"`
	Message   string       `json:"message"`
}

// PodSet is a number of like pods.
type PodSet struct {
	Name     string              `json:"name"`
	Count    int32               `json:"count"`
	Requests corev1.ResourceList `json:"requests"`
}

// Flavor is how one flavor serves the job.
type Flavor struct {
	Name      string     `json:"name"`
	Message   string     `json:"message"`
	Excluded  bool       `json:"excluded,omitempty"`
	Shortages []Shortage `json:"shortages,omitempty"`
}

// Shortage is a resource of which a flavor has too little.
type Shortage struct {
	Resource corev1.ResourceName `json:"resource"`
	Needed   resource.Quantity   `json:"needed"`
	Free     resource.Quantity   `json:"free"`
	// Maximum is the most that the queue could ever hold.
	Maximum resource.Quantity `json:"maximum"`
}

// Event is an admission, an eviction or an end.
type Event struct {
	Time    metav1.Time `json:"time"`
	Type    string      `json:"type"`
	Message string      `json:"message"`
}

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
	for _, budget := range r.Budgets {
		row("budget", budget)
	}
	if r.Start != nil {
		row("start", r.Start.Message)
	}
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
	case r.Verdict == Evicted || r.Verdict == Finished:
		text += " " + display.Age(r.Since.Time, r.now) + " ago"
	default:
		facts = append(facts, "for "+display.Age(r.Since.Time, r.now))
	}
	if len(facts) > 0 {
		text += ": " + strings.Join(facts, ", ")
	}
	return text
}

// needs gives the totals, and how the first of them is made up.
func (r *Report) needs() string {
	whole := display.Resources(r.Needs)
	first, rest, more := strings.Cut(whole, ", ")
	_, name, _ := strings.Cut(first, " ")
	if len(r.PodSets) == 0 || len(r.PodSets) == 1 && r.PodSets[0].Count == 1 {
		return whole
	}
	var parts []string
	for _, podSet := range r.PodSets {
		part := fmt.Sprintf("%s x %s", display.Count(podSet.Count, "pod"), new(podSet.Requests[corev1.ResourceName(name)]))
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
