package topology

import (
	"cmp"
	"slices"
)

// fill binds pods to the nodes of a domain that has room for them all, and appends the result to bindings.
//
// It fills the roomiest children first, so that the pods span few of them. The rest goes to the tightest child that
// holds it, which leaves the larger spaces whole. So 7 pods, on nodes with room for 3, 3, 2 and 1, take 3, 3 and 1.
func (c *roomCount) fill(bindings []binding, at domainID, pods int64) []binding {
	if at.depth == c.leafDepth() {
		return append(bindings, binding{c.leaves[at.index].host, c.parts, pods})
	}

	d := c.depths[at.depth][at.index]
	children := c.withRoom(at.depth+1, d.first, d.end, 1)
	slices.SortStableFunc(children, func(a, b domainID) int { return cmp.Compare(c.room(b), c.room(a)) })
	for c.room(children[0]) < pods {
		room := c.room(children[0])
		bindings = c.fill(bindings, children[0], room)
		pods -= room
		children = children[1:]
	}

	tightest := children[0]
	for _, child := range children {
		if pods <= c.room(child) && c.room(child) < c.room(tightest) {
			tightest = child
		}
	}
	return c.fill(bindings, tightest, pods)
}

// fillGaps binds pods that may be anywhere. They stay together if one domain of the depth holds them. Otherwise they
// take the smallest gaps first, which leaves the large spaces to jobs that need them. The flavor must have room.
func (c *roomCount) fillGaps(depth int, pods int64) (bindings []binding) {
	if d, found := c.tightest(depth, pods); found {
		return c.fill(nil, d, pods)
	}

	for _, d := range c.withRoom(depth, 0, len(c.sums[depth]), 1) {
		if some := min(pods, c.room(d)); some > 0 {
			bindings = c.fill(bindings, d, some)
			pods -= some
		}
	}
	return bindings
}
