package engine

import "allot.dev/allot/pkg/internal/engine/quota"

// Headroom is what a ClusterQueue has, and could have, of one resource in one flavor.
type Headroom struct {
	// Free includes what can be borrowed, and leaves out what is kept for preemptors.
	Nominal, Free quota.Amount
	// Room is the most that the queue may hold beside what the others do, and Capacity the most that it ever could.
	Room, Capacity quota.Amount
}

// Headroom returns a ClusterQueue's headroom in one of the pairs that its status lists.
func (e *Engine) Headroom(clusterQueue string, pair quota.Pair) Headroom {
	e.refresh()
	q := e.queues[clusterQueue]
	if q == nil || q.tree == nil {
		return Headroom{}
	}
	column, configured := q.tree.Column(pair)
	if !configured {
		return Headroom{}
	}
	n := q.Node
	h := Headroom{Nominal: n.Quota(column), Free: n.Available(column), Capacity: n.Capacity(column)}
	defer n.Tree.Undo(n.Tree.Mark())
	n.TrySub(quota.Held, quota.Use{{Column: column, Amount: n.Used(quota.Held, column)}})
	h.Room = n.Free(quota.Held, column)
	return h
}

// SameTree reports whether two ClusterQueues share quota.
func (e *Engine) SameTree(a, b string) bool {
	e.refresh()
	return e.queues[a] != nil && e.queues[b] != nil && e.queues[a].tree == e.queues[b].tree
}
