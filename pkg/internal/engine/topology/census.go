package topology

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
)

// maxCounted bounds the memory of all censuses together, in nodes.
const maxCounted = 1 << 21

// census is how many pods of one shape each domain of a view has room for.
// It is kept from one decision to the next, and looks again only at the nodes that have changed.
type census struct {
	*view
	m        *Map
	ledger   Ledger
	pods     *model.PodSet
	parts    []part
	affinity *nodeaffinity.LazyErrorNodeSelector
	// sums has the room of each domain's children. Its own is that, rounded down to its depth's unit.
	sums  [][]int64
	units []int64
	// seen is how far it has followed the map's changes.
	seen int
}

// census returns the current one for pods in a flavor, in runs as the slices say.
func (m *Map) census(flavor string, pods *model.PodSet, runs []model.Slice, l Ledger) *census {
	shape := model.PodSet{
		Name: flavor, Count: int32(l), Requests: pods.OnNode(), Topology: &model.TopologyRequest{Slices: runs},
		NodeSelector: pods.NodeSelector, Affinity: pods.Affinity, Tolerations: pods.Tolerations,
	}
	key := pending.AppendShape(nil, []model.PodSet{shape})
	c := m.censuses[string(key)]
	if c == nil {
		if len(m.censuses)*max(len(m.hosts), 1024) > maxCounted {
			clear(m.censuses)
		}
		c = m.newCensus(flavor, pods, m.footprint(pods), l)
		for _, run := range runs {
			c.units[c.depth(run.Level)] = int64(run.Size)
		}
		m.censuses[string(key)] = c
	}
	c.update()
	return c
}

func (m *Map) newCensus(flavor string, pods *model.PodSet, parts []part, l Ledger) *census {
	c := &census{view: m.view(flavor), m: m, ledger: l, pods: pods, parts: parts, seen: -1}
	if pods.Affinity != nil {
		c.affinity = nodeaffinity.NewLazyErrorNodeSelector(pods.Affinity)
	}
	for _, row := range c.depths {
		c.sums, c.units = append(c.sums, make([]int64, len(row))), append(c.units, 1)
	}
	return c
}

func (c *census) update() {
	if c.seen < c.m.forgotten {
		for leaf, m := range c.members {
			c.recount(m.host, leaf)
		}
	} else {
		for _, h := range c.m.changed[c.seen-c.m.forgotten:] {
			if leaf := c.leaves[h.index]; leaf >= 0 {
				c.recount(h, leaf)
			}
		}
	}
	c.seen = c.m.forgotten + len(c.m.changed)
}

func (c *census) recount(h *host, leaf int) {
	at, room := site{c.leafDepth(), leaf}, h.room(c.parts, c.ledger)
	if room > 0 && !c.welcome(h) {
		room = 0
	}
	for gain := room - c.room(at); gain != 0 && at.depth >= 0; at = (site{at.depth - 1, c.depths[at.depth][at.index].parent}) {
		before := c.room(at)
		c.sums[at.depth][at.index] += gain
		gain = c.room(at) - before
	}
}

// welcome reports whether the cluster's scheduler would put the pods on a node that has room.
func (c *census) welcome(h *host) bool {
	if h.Unschedulable || h.shadowed || !hasLabels(h, c.pods.NodeSelector) || model.UntoleratedTaint(h.Taints, c.pods.Tolerations, c.flavor.Tolerations) != nil {
		return false
	}
	if c.affinity == nil {
		return true
	}
	matches, _ := c.affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name, Labels: h.Labels}}) // a malformed term matches none
	return matches
}

func (c *census) room(at site) int64 {
	sum, unit := c.sums[at.depth][at.index], c.units[at.depth]
	if unit == 1 {
		return sum
	}
	return sum - sum%unit
}

// holding returns the domains from first to end of a depth that have room for at least so many pods, tightest first.
func (c *census) holding(depth, first, end int, pods int64) (sites []site) {
	for i := first; i < end; i++ {
		if at := (site{depth, i}); c.room(at) >= pods {
			sites = append(sites, at)
		}
	}
	slices.SortFunc(sites, func(a, b site) int { return cmp.Or(cmp.Compare(c.room(a), c.room(b)), a.index-b.index) })
	return sites
}

// tightest returns the first of a depth's domains that holding would.
func (c *census) tightest(depth int, pods int64) (best site, found bool) {
	for i := range c.sums[depth] {
		if at := (site{depth, i}); c.room(at) >= pods && (!found || c.room(at) < c.room(best)) {
			best, found = at, true
		}
	}
	return best, found
}

// most returns the room of a depth's roomiest domain.
func (c *census) most(depth int) (most int64) {
	for i := range c.sums[depth] {
		most = max(most, c.room(site{depth, i}))
	}
	return most
}

// fill seats pods in a domain that has room for them: in its roomiest children, and the rest in the tightest that holds it.
func (c *census) fill(seats []seat, at site, pods int64) []seat {
	if at.depth == c.leafDepth() {
		return append(seats, seat{c.members[at.index].host, c.parts, pods})
	}
	d := c.depths[at.depth][at.index]
	children := c.holding(at.depth+1, d.first, d.end, 1)
	slices.SortStableFunc(children, func(a, b site) int { return cmp.Compare(c.room(b), c.room(a)) })
	for c.room(children[0]) < pods {
		seats, pods, children = c.fill(seats, children[0], c.room(children[0])), pods-c.room(children[0]), children[1:]
	}
	last := children[0]
	for _, child := range children {
		if pods <= c.room(child) && c.room(child) < c.room(last) {
			last = child
		}
	}
	return c.fill(seats, last, pods)
}

// scatter seats pods that may be anywhere: together if one domain of the depth holds them, and otherwise
// in the gaps, which leaves the large spaces to jobs that need them. The view must have room.
func (c *census) scatter(depth int, pods int64) (seats []seat) {
	if at, found := c.tightest(depth, pods); found {
		return c.fill(nil, at, pods)
	}
	for _, at := range c.holding(depth, 0, len(c.sums[depth]), 1) {
		if some := min(pods, c.room(at)); some > 0 {
			seats, pods = c.fill(seats, at, some), pods-some
		}
	}
	return seats
}
