package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/object/spelling"
)

// Summary is the output of allot simulate. Its JSON is a stable interface.
type Summary struct {
	Trace string `json:"trace"`
	Jobs  int    `json:"jobs"`
	// Resource is the one that sizes, utilisation and hours are measured in.
	Resource corev1.ResourceName `json:"resource"`
	Policies []Policy            `json:"policies"`
}

// Policy sums up one set-up's result.
type Policy struct {
	Name        string  `json:"name"`
	SpanSeconds float64 `json:"spanSeconds"`
	Overall     Group   `json:"overall"`
	// Queues are LocalQueues, and Teams are ClusterQueues. These lists have only the groups with jobs.
	Queues []Group `json:"queues"`
	Teams  []Group `json:"teams"`
	Sizes  []Group `json:"sizes"`
	// Flavors are those of the measured resource. A job counts in the flavor of its last run, and the hours and the
	// eviction of an earlier run in the flavor that it had then.
	Flavors []Group `json:"flavors"`
	// Users is nil if the trace names none.
	Users        *Users  `json:"users,omitempty"`
	NeverStarted []Stuck `json:"neverStarted"`
}

// Users sums up how the users fared.
type Users struct {
	Count int `json:"count"`
	// MeanWaits has one value for each user of whom a job started: the mean wait of that user's jobs. So its Median is
	// the median user's mean wait. It is nil if no job started.
	MeanWaits *Wait `json:"meanWaitSeconds"`
	// Heaviest are the users who ask for the most hours, in that order. They are the same under every policy.
	Heaviest []Group `json:"heaviest"`
	// Others has the jobs of all other users, if there are any.
	Others *Group `json:"others,omitempty"`
}

// Group sums up some of the jobs.
type Group struct {
	Name         string `json:"name"`
	ClusterQueue string `json:"clusterQueue,omitempty"`
	Jobs         int    `json:"jobs"`
	NeverStarted int    `json:"neverStarted"`
	TimedOut     int    `json:"timedOut"`
	Evictions    int    `json:"evictions"`
	// Wait is nil if no job started.
	Wait *Wait `json:"waitSeconds"`
	// Quota is nominal: the ClusterQueue's for a queue or a team, the flavor's for a flavor, else everybody's.
	Quota float64 `json:"quota"`
	// Utilisation is ResourceHours as a share of Quota over the span. Borrowing can take it above 1. It is nil without
	// quota.
	Utilisation *float64 `json:"utilisation"`
	// ResourceHours includes LostHours, which evicted runs took. A run that ends with a time slice loses nothing.
	ResourceHours float64 `json:"resourceHours"`
	LostHours     float64 `json:"lostResourceHours"`

	waits []time.Duration
}

// Wait sums up some waits, in seconds. Result.Wait says what one is.
type Wait struct {
	Mean    float64 `json:"mean"`
	Median  float64 `json:"median"`
	P95     float64 `json:"p95"`
	Longest float64 `json:"longest"`
}

// Grouping says what a summary measures, and how it divides the jobs.
type Grouping struct {
	// Resource, if empty, is the one that matters most.
	Resource corev1.ResourceName
	// Sizes, if there are any, replace the resource's usual classes: one begins at each.
	Sizes []uint
	// Users is the most users that get a group of their own.
	Users int
}

// Summarize compares results of one trace.
func Summarize(results []*Result, grouping Grouping) (*Summary, error) {
	resource := grouping.Resource
	jobs := results[0].Trace
	asked := results[0].asked()
	if resource == "" {
		resource = asked[0]
	} else if !slices.Contains(asked, resource) {
		return nil, fmt.Errorf("--resource: no job is charged for %s; choose one of %s", resource, asked)
	}

	unit := UnitOf(resource)
	if len(grouping.Sizes) > 0 {
		unit = unit.withSizes(slices.Compact(slices.Sorted(slices.Values(grouping.Sizes))))
	}
	users := results[0].heaviestUsers(resource, grouping.Users)

	s := &Summary{Trace: jobs.File, Jobs: len(jobs.Jobs), Resource: resource}
	for _, r := range results {
		s.Policies = append(s.Policies, newGroups(r, resource, unit, users).summarize())
	}
	return s, nil
}

// asked lists the resources that jobs are charged for: accelerators, cpu and the rest, each by how many jobs ask.
func (r *Result) asked() []corev1.ResourceName {
	jobCounts := map[corev1.ResourceName]int{corev1.ResourcePods: 0}
	for i := range r.Jobs {
		for _, request := range r.demand(i).podSets[0].Requests {
			jobCounts[request.Resource]++
		}
	}

	_, quota := r.Setup.quotas()
	rank := func(name corev1.ResourceName) int {
		switch {
		case quota[name] == 0:
			return 3
		case spelling.IsAccelerator(name):
			return 0
		case name == corev1.ResourceCPU:
			return 1
		}
		return 2
	}
	return slices.SortedFunc(maps.Keys(jobCounts), func(a, b corev1.ResourceName) int {
		return cmp.Or(rank(a)-rank(b), jobCounts[b]-jobCounts[a], cmp.Compare(a, b))
	})
}

// Wait returns the time from a job's submission to the start of its last run, less the time slices that it has had.
// That is how much later it ends than if it had had the cluster to itself.
func (r *Result) Wait(job int) time.Duration {
	return r.Jobs[job].Start - r.Trace.Jobs[job].Submit - r.Jobs[job].Saved
}

// heaviestUsers returns the users whose jobs ask for the most hours of a resource, the heaviest first.
func (r *Result) heaviestUsers(resource corev1.ResourceName, most int) []string {
	hours := map[string]float64{}
	for i := range r.Trace.Jobs {
		job := &r.Trace.Jobs[i]
		hours[job.User] += r.demand(i).size(resource) * job.Duration.Hours()
	}
	users := slices.SortedFunc(maps.Keys(hours), func(a, b string) int {
		return cmp.Or(cmp.Compare(hours[b], hours[a]), cmp.Compare(a, b))
	})
	return users[:min(len(users), most)]
}
