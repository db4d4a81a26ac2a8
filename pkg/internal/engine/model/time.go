package model

import (
	"math"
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
