package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// numbers reads the numbers of one file, with a decimal point or a decimal comma.
//
// 1,234 can be either a fraction or a thousand and more. It is read as a fraction, and
// the file is refused at its end unless some other number has shown that to be right.
type numbers struct {
	separator    rune
	locate       func(error) error
	point, comma mark
}

// mark is what a file has shown of one punctuation mark.
type mark struct {
	decimal, groups bool
	// ambiguity is about the first number that could be read either way.
	ambiguity error
}

var (
	digitSpacing = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", "\u2019", "", "\u2212", "-")
	// grouped matches thousands that are set off by commas or by points.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+(?:,\d+)?)$`)
	spaced  = regexp.MustCompile(`^[-+\x{2212}]?\d{1,3}(?:[ \x{a0}\x{202f}'\x{2019}]\d{3})*(?:[.,]\d+)?$`)
)

// plain returns a number as Go spells it. What is not a number stays as it is.
func (n *numbers) plain(text string) string {
	if strings.ContainsAny(text, " '\u00a0\u202f\u2019\u2212") && spaced.MatchString(text) {
		text = digitSpacing.Replace(text)
	}
	last := strings.LastIndexAny(text, ".,")
	if last < 0 {
		return text
	}

	m, other := &n.point, &n.comma
	if text[last] == ',' {
		m, other = other, m
	}
	first := strings.IndexAny(text, ".,")
	switch {
	case first == last && (len(text)-last != 4 || !grouped.MatchString(text)):
		m.decimal = true
	case first == last:
		if m.ambiguity == nil {
			m.ambiguity = n.locate(fmt.Errorf("%q may be a fraction or have a thousands separator; "+
				"write numbers without those, or this one as %s0", text, text))
		}
	case !grouped.MatchString(text):
		return text
	case text[first] == text[last]:
		m.groups = true
		return strings.ReplaceAll(text, text[last:last+1], "")
	default:
		m.decimal = true
		other.groups = true
		text = strings.ReplaceAll(text, text[first:first+1], "")
	}
	return strings.Replace(text, ",", ".", 1)
}

// finish refuses a file that leaves a number in doubt.
func (n *numbers) finish() error {
	if n.separator != ';' && !n.comma.decimal { // only where commas are decimal do points set off thousands
		n.point.decimal = true
	}
	for _, m := range []mark{n.point, n.comma} {
		if m.ambiguity != nil && (m.groups || !m.decimal) {
			return m.ambiguity
		}
	}
	return nil
}

// isNumeric tells numbers from what else ParseFloat accepts, such as NaN, and from dates.
func isNumeric(text string) bool {
	return text != "" && strings.Trim(text, "0123456789.,+-eE '\u00a0\u202f\u2019\u2212") == ""
}

func (n *numbers) float(text string) (float64, bool) {
	if !isNumeric(text) {
		return 0, false
	}
	value, err := strconv.ParseFloat(n.plain(text), 64)
	return value, err == nil
}

func (n *numbers) whole(text string, ifEmpty, least int32) (int32, error) {
	if text == "" {
		return ifEmpty, nil
	}
	value, ok := n.float(text)
	if !ok || value != math.Trunc(value) || value < float64(least) || value > math.MaxInt32 {
		return 0, fmt.Errorf("%.60q will not do; write a whole number from %d to %d", text, least, math.MaxInt32)
	}
	return int32(value), nil
}

// seconds rounds to microseconds, which is as much as a float holds of a Unix time.
func seconds(value float64) time.Duration {
	return time.Duration(math.Round(value*1e6)) * time.Microsecond
}

var (
	clockLength = regexp.MustCompile(`^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)
	unitLength  = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d)?(.*)$`)
)

// length reads a length of time: 5400, 1h30m, 2d12h, 1:30:00 or 2-12:00:00.
func (n *numbers) length(text string, bareUnit time.Duration) (time.Duration, error) {
	value, ok := n.float(text)
	value = inSecondsOf(value, bareUnit)
	if !ok {
		value, ok = spelledLength(strings.ToLower(text))
	}
	switch {
	case text == "":
		return 0, errors.New("the cell is empty; write how long the job ran, or remove the row")
	case !ok && strings.Count(text, ":") == 1:
		return 0, fmt.Errorf("%.60q may be hours and minutes, or minutes and seconds; "+
			"write all three, as in 1:30:00", text)
	case !ok || value < 0:
		return 0, fmt.Errorf("%.60q is not a length of time; write seconds, as in 5400, or 1h30m or 1:30:00", text)
	case value > maxLength.Seconds():
		return 0, fmt.Errorf("%.60q is more than 10 years, the most that a job may take; "+
			"write seconds, or name a smaller unit with --unit", text)
	}
	return seconds(value), nil
}

func spelledLength(text string) (total float64, ok bool) {
	if parts := clockLength.FindStringSubmatch(text); parts != nil {
		for i, unit := range []float64{86400, 3600, 60, 1} {
			count, _ := strconv.ParseFloat(parts[i+1], 64) // 0 for no days
			total += count * unit
		}
		return total, true
	}
	parts := unitLength.FindStringSubmatch(strings.Join(strings.Fields(text), ""))
	days, _ := strconv.ParseFloat(parts[1], 64)
	rest, err := time.ParseDuration(parts[2])
	return days*86400 + rest.Seconds(), err == nil || parts[1] != "" && parts[2] == ""
}
