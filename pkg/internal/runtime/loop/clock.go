package loop

import "time"

const (
	// clockTolerance is the largest step of the wall clock that is followed at once.
	clockTolerance = time.Minute
	// ClockPatience is how long a larger step must last to be taken for a correction.
	ClockPatience = time.Hour
)

// Clock tells the time of day, and does not jump when the wall clock does. Everything that the manager decides
// goes by stored times, so a month's jump would be billed, spend budgets, and end every time limit and retention.
//
// It counts on by the machine's uptime, which nobody can set, until the wall clock is back or has held for ClockPatience.
type Clock struct {
	// origin is the time at which the uptime was 0.
	origin time.Time
	// rival is the origin by the wall clock, if that disagrees, and since the uptime from which it has.
	rival time.Time
	since time.Duration
}

// Read returns the time, and by how much it has just leapt to follow a correction.
func (c *Clock) Read(wall time.Time, uptime time.Duration) (now time.Time, leap time.Duration) {
	switch origin := wall.Add(-uptime); {
	case c.origin.IsZero() || agree(origin, c.origin):
		c.origin, c.rival = origin, time.Time{}
	case !agree(origin, c.rival):
		c.rival, c.since = origin, uptime
	case uptime-c.since >= ClockPatience:
		leap = origin.Sub(c.origin)
		c.origin, c.rival = origin, time.Time{}
	}
	return c.origin.Add(uptime), leap
}

// Ignored returns by how much the wall clock has jumped without being followed, or 0.
func (c *Clock) Ignored() time.Duration {
	if c.rival.IsZero() {
		return 0
	}
	return c.rival.Sub(c.origin)
}

func agree(a, b time.Time) bool { return a.Sub(b).Abs() <= clockTolerance }
