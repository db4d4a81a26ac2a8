package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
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
	// Queues are LocalQueues. They and Sizes list only those with jobs.
	Queues       []Group `json:"queues"`
	Sizes        []Group `json:"sizes"`
	NeverStarted []Stuck `json:"neverStarted"`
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
	// Quota is nominal: the ClusterQueue's for a queue, else everybody's.
	Quota float64 `json:"quota"`
	// Utilisation is ResourceHours as a share of Quota over the span. Borrowing can take it above 1. It is nil without
	// quota.
	Utilisation *float64 `json:"utilisation"`
	// ResourceHours includes LostHours, which evicted runs took.
	ResourceHours float64 `json:"resourceHours"`
	LostHours     float64 `json:"lostResourceHours"`

	waits []time.Duration
}

// Wait is in seconds from a job's submission to the start of its last run.
type Wait struct {
	Mean    float64 `json:"mean"`
	Median  float64 `json:"median"`
	P95     float64 `json:"p95"`
	Longest float64 `json:"longest"`
}

// Summarize compares results of one trace. Without a resource, it measures in the one that matters most.
func Summarize(results []*Result, resource corev1.ResourceName) (*Summary, error) {
	jobs := results[0].Trace
	asked := results[0].asked()
	if resource == "" {
		resource = asked[0]
	} else if !slices.Contains(asked, resource) {
		return nil, fmt.Errorf("--resource: no job is charged for %s; choose one of %s", resource, asked)
	}
	s := &Summary{Trace: jobs.File, Jobs: len(jobs.Jobs), Resource: resource}
	for _, r := range results {
		s.Policies = append(s.Policies, r.summarize(resource))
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

// Wait returns the time from a job's submission to the start of its last run.
func (r *Result) Wait(job int) time.Duration { return r.Jobs[job].Start - r.Trace.Jobs[job].Submit }

func (r *Result) summarize(resource corev1.ResourceName) Policy {
	unit := UnitOf(resource)
	quotas, total := r.Setup.quotas()
	labels := r.Setup.directory().labels
	clusterQueues := r.Setup.localQueues()
	overall := &Group{Name: "all jobs", Quota: unit.of(total[resource])}
	sizes := make([]Group, len(unit.classes))
	queues := map[model.LocalQueueID]*Group{}
	for i, class := range unit.classes {
		sizes[i] = Group{Name: class.name, Quota: overall.Quota}
	}

	groupsOf := func(job int) (groups [3]*Group, size float64) {
		d := r.demand(job)
		queue := queues[d.queue]
		if queue == nil {
			name := clusterQueues[d.queue]
			queue = &Group{Name: labels[d.queue], ClusterQueue: name, Quota: unit.of(quotas[name][resource])}
			queues[d.queue] = queue
		}
		size = unit.of(d.size(resource))
		return [3]*Group{overall, queue, &sizes[unit.class(size)]}, size
	}

	for i, outcome := range r.Jobs {
		groups, size := groupsOf(i)
		for _, g := range groups {
			g.add(outcome, r.Wait(i), size)
		}
	}
	for _, run := range r.Evicted {
		groups, size := groupsOf(run.Job)
		for _, g := range groups {
			g.Evictions++
			g.LostHours += size * (run.End - run.Start).Hours()
		}
	}

	p := Policy{
		Name: r.Setup.Name, SpanSeconds: r.Span.Seconds(),
		Overall: overall.finish(r.Span), NeverStarted: append([]Stuck{}, r.Stuck...),
	}
	for _, g := range queues {
		p.Queues = append(p.Queues, g.finish(r.Span))
	}

	slices.SortFunc(p.Queues, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	for _, g := range sizes {
		if g.Jobs > 0 {
			p.Sizes = append(p.Sizes, g.finish(r.Span))
		}
	}
	return p
}

func (g *Group) add(outcome Outcome, wait time.Duration, size float64) {
	g.Jobs++
	if !outcome.Ran {
		g.NeverStarted++
		return
	}
	if outcome.TimedOut {
		g.TimedOut++
	}
	g.waits = append(g.waits, wait)
	g.ResourceHours += size * (outcome.End - outcome.Start).Hours()
}

func (g *Group) finish(span time.Duration) Group {
	g.ResourceHours += g.LostHours
	if offered := g.Quota * span.Hours(); offered > 0 {
		g.Utilisation = new(rounded(g.ResourceHours / offered))
	}
	g.ResourceHours, g.LostHours = rounded(g.ResourceHours), rounded(g.LostHours)
	if len(g.waits) > 0 {
		slices.Sort(g.waits)
		var sum float64
		for _, wait := range g.waits {
			sum += wait.Seconds()
		}
		g.Wait = &Wait{
			Mean:    rounded(sum / float64(len(g.waits))),
			Median:  percentile(g.waits, 0.5),
			P95:     percentile(g.waits, 0.95),
			Longest: percentile(g.waits, 1),
		}
	}
	g.waits = nil
	return *g
}

// percentile interpolates between neighbours, as spreadsheets do.
func percentile(sorted []time.Duration, share float64) float64 {
	whole, part := math.Modf(share * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return rounded(below.Seconds() + part*(above-below).Seconds())
}

// rounded drops the noise of floating point.
func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }
