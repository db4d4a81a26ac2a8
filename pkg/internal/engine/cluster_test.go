package engine_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// stored is what an API server would hold: the only state that survives a restart.
type stored struct {
	options    model.Options
	flavors    map[string]*model.Flavor
	topologies map[string]*model.Topology
	nodes      map[string]*model.Node
	checks     map[string]*model.Check
	namespaces map[string]*model.Namespace
	cohorts    map[string]*model.Cohort
	queues     map[string]*model.ClusterQueue
	policies   map[string]*model.QueuePolicy
	locals     map[model.LocalQueueID]*model.LocalQueue
	workloads  map[model.WorkloadID]*model.Workload
	// lostTurn has the workloads that are stopping because their time slice is over, and since when.
	lostTurn map[model.WorkloadID]model.Time
}

func newStored(options model.Options) *stored {
	return &stored{
		options: options, flavors: map[string]*model.Flavor{}, checks: map[string]*model.Check{},
		namespaces: map[string]*model.Namespace{}, cohorts: map[string]*model.Cohort{}, queues: map[string]*model.ClusterQueue{},
		locals: map[model.LocalQueueID]*model.LocalQueue{}, workloads: map[model.WorkloadID]*model.Workload{},
		policies: map[string]*model.QueuePolicy{}, topologies: map[string]*model.Topology{}, nodes: map[string]*model.Node{},
		lostTurn: map[model.WorkloadID]model.Time{},
	}
}

func (s *stored) put(event model.Event) {
	switch ev := event.(type) {
	case *model.Flavor:
		s.flavors[ev.Name] = ev
	case *model.Topology:
		s.topologies[ev.Name] = ev
	case *model.Node:
		s.nodes[ev.Name] = ev
	case model.DeleteNode:
		delete(s.nodes, string(ev))
	case *model.Check:
		s.checks[ev.Name] = ev
	case *model.Namespace:
		s.namespaces[ev.Name] = ev
	case *model.Cohort:
		s.cohorts[ev.Name] = ev
	case *model.ClusterQueue:
		s.queues[ev.Name] = ev
	case *model.QueuePolicy:
		s.policies[ev.ClusterQueue] = ev
	case *model.LocalQueue:
		s.locals[ev.ID] = ev
	case *model.Workload:
		s.workloads[ev.ID] = ev
	case model.DeleteFlavor:
		delete(s.flavors, string(ev))
	case model.DeleteCheck:
		delete(s.checks, string(ev))
	case model.DeleteNamespace:
		delete(s.namespaces, string(ev))
	case model.DeleteCohort:
		delete(s.cohorts, string(ev))
	case model.DeleteClusterQueue:
		delete(s.queues, string(ev))
	case model.DeleteQueuePolicy:
		delete(s.policies, string(ev))
	case model.DeleteLocalQueue:
		delete(s.locals, model.LocalQueueID(ev))
	case model.DeleteWorkload:
		delete(s.workloads, model.WorkloadID(ev))
	}
}

// events lists every object, each before those that it refers to: the hardest order for a reader.
func (s *stored) events() (events []model.Event) {
	for _, w := range s.sorted() {
		events = append(events, w)
	}
	for _, l := range slices.SortedFunc(maps.Values(s.locals), func(a, b *model.LocalQueue) int {
		return slices.Compare([]string{a.ID.Namespace, a.ID.Name}, []string{b.ID.Namespace, b.ID.Name})
	}) {
		events = append(events, l)
	}
	return slices.Concat(events, byName(s.policies), byName(s.queues), byName(s.cohorts), byName(s.flavors), byName(s.checks),
		byName(s.namespaces), byName(s.topologies), byName(s.nodes))
}

func byName[T model.Event](objects map[string]T) (events []model.Event) {
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		events = append(events, objects[name])
	}
	return events
}

func (s *stored) sorted() (workloads []*model.Workload) {
	for _, id := range slices.Sorted(maps.Keys(s.workloads)) {
		workloads = append(workloads, s.workloads[id])
	}
	return workloads
}

// after returns the Workload as stored once a decision has been written.
func (s *stored) after(d model.Decision) *model.Workload {
	w := *s.workloads[d.Workload]
	switch {
	case d.Admit != nil:
		a := *d.Admit
		a.At -= a.At % model.Time(model.Second)
		w.Admission, w.Claim, w.LostTurn = &a, nil, false
	case d.Claim != nil:
		w.Claim = d.Claim
	case d.DropClaim:
		w.Claim = nil
	case d.Evict != nil:
		a := *w.Admission
		a.Evicted, w.Admission = true, &a
		if d.Evict.Reason == model.TimeSlice {
			s.lostTurn[w.ID] = s.workloads[d.Evict.Preemptor].Claim.Since
		}
	}
	return &w
}

func (s *stored) stopping() (ids []model.WorkloadID) {
	for _, w := range s.sorted() {
		if w.Admission != nil && w.Admission.Evicted {
			ids = append(ids, w.ID)
		}
	}
	return ids
}

// cluster plays the manager and the API server around an engine.
type cluster struct {
	*stored
	t      failer
	engine *engine.Engine
	// twins, by the name of the fast path that each lacks, are sent all that the engine is.
	twins map[string]*engine.Engine
	now   model.Time
	wake  model.Time
	// reasons has the last reason reported for each workload that has waited since.
	reasons map[model.WorkloadID]*model.Reason
}

func newCluster(t failer, options model.Options) *cluster {
	c := &cluster{stored: newStored(options), t: t, now: 1_000_000 * model.Time(model.Second)}
	c.restart()
	return c
}

func (c *cluster) restart() {
	c.engine, c.reasons = engine.New(c.options), map[model.WorkloadID]*model.Reason{}
	for name := range c.twins {
		c.twins[name] = engine.NewWithout(c.options, engine.FastPaths[name])
	}
	for _, event := range c.events() {
		c.apply(event)
	}
}

func (c *cluster) apply(event model.Event) {
	c.engine.Apply(event)
	for _, twin := range c.twins {
		twin.Apply(event)
	}
}

func (c *cluster) send(events ...model.Event) {
	for _, event := range events {
		c.put(event)
		c.apply(event)
	}
}

// edit sends a changed copy of a workload, and of its admission if it has one.
func (c *cluster) edit(id model.WorkloadID, change func(*model.Workload)) {
	w := *c.workloads[id]
	if w.Admission != nil {
		w.Admission = new(*w.Admission)
	}
	change(&w)
	if at, lostTurn := c.lostTurn[id]; lostTurn && w.Admission == nil {
		w.QueuedAt, w.LostTurn = at, true
		delete(c.lostTurn, id)
	}
	c.send(&w)
}

// release ends a victim's stop, and it waits again.
func (c *cluster) release(id model.WorkloadID) {
	c.edit(id, func(w *model.Workload) { w.Admission = nil })
}

// decide steps until the engine rests, and stores nothing.
func (c *cluster) decide(budget int) (all model.Output) {
	c.t.Helper()
	for steps := 0; ; steps++ {
		out := c.engine.Step(c.now, budget)
		all.Decisions, all.Reasons = append(all.Decisions, out.Decisions...), append(all.Reasons, out.Reasons...)
		all.ClusterQueues, all.LocalQueues = append(all.ClusterQueues, out.ClusterQueues...), append(all.LocalQueues, out.LocalQueues...)
		for _, r := range out.Reasons {
			c.reasons[r.Workload] = r.Reason
		}
		if c.wake = out.Wake; !out.More {
			return all
		}
		if steps > 100_000 {
			c.t.Fatalf("the engine never rests")
		}
	}
}

// store writes decisions, and echoes the final state of each workload as the manager does.
func (c *cluster) store(decisions []model.Decision) {
	for _, d := range decisions {
		if c.put(c.after(d)); d.Admit != nil {
			delete(c.reasons, d.Workload)
		}
	}
	for _, d := range decisions {
		c.apply(c.workloads[d.Workload])
	}
}

func (c *cluster) step() model.Output {
	c.t.Helper()
	out := c.decide(math.MaxInt)
	c.store(out.Decisions)
	return out
}

// settle steps, and lets victims stop, until nothing is left to do. pick says which of those
// that are stopping release before the next step. It returns all the decisions.
func (c *cluster) settle(pick func([]model.WorkloadID) []model.WorkloadID) (decisions []model.Decision) {
	c.t.Helper()
	for {
		decisions = append(decisions, c.step().Decisions...)
		stopping := c.stopping()
		if len(stopping) == 0 {
			return decisions
		}
		if len(decisions) > 1000 {
			c.t.Fatalf("evictions do not stop; the last were %v", describe(decisions[len(decisions)-20:]))
		}
		for _, id := range pick(stopping) {
			c.release(id)
		}
	}
}

func together(ids []model.WorkloadID) []model.WorkloadID { return ids }

func describe(decisions []model.Decision) (lines []string) {
	for _, d := range decisions {
		switch {
		case d.Admit != nil:
			var podSets []string
			for _, p := range d.Admit.PodSets {
				podSets = append(podSets, fmt.Sprintf(" %d x %s%s%s", p.Count, p.Name, spellCharges(p.Charges), spellPlacement(p.Placement)))
			}
			lines = append(lines, fmt.Sprintf("admit %s:%s", d.Workload, strings.Join(podSets, ";")))
		case d.Claim != nil:
			lines = append(lines, fmt.Sprintf("claim for %s:%s", d.Workload, spellCharges(d.Claim.Charges)))
		case d.DropClaim:
			lines = append(lines, fmt.Sprintf("drop the claim of %s", d.Workload))
		default:
			lines = append(lines, fmt.Sprintf("evict %s for %s (%s)", d.Workload, d.Evict.Preemptor, d.Evict.Reason))
		}
	}
	return lines
}

func spellCharges(charges []model.Charge) string {
	var text strings.Builder
	for _, c := range charges {
		amount := c.Amount.Quantity(c.Resource)
		fmt.Fprintf(&text, " %s/%s=%s", c.Flavor, c.Resource, &amount)
	}
	return text.String()
}
