package trace

import (
	"fmt"
	"math"
	"time"
)

// Spreadsheets store a date as a number of days. These are the years 2000 and 2050.
const firstSerial, lastSerial = 36526, 54789

// digitDates tells a column of seconds from one of dates that are written as bare numbers.
//
// One cell cannot: 20260301 is also 234 days. But few numbers spell a day, so a column in which all do is of dates.
type digitDates struct {
	here func(error) error
	// rows counts the numbers, and dates those that digitDate reads. stray is about the first that it does not.
	rows, dates int
	stray       error
	// suspicions has, for each of suspects, what has been seen.
	suspicions [len(suspects)]suspicion
	fractions  bool
}

type suspicion struct {
	// doubt is about the first number, and one that does not fit clears it.
	doubt   error
	cleared bool
}

// suspects are the ways to write a date as a number that are too loose to be read.
var suspects = [...]struct {
	what string
	fits func(value float64) bool
}{
	{"a spreadsheet's number for a date", func(v float64) bool { return v >= firstSerial && v <= lastSerial }},
	{"a date with a short year", func(v float64) bool { return v >= 1e5 && spells(v, "060102") }},
	{"a date with the year last", func(v float64) bool { return spells(v, "02012006") || spells(v, "01022006") }},
}

func spells(value float64, layout string) bool {
	_, ok := inDigits(value, layout)
	return ok
}

func inDigits(value float64, layout string) (time.Time, bool) {
	at, err := time.Parse(layout, fmt.Sprintf("%0*.0f", len(layout), value))
	return at, err == nil && value == math.Trunc(value) && at.Year() >= 1970 && at.Year() <= lastYear
}

// digitDate reads a number as YYYYMMDD or YYYYMMDDhh.
func digitDate(value float64) (time.Time, bool) {
	switch {
	case value >= 1970e4 && value < (lastYear+1)*1e4:
		return inDigits(value, "20060102")
	case value >= 1970e6 && value < (lastYear+1)*1e6:
		return inDigits(value, "2006010215")
	}
	return time.Time{}, false
}

func (d *digitDates) note(text string, value float64) {
	d.rows++
	d.fractions = d.fractions || value != math.Trunc(value)
	if _, ok := digitDate(value); ok {
		d.dates++
	} else if d.stray == nil {
		d.stray = d.here(fmt.Errorf("%q is no date, and other rows look like dates, as in 20260301; "+
			"correct the row or, if all are seconds, add --unit submit=s", text))
	}
	for i, suspect := range suspects {
		s := &d.suspicions[i]
		s.cleared = s.cleared || !suspect.fits(value)
		if !s.cleared && s.doubt == nil {
			s.doubt = d.here(fmt.Errorf("%q may be seconds or %s; "+
				"format the column as date and time, as in 2026-03-14 09:30, or add --unit submit=s", text, suspect.what))
		}
	}
}

// settle reports whether the numbers are dates. If so, it makes the submissions count from 1970.
func (d *digitDates) settle(tr *Trace) (bool, error) {
	if d.rows > 0 && d.dates == d.rows {
		for i := range tr.Jobs {
			at, _ := digitDate(tr.Jobs[i].Submit.Seconds())
			tr.Jobs[i].Submit = time.Duration(at.UnixNano())
		}
		tr.Notes = append(tr.Notes, "submit is read as dates, as in 20260301; if it is seconds, add --unit submit=s")
		return true, nil
	}
	countsFromZero := tr.firstSubmission() == 0
	if 2*d.dates > d.rows || 2*d.dates == d.rows && !countsFromZero {
		return false, d.stray
	}
	for _, s := range d.suspicions {
		if !s.cleared && (d.rows > 1 || d.fractions) { // of one job, only the distance to others would matter
			return false, s.doubt
		}
	}
	return false, nil
}
