package loop

import (
	"context"
	"fmt"
	"time"
)

const (
	// comparePause is the time between two comparisons of the machine's clock with the server's.
	comparePause = 5 * time.Minute
	// compareTimeout is well within the clock's tolerance, so that a slow answer is never taken for a wrong clock.
	compareTimeout = 5 * time.Second
)

// timekeeper is the Driver's sense of time. Only the loop's goroutine may use it.
type timekeeper struct {
	Clock
	began time.Time
	// skew is what the machine's clock lacks of the server's, if the two disagree. Without that witness,
	// a process that starts under a wrong clock would take the jump for an outage, in which jobs went on running.
	skew time.Duration
}

// tell returns the time, and has the loop follow any leap. After an error the loop must end.
func (k *timekeeper) tell(l *Loop) (time.Time, error) {
	ignored := k.Ignored()
	// Stored times have no monotonic reading, so none may.
	wall := time.Now()
	now, leap := k.Read(wall.Round(0).Add(k.skew), wall.Sub(k.began))
	switch {
	case leap < 0: // every pause that the tasks remember would last for that much longer
		return now, fmt.Errorf("the clock was set back by %s an hour ago; exiting, to start anew by it", -leap.Round(time.Second))
	case leap > 0:
		l.log.Info("The clock has kept its new time, and is followed; the leap is not billed", "by", leap.Round(time.Second))
		l.Leap(now.Add(-leap), now)
	case k.Ignored() != ignored && k.Ignored() != 0:
		l.log.Info("The clock has jumped; counting on from the time before", "by", k.Ignored().Round(time.Second))
	}
	return now, nil
}

// compare asks the server for the time, and returns how to take in the answer.
func (d *Driver) compare(ctx context.Context) (take func()) {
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
			d.loop.log.Info("This machine's clock is not the API server's, which counts", "off", -d.time.skew.Round(time.Second))
		}
	}
}

func (d *Driver) keepComparing(ctx context.Context) {
	ticker := time.NewTicker(comparePause)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			d.post(ctx, d.compare(ctx))
		}
	}
}
