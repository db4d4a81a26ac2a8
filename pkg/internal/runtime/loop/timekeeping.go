package loop

import (
	"context"
	"fmt"
	"time"
)

const (
	// compareInterval is the time between two comparisons of the machine's clock with the server's.
	compareInterval = 5 * time.Minute
	// compareTimeout is well within the clock's tolerance, so that a slow answer is never taken for a wrong clock.
	compareTimeout = 5 * time.Second
)

// timekeeper gives the Driver the time, from the machine's clock and the API server's.
// Only the loop's goroutine may use it.
type timekeeper struct {
	Clock
	// began is when the driver started, with a monotonic reading. The uptime is counted from it.
	began time.Time
	// skew is how far the server's clock is ahead of the machine's, if the two disagree. Without it, a process that
	// starts under a wrong clock would mistake the jump for an outage, during which jobs went on running.
	skew time.Duration
}

// read returns the time, and has the loop follow any leap. After an error the loop must end.
func (k *timekeeper) read(l *Loop) (time.Time, error) {
	ignored := k.Ignored()

	// Round(0) drops the monotonic reading. Stored times have none, and would compare differently from times that do.
	wall := time.Now()
	now, leap := k.Read(wall.Round(0).Add(k.skew), wall.Sub(k.began))

	switch {
	case leap < 0:
		// Every pause that the tasks remember would last that much longer, so it is better to forget them all.
		return now, fmt.Errorf("the clock was set back by %s an hour ago; exiting, to start anew by it",
			-leap.Round(time.Second))
	case leap > 0:
		l.log.Info("The clock has kept its new time, and is followed; the leap is not billed",
			"by", leap.Round(time.Second))
		l.Leap(now.Add(-leap), now)
	case k.Ignored() != ignored && k.Ignored() != 0:
		l.log.Info("The clock has jumped; counting on from the time before", "by", k.Ignored().Round(time.Second))
	}
	return now, nil
}

// compareClocks asks the server for the time, and returns a function for the loop's goroutine to call.
func (d *Driver) compareClocks(ctx context.Context) (apply func()) {
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	theirs, err := d.server.Time(ctx)
	ours := time.Now().Round(0)
	return func() {
		switch {
		case err != nil:
			d.loop.log.V(2).Info("Cannot compare clocks with the API server", "error", err.Error())
		case agree(theirs, ours):
			d.time.skew = 0
		default:
			d.time.skew = theirs.Sub(ours)
			d.loop.log.Info("This machine's clock is not the API server's, which counts",
				"off", -d.time.skew.Round(time.Second))
		}
	}
}

func (d *Driver) keepComparingClocks(ctx context.Context) {
	ticker := time.NewTicker(compareInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			d.post(ctx, d.compareClocks(ctx))
		}
	}
}
