package simulator

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Timeline is one ClusterQueue over time, as the mean over each of a number of equal intervals.
type Timeline struct {
	// Quota and Used are in the resource's Unit.
	Quota float64
	Used  []float64
	// Waiting counts jobs.
	Waiting []float64
}

// Timelines returns the history of each ClusterQueue that has jobs, over so many intervals from the first submission.
func (r *Result) Timelines(resource corev1.ResourceName, interval time.Duration, intervals int) map[string]*Timeline {
	unit := UnitOf(resource)
	clusterQueues := r.Setup.localQueues()
	quotas, _ := r.Setup.quotas()
	timelines := map[string]*Timeline{}
	// The series first hold the change between intervals, so that a long run costs no more than a short one.
	change := func(series []float64, at time.Duration, by float64) {
		index, late := int(at/interval), float64(at%interval)/float64(interval)
		if index < intervals {
			series[index] += by * (1 - late)
			series[index+1] += by * late
		}
	}

	timelineOf := func(job int) *Timeline {
		name := clusterQueues[r.demand(job).queue]
		if timelines[name] == nil {
			timelines[name] = &Timeline{
				Quota:   unit.of(quotas[name][resource]),
				Used:    make([]float64, intervals+1),
				Waiting: make([]float64, intervals+1),
			}
		}
		return timelines[name]
	}

	run := func(t *Timeline, job int, start, end time.Duration) {
		size := unit.of(r.demand(job).size(resource))
		change(t.Waiting, start, -1)
		change(t.Used, start, size)
		change(t.Used, end, -size)
	}

	for job, outcome := range r.Jobs {
		t := timelineOf(job)
		change(t.Waiting, r.Trace.Jobs[job].Submit, 1)
		if outcome.Ran {
			run(t, job, outcome.Start, outcome.End)
		}
	}

	for _, evicted := range r.Evicted {
		t := timelineOf(evicted.Job)
		run(t, evicted.Job, evicted.Start, evicted.End)
		change(t.Waiting, evicted.End, 1)
	}
	for _, t := range timelines {
		t.Used, t.Waiting = accumulate(t.Used[:intervals]), accumulate(t.Waiting[:intervals])
	}
	return timelines
}

func accumulate(changes []float64) []float64 {
	var level float64
	for i, change := range changes {
		level += change
		changes[i] = max(0, rounded(level))
	}
	return changes
}
