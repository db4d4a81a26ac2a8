package recorder

import (
	"cmp"
	"slices"
	"time"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// followerMemory is for how long a follower keeps the growths that it has seen. The leader may be killed between its
// write of a record and that of the batch, and then only a follower knows whose hours those were.
const followerMemory = 3 * time.Minute

// hours is the usage that has yet to go into a batch.
type hours struct {
	// totals are oldest first.
	totals []timedTotal
	// resync is true if the database may have missed a growth. It is then told every total, and shows what it lacks
	// as hours without a user.
	resync bool
}

type timedTotal struct {
	outbox.Total
	seen time.Time
}

// recordGrew divides among users what a write of a UsageRecord has added.
func (r *Recorder) recordGrew(old, record *allot.UsageRecord) {
	if record == nil {
		return
	}
	now := r.Loop.Now()
	if !r.Loop.Leading() {
		r.totals = slices.DeleteFunc(r.totals, func(t timedTotal) bool { return now.Sub(t.seen) > followerMemory })
	}
	for _, growth := range r.Meter.Ledger.Growth(old, record, r.nominal) {
		// What a replica finds in the records as it starts is left to the resync.
		if len(growth.Users) > 0 || r.Loop.Deciding() {
			r.totals = append(r.totals, timedTotal{totalOf(&growth), now})
		}
	}
	r.work.Raise(struct{}{})
}

// addEveryTotal adds the totals of all the days that the manager has in memory.
func (r *Recorder) addEveryTotal(now time.Time) {
	byName := func(a, b *allot.UsageRecord) int { return cmp.Compare(a.Name, b.Name) }
	for _, record := range slices.SortedFunc(r.Meter.Records.All(), byName) {
		for i := range record.Totals {
			total := &record.Totals[i]
			seconds := usage.Units(total.Resource, usage.Seconds(total))
			growth := usage.Growth{Key: usage.KeyOf(total), Day: usage.Day(record), Before: seconds, After: seconds}
			r.totals = append(r.totals, timedTotal{totalOf(&growth), now})
		}
	}
}

func totalOf(g *usage.Growth) outbox.Total {
	total := outbox.Total{
		Day: g.Day.Format(time.DateOnly), ClusterQueue: g.ClusterQueue, Namespace: g.Namespace,
		LocalQueue: g.LocalQueue, Flavor: g.Flavor, Resource: g.Resource, Before: g.Before, After: g.After,
	}
	for _, share := range g.Users {
		user := spelling.Clip(share.User, history.MaxText)
		total.Users = append(total.Users, outbox.Share{User: user, Seconds: share.Seconds, Borrowed: share.Borrowed})
	}
	return total
}

// nominal implements usage.Nominal, with the queue as it is now.
func (r *Recorder) nominal(pool usage.Pool) (amount quota.Amount, borrows bool) {
	queue := r.Cluster.ClusterQueues.Spec(store.Key{Name: pool.ClusterQueue})
	if queue == nil || queue.Spec.CohortName == "" {
		return amount, false
	}
	for _, group := range queue.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, resource := range flavor.Resources {
				if string(flavor.Name) == pool.Flavor && resource.Name == pool.Resource {
					return quota.FromQuantity(resource.Name, resource.NominalQuota), true
				}
			}
		}
	}
	return amount, true
}
