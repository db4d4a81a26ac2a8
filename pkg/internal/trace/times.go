package trace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// lastYear keeps the simulated clock well within 64 bits of nanoseconds.
const lastYear = 2100

var latest = time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC).Sub(time.Unix(0, 0))

// Spreadsheets store a date as a number of days. These are the years 2000 and 2050.
const firstSerial, lastSerial = 36526, 54789

// notation is how a file gives its times. It keeps to one, or they could not be compared.
type notation string

const (
	inSeconds notation = "a number of seconds"
	local     notation = "a date with no time zone"
	zoned     notation = "a date with a time zone"
)

// layout is one way to write a date. If it starts with the day, swapped may be the same with the month first.
type layout struct {
	format, swapped string
	notation        notation
}

var layouts = sync.OnceValue(func() (all []layout) {
	dates := []layout{
		{format: "2006-1-2"}, {format: "2006/1/2"}, {format: "2006.1.2"}, {format: "2.1.2006"}, {format: "2.1.06"},
		{format: "2/1/2006", swapped: "1/2/2006"}, {format: "2/1/06", swapped: "1/2/06"}, {format: "2-1-2006", swapped: "1-2-2006"},
		{format: "2 Jan 2006"}, {format: "2-Jan-2006"}, {format: "2-Jan-06"}, {format: "Jan 2 2006"}, {format: "Mon 2 Jan 2006"},
		{format: "2 January 2006"}, {format: "January 2 2006"},
	}
	for _, date := range dates {
		for _, clock := range []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", ""} {
			// Other zones' abbreviations are not unique, and Go would take them for UTC.
			for _, zone := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " UTC", " GMT", " -0700 MST"} {
				l := layout{format: date.format + clock + zone, notation: zoned}
				if date.swapped != "" {
					l.swapped = date.swapped + clock + zone
				}
				if zone == "" {
					l.notation = local
				}
				all = append(all, l)
			}
		}
	}
	return append(all, layout{format: time.ANSIC, notation: local}, layout{format: "20060102T150405Z07", notation: zoned})
})

// times reads the submission times of one file.
//
// Whether 03/04/2026 is in March or April shows only in other rows, so both readings are kept until the end.
type times struct {
	numbers *numbers
	here    func(error) error

	notation notation
	// met lists the layouts that the file has used, which spares trying all.
	met                  []layout
	dayFirst, monthFirst bool
	// swaps are the month-first readings of the dates that have two, and doubt is about the first of them.
	swaps []swap
	doubt error
	// serial is about the first number that looks like a spreadsheet's date. One that cannot be clears them all.
	serial  error
	cleared bool
}

type swap struct {
	job    int
	submit time.Duration
}

var dateSpacing = strings.NewReplacer(", ", " ", "\u00a0", " ", "\u202f", " ")

// read returns a job's submission as a time since 1970.
func (t *times) read(text string, job int) (time.Duration, error) {
	if text == "" {
		return 0, errors.New("the cell is empty; write when the job was submitted, or remove the row")
	}
	if value, ok := t.numbers.float(text); ok {
		if value < 0 || value >= latest.Seconds() {
			return 0, fmt.Errorf("%.60q is not between 0 and the year %d; write seconds, not a smaller unit, or a date and time", text, lastYear)
		}
		if t.cleared = t.cleared || value < firstSerial || value > lastSerial; !t.cleared && t.serial == nil && value != math.Trunc(value) {
			t.serial = t.here(fmt.Errorf("%q may be seconds or a spreadsheet's number for a date; format the column as date and time, or count seconds from the first job", text))
		}
		return seconds(value), t.keepTo(inSeconds, text)
	}
	spelled := strings.ToUpper(dateSpacing.Replace(text))
	for _, candidates := range [][]layout{t.met, layouts()} {
		for _, l := range candidates {
			if submit, ok, err := t.date(l, spelled, job); ok {
				if !slices.Contains(t.met, l) {
					t.met = append(t.met, l)
				}
				return submit, err
			}
		}
	}
	return 0, fmt.Errorf("%.60q is not a time; write seconds, or a date and time as in 2026-03-14 09:30:00 or 2026-03-14T09:30:00+01:00", text)
}

// date reads text in one layout, and reports whether it is in that layout.
func (t *times) date(l layout, text string, job int) (time.Duration, bool, error) {
	at, err := time.Parse(l.format, text)
	if l.swapped != "" {
		switch other, otherErr := time.Parse(l.swapped, text); {
		case err == nil && otherErr != nil:
			t.dayFirst = true
		case err != nil && otherErr == nil:
			t.monthFirst, at, err = true, other, nil
		case err == nil && !at.Equal(other):
			if t.swaps = append(t.swaps, swap{job, time.Duration(other.UnixNano())}); t.doubt == nil {
				t.doubt = t.here(fmt.Errorf("%q may be in %s or %s, and no other row settles it; write dates as in %s", text, at.Month(), other.Month(), at.Format(time.DateTime)))
			}
		}
	}
	switch {
	case err != nil:
		return 0, false, err
	case t.dayFirst && t.monthFirst:
		return 0, true, fmt.Errorf("%q has day and month in another order than earlier rows; write all dates as in %s", text, at.Format(time.DateTime))
	case at.Year() < 1970 || at.Year() > lastYear:
		return 0, true, fmt.Errorf("%q is not in the years 1970 to %d; correct or remove the row", text, lastYear)
	}
	return time.Duration(at.UnixNano()), true, t.keepTo(l.notation, text)
}

func (t *times) keepTo(n notation, text string) error {
	if t.notation != "" && t.notation != n {
		return fmt.Errorf("%q is %s, and the first row has %s; write all times one way", text, n, t.notation)
	}
	t.notation = n
	return nil
}

// settle picks the order of day and month, and counts submissions from the first.
func (t *times) settle(tr *Trace) error {
	if t.serial != nil && !t.cleared {
		return t.serial
	}
	if t.monthFirst {
		for _, s := range t.swaps {
			tr.Jobs[s.job].Submit = s.submit
		}
	} else if !t.dayFirst && t.doubt != nil {
		return t.doubt
	}
	first := latest
	for i := range tr.Jobs {
		first = min(first, tr.Jobs[i].Submit)
	}
	for i := range tr.Jobs {
		tr.Jobs[i].Submit -= first
	}
	if t.notation != inSeconds || first > 1e9*time.Second { // so many seconds are a Unix time
		tr.Start = time.Unix(0, int64(first)).UTC()
	}
	return nil
}
