package model

import (
	"math"
	"strings"
	"time"
)

// Time is nanoseconds since the Unix epoch. The engine is told the time and never reads a clock.
type Time int64

// Forever is later than any time.
const Forever Time = math.MaxInt64

// Duration is a span in nanoseconds.
type Duration int64

// Common durations.
const (
	Second Duration = 1e9
	Minute          = 60 * Second
	Hour            = 60 * Minute
)

// Add returns the time d after t, or Forever if that is too late to count.
func (t Time) Add(d Duration) Time {
	if d > 0 && t > Forever-Time(d) {
		return Forever
	}
	return t + Time(d)
}

// UTC returns the time as a date.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }

// Stamp formats the time for a message.
func (t Time) Stamp() string { return t.UTC().Format(time.RFC3339) }

// Text spells the duration for a message: 4h rather than 4h0m0s.
func (d Duration) Text() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
