package usage

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Growth is what one write of a record has added to one total, and for whom.
// Its amounts are cores, bytes or whole units, times seconds.
type Growth struct {
	Key
	Day           time.Time
	Before, After float64
	// Users add up to the difference. There are none if this ledger did not see who held the quota.
	Users []Share
}

// Share is one user's part of a Growth. Borrowed is the part of Seconds that was above the queue's nominal quota.
type Share struct {
	User              string
	Seconds, Borrowed float64
}

// Pool is one resource in one flavor of one ClusterQueue.
type Pool struct {
	ClusterQueue, Flavor string
	Resource             corev1.ResourceName
}

func (k Key) pool() Pool { return Pool{k.ClusterQueue, k.Flavor, k.Resource} }

// Nominal returns a pool's nominal quota, and whether its queue can borrow at all.
type Nominal func(Pool) (amount quota.Amount, borrows bool)

// Growth divides among users what a record has gained over its old version, which may be nil.
// It must be called before the next Trim, which forgets the spans that the record has counted.
func (l *Ledger) Growth(old, record *allot.UsageRecord, nominal Nominal) (growths []Growth) {
	before := map[Key]quota.Amount{}
	if old != nil {
		for i := range old.Totals {
			before[KeyOf(&old.Totals[i])] = Seconds(&old.Totals[i])
		}
	}
	day := instantOf(Day(record))
	until := min(instantOf(record.Until.Time), day+daySeconds)
	leapt := l.leapsBy(until)
	curves := map[Pool]*borrowing{}

	for i := range record.Totals {
		key, after := KeyOf(&record.Totals[i]), Seconds(&record.Totals[i])
		earlier, counted := before[key]
		if !earlier.Less(after) {
			continue
		}
		since := day
		if counted {
			since = max(day, instantOf(old.Until.Time))
		}

		g := Growth{Key: key, Day: day.time(), Before: Units(key.Resource, earlier), After: Units(key.Resource, after)}
		if a := l.accounts[key.ClusterQueue][key]; a != nil && len(a.spans) > 0 {
			if curves[key.pool()] == nil {
				curves[key.pool()] = newBorrowing(l.pools[key.pool()], key.pool(), nominal, leapt)
			}
			g.Users = a.shares(since, until, curves[key.pool()], Units(key.Resource, after.Sub(earlier)))
		}
		growths = append(growths, g)
	}
	return growths
}

// shares divides a sum among users, by what each held between two times.
//
// That is the very sum of their spans, unless a span has changed since the record was worked out, as when the write
// of a release was slow. Dividing the record's own sum keeps the two equal even then.
func (a *account) shares(since, until instant, curve *borrowing, sum float64) (shares []Share) {
	byUser, held := map[string]Share{}, 0.0
	for _, s := range a.spans {
		from, to := max(s.from, since), min(s.to, until)
		seconds := curve.leapt.passed(from, to)
		if seconds <= 0 {
			continue
		}
		share := byUser[s.user]
		share.Seconds += s.amount.Float() * float64(seconds)
		share.Borrowed += s.amount.Float() * (curve.upTo(to) - curve.upTo(from))
		byUser[s.user] = share
		held += s.amount.Float() * float64(seconds)
	}

	for _, user := range slices.Sorted(maps.Keys(byUser)) {
		share := byUser[user]
		seconds := share.Seconds * sum / held
		shares = append(shares, Share{user, seconds, min(seconds, share.Borrowed*sum/held)})
	}
	return shares
}

// borrowing is the part of a pool's use that was above its nominal quota, over time.
// No job is the borrower: at each moment, all that hold quota of the pool borrow the same part of it.
type borrowing struct {
	steps []step
	leapt leaps
}

// step is a time from which the part stays the same. Sum is the part times the seconds, up to that time.
type step struct {
	at        instant
	part, sum float64
}

func newBorrowing(spans []*span, pool Pool, nominal Nominal, leapt leaps) *borrowing {
	b := &borrowing{leapt: leapt}
	own, borrows := nominal(pool)
	if !borrows {
		return b
	}

	changes := map[instant]quota.Amount{}
	for _, s := range spans {
		if s.began < s.to {
			changes[s.began] = changes[s.began].Add(s.amount)
			changes[s.to] = changes[s.to].Sub(s.amount)
		}
	}
	delete(changes, never)

	var used quota.Amount
	for _, at := range slices.Sorted(maps.Keys(changes)) {
		used = used.Add(changes[at])
		next := step{at: at, sum: b.upTo(at)}
		if own.Less(used) {
			next.part = used.Sub(own).Float() / used.Float()
		}
		b.steps = append(b.steps, next)
	}
	return b
}

// upTo returns for how many of the seconds before a time one unit was borrowed.
func (b *borrowing) upTo(t instant) float64 {
	later, _ := slices.BinarySearchFunc(b.steps, t, func(s step, t instant) int { return cmp.Compare(s.at, t) })
	if later == 0 {
		return 0
	}
	last := b.steps[later-1]
	return last.sum + last.part*float64(b.leapt.passed(last.at, t))
}

// trimPools drops the spans that ended before all that is yet to be counted in their pool.
func (l *Ledger) trimPools() {
	for pool, spans := range l.pools {
		uncounted := never
		for _, s := range spans {
			if s.from < s.to {
				uncounted = min(uncounted, s.from)
			}
		}
		l.pools[pool] = slices.DeleteFunc(spans, func(s *span) bool { return s.to <= uncounted })
		if len(l.pools[pool]) == 0 {
			delete(l.pools, pool)
		}
	}
}
