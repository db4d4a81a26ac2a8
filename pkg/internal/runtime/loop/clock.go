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
// After a jump it counts on by the machine's uptime, which nobody can set, until the wall clock is back or has kept its
// new time for ClockPatience (site/usage.md, "When the clock is wrong").
type Clock struct {
	// origin is the time at which the uptime was 0.
	origin time.Time
	// wallOrigin is the origin by the wall clock while that disagrees, and is otherwise zero.
	wallOrigin time.Time
	// disagreesSince is the uptime at which the wall clock moved to wallOrigin.
	disagreesSince time.Duration
}

// Read returns the time, and by how much it has just leapt to follow a correction.
func (c *Clock) Read(wall time.Time, uptime time.Duration) (now time.Time, leap time.Duration) {
	origin := wall.Add(-uptime)
	switch {
	case c.origin.IsZero() || agree(origin, c.origin):
		c.follow(origin)
	case !agree(origin, c.wallOrigin): // a new jump
		c.wallOrigin = origin
		c.disagreesSince = uptime
	case uptime-c.disagreesSince >= ClockPatience:
		leap = origin.Sub(c.origin)
		c.follow(origin)
	}
	return c.origin.Add(uptime), leap
}

func (c *Clock) follow(origin time.Time) {
	c.origin = origin
	c.wallOrigin = time.Time{}
}

// Ignored returns by how much the wall clock has jumped without being followed, or 0.
func (c *Clock) Ignored() time.Duration {
	if c.wallOrigin.IsZero() {
		return 0
	}
	return c.wallOrigin.Sub(c.origin)
}

func agree(a, b time.Time) bool { return a.Sub(b).Abs() <= clockTolerance }
