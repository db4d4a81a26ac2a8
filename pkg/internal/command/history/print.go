package history

import (
	"cmp"
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// Page returns the answer to a question for people.
func Page(list *history.JobList, asked *history.JobsQuery) *display.Page {
	var p display.Page
	if len(list.Jobs) == 0 {
		where := ""
		if asked.Namespace != "" {
			where = " in namespace " + asked.Namespace
		}
		p.Line("The history has no such job%s.", where)
		return &p
	}

	row := func(namespace string, cells ...string) {
		if asked.Namespace == "" {
			cells = slices.Insert(cells, 0, namespace)
		}
		p.Row(cells...)
	}
	row("NAMESPACE", "KIND", "NAME", "USER", "QUEUE", "STATE", "SIZE", "FLAVOR", "WAITED", "RAN", "RUNS", "ENDED")
	for i := range list.Jobs {
		j := &list.Jobs[i]
		ran := "-"
		if j.Started != nil {
			ran = length(j.RunSeconds)
		}
		row(j.Namespace, j.Kind, j.Name, j.User, j.LocalQueue, string(j.Outcome), size(j.Requests), flavors(j.Flavors),
			length(j.WaitSeconds), ran, strconv.Itoa(j.RunCount), moment(&j.Ended))
	}
	if asked.Runs {
		for i := range list.Jobs {
			addRuns(&p, &list.Jobs[i])
		}
	}
	return &p
}

func addRuns(p *display.Page, j *history.Job) {
	p.Line("")
	p.Line("%s %s/%s was submitted at %s. %s: %s", j.Kind, j.Namespace, j.Name, moment(&j.Submitted), j.Outcome,
		cmp.Or(j.Message, "no more is known"))
	if len(j.Runs) == 0 {
		return
	}

	p.Row("  STARTED", "ENDED", "CLUSTERQUEUE", "FLAVOR", "CLUSTER", "STOPPED")
	for i := range j.Runs {
		run := &j.Runs[i]
		p.Row("  "+moment(run.Started), moment(&run.Ended), run.ClusterQueue, flavors(run.Flavors),
			cmp.Or(run.Cluster, "-"), cmp.Or(stopped(run), "-"))
	}
	if omitted := j.RunCount - len(j.Runs); omitted > 0 {
		p.Line("  The record had no room for %s after the first.", spelling.Count(omitted, "run"))
	}
}

// stopped says why a run was stopped, and for whom.
func stopped(run *history.Run) string {
	by := run.Preemptor
	switch {
	case by != nil && by.Name != "":
		return "Preempted by " + by.Kind + " " + by.Namespace + "/" + by.Name + " of " + by.User +
			" in ClusterQueue " + by.ClusterQueue
	case run.Reason != "":
		return run.Reason + ": " + run.Message
	}
	return ""
}

// size returns the most telling request.
func size(requests corev1.ResourceList) string {
	for _, name := range slices.SortedFunc(maps.Keys(requests), spelling.ByImportance) {
		if amount := requests[name]; !amount.IsZero() {
			return amount.String() + " " + string(name)
		}
	}
	return "-"
}

func flavors(names []string) string { return cmp.Or(strings.Join(names, ","), "-") }

func length(seconds int64) string { return spelling.Length(time.Duration(seconds) * time.Second) }

func moment(t *metav1.Time) string {
	if t == nil {
		return "-"
	}
	return t.UTC().Format(time.DateTime)
}

// writeCSV writes a row for each job or, with their runs, for each run. A job that never ran still has one.
func writeCSV(out io.Writer, jobs []history.Job, withRuns bool) error {
	asked := corev1.ResourceList{}
	for i := range jobs {
		maps.Copy(asked, jobs[i].Requests)
	}
	resources := slices.SortedFunc(maps.Keys(asked), spelling.ByImportance)
	header := []string{
		"namespace", "kind", "name", "uid", "user", "localqueue", "clusterqueue", "priority", "outcome",
		"submitted", "started", "ended", "wait_seconds", "run_seconds", "runs", "flavors", "pods",
	}
	for _, name := range resources {
		header = append(header, trace.Guard(string(name)))
	}
	if withRuns {
		header = append(header, runHeader...)
	}

	w := csv.NewWriter(out)
	_ = w.Write(header) // Error reports it
	for i := range jobs {
		cells := jobCells(&jobs[i], resources)
		if !withRuns {
			_ = w.Write(cells)
			continue
		}
		if len(jobs[i].Runs) == 0 {
			_ = w.Write(slices.Concat(cells, make([]string, len(runHeader))))
		}
		for _, run := range jobs[i].Runs {
			_ = w.Write(slices.Concat(cells, guarded(stamp(run.Started), stamp(&run.Ended), run.ClusterQueue,
				strings.Join(run.Flavors, " "), run.Cluster, stopped(&run))))
		}
	}
	w.Flush()
	return w.Error()
}

var runHeader = []string{"run_started", "run_ended", "run_clusterqueue", "run_flavors", "run_cluster", "run_stopped"}

// jobCells has requests as plain numbers: cores, bytes or whole units.
func jobCells(j *history.Job, resources []corev1.ResourceName) []string {
	whole := func(n int64) string { return strconv.FormatInt(n, 10) }
	cells := guarded(j.Namespace, j.Kind, j.Name, string(j.UID), j.User, j.LocalQueue, j.ClusterQueue)
	cells = append(cells, whole(int64(j.Priority)), string(j.Outcome),
		stamp(&j.Submitted), stamp(j.Started), stamp(&j.Ended), whole(j.WaitSeconds), whole(j.RunSeconds),
		strconv.Itoa(j.RunCount), trace.Guard(strings.Join(j.Flavors, " ")), whole(int64(j.Pods)))
	for _, name := range resources {
		amount := j.Requests[name]
		cells = append(cells, amount.AsDec().String())
	}
	return cells
}

func guarded(cells ...string) []string {
	for i, cell := range cells {
		cells[i] = trace.Guard(cell)
	}
	return cells
}

func stamp(t *metav1.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
