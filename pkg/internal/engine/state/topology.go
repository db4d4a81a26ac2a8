package state

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// SetTopology sets a topology, or with nil deletes it.
func (c *Cache) SetTopology(name string, spec *model.Topology) {
	if !store(c.topologies, name, spec) {
		return
	}
	c.Nodes.Invalidate()
	for _, f := range c.flavors {
		if f.Topology == name {
			c.invalidateFlavor(f.Name)
		}
	}
}

// Levels returns a flavor and the levels of its topology, or nils if it has none that can be used.
func (c *Cache) Levels(flavor string) (*model.Flavor, []string) {
	if f := c.flavors[flavor]; f != nil {
		if t := c.topologies[f.Topology]; t != nil && t.Unusable == nil {
			return f, t.Levels
		}
	}
	return nil, nil
}

// AnyFlavor reports whether one of a queue's flavors exists and passes the test.
func (c *Cache) AnyFlavor(q *Queue, test func(*model.Flavor) bool) bool {
	passes := func(f model.FlavorQuota) bool { return c.flavors[f.Flavor] != nil && test(c.flavors[f.Flavor]) }
	return q.Spec != nil && slices.ContainsFunc(q.Spec.Groups, func(g model.ResourceGroup) bool {
		return slices.ContainsFunc(g.Flavors, passes)
	})
}

// DelaysPlacement reports whether an active queue leaves unplaced what it admits to a flavor: the nodes have yet to be
// made, or are in a worker cluster.
func (c *Cache) DelaysPlacement(q *Queue, flavor string) bool {
	return slices.ContainsFunc(q.Spec.Checks, func(name string) bool {
		check, only := c.checks[name], q.Spec.OnFlavors[name]
		delays := check != nil && (check.Provisions || check.Dispatches)
		return delays && (len(only) == 0 || slices.Contains(only, flavor))
	})
}
