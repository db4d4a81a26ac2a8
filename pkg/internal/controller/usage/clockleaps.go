package usage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
)

// leapsAnnotation lists the leaps of the clock that ended on a record's day. It is a stored format: FROM/TO in
// RFC 3339, with spaces between them. Without it, a restart would bill a leap to the Workloads that outlasted it.
const leapsAnnotation = "allot.dev/clock-leaps"

// leapSlack is more than the records are ever behind the clock.
const leapSlack instant = 60

// leap is a span of the calendar that the clock went over, and in which no time passed.
type leap struct{ from, to instant }

// Leap takes it that no time passed between two times.
func (l *Ledger) Leap(from, to time.Time) {
	next := leap{instantOf(from), instantOf(to)}
	if next.from < next.to && !slices.Contains(l.leaps, next) {
		l.leaps = append(l.leaps, next)
		slices.SortFunc(l.leaps, func(a, b leap) int { return cmp.Compare(a.from, b.from) })
	}
}

// leapsBy returns the leaps that have ended by a time, in order. One that has not was undone, and its time does pass.
func (l *Ledger) leapsBy(now instant) leaps {
	return slices.DeleteFunc(slices.Clone(l.leaps), func(x leap) bool { return x.to > now+leapSlack })
}

type leaps []leap

// after returns the first time from t on that was not leapt over.
func (all leaps) after(t instant) instant {
	for _, x := range all {
		if x.from <= t {
			t = max(t, x.to)
		}
	}
	return t
}

// passed returns how many seconds really passed between two times.
func (all leaps) passed(from, to instant) (seconds instant) {
	for _, x := range all {
		seconds += max(0, min(to, x.from)-from)
		from = max(from, x.to)
	}
	return seconds + max(0, to-from)
}

func (l *Ledger) readLeaps(record *allot.UsageRecord) {
	for item := range strings.FieldsSeq(record.Annotations[leapsAnnotation]) {
		first, second, _ := strings.Cut(item, "/")
		from, fromErr := time.Parse(time.RFC3339, first)
		to, toErr := time.Parse(time.RFC3339, second)
		if fromErr == nil && toErr == nil {
			l.Leap(from, to)
		}
	}
}

func (l *Ledger) writeLeaps(record *allot.UsageRecord, day instant) {
	var items []string
	for _, x := range l.leaps {
		if x.to.day() == day {
			items = append(items, x.from.time().Format(time.RFC3339)+"/"+x.to.time().Format(time.RFC3339))
		}
	}
	if items != nil {
		metav1.SetMetaDataAnnotation(&record.ObjectMeta, leapsAnnotation, strings.Join(items, " "))
	}
}
