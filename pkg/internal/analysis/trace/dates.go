package trace

import (
	"strings"
	"time"
)

// A date is a day, perhaps with a time of day, and that perhaps with a zone. Each may be in any of its layouts.
var (
	dayLayouts = []dayLayout{
		{format: "2006-1-2"}, {format: "2006/1/2"}, {format: "2006.1.2"}, {format: "20060102"},
		{format: "2.1.2006"}, {format: "2.1.06", shortYear: true},
		{format: "2/1/2006", monthFirst: "1/2/2006"}, {format: "2/1/06", monthFirst: "1/2/06", shortYear: true},
		{format: "2-1-2006", monthFirst: "1-2-2006"},
		{format: "2 Jan 2006"}, {format: "2-Jan-2006"}, {format: "2-Jan-06"}, {format: "Jan 2 2006"},
		{format: "Mon 2 Jan 2006"}, {format: "2 January 2006"}, {format: "January 2 2006"},
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"}
	// Other zones' abbreviations are not unique, and Go would take them for UTC.
	zoneLayouts = []string{"Z07:00", "Z0700", "Z07", "UTC", "GMT", "-0700 MST"}
	// wholeLayouts are those that cannot be split so.
	wholeLayouts = []string{time.ANSIC, "20060102T150405Z07", "20060102T150405", "20060102150405", "200601021504"}
)

type dayLayout struct {
	// monthFirst, if set, is another reading of the same text.
	format, monthFirst string
	shortYear          bool
}

// date is what a text can mean. A reading that is not possible is zero.
type date struct {
	at, monthFirst time.Time
	layout         dayLayout
	zoned          bool
}

var dateSpacing = strings.NewReplacer(", ", " ", "\u00a0", " ", "\u202f", " ")

func parseDate(text string) (date, bool) {
	text = strings.ToUpper(dateSpacing.Replace(text))
	day, clock, zone := splitDate(text)
	timeOfDay, clockOK := sinceMidnight(clockLayouts, clock)
	zoneShift, zoneOK := sinceMidnight(zoneLayouts, zone)
	if d, ok := parseDay(day); ok && clockOK && zoneOK {
		for _, reading := range []*time.Time{&d.at, &d.monthFirst} {
			if !reading.IsZero() {
				*reading = reading.Add(timeOfDay + zoneShift)
			}
		}
		d.zoned = zone != ""
		return d, true
	}

	for _, layout := range wholeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return date{at: at, zoned: strings.Contains(layout, "Z")}, true
		}
	}
	return date{}, false
}

func splitDate(text string) (day, clock, zone string) {
	beforeColon, _, timed := strings.Cut(text, ":")
	gap := strings.LastIndexAny(beforeColon, " T")
	if !timed || gap < 0 {
		return text, "", ""
	}
	day, clock = text[:gap], text[gap+1:]
	if start := strings.IndexAny(clock, "Z+-UG"); start > 0 {
		clock, zone = clock[:start], clock[start:]
	}
	return strings.TrimSpace(day), strings.TrimSpace(clock), zone
}

// sinceMidnight returns what a time of day, or a zone, adds to a day's start in UTC.
func sinceMidnight(layouts []string, text string) (time.Duration, bool) {
	if text == "" {
		return 0, true
	}
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)), true
		}
	}
	return 0, false
}

func parseDay(text string) (date, bool) {
	for _, layout := range dayLayouts {
		d := date{layout: layout}
		d.at, _ = time.Parse(layout.format, text)
		if layout.monthFirst != "" {
			d.monthFirst, _ = time.Parse(layout.monthFirst, text)
		}
		if !d.at.IsZero() || !d.monthFirst.IsZero() {
			return d, true
		}
	}
	return date{}, false
}
