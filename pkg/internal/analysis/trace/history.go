package trace

import (
	"io"
	"slices"
	"time"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/object/translate"
)

// FromHistory writes the CSV form of the ended jobs that have run, oldest first. They must have their runs.
// The notes say which were left out, and which durations fall short.
func FromHistory(w io.Writer, jobs []history.Job) (notes []string, err error) {
	var rows []pastJob
	remarks := map[string]int{}
	for i := range jobs {
		job := &jobs[i]
		if remark := remarkOn(job); remark != "" {
			remarks[remark]++
		}
		if job.Started == nil || job.Outcome == history.Replaced {
			continue
		}
		rows = append(rows, pastJob{
			name: job.Name, namespace: job.Namespace, queue: job.LocalQueue, user: job.User, priority: job.Priority,
			size:      translate.Size{Pods: job.Pods, Total: job.Requests, Each: job.PodRequests},
			submitted: job.Submitted.Time, duration: durationOf(job),
			limit: time.Duration(job.TimeLimitSeconds) * time.Second,
		})
	}
	return spellRemarks(remarks), writeJobs(w, rows, true)
}

func remarkOn(job *history.Job) string {
	switch {
	case job.Outcome == history.Replaced:
		return "jobs left out because they go on with another Workload"
	case job.Started == nil:
		return "jobs left out because they never ran"
	case job.Outcome == history.TimedOut:
		return stoppedAtLimit
	case job.Outcome == history.Cancelled:
		return "jobs that were deleted, whose duration is their time until then"
	}
	return ""
}

// durationOf returns for how long a job ran since it last had to start over. A job that grows begins a new run without
// being stopped.
func durationOf(job *history.Job) time.Duration {
	if job.Outcome == history.TimedOut {
		return time.Duration(job.RunSeconds) * time.Second
	}
	var seconds int64
	counted := false
	for _, run := range slices.Backward(job.Runs) {
		if counted && run.Reason != "" {
			break
		}
		seconds += run.Seconds()
		counted = counted || run.Started != nil
	}
	return time.Duration(seconds) * time.Second
}
