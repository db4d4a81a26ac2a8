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
	locate func(error) error
	// rows counts the numbers, and dates those that digitDate reads. firstNonDate is about the first that it does not.
	rows, dates  int
	firstNonDate error
	// candidates has, for each of looseForms, what has been seen.
	candidates [len(looseForms)]candidate
	fractions  bool
}

type candidate struct {
	// ambiguity is about the first number, and one that does not fit clears it.
	ambiguity error
	ruledOut  bool
}

// looseForms are the ways to write a date as a number that are too loose to be read.
var looseForms = [...]struct {
	what string
	fits func(value float64) bool
}{
	{"a spreadsheet's number for a date", func(v float64) bool { return v >= firstSerial && v <= lastSerial }},
	{"a date with a short year", func(v float64) bool { return v >= 1e5 && matchesLayout(v, "060102") }},
	{"a date with the year last", func(v float64) bool {
		return matchesLayout(v, "02012006") || matchesLayout(v, "01022006")
	}},
}

func matchesLayout(value float64, layout string) bool {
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
	} else if d.firstNonDate == nil {
		d.firstNonDate = d.locate(fmt.Errorf("%q is no date, and other rows look like dates, as in 20260301; "+
			"correct the row or, if all are seconds, add --unit submit=s", text))
	}
	for i, form := range looseForms {
		s := &d.candidates[i]
		s.ruledOut = s.ruledOut || !form.fits(value)
		if !s.ruledOut && s.ambiguity == nil {
			s.ambiguity = d.locate(fmt.Errorf("%q may be seconds or %s; "+
				"format the column as date and time, as in 2026-03-14 09:30, or add --unit submit=s", text, form.what))
		}
	}
}

// finish reports whether the numbers are dates. If so, it makes the submissions count from 1970.
func (d *digitDates) finish(tr *Trace) (bool, error) {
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
		return false, d.firstNonDate
	}
	for _, s := range d.candidates {
		if !s.ruledOut && (d.rows > 1 || d.fractions) { // of one job, only the distance to others would matter
			return false, s.ambiguity
		}
	}
	return false, nil
}
