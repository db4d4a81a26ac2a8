package loop

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// A watch on a server that hangs just stays silent, so another cluster is probed every probeInterval.
	probeInterval = 10 * time.Second
	probeTimeout  = 10 * time.Second
	// The waits before trying again double from the first to the longest. A table's may grow longer, as its failure is
	// most often a CRD that the cluster will never have.
	firstWait        = 250 * time.Millisecond
	longestProbeWait = 10 * time.Second
	longestTableWait = time.Minute
	// steadyAfter is how long a watch must have lasted for its failure to count as a first one.
	steadyAfter = 3 * time.Second
	// The time allowed for a list doubles from the first to the longest, so that a large one succeeds in the end.
	firstListTimeout   = time.Minute
	longestListTimeout = 10 * time.Minute
)

var (
	errNoAnswer = errors.New("the API server did not answer in time")
	errNoLink   = errors.New("there is no connection to the cluster")
)

// connection is the driver's work for one session of a Remote. Only the loop's goroutine may use it.
type connection struct {
	remote  *Remote
	link    Link
	session int
	end     context.CancelFunc
	// answering ends when a probe fails. It is nil until one has succeeded since.
	answering context.Context
	endAll    context.CancelFunc
	watches   map[store.Objects]context.CancelFunc
}

// keepRemotes starts and ends connections and their watches, to match what the loop asks for.
func (d *Driver) keepRemotes(ctx context.Context) {
	if !d.loop.remotesChanged {
		return
	}
	d.loop.remotesChanged = false

	for remote, c := range d.connections {
		if remote.session != c.session {
			c.end()
			delete(d.connections, remote)
		}
	}
	for _, remote := range d.loop.remotes {
		c := d.connections[remote]
		switch {
		case c != nil:
			d.keepRemoteWatches(c)
		case remote.link != nil:
			ctx, end := context.WithCancel(ctx) //nolint:gosec // kept in the connection
			c = &connection{remote: remote, link: remote.link, session: remote.session, end: end}
			d.connections[remote] = c
			go d.keepProbing(ctx, c)
		}
	}
}

func (d *Driver) keepRemoteWatches(c *connection) {
	if c.answering == nil {
		return
	}
	for table, cancel := range c.watches {
		if !slices.Contains(c.remote.tables, table) {
			cancel()
			delete(c.watches, table)
		}
	}
	for _, table := range c.remote.tables {
		if c.watches[table] == nil {
			ctx, cancel := context.WithCancel(c.answering) //nolint:gosec // kept in c.watches
			c.watches[table] = cancel
			go d.keepFollowing(ctx, c, table)
		}
	}
}

// keepProbing has the cluster's tables watched for as long as it answers.
func (d *Driver) keepProbing(ctx context.Context, c *connection) {
	wait := firstWait
	for ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, probeTimeout)
		allot, err := c.link.Probe(limited)
		if err != nil && limited.Err() != nil {
			err = errNoAnswer
		}
		cancel()

		if err != nil {
			d.post(ctx, func() { c.probeFailed(err) })
			pause(ctx, wait)
			wait = min(2*wait, longestProbeWait)
			continue
		}
		d.post(ctx, func() { d.probeSucceeded(ctx, c, allot) })
		wait = firstWait
		pause(ctx, probeInterval)
	}
}

func (d *Driver) probeSucceeded(ctx context.Context, c *connection, allot bool) {
	c.remote.Probed(d.now, allot)
	if c.answering == nil {
		c.answering, c.endAll = context.WithCancel(ctx) //nolint:gosec // kept in the connection
		c.watches = map[store.Objects]context.CancelFunc{}
	}
	d.keepRemoteWatches(c)
}

func (c *connection) probeFailed(err error) {
	if c.answering != nil {
		c.endAll()
		c.answering = nil
	}
	for _, table := range c.remote.tables {
		c.remote.Failed(table, err)
	}
}

// keepFollowing keeps one table current, and tells the loop of each failure.
func (d *Driver) keepFollowing(ctx context.Context, c *connection, table store.Objects) {
	wait, listTimeout := firstWait, firstListTimeout
	for ctx.Err() == nil {
		began := time.Now()
		err := d.follow(ctx, c, table, listTimeout)
		d.post(ctx, func() { c.remote.Failed(table, err) })

		if errors.Is(err, errNoAnswer) {
			listTimeout = min(2*listTimeout, longestListTimeout)
		} else if time.Since(began) > steadyAfter {
			wait = firstWait
		}
		pause(ctx, wait)
		wait = min(2*wait, longestTableWait)
	}
}

// follow lists and watches a table once, and returns why that ended.
func (d *Driver) follow(ctx context.Context, c *connection, table store.Objects, listTimeout time.Duration) error {
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(listTimeout, func() { cancel(errNoAnswer) })
	defer deadline.Stop()

	listed := func(list []client.Object, version string) {
		deadline.Stop()
		d.post(attempt, func() { c.remote.Listed(table, list, version) })
	}
	changed := func(obj client.Object, deleted bool) { d.post(attempt, func() { table.Observe(obj, deleted) }) }
	err := c.link.Follow(attempt, table, listed, changed)
	if attempt.Err() != nil {
		return context.Cause(attempt)
	}
	return err
}

// sendRemote sends a request to another cluster. It has a goroutine of its own, so that one cluster cannot use up
// the senders, and an idle one costs none.
func (d *Driver) sendRemote(ctx context.Context, r *commit.Request) {
	var c *connection
	if remote := d.loop.RemoteOf(r.Table); remote != nil {
		c = d.connections[remote]
	}
	var answering context.Context
	if c != nil {
		answering = c.answering
	}

	d.running.Go(func() {
		var reply client.Object
		err := errNoLink
		if answering != nil {
			reply, err = c.link.Do(answering, &r.Write)
		}
		d.answer(ctx, r, reply, err)
	})
}

// pause returns after the time has passed, or ctx has ended.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
