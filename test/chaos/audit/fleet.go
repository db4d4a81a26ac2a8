package audit

import (
	"fmt"
	"maps"
	"slices"
)

// The rules that span a manager and its workers. Each cluster's own history has an Auditor too.
const (
	RanTwice     Rule = "an at-most-once job was started again"
	RanOnManager Rule = "a dispatched job has a pod on the manager's nodes"
	NeverRan     Rule = "the manager shows a success that no worker had"
)

// A FleetReport is what the histories of a manager and its workers say together.
type FleetReport struct {
	Violations []Violation
	// Once counts the at-most-once jobs that ran, and Repeated the other jobs that were started more than once.
	Once, Repeated int
	// Moved counts the jobs that were started on more than one worker.
	Moved int
}

// fleetJob is what all the histories say of one job.
type fleetJob struct {
	once bool
	// starts counts those of its parts, which for a group are its pods.
	starts, parts int
	workers       map[int]bool
	// succeeded is true if some part did on a worker, and shown is the revision at which the manager said so.
	succeeded bool
	shown     int64
}

// Fleet audits whole histories, in which nothing may evict an at-most-once job. The clusters have no common order of
// writes, so no rule depends on one.
func Fleet(manager []Change, workers ...[]Change) FleetReport {
	var report FleetReport
	jobs := map[string]*fleetJob{}
	for _, change := range manager {
		o := change.object
		if o == nil || o.workload {
			continue
		}
		if jobs[o.job] == nil {
			jobs[o.job] = &fleetJob{once: o.once, parts: o.parts, workers: map[int]bool{}}
		}
		if o.succeeded {
			jobs[o.job].shown = change.Revision
		}
		if o.occupies != nil {
			report.Violations = append(report.Violations, Violation{RanOnManager, change.Revision, o.job, change.Key})
		}
	}
	for worker, changes := range workers {
		countStarts(jobs, worker, changes)
	}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		report.judge(name, jobs[name])
	}
	return report
}

func countStarts(jobs map[string]*fleetJob, worker int, changes []Change) {
	running := map[string]bool{}
	for _, change := range changes {
		o := change.object
		ran := running[change.Key]
		running[change.Key] = o != nil && o.runs
		if o == nil || jobs[o.job] == nil {
			continue
		}
		job := jobs[o.job]
		job.succeeded = job.succeeded || o.succeeded
		if o.runs && !ran {
			job.starts++
			job.workers[worker] = true
		}
	}
}

func (r *FleetReport) judge(name string, job *fleetJob) {
	if job.shown != 0 && !job.succeeded {
		r.Violations = append(r.Violations, Violation{NeverRan, job.shown, name, ""})
	}
	if len(job.workers) > 1 {
		r.Moved++
	}
	repeated := job.starts > job.parts || len(job.workers) > 1
	switch {
	case repeated && job.once:
		detail := fmt.Sprintf("%d starts of its %d parts, on %d workers", job.starts, job.parts, len(job.workers))
		r.Violations = append(r.Violations, Violation{RanTwice, 0, name, detail})
	case repeated:
		r.Repeated++
	case job.once && job.starts > 0:
		r.Once++
	}
}
