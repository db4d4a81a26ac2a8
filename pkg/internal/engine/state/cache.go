package state

import (
	"reflect"
	"slices"

	"github.com/google/btree"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// Cache holds the configuration. Edits only mark trees stale; Refresh builds those anew and
// recounts their usage, so no edit can leave a total wrong.
type Cache struct {
	// Nodes is shared by all trees.
	Nodes *topology.Map

	flavors    map[string]*model.Flavor
	topologies map[string]*model.Topology
	checks     map[string]*model.Check
	cohorts    map[string]*model.Cohort
	queues     map[string]*Queue
	// cohortNodes has the cohorts that are in a tree, with or without an object.
	cohortNodes map[string]*Node
	edited      bool
}

// Queue is a ClusterQueue, or the name of one that is missing but still referred to.
type Queue struct {
	Name string
	// Spec is nil if the queue is missing.
	Spec *model.ClusterQueue
	// Policy leaves out the budgets, which change all the time. Spent has those that now withhold flavors.
	Policy model.QueuePolicy
	Spent  []model.Budget
	// Node and Inactive are as of the last Refresh.
	Node     *Node
	Inactive *model.Problem
	// Claims are the holders that are Claiming.
	Claims []*Holder
	Tally  Tally

	// holders are in no order. sorted is nil until somebody has looked for victims here.
	holders []*Holder
	sorted  *btree.BTreeG[*Holder]
}

// New returns an empty cache.
func New() *Cache {
	c := &Cache{
		topologies:  map[string]*model.Topology{},
		flavors:     map[string]*model.Flavor{},
		checks:      map[string]*model.Check{},
		cohorts:     map[string]*model.Cohort{},
		queues:      map[string]*Queue{},
		cohortNodes: map[string]*Node{},
	}
	c.Nodes = topology.New(c.Levels)
	return c
}

// Flavor returns a flavor, or nil.
func (c *Cache) Flavor(name string) *model.Flavor { return c.flavors[name] }

// Cohort returns a cohort's place in its tree as of the last Refresh, or nil.
func (c *Cache) Cohort(name string) *Node { return c.cohortNodes[name] }

// Queue returns the queue of that name, which starts out missing.
func (c *Cache) Queue(name string) *Queue {
	q := c.queues[name]
	if q == nil {
		q = &Queue{Name: name}
		c.queues[name] = q
		c.edited = true
	}
	return q
}

// Unused reports whether a queue is missing, has no policy and holds nothing.
func (q *Queue) Unused() bool {
	return q.Spec == nil && q.Policy.ClusterQueue == "" && len(q.holders) == 0
}

// Forget drops a queue that is Unused.
func (c *Cache) Forget(q *Queue) { delete(c.queues, q.Name) }

// Apply takes in an event about a cohort, flavor, topology, node or admission check.
func (c *Cache) Apply(event model.Event) {
	switch ev := event.(type) {
	case *model.Cohort:
		c.SetCohort(ev.Name, ev)
	case model.DeleteCohort:
		c.SetCohort(string(ev), nil)
	case *model.Flavor:
		c.SetFlavor(ev.Name, ev)
	case model.DeleteFlavor:
		c.SetFlavor(string(ev), nil)
	case *model.Topology:
		c.SetTopology(ev.Name, ev)
	case model.DeleteTopology:
		c.SetTopology(string(ev), nil)
	case *model.Node:
		c.Nodes.Set(ev.Name, ev)
	case model.DeleteNode:
		c.Nodes.Set(string(ev), nil)
	case *model.Check:
		c.SetCheck(ev.Name, ev)
	case model.DeleteCheck:
		c.SetCheck(string(ev), nil)
	}
}

// SetQueue sets a queue's spec, or with nil deletes it.
func (c *Cache) SetQueue(q *Queue, spec *model.ClusterQueue) {
	if !reflect.DeepEqual(q.Spec, spec) {
		q.Spec = spec
		c.invalidate(q.Node)
	}
}

// SetPolicy sets a queue's Policy.
func (c *Cache) SetPolicy(q *Queue, policy model.QueuePolicy) {
	policy.Budgets = nil
	if !reflect.DeepEqual(q.Policy, policy) {
		q.Policy = policy
		c.invalidate(q.Node)
	}
}

// SetSpent sets the budgets whose flavors a queue may not use.
func (c *Cache) SetSpent(q *Queue, spent []model.Budget) {
	if !slices.Equal(q.Spent, spent) {
		q.Spent = spent
		c.invalidate(q.Node)
	}
}

// Events returns the flavors, topologies, checks and cohorts, in no order.
func (c *Cache) Events() (events []model.Event) {
	for _, t := range c.topologies {
		events = append(events, t)
	}
	for _, f := range c.flavors {
		events = append(events, f)
	}
	for _, check := range c.checks {
		events = append(events, check)
	}
	for _, cohort := range c.cohorts {
		events = append(events, cohort)
	}
	return events
}

// SetCohort sets a cohort, or with nil deletes it.
func (c *Cache) SetCohort(name string, spec *model.Cohort) {
	if store(c.cohorts, name, spec) {
		c.invalidate(c.cohortNodes[name])
	}
}

// SetCheck sets an admission check, or with nil deletes it.
func (c *Cache) SetCheck(name string, spec *model.Check) {
	if store(c.checks, name, spec) {
		c.edited = true
	}
}

// SetFlavor sets a flavor, or with nil deletes it.
func (c *Cache) SetFlavor(name string, spec *model.Flavor) {
	old := c.flavors[name]
	if !store(c.flavors, name, spec) {
		return
	}
	if old != nil && old.Topology != "" || spec != nil && spec.Topology != "" {
		c.Nodes.Invalidate()
	}
	c.invalidateFlavor(name)
}

func (c *Cache) invalidateFlavor(name string) {
	listed := func(g model.ResourceGroup) bool {
		return slices.ContainsFunc(g.Flavors, func(f model.FlavorQuota) bool { return f.Flavor == name })
	}
	for _, q := range c.queues {
		if q.Spec != nil && slices.ContainsFunc(q.Spec.Groups, listed) {
			c.invalidate(q.Node)
		}
	}
}

func (c *Cache) invalidate(n *Node) {
	c.edited = true
	if n != nil {
		n.Tree.Stale = true
	}
}

// store sets or deletes an object, and reports whether that changed anything.
func store[T any](objects map[string]*T, name string, spec *T) bool {
	if reflect.DeepEqual(objects[name], spec) {
		return false
	}
	if spec == nil {
		delete(objects, name)
	} else {
		objects[name] = spec
	}
	return true
}
