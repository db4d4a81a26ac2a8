package trace

import (
	"fmt"
	"slices"
	"time"
)

// Limits are the time limits that users are assumed to choose from, shortest first.
type Limits []time.Duration

// ParseLimits reads lengths of time, which are spelled as in the column time_limit.
func ParseLimits(texts []string) (Limits, error) {
	reader := jobReader{numbers: numbers{locate: func(err error) error { return err }}}
	limits := make(Limits, len(texts))
	for i, text := range texts {
		var err error
		limits[i], err = reader.timeLimit(text)
		if err != nil || limits[i] == 0 {
			return nil, fmt.Errorf("%.60q is not a time limit; write a list such as 1h,4h,1d,7d", text)
		}
	}
	slices.Sort(limits)
	return limits, nil
}

// Assume gives each job that has no limit the shortest that it would keep to, and notes what it did.
func (tr *Trace) Assume(limits Limits) {
	if len(limits) == 0 {
		return
	}
	given, longer := 0, 0
	for i := range tr.Jobs {
		job := &tr.Jobs[i]
		switch at, _ := slices.BinarySearch(limits, job.Duration); {
		case job.TimeLimit > 0:
		case at == len(limits):
			longer++
		default:
			job.TimeLimit = limits[at]
			given++
		}
	}
	tr.Notes = append(tr.Notes,
		fmt.Sprintf("jobs given an assumed time limit: %d; too long for any: %d", given, longer))
}
