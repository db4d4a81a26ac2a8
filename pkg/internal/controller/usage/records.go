package usage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/engine/quota"
)

const (
	// maxTotals keeps a record within etcd's limit even if every name is as long as it may be.
	maxTotals   = 1000
	monthLayout = "2006-01"
	keptMonths  = 13
	// KeptDays is at least as many as there are in keptMonths.
	KeptDays = 397
)

// Day returns the start of a record's day.
func Day(record *allot.UsageRecord) time.Time {
	day, _ := time.Parse(time.DateOnly, record.Day) // the schema has checked it
	return day
}

// Closes returns when a record's day passes the Horizon.
func Closes(record *allot.UsageRecord) time.Time { return Day(record).Add(24*time.Hour + Horizon) }

// Expires returns when a record has been kept for long enough.
func Expires(record *allot.UsageRecord) time.Time { return Day(record).AddDate(0, keptMonths, 1) }

// Months returns a label selector for the records of the months from one time to another.
func Months(since, until time.Time) string {
	since, until = since.UTC(), until.UTC()
	var months []string
	first := since.AddDate(0, 0, 1-since.Day()).Truncate(24 * time.Hour)
	for month := first; !month.After(until); month = month.AddDate(0, 1, 0) {
		months = append(months, month.Format(monthLayout))
	}
	return fmt.Sprintf("%s in (%s)", allot.UsageMonthLabel, strings.Join(months, ","))
}

// SetRecord takes a change to a stored record. Either may be nil.
func (l *Ledger) SetRecord(old, record *allot.UsageRecord) {
	if old != nil {
		day := instantOf(Day(old))
		sameName := func(r *allot.UsageRecord) bool { return r.Name == old.Name }
		l.records[day] = slices.DeleteFunc(l.records[day], sameName)
		if len(l.records[day]) == 0 {
			delete(l.records, day)
		}
		for i := range old.Totals {
			if a := l.account(KeyOf(&old.Totals[i])); a.totals[day].record == old {
				delete(a.totals, day)
			}
		}
	}

	if record != nil {
		l.readLeaps(record)
		day := instantOf(Day(record))
		l.records[day] = append(l.records[day], record)
		slices.SortFunc(l.records[day], func(a, b *allot.UsageRecord) int { return cmp.Compare(a.Name, b.Name) })
		for _, t := range record.Totals {
			l.account(KeyOf(&t)).totals[day] = total{record, Seconds(&t)}
		}
	}
}

// Change is a record to store in place of another, or as a new one if Old is nil.
type Change struct{ Old, New *allot.UsageRecord }

// Changes returns what to store next, so that the records count up to a time. Once they
// are stored there may be more.
func (l *Ledger) Changes(until time.Time) (changes []Change) {
	due := map[instant]map[Key]quota.Amount{}
	leapt := l.leapsBy(instantOf(until))
	for _, accounts := range l.accounts {
		for key, a := range accounts {
			a.uncounted(horizon(until), instantOf(until), leapt, func(day instant, seconds quota.Amount) {
				if due[day] == nil {
					due[day] = map[Key]quota.Amount{}
				}
				due[day][key] = due[day][key].Add(seconds)
			})
		}
	}
	for _, day := range slices.Sorted(maps.Keys(due)) {
		changes = append(changes, l.changesOf(day, min(instantOf(until), day+daySeconds), due[day])...)
	}
	return changes
}

// changesOf adds to the records of one day.
//
// New keys go only to the first record with room, and another is begun only when all are stored
// full. So two writers with the same new key conflict, and cannot put it in two records.
func (l *Ledger) changesOf(day, until instant, due map[Key]quota.Amount) (changes []Change) {
	records := l.records[day]
	// Its totals were dropped when it seemed to be past the Horizon. A write would erase them.
	if slices.ContainsFunc(records, func(r *allot.UsageRecord) bool { return len(r.Totals) == 0 }) {
		return nil
	}

	var fresh []Key
	touched := map[*allot.UsageRecord]bool{}
	for key := range due {
		if t, stored := l.account(key).totals[day]; stored {
			touched[t.record] = true
		} else {
			fresh = append(fresh, key)
		}
	}
	slices.SortFunc(fresh, compareKeys)

	add := func(old, next *allot.UsageRecord) {
		for _, key := range fresh[:min(len(fresh), maxTotals-len(next.Totals))] {
			next.Totals = append(next.Totals, allot.UsageTotal{
				ClusterQueue: key.ClusterQueue, Namespace: key.Namespace, LocalQueue: key.LocalQueue,
				Flavor: key.Flavor, Resource: key.Resource,
			})
		}
		for i, t := range next.Totals {
			next.Totals[i].Seconds = Seconds(&t).Add(due[KeyOf(&t)]).Quantity(t.Resource)
		}
		if instantOf(next.Until.Time) < until {
			next.Until.Time = until.time()
		}
		l.writeLeaps(next, day)
		changes = append(changes, Change{old, next})
	}

	for _, record := range records {
		if room := len(record.Totals) < maxTotals; touched[record] || room && fresh != nil {
			add(record, record.DeepCopy())
			if room {
				fresh = nil
			}
		}
	}
	if fresh != nil {
		add(nil, blank(day.time(), records))
	}
	return changes
}

// blank returns a record for the day, with a name that none of its others has.
func blank(day time.Time, others []*allot.UsageRecord) *allot.UsageRecord {
	record := &allot.UsageRecord{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{allot.UsageMonthLabel: day.Format(monthLayout)}},
		Day:        day.Format(time.DateOnly),
	}
	sameName := func(r *allot.UsageRecord) bool { return r.Name == record.Name }
	for n := 0; record.Name == "" || slices.ContainsFunc(others, sameName); n++ {
		record.Name = fmt.Sprintf("%s.%03d", record.Day, n)
	}
	return record
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.ClusterQueue, b.ClusterQueue), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.LocalQueue, b.LocalQueue), cmp.Compare(a.Flavor, b.Flavor), cmp.Compare(a.Resource, b.Resource))
}
