package status

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Headroom is what a ClusterQueue has, and could have, of one resource in one flavor.
type Headroom struct {
	// Free includes what can be borrowed, and leaves out what is kept for preemptors.
	Nominal, Free quota.Amount
	// Room is the most that the queue may hold beside what the others do, and Capacity the most that it ever could.
	Room, Capacity quota.Amount
}

// Headroom returns a ClusterQueue's headroom in one of the pairs that its status lists.
func (r Reader) Headroom(clusterQueue string, pair quota.Pair) Headroom {
	r.set.Refresh()
	q := r.set.ClusterQueue(clusterQueue)
	if q == nil || q.Tree == nil {
		return Headroom{}
	}
	column, configured := q.Tree.Column(pair)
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
func (r Reader) SameTree(one, other string) bool {
	r.set.Refresh()
	a, b := r.set.ClusterQueue(one), r.set.ClusterQueue(other)
	return a != nil && b != nil && a.Tree == b.Tree
}

// CohortQuota returns a cohort's own quota and what its members lend it.
func (r Reader) CohortQuota(name string) []model.Charge {
	r.set.Refresh()
	n := r.set.Cache.Cohort(name)
	if n == nil {
		return nil
	}
	quotas := make([]model.Charge, len(n.Tree.Pairs))
	for column, pair := range n.Tree.Pairs {
		quotas[column] = model.Charge{Flavor: pair.Flavor, Resource: pair.Resource, Amount: n.Quota(column)}
	}
	return quotas
}

// CohortShare returns a cohort's weighted share. It is nil without fair sharing, and for a cohort that is in no tree.
func (r Reader) CohortShare(name string) *model.Share {
	r.set.Refresh()
	if n := r.set.Cache.Cohort(name); n != nil {
		return r.share(n)
	}
	return nil
}

// share measures reservations alone, as the usage beside it in a status does.
func (r Reader) share(n *state.Node) *model.Share {
	if len(r.set.Options.FairSharing) == 0 {
		return nil
	}
	defer n.Tree.Undo(n.Tree.Mark())
	tryWithoutClaims(n)
	share := n.Share(quota.Held)
	ceiling, value := share.Report()
	return &model.Share{Ceiling: ceiling, Value: value}
}

func tryWithoutClaims(n *state.Node) {
	for _, child := range n.Children {
		tryWithoutClaims(child)
	}
	if n.Queue != nil {
		for _, claim := range n.Queue.Claims {
			n.TrySub(quota.Held, claim.Kept())
		}
	}
}
