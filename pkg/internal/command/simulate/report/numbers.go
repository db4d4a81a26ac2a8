package report

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// count spells a number to one decimal at most, as in 978,078.5.
func count(n float64) string { return strings.TrimSuffix(english.Sprintf("%.1f", n), ".0") }

// length spells seconds in their two largest units, as in 9h13m.
func length(seconds float64) string {
	const day = 24 * time.Hour
	d := time.Duration(seconds * float64(time.Second))
	switch s, m, h := d.Round(time.Second), d.Round(time.Minute), d.Round(time.Hour); {
	case s < time.Minute:
		return s.String()
	case s < time.Hour:
		return fmt.Sprintf("%dm%02ds", s/time.Minute, s%time.Minute/time.Second)
	case m < day:
		return fmt.Sprintf("%dh%02dm", m/time.Hour, m%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", h/day, h%day/time.Hour)
	}
}
