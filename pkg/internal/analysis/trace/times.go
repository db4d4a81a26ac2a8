package trace

import (
	"errors"
	"fmt"
	"time"
)

// lastYear keeps the simulated clock well within 64 bits of nanoseconds.
const lastYear = 2100

var latest = time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC).Sub(time.Unix(0, 0))

// notation is how a file gives its times. It keeps to one, or they could not be compared.
type notation string

const (
	inSeconds notation = "a number of seconds"
	local     notation = "a date with no time zone"
	zoned     notation = "a date with a time zone"
)

// times reads the submission times of one file.
//
// Whether 03/04/2026 is in March or April shows only in other rows, so both readings are kept until the end.
type times struct {
	numbers *numbers
	locate  func(error) error
	// unit is that of a bare number, or 0 if nobody has said. Then digits finds out whether it is a date.
	unit   time.Duration
	digits digitDates

	notation             notation
	dayFirst, monthFirst bool
	// swaps are the month-first readings of the dates that have two, and ambiguity is about the first of them.
	swaps     []swap
	ambiguity error
	years     shortYears
}

type swap struct {
	job    int
	submit time.Duration
}

// read returns a job's submission as a time since 1970.
func (t *times) read(text string, job int) (time.Duration, error) {
	if text == "" {
		return 0, errors.New("the cell is empty; write when the job was submitted, or remove the row")
	}
	value, isNumber := t.numbers.float(text)
	value = inSecondsOf(value, t.unit)
	if isNumber && value >= 0 && value < latest.Seconds() {
		if t.unit == 0 {
			t.digits.note(text, value)
		}
		return seconds(value), t.requireNotation(inSeconds, text)
	}

	d, isDate := parseDate(text)
	switch {
	case isNumber && (!isDate || t.unit != 0):
		return 0, fmt.Errorf("%.60q is not between 0 and the year %d; write seconds, not a smaller unit, "+
			"or a date and time, or name the unit, as with --unit submit=ms", text, lastYear)
	case !isDate:
		return 0, fmt.Errorf("%.60q is not a time; write seconds, "+
			"or a date and time as in 2026-03-14 09:30:00 or 2026-03-14T09:30:00+01:00", text)
	}
	return t.date(d, text, job)
}

// date learns what it can of the file's order of day and month, and returns the reading that holds for now.
func (t *times) date(d date, text string, job int) (time.Duration, error) {
	at := d.at
	switch {
	case d.layout.monthFirst == "" || d.at.Equal(d.monthFirst):
	case d.monthFirst.IsZero():
		t.dayFirst = true
	case d.at.IsZero():
		t.monthFirst = true
		at = d.monthFirst
	default:
		t.swaps = append(t.swaps, swap{job, time.Duration(d.monthFirst.UnixNano())})
		if t.ambiguity == nil {
			t.ambiguity = t.locate(fmt.Errorf("%q may be in %s or %s, and no other row settles it; "+
				"write dates as in %s",
				text, at.Month(), d.monthFirst.Month(), at.Format(time.DateTime)))
		}
	}

	switch {
	case t.dayFirst && t.monthFirst:
		return 0, fmt.Errorf("%q has day and month in another order than earlier rows; write all dates as in %s",
			text, at.Format(time.DateTime))
	case at.Year() < 1970 || at.Year() > lastYear:
		return 0, fmt.Errorf("%q is not in the years 1970 to %d; correct or remove the row", text, lastYear)
	case d.layout.shortYear:
		t.years.note(text, at, t.locate)
	}

	if d.zoned {
		return time.Duration(at.UnixNano()), t.requireNotation(zoned, text)
	}
	return time.Duration(at.UnixNano()), t.requireNotation(local, text)
}

// shortYears finds dates such as 26/03/01 and 26/03/02, which would be read as a year apart.
type shortYears struct {
	first time.Time
	// ambiguity is set once the last number has changed. It is cleared if the first changes by more than a year would.
	ambiguity error
	ruledOut  bool
}

func (y *shortYears) note(text string, at time.Time, locate func(error) error) {
	if y.first.IsZero() {
		y.first = at
	}
	change := at.Day() - y.first.Day()
	y.ruledOut = y.ruledOut || change < -1 || change > 1
	if at.Year() != y.first.Year() && y.ambiguity == nil {
		y.ambiguity = locate(fmt.Errorf("%q may have its year first or last; write dates as in 2026-03-14", text))
	}
}

func (t *times) requireNotation(n notation, text string) error {
	if t.notation != "" && t.notation != n {
		return fmt.Errorf("%q is %s, and the first row has %s; write all times one way", text, n, t.notation)
	}
	t.notation = n
	return nil
}

// finish picks among the readings that the rows left open, and counts submissions from the first.
func (t *times) finish(tr *Trace) error {
	dated, err := t.digits.finish(tr)
	switch {
	case err != nil:
		return err
	case t.years.ambiguity != nil && !t.years.ruledOut:
		return t.years.ambiguity
	case t.monthFirst:
		for _, s := range t.swaps {
			tr.Jobs[s.job].Submit = s.submit
		}
	case !t.dayFirst && t.ambiguity != nil:
		return t.ambiguity
	}

	first := tr.firstSubmission()
	for i := range tr.Jobs {
		tr.Jobs[i].Submit -= first
	}
	if dated || t.notation != inSeconds || first > 1e9*time.Second { // so many seconds are a Unix time
		tr.Start = time.Unix(0, int64(first)).UTC()
	}
	return nil
}

func (tr *Trace) firstSubmission() time.Duration {
	first := latest
	for i := range tr.Jobs {
		first = min(first, tr.Jobs[i].Submit)
	}
	return first
}
