package loop

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// inboxSize is how far the watches may run ahead of the loop before they have to wait.
const inboxSize = 1024

// Server is the API server.
type Server interface {
	// Watch reports a consistent list of the table's objects, then each change in order,
	// and a new list whenever it may have missed one. It returns when ctx ends.
	Watch(
		ctx context.Context,
		table store.Objects,
		listed func(list []client.Object, version string),
		changed func(obj client.Object, deleted bool),
	)
	// Do makes one attempt at a write, and returns the object as the server then has it, if it says.
	Do(ctx context.Context, w *commit.Write) (client.Object, error)
	// Time returns the time by the server's clock, to within a few seconds.
	Time(ctx context.Context) (time.Time, error)
}

// Driver connects a Loop to a server and a clock. All its goroutines but one only wait for the network.
type Driver struct {
	loop    *Loop
	server  Server
	elected <-chan struct{}

	time timekeeper
	// now is the time of the turn in progress.
	now time.Time
	// inbox is how other goroutines reach the loop's: it calls what they post, at the start of a turn.
	inbox   chan func()
	watches map[store.Objects]context.CancelFunc
	// connections are to the other clusters.
	connections map[*Remote]*connection
	// inspections are called at the end of the turn.
	inspections []func()
	running     sync.WaitGroup
	synced      atomic.Bool
}

// NewDriver returns a driver that follows until elected is closed, and leads from then on.
func NewDriver(l *Loop, server Server, elected <-chan struct{}) *Driver {
	return &Driver{
		loop:    l,
		server:  server,
		elected: elected,
		inbox:   make(chan func(), inboxSize),
		watches: map[store.Objects]context.CancelFunc{},

		connections: map[*Remote]*connection{},
	}
}

// NeedLeaderElection is false: a follower keeps its state warm.
func (d *Driver) NeedLeaderElection() bool { return false }

// Ready is a readiness check that passes once the cluster has been read.
func (d *Driver) Ready(*http.Request) error {
	if !d.synced.Load() {
		return errors.New("still reading queues, workloads and jobs")
	}
	return nil
}

// Alive is a liveness check that fails if the loop takes no turn while the prober waits.
// A leader whose loop is stuck would otherwise keep its lease for ever.
func (d *Driver) Alive(probe *http.Request) error {
	if !d.synced.Load() {
		return nil
	}
	return d.Inspect(probe.Context(), func() {})
}

// Start runs the loop until ctx ends.
func (d *Driver) Start(ctx context.Context) error {
	defer d.running.Wait()
	// After a panic nothing reads the inbox, and a sender that waited for that would keep the process from exiting.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The senders are started once, as growing a new goroutine's stack costs a tenth of a write.
	// The outbox holds all that may be in flight, so the loop never blocks on it.
	outbox := make(chan *commit.Request, commit.MaxInFlight)
	defer close(outbox)
	for range commit.MaxInFlight {
		d.running.Go(func() {
			for request := range outbox {
				d.send(ctx, request)
			}
		})
	}

	d.time.began = time.Now()
	applySkew := d.compareClocks(ctx)
	applySkew()
	d.running.Go(func() { d.keepComparingClocks(ctx) })

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		first := func() {}
		select {
		case <-ctx.Done():
			return nil
		case <-d.elected:
			// Ending the watches has them started again after this turn, each with a fresh list.
			d.elected = nil
			d.loop.Lead()
			d.keepWatches(ctx, nil)
			d.keepRemotes(ctx)
		case <-timer.C:
		case first = <-d.inbox:
		}

		if err := d.turn(ctx, first, outbox, timer); err != nil {
			return err
		}
	}
}

// turn takes in first and what else waits in the inbox, advances the loop, and sets the timer for the next turn.
func (d *Driver) turn(ctx context.Context, first func(), outbox chan<- *commit.Request, timer *time.Timer) error {
	// The inbox is counted before the clock is read, so the time is no earlier than anything that this turn takes in.
	waiting := len(d.inbox)
	now, err := d.time.read(d.loop)
	if err != nil {
		return err
	}
	d.now = now
	began := time.Now()

	first()
	for range waiting {
		apply := <-d.inbox
		apply()
	}

	send, next := d.loop.Advance(now)
	d.keepRemotes(ctx)
	for _, request := range send {
		if request.Table.Resource().Cluster == "" {
			outbox <- request
		} else {
			d.sendRemote(ctx, request)
		}
	}

	for _, inspect := range d.inspections {
		inspect()
	}
	d.inspections = nil

	d.keepWatches(ctx, d.loop.Tables())
	if d.loop.Synced() {
		d.synced.Store(true)
	}

	timer.Stop()
	if !next.IsZero() {
		timer.Reset(next.Sub(now.Add(time.Since(began))))
	}
	return nil
}

// Inspect calls read on the loop's goroutine, between two turns, when every task has seen the store as it is.
// After an error, read may yet be called.
func (d *Driver) Inspect(ctx context.Context, read func()) error {
	done := make(chan struct{})
	inspect := func() {
		read()
		close(done)
	}
	d.post(ctx, func() { d.inspections = append(d.inspections, inspect) })

	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for the loop: %w", ctx.Err())
	}
}

// keepWatches starts a watch for each of the tables that has none, and ends all others.
func (d *Driver) keepWatches(ctx context.Context, tables []store.Objects) {
	for table, cancel := range d.watches {
		if !slices.Contains(tables, table) {
			cancel()
			delete(d.watches, table)
		}
	}

	for _, table := range tables {
		if d.watches[table] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(ctx) //nolint:gosec // kept in d.watches
		d.watches[table] = cancel
		// Start does not wait for this goroutine, as a reflector that cannot connect ignores ctx for up to a minute.
		go d.server.Watch(ctx, table,
			func(list []client.Object, version string) {
				d.post(ctx, func() { d.loop.Listed(table, list, version) })
			},
			func(obj client.Object, deleted bool) { d.post(ctx, func() { table.Observe(obj, deleted) }) })
	}
}

func (d *Driver) send(ctx context.Context, r *commit.Request) {
	reply, err := d.server.Do(ctx, &r.Write)
	d.answer(ctx, r, reply, err)
}

// answer hands the outcome of a request to the loop.
func (d *Driver) answer(ctx context.Context, r *commit.Request, reply client.Object, err error) {
	if err != nil && ctx.Err() == nil {
		d.logFailure(r, err)
	}
	d.post(ctx, func() { d.loop.Answered(d.now, r, reply, err) })
}

func (d *Driver) logFailure(r *commit.Request, err error) {
	log := d.loop.log.WithValues(
		"kind", r.Table.Resource().Kind.Kind, "object", store.KeyOf(r.Subject()), "lane", r.Lane)
	if cluster := r.Table.Resource().Cluster; cluster != "" {
		log = log.WithValues("cluster", cluster)
	}

	// Losing a race with another writer is routine, and so is losing an Event.
	raced := apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
	if raced || r.Lane == commit.Events {
		log = log.V(2)
	}
	log.Info("A write did not succeed", "error", err.Error())
}

// post has the loop's goroutine call apply, unless ctx has ended by then.
func (d *Driver) post(ctx context.Context, apply func()) {
	// The check is made on the loop's goroutine, so that an event of a watch that has ended never reaches its table.
	unlessEnded := func() {
		if ctx.Err() == nil {
			apply()
		}
	}
	select {
	case d.inbox <- unlessEnded:
	case <-ctx.Done():
	}
}
