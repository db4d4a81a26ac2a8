package policies

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// recordInterval is the time between writes of a record. With recordLag, it is what a crash can lose.
	recordInterval = 45 * time.Second
	// recordLag keeps the records behind the writes that are on the wire, whose times have passed already.
	recordLag = 2 * time.Second
)

// Meter counts what Workloads hold, and stores it. Followers count too, so that a failover loses nothing.
type Meter struct {
	Ledger  *usage.Ledger
	Records *store.Table[*allot.UsageRecord]
	// changed is raised for a ClusterQueue when its usage changes other than with time.
	changed *store.Signals[string]
	events  *store.Signals[event]
	// made counts the records by the day on which the API server created them.
	made map[time.Time]int

	// The records are being brought up to until. The next round begins at next.
	until, next time.Time
	// pending is set while this replica leads, and has usage that no record has.
	pending bool
}

// event is something that the tasks of this package wait for.
type event uint8

const (
	quotaHeld event = iota
	recordChanged
	recordMade
	clockLeapt
)

func newMeter(l *loop.Loop) *Meter {
	m := &Meter{
		Ledger: usage.NewLedger(), changed: store.NewSignals[string](l.Tracker),
		events: store.NewSignals[event](l.Tracker), made: map[time.Time]int{},
		Records: store.NewTable[*allot.UsageRecord](l.Tracker, store.Resource{
			Kind: allot.GroupVersion.WithKind("UsageRecord"), Plural: "usagerecords",
			Strip: func(obj client.Object) { stripClosed(obj, l.Now()) },
		}),
	}
	l.Watch(m.Records)
	l.OnLeap(func(from, to time.Time) {
		m.Ledger.Leap(from, to)
		m.events.Raise(clockLeapt)
	})
	m.Records.OnChange(m.recordChanged)
	loop.Each(l, m.Records, func(store.Key) func(*loop.Turn, *allot.UsageRecord) { return m.expire })
	l.Spawner("UsageRecord", func(store.Key) loop.Task { return m.writeRecords }).Ensure(store.Key{})
	return m
}

// Hold takes what a Workload holds, or held until it finished.
func (m *Meter) Hold(wl *kueue.Workload, admission *model.Admission, now time.Time) {
	changed := m.Ledger.Hold(wl, admission, now)
	if changed {
		m.changed.Raise(admission.ClusterQueue)
		m.events.Raise(quotaHeld)
	}
}

// Release takes the time from which a Workload has held nothing.
func (m *Meter) Release(uid types.UID, at time.Time) {
	clusterQueue := m.Ledger.Release(uid, at)
	m.changed.Raise(clusterQueue)
}

func (m *Meter) recordChanged(old, record *allot.UsageRecord) {
	m.Ledger.SetRecord(old, record)
	m.events.Raise(recordChanged)
	if record != nil {
		m.made[dayMade(record)]++
		if old == nil {
			m.events.Raise(recordMade)
		}
	}
	if old != nil {
		m.made[dayMade(old)]--
		if m.made[dayMade(old)] == 0 {
			delete(m.made, dayMade(old))
		}
	}

	for _, r := range []*allot.UsageRecord{old, record} {
		for i := 0; r != nil && i < len(r.Totals); i++ {
			m.changed.Raise(r.Totals[i].ClusterQueue)
		}
	}
}

// writeRecords brings the records up to date, in rounds.
func (m *Meter) writeRecords(t *loop.Turn) bool {
	m.events.Await(recordChanged)
	began := !m.pending
	unrecorded := m.Ledger.Trim(t.Now)
	m.pending = unrecorded && t.Deciding()
	if !m.pending {
		if t.Deciding() {
			m.events.Await(quotaHeld)
		}
		return true
	}

	if soonest := t.Now.Add(recordLag + time.Second); began && m.next.Before(soonest) {
		m.next = soonest
	}
	if t.Reached(m.next) || m.next.Sub(t.Now) > recordInterval { // or the clock has stepped back
		m.until = t.Now.Add(-recordLag)
		m.next = t.Now.Add(recordInterval)
		t.Reached(m.next) // which has the task run again then
	}

	for _, change := range m.Ledger.Changes(m.until) {
		w := commit.Write{Lane: commit.Creations, Verb: commit.Create, Table: m.Records, New: change.New}
		if change.Old != nil {
			w.Verb = commit.Patch
			w.Old = change.Old
		}
		t.Write(w)
	}
	return true
}

// expire drops from memory the totals that no budget counts any more, and in the end deletes the record.
func (m *Meter) expire(t *loop.Turn, record *allot.UsageRecord) {
	if record == nil || !t.Reached(usage.Closes(record)) {
		return
	}
	if record.Totals != nil {
		m.Ledger.SetRecord(record, nil)
		record.Totals = nil // in place, which only this package's own table allows
		m.Ledger.SetRecord(nil, record)
	}
	if t.Reached(usage.Expires(record)) && m.superseded(record) {
		t.Write(commit.Write{Lane: commit.Statuses, Verb: commit.Delete, Table: m.Records, Old: record})
	}
}

// superseded reports whether records have been made on enough later days. The time alone must not delete
// anything: a clock that jumps years ahead, be it ours or the API server's, adds only one such day.
func (m *Meter) superseded(record *allot.UsageRecord) bool {
	m.events.Await(recordMade)
	later := 0
	for day := range m.made {
		if day.After(dayMade(record)) {
			later++
		}
	}
	return later >= usage.KeptDays
}

func dayMade(record *allot.UsageRecord) time.Time {
	return record.CreationTimestamp.UTC().Truncate(24 * time.Hour)
}

// stripClosed keeps a year of totals from being in memory even for the moment of a list.
func stripClosed(obj client.Object, now time.Time) {
	if record, ok := obj.(*allot.UsageRecord); ok && now.After(usage.Closes(record)) {
		record.Totals = nil
	}
}
