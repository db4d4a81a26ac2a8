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

// maxCounted bounds the memory of all room counts together, in nodes.
const maxCounted = 1 << 21

// roomCount is how many pods of one shape each domain of a tree has room for.
// It is kept from one decision to the next, and looks again only at the nodes that have changed.
type roomCount struct {
	*tree
	m      *Map
	ledger Ledger
	pods   *model.PodSet
	// parts is what one pod takes.
	parts    []part
	affinity *nodeaffinity.LazyErrorNodeSelector
	// sums has, by depth and index, the total room of each domain's children.
	sums [][]int64
	// sliceSizes has, by depth, the size of the slices that must lie within one domain, or 1.
	// A domain's room is its sum rounded down to whole slices, so the counts above it include only those.
	sliceSizes []int64
	// seen is how many entries of the map's log of changes it has followed, or -1 if it has counted nothing.
	seen int
}

// roomCount returns the up-to-date count for pods in a flavor that come in such slices.
func (m *Map) roomCount(flavor string, pods *model.PodSet, podSlices []model.Slice, l Ledger) *roomCount {
	// The key has just what decides the count. Name and Count stand in for the flavor and the ledger.
	shape := model.PodSet{
		Name:         flavor,
		Count:        int32(l),
		Requests:     pods.OnNode(),
		Topology:     &model.TopologyRequest{Slices: podSlices},
		NodeSelector: pods.NodeSelector,
		Affinity:     pods.Affinity,
		Tolerations:  pods.Tolerations,
	}
	key := pending.AppendShape(nil, []model.PodSet{shape})

	c := m.counts[string(key)]
	if c == nil {
		if len(m.counts)*max(len(m.hosts), 1024) > maxCounted {
			clear(m.counts)
		}
		c = m.newRoomCount(flavor, pods, m.footprint(pods), l)
		for _, slice := range podSlices {
			c.sliceSizes[c.depth(slice.Level)] = int64(slice.Size)
		}
		m.counts[string(key)] = c
	}
	c.update()
	return c
}

func (m *Map) newRoomCount(flavor string, pods *model.PodSet, parts []part, l Ledger) *roomCount {
	c := &roomCount{tree: m.tree(flavor), m: m, ledger: l, pods: pods, parts: parts, seen: -1}
	if pods.Affinity != nil {
		c.affinity = nodeaffinity.NewLazyErrorNodeSelector(pods.Affinity)
	}
	for _, row := range c.depths {
		c.sums = append(c.sums, make([]int64, len(row)))
		c.sliceSizes = append(c.sliceSizes, 1)
	}
	return c
}

// update recounts the nodes that have changed since the last call, or all if the log no longer goes back that far.
func (c *roomCount) update() {
	if c.seen < c.m.dropped {
		for i, l := range c.leaves {
			c.recount(l.host, i)
		}
	} else {
		for _, h := range c.m.changed[c.seen-c.m.dropped:] {
			if i := c.leafOf[h.index]; i >= 0 {
				c.recount(h, i)
			}
		}
	}
	c.seen = c.m.dropped + len(c.m.changed)
}

// recount counts one node anew, and carries the difference up the tree for as long as there is one.
func (c *roomCount) recount(h *host, leaf int) {
	room := h.room(c.parts, c.ledger)
	if room > 0 && !c.schedulableOn(h) {
		room = 0
	}

	at := domainID{c.leafDepth(), leaf}
	for gain := room - c.room(at); gain != 0 && at.depth >= 0; at = c.parent(at) {
		before := c.room(at)
		c.sums[at.depth][at.index] += gain
		gain = c.room(at) - before
	}
}

// schedulableOn reports whether the cluster's scheduler would put the pods on a node, if it had room.
func (c *roomCount) schedulableOn(h *host) bool {
	if h.Unschedulable || h.hidden || !h.hasLabels(c.pods.NodeSelector) {
		return false
	}
	if model.UntoleratedTaint(h.Taints, c.pods.Tolerations, c.flavor.Tolerations) != nil {
		return false
	}
	if c.affinity == nil {
		return true
	}

	// A malformed term matches no node.
	matches, _ := c.affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name, Labels: h.Labels}})
	return matches
}

// room returns how many pods a domain has room for.
func (c *roomCount) room(d domainID) int64 {
	sum, size := c.sums[d.depth][d.index], c.sliceSizes[d.depth]
	if size == 1 {
		return sum
	}
	return sum - sum%size
}

// withRoom returns those of a depth's domains, from first to end, that hold at least so many pods, tightest first.
func (c *roomCount) withRoom(depth, first, end int, pods int64) (domains []domainID) {
	for i := first; i < end; i++ {
		if d := (domainID{depth, i}); c.room(d) >= pods {
			domains = append(domains, d)
		}
	}
	slices.SortFunc(domains, func(a, b domainID) int {
		return cmp.Or(cmp.Compare(c.room(a), c.room(b)), a.index-b.index)
	})
	return domains
}

// tightest returns the domain that withRoom would list first for a whole depth, without the cost of sorting.
func (c *roomCount) tightest(depth int, pods int64) (best domainID, found bool) {
	for i := range c.sums[depth] {
		if d := (domainID{depth, i}); c.room(d) >= pods && (!found || c.room(d) < c.room(best)) {
			best, found = d, true
		}
	}
	return best, found
}

// most returns the room of a depth's roomiest domain.
func (c *roomCount) most(depth int) (most int64) {
	for i := range c.sums[depth] {
		most = max(most, c.room(domainID{depth, i}))
	}
	return most
}
