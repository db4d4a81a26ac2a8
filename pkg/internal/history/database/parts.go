package database

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
)

// maxParts and maxRuns bound the record of a job that grows again and again. Its counts and sums stay whole.
const maxParts, maxRuns = 200, 300

// parts are the records of one job's Workloads, in the order in which they came.
type parts []outbox.Part

// with returns the parts with one more, and whether that is news. Of a Workload's final records the first counts.
func (p parts) with(part *outbox.Part) (all parts, changed bool) {
	at := slices.IndexFunc(p, func(other outbox.Part) bool { return other.Workload == part.Workload })
	if at >= 0 {
		later := !part.Provisional || p[at].Job.Ended.Before(&part.Job.Ended)
		if !p[at].Provisional || !later {
			return p, false
		}
		p[at] = *part
		return p, true
	}

	if len(p) >= maxParts {
		p[0].Job.RunCount += p[1].Job.RunCount
		p[0].Job.RunSeconds += p[1].Job.RunSeconds
		p = slices.Delete(p, 1, 2)
	}
	return append(p, *part), true
}

// job returns the record of the whole job. It is that of the Workload with which the job ended, with the runs of all.
func (p parts) job() history.Job {
	job := slices.MaxFunc(p, byFinality).Job
	job.Runs, job.RunCount, job.RunSeconds = nil, 0, 0
	for i := range p {
		part := &p[i].Job
		job.Runs = append(job.Runs, part.Runs...)
		job.RunCount += part.RunCount
		job.RunSeconds += part.RunSeconds
		if part.Submitted.Before(&job.Submitted) {
			job.Submitted = part.Submitted
		}
		if job.Started == nil || part.Started.Before(job.Started) {
			job.Started = part.Started
		}
	}

	job.WaitSeconds = max(0, ptr.Deref(job.Started, job.Ended).Unix()-job.Submitted.Unix())
	slices.SortStableFunc(job.Runs, func(a, b history.Run) int { return a.Reserved.Compare(b.Reserved.Time) })
	if len(job.Runs) > maxRuns {
		job.Runs = slices.Delete(job.Runs, 1, 1+len(job.Runs)-maxRuns)
	}
	return job
}

// byFinality puts last the part that tells how the job ended. An elastic job may end with two Workloads, of which
// one was still waiting to grow it.
func byFinality(a, b outbox.Part) int {
	rank := func(holds bool) int {
		if holds {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(rank(a.Job.Outcome != history.Replaced), rank(b.Job.Outcome != history.Replaced)),
		a.Job.Ended.Compare(b.Job.Ended.Time),
		cmp.Compare(a.Job.RunCount, b.Job.RunCount))
}
