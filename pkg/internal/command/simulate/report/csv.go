package report

import (
	"encoding/csv"
	"io"
	"strconv"

	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/command/display"
)

// WriteJobs writes a CSV row for each job, in the trace's order. One that never started has no start, end or wait.
func WriteJobs(w io.Writer, r *simulator.Result) error {
	out := csv.NewWriter(display.Escaping(w))
	queueOf := r.Queues()
	row := []string{"name", "queue", "submit", "start", "end", "wait", "evictions"}
	if r.Trace.HasUsers {
		row = append(row, trace.User)
	}
	_ = out.Write(row) // Error reports it
	for i, outcome := range r.Jobs {
		spec := &r.Trace.Jobs[i]
		row = append(row[:0], trace.Guard(spec.Name), trace.Guard(queueOf(i)),
			trace.Seconds(spec.Submit), "", "", "", strconv.Itoa(int(outcome.Evictions)))
		if outcome.Ran {
			row[3], row[4], row[5] = trace.Seconds(outcome.Start), trace.Seconds(outcome.End), trace.Seconds(r.Wait(i))
		}
		if r.Trace.HasUsers {
			row = append(row, trace.Guard(spec.User))
		}
		_ = out.Write(row)
	}
	out.Flush()
	return out.Error()
}
