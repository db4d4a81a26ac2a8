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

// Link is the way to another cluster's API server. Only the Driver calls it.
type Link interface {
	// Follow is Server.Watch, except that it returns at the first failure, with its cause.
	Follow(
		ctx context.Context,
		table store.Objects,
		listed func(list []client.Object, version string),
		changed func(obj client.Object, deleted bool),
	) error
	// Do is Server.Do.
	Do(ctx context.Context, w *commit.Write) (client.Object, error)
	// Probe asks whether the server serves Allot's own API group, and so finds out whether it answers at all.
	Probe(ctx context.Context) (allot bool, err error)
}

// ErrNotListed is the state of a remote table whose list has neither arrived nor failed yet.
var ErrNotListed = errors.New("not read yet")

// Remote is another cluster as the loop sees it: some tables, and a pipeline of its own for the writes to them. So a
// cluster that hangs takes no place in flight from any other, and the loop never waits for its lists.
//
// A task writes to it as to its own cluster, with Turn.Write. The table says where the write goes.
type Remote struct {
	Name string

	loop     *Loop
	pipeline *commit.Pipeline
	link     Link
	// session counts the times that all watches had to start anew.
	session int
	tables  []store.Objects
	// states has nil for each table that is current, and otherwise why it is not.
	states map[store.Objects]error
	allot  bool
	heard  time.Time
	// changed is raised for a table when its state changes.
	changed *store.Signals[store.Objects]
}

// AddRemote returns a new cluster without a link. Its name must not be empty, or be in use.
func (l *Loop) AddRemote(name string) *Remote {
	r := &Remote{
		Name:     name,
		loop:     l,
		pipeline: commit.NewRemotePipeline(l.pipeline),
		states:   map[store.Objects]error{},
		changed:  store.NewSignals[store.Objects](l.Tracker),
	}
	l.remotes = append(l.remotes, r)
	l.remoteNamed[name] = r
	return r
}

// Remotes returns the other clusters, oldest first. The slice must not be changed.
func (l *Loop) Remotes() []*Remote { return l.remotes }

// RemoteOf returns the cluster that a table is in. It is nil for the loop's own, and for one that was removed.
func (l *Loop) RemoteOf(table store.Objects) *Remote { return l.remoteNamed[table.Resource().Cluster] }

// Remove ends the cluster's watches and drops its writes.
func (r *Remote) Remove() {
	l := r.loop
	r.Disconnect(ErrNotListed)
	l.remotes = slices.DeleteFunc(slices.Clone(l.remotes), func(other *Remote) bool { return other == r })
	delete(l.remoteNamed, r.Name)
}

// Connect has the cluster reached through the link from now on. Every table is listed anew.
func (r *Remote) Connect(link Link) {
	r.link = link
	r.restart(ErrNotListed)
}

// Disconnect takes the link away, for the given cause.
func (r *Remote) Disconnect(cause error) {
	r.link = nil
	r.restart(cause)
}

func (r *Remote) restart(state error) {
	r.session++
	r.loop.remotesChanged = true
	for _, table := range r.tables {
		r.setState(table, state)
	}
}

// Link returns the link, or nil, and a number that changes whenever all watches must start anew.
func (r *Remote) Link() (link Link, session int) { return r.link, r.session }

// Watch asks for a new, empty table to be kept current from this cluster.
func (r *Remote) Watch(table store.Objects) {
	table.MoveTo(r.Name)
	r.tables = append(r.tables, table)
	r.states[table] = ErrNotListed
	r.loop.remotesChanged = true
}

// Unwatch ends Watch.
func (r *Remote) Unwatch(table store.Objects) {
	r.setState(table, ErrNotListed)
	r.tables = without(slices.Clone(r.tables), table)
	delete(r.states, table)
	r.loop.remotesChanged = true
}

// Tables returns the tables to keep current. The slice must not be changed.
func (r *Remote) Tables() []store.Objects { return r.tables }

// Current returns nil if the table is current, and otherwise ErrNotListed or what has gone wrong, such as a NotFound
// for a missing CRD or a Forbidden for a missing right. A table that is not current keeps what it last had.
// The reader is woken when the state changes.
func (r *Remote) Current(table store.Objects) error {
	r.changed.Await(table)
	state, watched := r.states[table]
	if !watched {
		return ErrNotListed
	}
	return state
}

// Listed takes a complete, consistent list of a table's objects. Changes then go to the table's Observe.
func (r *Remote) Listed(table store.Objects, list []client.Object, version string) {
	table.Replace(list, version)
	r.setState(table, nil)
}

// Failed takes the error with which a table's watch has ended. The table is not current until it is Listed again.
func (r *Remote) Failed(table store.Objects, err error) { r.setState(table, err) }

// Probed takes the answer to Link.Probe, which must come before the first list.
func (r *Remote) Probed(now time.Time, allot bool) {
	r.allot = allot
	r.heard = now
}

// RunsAllot reports whether the cluster served Allot's own API group when it was last probed.
func (r *Remote) RunsAllot() bool { return r.allot }

// LastHeard returns when the cluster last answered a probe, or the zero time. It wakes nobody.
func (r *Remote) LastHeard() time.Time { return r.heard }

// Depth returns how many writes to the cluster wait in the lane.
func (r *Remote) Depth(lane commit.Lane) int { return r.pipeline.Depth(lane) }

func (r *Remote) setState(table store.Objects, state error) {
	was, watched := r.states[table]
	if !watched || was == nil && state == nil || was != nil && state != nil && was.Error() == state.Error() {
		return
	}
	r.states[table] = state
	if was == nil {
		// Repeated after a long outage, a request would carry out a decision that has been undone since.
		// The next list shows whether it landed.
		r.pipeline.Abandon(table)
	}
	r.changed.Raise(table)
}

// remoteAuthor is a task as the source of writes to one other cluster.
type remoteAuthor struct {
	commit.Author
	remote *Remote
}

// route returns the pipeline for the task's writes to a table, and the task as an author in it.
// Both are nil if the table's cluster has been removed.
func (t *task) route(table store.Objects) (*commit.Pipeline, *commit.Author) {
	l := t.spawner.loop
	if table.Resource().Cluster == "" {
		return l.pipeline, &t.author
	}
	remote := l.RemoteOf(table)
	if remote == nil {
		return nil, nil
	}

	for _, a := range t.remoteAuthors {
		if a.remote == remote {
			return remote.pipeline, &a.Author
		}
	}
	a := &remoteAuthor{remote: remote}
	a.Wake = t.wake
	t.remoteAuthors = append(t.remoteAuthors, a)
	return remote.pipeline, &a.Author
}

// proposeRemote gives each other cluster its part of the writes, and returns the rest.
// Nothing is written to a table that is not current, since the write would rest on an outdated state.
func (t *task) proposeRemote(writes []commit.Write) []commit.Write {
	for _, a := range t.remoteAuthors {
		var own []commit.Write
		for _, w := range writes {
			if state, watched := a.remote.states[w.Table]; watched && state == nil {
				own = append(own, w)
			}
		}
		a.remote.pipeline.Propose(&a.Author, own)
	}
	return slices.DeleteFunc(writes, func(w commit.Write) bool { return w.Table.Resource().Cluster != "" })
}

// settleRemotes is Pipeline.Settle for the other clusters.
func (l *Loop) settleRemotes(now time.Time) (next time.Time) {
	for _, r := range l.remotes {
		if !r.pipeline.Idle() {
			next = earliest(next, r.pipeline.Settle(now))
		}
	}
	return next
}

// dispatchRemotes is Pipeline.Dispatch and Pipeline.Resume for the other clusters.
func (l *Loop) dispatchRemotes(now time.Time) (send []*commit.Request, next time.Time) {
	for _, r := range l.remotes {
		if !r.pipeline.Idle() {
			send = append(send, r.pipeline.Dispatch(now)...)
			next = earliest(next, r.pipeline.Resume(now))
		}
	}
	return send, next
}
