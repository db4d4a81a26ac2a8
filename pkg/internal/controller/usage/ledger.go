package usage

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Horizon is how far back a ledger looks. It is more than any budget's period.
const Horizon = 35 * 24 * time.Hour

// instant is whole seconds since the Unix epoch, which is as exact as stored times are.
type instant int64

const (
	daySeconds instant = 24 * 60 * 60
	never      instant = math.MaxInt64
)

func instantOf(t time.Time) instant { return instant(t.Unix()) }
func (i instant) time() time.Time   { return time.Unix(int64(i), 0).UTC() }

// day returns the start of the day, in UTC.
func (i instant) day() instant { return i - i%daySeconds }

// Key is what a total is kept by.
type Key struct {
	ClusterQueue, Namespace, LocalQueue, Flavor string
	Resource                                    corev1.ResourceName
}

// KeyOf returns a total's key.
func KeyOf(t *allot.UsageTotal) Key {
	return Key{t.ClusterQueue, t.Namespace, t.LocalQueue, t.Flavor, t.Resource}
}

// Seconds returns a total's resource-seconds.
func Seconds(t *allot.UsageTotal) quota.Amount { return quota.FromQuantity(t.Resource, t.Seconds) }

// Ledger is the usage of the last Horizon. It has no clock, and is for one goroutine.
type Ledger struct {
	// accounts are by ClusterQueue first, as budgets are.
	accounts map[string]map[Key]*account
	holders  map[types.UID]*holder
	// pools has the spans again, each for as long as any of its pool that overlaps it is yet to be counted.
	pools map[Pool][]*span
	// records has each day's, sorted by name.
	records map[instant][]*allot.UsageRecord
	// leaps are sorted by their starts.
	leaps leaps
}

// account is the usage under one Key.
type account struct {
	// spans are what the totals may lack.
	spans  []*span
	totals map[instant]total // by day
}

type total struct {
	record  *allot.UsageRecord
	seconds quota.Amount
}

// span is an amount that was held from one time until just before another.
type span struct {
	from, to instant
	amount   quota.Amount
	user     string
	// began is what from was before any of the span had been counted.
	began instant
}

// holder is a Workload's latest reservation.
type holder struct {
	queue   string
	since   model.Time
	charges []model.Charge
	// open are the spans that have no end yet.
	open  []*span
	ended bool
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{
		accounts: map[string]map[Key]*account{},
		holders:  map[types.UID]*holder{},
		pools:    map[Pool][]*span{},
		records:  map[instant][]*allot.UsageRecord{},
	}
}

// Hold takes what a Workload holds, or held until it finished. It reports whether that has changed.
func (l *Ledger) Hold(wl *kueue.Workload, admission *model.Admission, now time.Time) bool {
	var charges []model.Charge
	for _, podSet := range admission.PodSets {
		charges = append(charges, podSet.Charges...)
	}

	h, finished := l.holders[wl.UID], workload.True(wl, kueue.WorkloadFinished)
	switch reserved := instantOf(admission.At.UTC()); {
	case h == nil || h.since != admission.At || h.queue != admission.ClusterQueue: // a new reservation
		if h != nil {
			h.close(reserved)
		}
		h = &holder{queue: admission.ClusterQueue, since: admission.At}
		l.holders[wl.UID] = h
		l.open(h, wl, charges, reserved)
	case h.ended || finished == nil && slices.Equal(charges, h.charges):
		return false
	case finished == nil: // the same one, with other amounts from now on
		h.close(instantOf(now))
		l.open(h, wl, charges, max(reserved, instantOf(now)))
	}

	h.ended = finished != nil
	if h.ended {
		h.close(instantOf(finished.LastTransitionTime.Time))
	}
	return true
}

// Release ends what a Workload held, if anything, and returns the ClusterQueue that it was of.
func (l *Ledger) Release(uid types.UID, at time.Time) (clusterQueue string) {
	h := l.holders[uid]
	if h == nil {
		return ""
	}
	h.close(instantOf(at))
	delete(l.holders, uid)
	return h.queue
}

func (l *Ledger) open(h *holder, wl *kueue.Workload, charges []model.Charge, from instant) {
	h.charges = charges
	for _, c := range charges {
		if !c.Amount.IsZero() {
			key := Key{h.queue, wl.Namespace, string(wl.Spec.QueueName), c.Flavor, c.Resource}
			a := l.account(key)
			s := &span{from: from, to: never, amount: c.Amount, user: workload.User(wl), began: from}
			l.pools[key.pool()] = append(l.pools[key.pool()], s)
			a.spans = append(a.spans, s)
			h.open = append(h.open, s)
		}
	}
}

func (h *holder) close(at instant) {
	for _, s := range h.open {
		s.to = at
	}
	h.open = nil
}

func (l *Ledger) account(key Key) *account {
	if l.accounts[key.ClusterQueue] == nil {
		l.accounts[key.ClusterQueue] = map[Key]*account{}
	}
	a := l.accounts[key.ClusterQueue][key]
	if a == nil {
		a = &account{totals: map[instant]total{}}
		l.accounts[key.ClusterQueue][key] = a
	}
	return a
}

// counted returns the time up to which the day's total counts.
func (a *account) counted(day instant) instant {
	if t, stored := a.totals[day]; stored {
		return max(day, min(instantOf(t.record.Until.Time), day+daySeconds))
	}
	return day
}

// uncounted calls add with the parts of the spans, between two times, that no total has. Each is within one day.
func (a *account) uncounted(since, until instant, leapt leaps, add func(day instant, seconds quota.Amount)) {
	for _, s := range a.spans {
		start, end := max(s.from, since), min(s.to, until)
		for day := start.day(); day < end; day += daySeconds {
			if seconds := leapt.passed(max(start, a.counted(day)), min(end, day+daySeconds)); seconds > 0 {
				add(day, s.amount.Times(int32(seconds))) //nolint:gosec // at most a day
			}
		}
	}
}

// Trim forgets what the records have, and reports whether anything is left to store.
func (l *Ledger) Trim(now time.Time) (pending bool) {
	l.leaps = slices.DeleteFunc(l.leaps, func(x leap) bool { return x.to < horizon(now) })
	leapt := l.leapsBy(instantOf(now))
	for queue, accounts := range l.accounts {
		for key, a := range accounts {
			a.trim(horizon(now), leapt)
			pending = pending || len(a.spans) > 0
			if len(a.spans)+len(a.totals) == 0 {
				delete(accounts, key)
			}
		}
		if len(accounts) == 0 {
			delete(l.accounts, queue)
		}
	}
	l.trimPools()
	return pending
}

// trim moves each span's start past the time that is too old, counted or leapt over, and drops the empty ones.
func (a *account) trim(oldest instant, leapt leaps) {
	for _, s := range a.spans {
		s.from = max(s.from, oldest)
		for s.from < s.to {
			next := max(a.counted(s.from.day()), leapt.after(s.from))
			if next <= s.from {
				break
			}
			s.from = next
		}
	}
	a.spans = slices.DeleteFunc(a.spans, func(s *span) bool { return s.from >= s.to })
}

func horizon(now time.Time) instant { return instantOf(now.Add(-Horizon)).day() }
