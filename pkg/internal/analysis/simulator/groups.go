package simulator

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

// groups divides one result's jobs in every way that a summary shows.
type groups struct {
	*Result
	resource corev1.ResourceName
	unit     Unit

	overall                Group
	sizes                  []Group
	queues, teams, flavors map[string]*Group
	// listed names the users who have a group in users. All others share otherUsers.
	listed     []string
	users      map[string]*Group
	otherUsers Group

	labels        map[model.LocalQueueID]string
	clusterQueues map[model.LocalQueueID]string
	// scratch holds what the method "of" last returned.
	scratch []*Group
}

func newGroups(r *Result, resource corev1.ResourceName, unit Unit, listed []string) *groups {
	quotas, total := r.Setup.quotas()
	whole := unit.of(total[resource])
	g := &groups{
		Result: r, resource: resource, unit: unit, listed: listed,
		overall: Group{Name: "all jobs", Quota: whole}, otherUsers: Group{Name: "other users", Quota: whole},
		queues: map[string]*Group{}, teams: map[string]*Group{},
		flavors: map[string]*Group{}, users: map[string]*Group{},
		labels: r.Setup.directory().labels, clusterQueues: r.Setup.localQueues(),
	}

	for id, team := range g.clusterQueues {
		quota := unit.of(quotas[team][resource])
		g.queues[g.labels[id]] = &Group{Name: g.labels[id], ClusterQueue: team, Quota: quota}
		g.teams[team] = &Group{Name: team, ClusterQueue: team, Quota: quota}
	}
	for flavor, quota := range r.Setup.flavorQuotas(resource) {
		g.flavors[flavor] = &Group{Name: flavor, Quota: unit.of(quota)}
	}
	for _, class := range unit.classes {
		g.sizes = append(g.sizes, Group{Name: class.name, Quota: whole})
	}
	for _, user := range listed {
		g.users[user] = &Group{Name: user, Quota: whole}
	}
	return g
}

// of returns the groups that a job counts in, and its size. The slice is valid until the next call.
func (g *groups) of(job int, flavor string) (all []*Group, size float64) {
	d := g.demand(job)
	size = g.unit.of(d.size(g.resource))
	user, listed := g.users[g.Trace.Jobs[job].User]
	if !listed {
		user = &g.otherUsers
	}

	g.scratch = append(g.scratch[:0], &g.overall, &g.sizes[g.unit.class(size)], user,
		g.queues[g.labels[d.queue]], g.teams[g.clusterQueues[d.queue]])
	if group, known := g.flavors[flavor]; known {
		g.scratch = append(g.scratch, group)
	}
	return g.scratch, size
}

func (g *groups) summarize() Policy {
	for job, outcome := range g.Jobs {
		flavor := ""
		if outcome.Ran {
			flavor = g.demand(job).flavor(outcome.assignment, g.resource)
		}
		all, size := g.of(job, flavor)
		for _, group := range all {
			group.addJob(outcome, g.Wait(job), size)
		}
	}
	for _, run := range g.Evicted {
		all, size := g.of(run.Job, g.demand(run.Job).flavor(run.assignment, g.resource))
		for _, group := range all {
			group.addEviction(run, size)
		}
	}

	p := Policy{
		Name: g.Setup.Name, SpanSeconds: g.Span.Seconds(), Overall: g.overall.finish(g.Span),
		Queues: g.byName(g.queues), Teams: g.byName(g.teams), Flavors: g.byName(g.flavors),
		NeverStarted: append([]Stuck{}, g.Stuck...),
	}
	for _, size := range g.sizes {
		if size.Jobs > 0 {
			p.Sizes = append(p.Sizes, size.finish(g.Span))
		}
	}
	if g.Trace.HasUsers {
		p.Users = g.summarizeUsers()
	}
	return p
}

// byName returns the groups in which anything happened, in the order of their names.
func (g *groups) byName(all map[string]*Group) []Group {
	finished := []Group{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if group := all[name]; group.Jobs+group.Evictions > 0 {
			finished = append(finished, group.finish(g.Span))
		}
	}
	return finished
}

func (g *groups) summarizeUsers() *Users {
	type total struct{ seconds, started float64 }
	totals := map[string]total{}
	for job, outcome := range g.Jobs {
		user := g.Trace.Jobs[job].User
		sum := totals[user]
		if outcome.Ran {
			sum.seconds += g.Wait(job).Seconds()
			sum.started++
		}
		totals[user] = sum
	}

	var means []time.Duration
	for _, sum := range totals {
		if sum.started > 0 {
			means = append(means, time.Duration(sum.seconds/sum.started*float64(time.Second)))
		}
	}

	users := &Users{Count: len(totals), MeanWaits: summarizeWaits(means), Heaviest: []Group{}}
	for _, name := range g.listed {
		users.Heaviest = append(users.Heaviest, g.users[name].finish(g.Span))
	}
	if g.otherUsers.Jobs > 0 {
		users.Others = new(g.otherUsers.finish(g.Span))
	}
	return users
}

func (g *Group) addJob(outcome Outcome, wait time.Duration, size float64) {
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

func (g *Group) addEviction(run Run, size float64) {
	hours := size * (run.End - run.Start).Hours()
	g.Evictions++
	g.ResourceHours += hours
	if !run.Saved {
		g.LostHours += hours
	}
}

func (g *Group) finish(span time.Duration) Group {
	if offered := g.Quota * span.Hours(); offered > 0 {
		g.Utilisation = new(rounded(g.ResourceHours / offered))
	}
	g.ResourceHours, g.LostHours = rounded(g.ResourceHours), rounded(g.LostHours)
	g.Wait = summarizeWaits(g.waits)
	g.waits = nil
	return *g
}

// summarizeWaits sorts its argument. It returns nil if that is empty.
func summarizeWaits(waits []time.Duration) *Wait {
	if len(waits) == 0 {
		return nil
	}
	slices.Sort(waits)
	var sum float64
	for _, wait := range waits {
		sum += wait.Seconds()
	}
	return &Wait{
		Mean:    rounded(sum / float64(len(waits))),
		Median:  percentile(waits, 0.5),
		P95:     percentile(waits, 0.95),
		Longest: percentile(waits, 1),
	}
}

// percentile interpolates between neighbours, as spreadsheets do.
func percentile(sorted []time.Duration, share float64) float64 {
	whole, part := math.Modf(share * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return rounded(below.Seconds() + part*(above-below).Seconds())
}

// rounded drops the noise of floating point.
func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }
