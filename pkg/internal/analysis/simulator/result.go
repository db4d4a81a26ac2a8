package simulator

import (
	"time"

	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Result is what became of a trace's jobs under one set-up. Times count from the first submission.
type Result struct {
	Setup *Setup
	Trace *trace.Trace
	// Jobs are in the trace's order.
	Jobs []Outcome
	// Evicted lists the runs that were cut short, in the order of their ends.
	Evicted []Run
	// Stuck says why the jobs that never started did not, the commonest cause first.
	Stuck []Stuck
	// Span lasts until the last job has arrived and the last has ended.
	Span time.Duration

	demands []demand
}

// Outcome is what became of one job. Start and End are those of its last run.
type Outcome struct {
	Start, End time.Duration
	// Saved is the work that it did in earlier runs and kept, as they ended with a time slice.
	Saved     time.Duration
	Evictions int32
	// assignment is that of its last run.
	assignment int32
	// Ran is false for a job that still waited when nothing more would happen.
	Ran bool
	// TimedOut is true for one that was stopped at its time limit.
	TimedOut bool
}

// Run is a time for which a job held quota.
type Run struct {
	Job        int
	Start, End time.Duration
	// Saved is true if it ended with a time slice, so that the job's next run goes on from there.
	Saved bool
	// assignment is an index into the assignments of the job's demand.
	assignment int32
}

// Stuck counts the jobs that never started for one cause. Message is about the first of them.
type Stuck struct {
	Cause   model.Cause `json:"cause"`
	Jobs    int         `json:"jobs"`
	Example string      `json:"example"`
	Message string      `json:"message"`
}

func (r *Result) demand(job int) *demand { return &r.demands[r.Trace.Jobs[job].Shape] }

// Queues returns a function that names a job's LocalQueue, with its namespace only where the name is not unique.
func (r *Result) Queues() func(job int) string {
	labels := r.Setup.directory().labels
	return func(job int) string { return labels[r.demand(job).queue] }
}
